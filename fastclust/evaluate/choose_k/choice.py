"""Choosing the number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust.cluster.kmeans.seeding import trial_generators
from fastclust.distance.diameters import cluster_diameters
from fastclust.distance.pairwise import pairwise_distances
from fastclust.evaluate.choose_k.cleaning import find_outliers
from fastclust.evaluate.choose_k.clusterable import ClusterableData
from fastclust.evaluate.choose_k.gap import N_FOR_MEAN, SAMPLE_PER_CLUSTER, gaps
from fastclust.evaluate.choose_k.significance import LEVEL, p_value_of_one_cluster
from fastclust.evaluate.silhouette.scores import silhouette
from fastclust.evaluate.table_result import TableResult
from fastclust.metrics.table import MetricName
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.too_few_clusters import allowing_too_few_clusters

CRITERIA = ("silhouette", "gap", "inertia", "held_out", "diameter")
ERRORS_TO_COMPETE = 2  # standard errors, by which its gap must be above zero for a k to be preferred
# Or this share of the largest gap. In 200 rows, the errors alone ruled out the true k on 8 seeds of 60.
_SHARE_TO_COMPETE = 1 / 3
_SAMPLE = 5000  # the rows on which silhouettes and diameters are measured
_MEDOID_SAMPLE = 2000  # the same, under a metric that has no means
_MOST_ROWS_TO_SPLIT = 50_000  # into training and held-out rows
_HELD_OUT_ONE_IN = 5
_MIN_FEATURES_TO_PRECOMPUTE = 200
_STEPS_TO_SCORE = 4  # on the progress bar, where a fit for the gap is one


@dataclass(frozen=True, repr=False, eq=False)
class Choice(TableResult):
    """The `best` k by `criterion`, every criterion's pick, and the scores of each of the `ks`."""

    best: int
    criterion: str
    picks: dict[str, int]
    ks: Array
    inertia: Array
    held_out: Array
    silhouette: Array
    gap: Array
    gap_error: Array
    diameter: Array
    p_value: float
    outliers: Array

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Fill in the fields that pickles from version 0.1.0 lack."""
        vars(self).update({"p_value": np.nan, "outliers": np.empty(0, np.intp)} | state)

    def table(self) -> dict[str, Any]:
        """The scores of each k."""
        names = "inertia", "held_out", "silhouette", "gap", "gap_error", "diameter"
        return {"k": self.ks, **{name: getattr(self, name) for name in names}}

    def headline(self) -> str:
        """The answer, and what the other criteria say."""
        picks = [f"{name} {k}" for name, k in self.picks.items() if self.best == 1 or name != self.criterion]
        if self.best == 1:
            verdict = f"Best k: 1. No k that was tried beats noise (p = {self.p_value:.3g}). Picks"
        else:
            verdict = (
                f"Best k: {self.best}, by {self.criterion}. The data beats noise (p = {self.p_value:.3g})."
            )
            verdict += " Other picks"
        lines = [f"{verdict}: {', '.join(picks)}."]
        if len(self.outliers):
            rows = ", ".join(map(str, self.outliers))
            lines.append(
                f"The test and the silhouette leave out these far rows of the data, counted from 0: {rows}."
            )
        return "\n".join(lines)


def choose_k(
    X: Any,
    ks: Iterable[int],
    *,
    criterion: str = "silhouette",
    metric: MetricName = "euclidean",
    rng: Seed = None,
    progress: bool = False,
) -> Choice:
    """Cluster the rows for each k, score the fits, and pick the best k, or 1 if none beats noise.

    The answer is 1 unless a Monte Carlo test rejects "one cluster" at the 5% level. So uniform noise gets
    another answer about one time in twenty, and one Gaussian or one skewed hump no more often.
    If it finds clusters, the k whose gap exceeds 2 standard errors, or a third of the largest gap, compete.

    Time is linear in the rows: the silhouette, the diameter and the gap are those of samples of at most
    5,000, or of 40 rows for each cluster if that is more. The test takes 1,000, or 5 for each cluster.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
        Or sets, strings or distances, as the metric allows.
    ks : iterable of int
        The numbers of clusters to try, each less than the number of rows.
    criterion : {"silhouette", "gap", "inertia", "held_out", "diameter"}
        The first two pick their highest score. The rest fall as k grows, and pick their elbow.
    metric : str or compiled function
        Fits are by `kmeans` under "euclidean", "sqeuclidean" and "cosine", and otherwise by `kmedoids` on a
        sample of 2,000 items.
    rng : seed or Generator, optional
    progress : bool

    Returns
    -------
    best : int
    picks : dict
        Each criterion's k above 1, whatever the test says. It is 1 only if no fit split the rows.
    ks : array
        In rising order, without repeats. Each array below has one value for each.
    inertia : array
        The loss of a fit to all rows. With medoids it is the sum of distances.
    held_out : array
        The loss of a fifth of the rows, under centres fitted to the rest, scaled up to compare with
        `inertia`. At most 50,000 rows take part.
    silhouette : array
        The mean over the rows, but for `outliers`. It is NaN where they are all in one cluster.
    gap, gap_error : array
        The log of the share of its loss that noise keeps when clustered, less that for the data; and its
        standard error. The noise is uniform, with the data's covariance. For strings, sets, "hamming" and
        wide sparse rows it is the data with its letters or each of its features shuffled.
    diameter : array
        That of the widest cluster.
    p_value : float
        The chance that noise clusters as well: a multiple of 0.025, from 39 draws of each kind of noise.
    outliers : array
        The indices of up to five sampled rows that lie far from all others, such as those with a sentinel
        value. The test and the silhouette leave them out. The fits do not, so `best` counts their clusters.

    Examples
    --------
    >>> import numpy as np
    >>> import fastclust as fc
    >>> noise = np.random.default_rng(0).random((300, 2))
    >>> fc.choose_k(noise, range(1, 7), rng=0).best
    1
    >>> fc.choose_k(noise + [[0, 0], [4, 0], [0, 4]] * 100, range(1, 7), rng=0).best
    3
    """
    checks.as_choice(criterion, "criterion", CRITERIA)
    items = ClusterableData(X, metric)
    generator = checks.as_generator(rng)
    counts = _as_ks(ks, len(items))
    gap_steps, test_steps = 1 + N_FOR_MEAN, 1
    n_steps = len(counts) * (_STEPS_TO_SCORE + gap_steps + test_steps)
    with ProgressBar("choosing k", n_steps, progress) as bar, allowing_too_few_clusters():
        size = max(_SAMPLE if items.has_means else _MEDOID_SAMPLE, SAMPLE_PER_CLUSTER * counts[-1])
        sampled = items.draw(size, generator)
        sample = items.subset(sampled)
        is_outlier = find_outliers(sample, generator)
        inertia, held_out, silhouettes, diameter = _score_each_k(
            items, sample, is_outlier, counts, generator, bar
        )
        gap, gap_error = gaps(items, counts, generator, bar)
        inliers = sample.subset(np.flatnonzero(~is_outlier)) if is_outlier.any() else sample
        p_value = p_value_of_one_cluster(inliers, counts, generator)
        bar.advance(len(counts))
    merits = {
        "silhouette": silhouettes,
        "gap": gap,
        "inertia": _elbow_scores(counts, inertia),
        "held_out": _elbow_scores(counts, held_out),
        "diameter": _elbow_scores(counts, diameter),
    }
    competes = _competing_ks(silhouettes, gap, gap_error, p_value)
    picks = {
        name: int(counts[competes][merits[name][competes].argmax()]) if competes.any() else 1
        for name in CRITERIA
    }
    return Choice(
        best=picks[criterion] if p_value <= LEVEL else 1,
        criterion=criterion,
        picks=picks,
        ks=counts,
        inertia=inertia,
        held_out=held_out,
        silhouette=silhouettes,
        gap=gap,
        gap_error=gap_error,
        diameter=diameter,
        p_value=p_value,
        outliers=sampled[is_outlier],
    )


def _competing_ks(silhouettes: Array, gap: Array, gap_error: Array, p_value: float) -> Array:
    """Mark each k that splits the rows. If the data has clusters, prefer those with a clear gap."""
    splits_rows = ~np.isnan(silhouettes)
    least_gap = np.minimum(ERRORS_TO_COMPETE * gap_error, _SHARE_TO_COMPETE * gap.max())
    has_gap = splits_rows & (gap > least_gap)
    return has_gap if p_value <= LEVEL and has_gap.any() else splits_rows


def _as_ks(ks: Iterable[int], n_rows: int) -> Array:
    if not isinstance(ks, Iterable):
        raise TypeError(f"ks must be a sequence of integers, such as range(1, 11); got {ks!r}")
    counts = set()
    for k in ks:
        if checks.as_count(k, "each of ks") >= n_rows:
            raise ValueError(f"each of ks must be less than the {n_rows} rows of X, got {k}")
        counts.add(int(k))
    if not counts:
        raise ValueError("ks is empty")
    return np.array(sorted(counts))


def _score_each_k(
    items: ClusterableData,
    sample: ClusterableData,
    is_outlier: Array,
    ks: Array,
    rng: np.random.Generator,
    bar: ProgressBar,
) -> Array:
    """The inertia, held-out inertia, silhouette and widest diameter of each k.

    Every k is judged on the same rows, so that the luck of the samples cancels when they are compared.
    """
    least = SAMPLE_PER_CLUSTER * ks[-1]
    shuffled = rng.permutation(items.draw(max(_MOST_ROWS_TO_SPLIT, least), rng))
    n_held = np.clip(len(shuffled) // _HELD_OUT_ONE_IN, 1, len(shuffled) - ks[-1])
    held, training = items.subset(shuffled[:n_held]), items.subset(shuffled[n_held:])
    sampled = sample.rows
    sample = _precomputed_if_wide(sample)
    generators = trial_generators(rng, len(ks))

    def score(index: int) -> tuple[float, float, float, float]:
        k, rng = ks[index], generators[index]
        labels, inertia = items.cluster(k, rng)
        held_out = held.assign(training.centers(k, rng)).distances.mean() * len(items)
        labels = labels[sampled]
        mean_silhouette = np.nan
        if np.ptp(labels[~is_outlier]) > 0:  # there are at least two clusters
            scores = silhouette(sample.data, np.where(is_outlier, -1, labels), metric=sample.metric)
            mean_silhouette = scores[~is_outlier].mean(dtype=float)
        bar.advance(_STEPS_TO_SCORE)
        diameter = cluster_diameters(sample.data, labels, metric=sample.metric).max()
        return inertia, held_out, mean_silhouette, diameter

    return np.array(items.map_fits(score, range(len(ks)), ks[-1])).T.copy()


def _precomputed_if_wide(sample: ClusterableData) -> ClusterableData:
    """Every k needs the same distances, and those of wide rows are quicker to read than to compute."""
    rows = sample.data
    if (
        not sample.has_means
        or type(rows) is not np.ndarray
        or rows.shape[1] < _MIN_FEATURES_TO_PRECOMPUTE
        or len(rows) > _SAMPLE
    ):
        return sample
    return ClusterableData(pairwise_distances(rows, metric=sample.metric), "precomputed")


def _elbow_scores(ks: Array, losses: Array) -> Array:
    """How far each score lies below the line from the first to the last, on log-log axes.

    Without structure such scores fall as a power of k, which is that line.
    """
    least_loss = 1e-12 * losses.max() or 1  # keeps the logarithm finite
    log_ks = np.log(ks)
    log_losses = np.log(np.maximum(losses, least_loss))
    line = np.interp(log_ks, log_ks[[0, -1]], log_losses[[0, -1]])
    return line - log_losses
