"""Choosing the number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust.cluster.seeding import trial_generators
from fastclust.distance.diameters import cluster_diameters
from fastclust.distance.metrics import MetricName
from fastclust.distance.pairwise import pairwise_distances
from fastclust.evaluate.choice_fits import Items
from fastclust.evaluate.choice_gap import N_FOR_MEAN, SAMPLE_PER_CLUSTER, gaps
from fastclust.evaluate.report import Report
from fastclust.evaluate.silhouette import silhouette
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.shortfall import allowing_shortfall

CRITERIA = ("silhouette", "gap", "inertia", "held_out", "diameter")
LEAST_ERRORS = 5  # standard errors, by which some gap must be above zero for there to be clusters
_ERRORS_TO_COMPETE = 2  # and then, those for a k to be among the candidates
_SAMPLE, _MEDOID_SAMPLE = 5000, 2000
_MOST_ROWS_TO_SPLIT, _HELD_OUT_ONE_IN = 50_000, 5
_WIDE = 200  # features
_STEPS_TO_SCORE = 4  # on the progress bar, where a fit for the gap is one


@dataclass(frozen=True, repr=False, eq=False)
class Choice(Report):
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

    def table(self) -> dict[str, Any]:
        """The scores of each k."""
        names = "inertia", "held_out", "silhouette", "gap", "gap_error", "diameter"
        return {"k": self.ks, **{name: getattr(self, name) for name in names}}

    def headline(self) -> str:
        """The answer, and what the other criteria say."""
        if self.best == 1:
            return "Best k: 1. No k that was tried clusters the data better than it does noise."
        others = ", ".join(f"{name} {k}" for name, k in self.picks.items() if name != self.criterion)
        return f"Best k: {self.best}, by {self.criterion}. Other picks: {others}."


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

    The answer is 1 unless some gap exceeds 5 standard errors; then every k whose gap exceeds 2 competes.

    Time is linear in the rows: the silhouette, the diameter and the gap are those of samples of at most
    5,000, or of 40 rows for each cluster if that is more.

    The noise is uniform, so groups that merge into one hump give 1, and a long skewed tail can give more.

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
        Each criterion's k.
    ks : array
        In rising order, without repeats. Each array below has one value for each.
    inertia : array
        The loss of a fit to all rows. With medoids it is the sum of distances.
    held_out : array
        The loss of a fifth of the rows, under centres fitted to the rest, scaled up to compare with
        `inertia`. At most 50,000 rows take part.
    silhouette : array
        The mean over the rows. It is NaN where there is only one cluster.
    gap, gap_error : array
        The log of the share of its loss that noise keeps when clustered, less that for the data; and its
        standard error. The noise is uniform, with the data's covariance. For strings, sets, "hamming" and
        wide sparse rows it is the data with its letters or each of its features shuffled.
    diameter : array
        That of the widest cluster.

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
    items, generator = Items(X, metric), checks.as_generator(rng)
    counts = _as_counts(ks, len(items))
    n_steps = len(counts) * (_STEPS_TO_SCORE + 1 + N_FOR_MEAN)
    with ProgressBar("choosing k", n_steps, progress) as bar, allowing_shortfall():
        inertia, held_out, widths, diameter = _score(items, counts, generator, bar)
        gap, gap_error = gaps(items, counts, generator, bar)
    merits = widths, gap, *(_bends(counts, falling) for falling in (inertia, held_out, diameter))
    errors = np.where(np.isnan(widths), 0, gap / gap_error)
    beats_noise = (errors > _ERRORS_TO_COMPETE) & (errors.max() > LEAST_ERRORS)
    picks = {
        name: int(counts[beats_noise][merit[beats_noise].argmax()]) if beats_noise.any() else 1
        for name, merit in zip(CRITERIA, merits, strict=True)
    }
    scores = inertia, held_out, widths, gap, gap_error, diameter
    return Choice(picks[criterion], criterion, picks, counts, *scores)


def _as_counts(ks: Iterable[int], n_rows: int) -> Array:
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


def _score(items: Items, ks: Array, rng: np.random.Generator, bar: ProgressBar) -> Array:
    """The inertia, held-out inertia, silhouette and widest diameter of each k.

    Every k is judged on the same rows, so that the luck of the samples cancels when they are compared.
    """
    least = SAMPLE_PER_CLUSTER * ks[-1]
    sampled = items.draw(max(_SAMPLE if items.has_means else _MEDOID_SAMPLE, least), rng)
    shuffled = rng.permutation(items.draw(max(_MOST_ROWS_TO_SPLIT, least), rng))
    n_held = np.clip(len(shuffled) // _HELD_OUT_ONE_IN, 1, len(shuffled) - ks[-1])
    held, training = items.subset(shuffled[:n_held]), items.subset(shuffled[n_held:])
    sample, generators = _for_reuse(items.subset(sampled)), trial_generators(rng, len(ks))

    def score(index: int) -> tuple[float, float, float, float]:
        k, rng = ks[index], generators[index]
        labels, inertia = items.cluster(k, rng)
        held_out = held.assign(training.centers(k, rng)).distances.mean() * len(items)
        labels, width = labels[sampled], np.nan
        if labels.min() < labels.max():
            width = silhouette(sample.data, labels, metric=sample.metric).mean(dtype=float)
        bar.advance(_STEPS_TO_SCORE)
        return inertia, held_out, width, cluster_diameters(sample.data, labels, metric=sample.metric).max()

    return np.array(items.map_fits(score, range(len(ks)), ks[-1])).T.copy()


def _for_reuse(sample: Items) -> Items:
    """Every k needs the same distances, and those of wide rows are quicker to read than to compute."""
    rows = sample.data
    if not sample.has_means or type(rows) is not np.ndarray or rows.shape[1] < _WIDE or len(rows) > _SAMPLE:
        return sample
    return Items(pairwise_distances(rows, metric=sample.metric), "precomputed")


def _bends(ks: Array, falling: Array) -> Array:
    """How far each score lies below the line from the first to the last, on log-log axes.

    Without structure such scores fall as a power of k, which is that line.
    """
    x, y = np.log(ks), np.log(np.maximum(falling, 1e-12 * falling.max() or 1))
    return np.interp(x, x[[0, -1]], y[[0, -1]]) - y
