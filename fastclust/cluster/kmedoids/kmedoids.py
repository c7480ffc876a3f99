"""k-medoids: checks the arguments, searches, and labels the items."""

from typing import Any, NamedTuple

import numpy as np

from fastclust.cluster.kmedoids.candidate_distances import CandidateDistances
from fastclust.cluster.kmedoids.swap_search import SMALL_MATRIX, search_medoids
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.precomputed import warn_of_similarities
from fastclust.metrics.table import MetricName
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array, Seed
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.too_few_clusters import warn_if_too_few_clusters

MAX_MATRIX_BYTES = 2**31
_MOST_SCREENS = 20  # only for the progress bar


class KMedoidsResult(NamedTuple):
    """The medoids' indices in `X`, each item's nearest medoid, and the sum of the distances to those."""

    medoids: Array
    labels: Array
    loss: float


def kmedoids(
    X: Any,
    n_clusters: int,
    *,
    metric: MetricName = "euclidean",
    n_candidates: int | None = None,
    max_matrix_bytes: float = MAX_MATRIX_BYTES,
    rng: Seed = None,
    progress: bool = False,
) -> KMedoidsResult:
    """Choose `n_clusters` items, so that the distances from all items to their nearest have a low sum.

    No swap of one medoid for another item lowers the loss. The labels equal those of `assign` to the
    medoids, and one seed gives the same result on any number of threads. No cluster is empty, unless there
    are too few distinct items; that gives a warning.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_items, n_features)
        Or sets or strings, as the metric allows. Under "precomputed", ``X[i, j]`` is the distance from
        item i to item j as a medoid.
    n_clusters : int
    metric : str or compiled function
        A function is given an item, then a medoid.
    n_candidates : int, optional
        Choose the medoids among a random sample of this many items, which makes the time linear in
        `n_items`. Every item still counts in the loss, and no swap within the sample lowers it.
    max_matrix_bytes : float
        The distances from items to candidates are held if they take no more than this. Otherwise they are
        computed again, in blocks, for each pass.
    rng : seed or Generator, optional
    progress : bool

    Returns
    -------
    medoids : array of shape (n_clusters,)
        Indices into `X`, in rising order.
    labels : int32 array of shape (n_items,)
    loss : float

    Examples
    --------
    >>> import fastclust as fc
    >>> words = ["cat", "cart", "carts", "mouse", "house", "horse"]
    >>> fc.kmedoids(words, 2, metric="levenshtein", rng=0)
    KMedoidsResult(medoids=array([1, 4]), labels=array([0, 0, 0, 1, 1, 1], dtype=int32), loss=4.0)
    """
    inputs = Inputs(metric, None, X=X)
    inputs.require_items("X")
    if inputs.screened:  # now, since a kernel that sees only some rows would name the wrong one
        checks.require_finite(**inputs.named)
    n_clusters = checks.as_cluster_count(n_clusters, inputs.shape[0])
    max_bytes = checks.as_real(max_matrix_bytes, "max_matrix_bytes")
    generator = checks.as_generator(rng)
    candidate_items = _draw_candidates(inputs.shape[0], n_candidates, n_clusters, generator)

    def solve(dtype: np.dtype) -> tuple[Array, Array, Array]:
        candidate_distances = CandidateDistances(inputs, metric, candidate_items, dtype, max_bytes)
        medoids = np.sort(candidate_items[search_medoids(candidate_distances, n_clusters, generator, bar)])
        return medoids, *candidate_distances.assign(medoids)

    with ProgressBar("k-medoids", _MOST_SCREENS, progress) as bar:
        dtype = _working_dtype(inputs, len(candidate_items))
        try:
            medoids, labels, distances = solve(dtype)
        except ValueError:  # the distances may only be out of float32's range
            if dtype == FLOAT64:
                raise
            medoids, labels, distances = solve(FLOAT64)
    n_occupied = int(np.count_nonzero(np.bincount(labels)))
    where = "X" if len(candidate_items) == len(labels) else "the sample of n_candidates"
    warn_if_too_few_clusters(n_occupied, n_clusters, f"{where} has too few distinct items", stacklevel=2)
    return KMedoidsResult(medoids, labels, float(distances.sum()))


def _draw_candidates(
    n_items: int, n_candidates: int | None, n_clusters: int, rng: np.random.Generator
) -> Array:
    size = n_items if n_candidates is None else checks.as_count(n_candidates, "n_candidates")
    if size < n_clusters:
        raise ValueError(f"n_candidates={size} is less than n_clusters={n_clusters}")
    return np.arange(n_items) if size >= n_items else np.sort(rng.choice(n_items, size, replace=False))


def _working_dtype(inputs: Inputs, n_candidates: int) -> np.dtype:
    """The dtype in which to search.

    float32 halves the matrix. Small matrices and a user's function get float64, and a precomputed matrix
    keeps its own dtype.
    """
    if inputs.metric.items != "matrix":
        is_small = inputs.shape[0] * n_candidates <= SMALL_MATRIX
        return FLOAT64 if inputs.metric.function or is_small else FLOAT32
    warn_of_similarities(inputs.X)
    if inputs.dtype == FLOAT64 and inputs.X.max() > np.finfo(FLOAT64).max / len(inputs.X):
        checks.explain_failure(X=inputs.X)
    return inputs.dtype
