"""How far each row keeps its companions when the data is resampled and clustered again."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust.cluster.kmeans.seeding import trial_generators
from fastclust.evaluate.choose_k.clusterable import ClusterableData
from fastclust.evaluate.table_result import TableResult
from fastclust.metrics.table import MetricName
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.too_few_clusters import allowing_too_few_clusters

_DOUBTFUL = 0.5  # the confidence below which a row is reported
_MAX_PENDING_SCORES = 2**22  # runs are summed in order, so a batch of them holds its scores until it ends


@dataclass(frozen=True, repr=False, eq=False)
class Stability(TableResult):
    """A clustering, and each row's confidence in it. It prints as a table of the clusters."""

    labels: Array
    confidence: Array

    def headline(self) -> str:
        """The mean confidence, and how many rows are in doubt."""
        return (
            f"Rows keep {self.confidence.mean():.1%} of their companions over resampled fits; "
            f"{np.count_nonzero(self.confidence < _DOUBTFUL):,} of {len(self.labels):,} keep less than half."
        )

    def table(self) -> dict[str, Any]:
        """Each cluster's size, its mean confidence, and how many of its rows have less than a half."""
        clusters, labels, sizes = np.unique(self.labels, return_inverse=True, return_counts=True)
        return {
            "cluster": clusters,
            "size": sizes,
            "confidence": np.bincount(labels, self.confidence) / sizes,
            "doubtful": np.bincount(labels[self.confidence < _DOUBTFUL], minlength=len(sizes)),
        }


def stability(
    X: Any,
    n_clusters: int,
    *,
    n_runs: int = 50,
    metric: MetricName = "euclidean",
    rng: Seed = None,
    progress: bool = False,
) -> Stability:
    """Cluster the rows, and find how far each keeps its companions in fits to resampled data.

    Each run draws as many rows as there are, with replacement, fits new centres to them, and gives every
    row of `X` to its nearest. Time and memory are linear in the rows.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
        Or sets, strings or distances, as the metric allows.
    n_clusters : int
    n_runs : int
    metric : str or compiled function
        Fits are by `kmeans` under "euclidean", "sqeuclidean" and "cosine", and otherwise by `kmedoids` on a
        sample of 2,000 items.
    rng : seed or Generator, optional
    progress : bool

    Returns
    -------
    labels : int32 array of shape (n_rows,)
        The clustering of `X` itself.
    confidence : array of shape (n_rows,)
        The share of the other rows of its cluster that a run puts with the row, averaged over the runs.
        For a row that is alone, it is the share of runs that leave it alone.

    Examples
    --------
    >>> import fastclust as fc
    >>> X = [[0]] * 20 + [[5]] + [[10]] * 20
    >>> confidence = fc.stability(X, 2, rng=0).confidence
    >>> int(confidence.argmin())
    20
    """
    items = ClusterableData(X, metric)
    n_runs = checks.as_count(n_runs, "n_runs")
    n_clusters = checks.as_cluster_count(n_clusters, len(items))
    generator = checks.as_generator(rng)

    def run(rng: np.random.Generator) -> Array:
        centers = items.resample(n_clusters, rng).centers(n_clusters, rng)
        bar.advance()
        return kept_companions(labels, items.assign(centers).labels)

    with ProgressBar("stability", n_runs, progress) as bar:
        labels, _ = items.cluster(n_clusters, generator)
        generators = trial_generators(generator, n_runs)
        total = np.zeros(len(items))
        batch = max(1, _MAX_PENDING_SCORES // len(items))
        with allowing_too_few_clusters():
            for first in range(0, n_runs, batch):
                for kept in items.map_fits(run, generators[first : first + batch], n_clusters):
                    total += kept
    return Stability(labels, total / n_runs)


def kept_companions(labels: Array, others: Array) -> Array:
    """For each row, the share of its companions under `labels` that are still with it under `others`."""
    n_clusters = int(max(labels.max(), others.max())) + 1
    # Each row's cell in the contingency table of the two clusterings.
    cells = labels.astype(np.intp) * n_clusters + others
    if n_clusters**2 > 8 * len(labels):  # the table of all pairs of clusters would be mostly empty
        cells = np.unique(cells, return_inverse=True)[1]
    companions = (np.bincount(labels) - 1)[labels]
    kept = (np.bincount(cells) - 1)[cells] / np.maximum(companions, 1)
    alone = np.flatnonzero(companions == 0)
    if len(alone):
        kept[alone] = np.bincount(others)[others[alone]] == 1
    return kept
