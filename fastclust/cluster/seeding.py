"""Where k-means starts."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.kernels.nearest import centers_of
from fastclust.kernels.seeding import BLOCK, WORD, Pool, draw_rows, spend_pool, spend_pool_serially
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed, read_only
from fastclust.runtime.settings import thread_count
from fastclust.runtime.threads import map_ranges
from fastclust.sources.dense import DenseRows

_POOL_SIZE = 66  # part of what a seed means
_MOST_VALUES_SERIALLY = 2**20


class Seeds(NamedTuple):
    """Starting centres, and the rows that they are."""

    centers: Array
    indices: Array


def kmeans_plusplus(
    X: ArrayLike, n_clusters: int, *, sample_weight: ArrayLike | None = None, rng: Seed = None
) -> Seeds:
    """Choose starting centres by greedy k-means++.

    Each step draws ``2 + log(n_clusters)`` rows, in proportion to their weighted squared distance from
    the centres so far, and keeps the one that lowers the loss most. This is scikit-learn's method, but
    a seed draws other rows here.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
    n_clusters : int
    sample_weight : array-like of shape (n_rows,), optional
        A row of weight 0 is never chosen.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    centers : array of shape (n_clusters, n_features)
    indices : array of shape (n_clusters,)
        ``centers == X[indices]``

    Examples
    --------
    >>> import fastclust as fc
    >>> sorted(fc.kmeans_plusplus([[0], [0], [9], [9]], 2, rng=0).centers.ravel().tolist())
    [0.0, 9.0]
    """
    X = checks.as_rows(X, "X")
    n_clusters = checks.as_cluster_count(n_clusters, len(X))
    source = DenseRows(X, checks.as_weights(sample_weight, len(X)), X.dtype, spherical=False)
    indices = greedy_rows(source, n_clusters, trial_generators(rng, 1)[0])
    return Seeds(X[indices], indices)


def trial_generators(rng: Seed, n_trials: int) -> list[np.random.Generator]:
    """Independent streams, so that a trial depends neither on the others nor on how many there are."""
    return [np.random.default_rng(seed) for seed in checks.as_generator(rng).integers(2**63, size=n_trials)]


def random_rows(source: DenseRows, n_clusters: int, rng: np.random.Generator) -> Array:
    """Distinct rows, drawn in proportion to their weights."""
    if not len(source.weights):
        return rng.choice(source.n_rows, n_clusters, replace=False)
    chances = source.weights / source.weights.sum()
    drawn = rng.choice(
        source.n_rows, min(n_clusters, int(np.count_nonzero(chances))), replace=False, p=chances
    )
    return np.resize(drawn, n_clusters)


def greedy_rows(source: DenseRows, n_clusters: int, rng: np.random.Generator) -> Array:
    """The rows that greedy k-means++ chooses."""
    n_trials = 2 + int(math.log(n_clusters))
    pool = _empty_pool(source, n_trials)
    chosen, n_chosen = np.empty(n_clusters, np.intp), 1
    pool.costs[: source.n_rows] = 1
    draw_rows(pool.costs, pool.weights, rng.random(1), chosen)
    _measure_from(source, chosen[0], pool.costs)

    serial = thread_count() == 1 and source.X.size <= _MOST_VALUES_SERIALLY
    while n_chosen < n_clusters:
        n_steps = min(1 + n_chosen // 3, n_clusters - n_chosen)  # any more, and too many would be rejected
        draws, acceptances = rng.random((2, min(n_steps * (n_trials + 1) - 1, _POOL_SIZE)))
        if not draw_rows(pool.costs, pool.weights, draws, pool.rows):
            return _make_up_numbers(source, chosen[:n_chosen], n_clusters)
        thresholds = acceptances * pool.costs[pool.rows[: len(draws)]]
        n_chosen = (spend_pool_serially if serial else spend_pool)(pool, thresholds, chosen, n_chosen)
    return chosen


def _empty_pool(source: DenseRows, n_trials: int) -> Pool:
    n_blocks = -(-source.n_rows // BLOCK)
    weights = np.pad(source.weights, (0, -source.n_rows % BLOCK)) if len(source.weights) else source.weights
    return Pool(
        source.X,
        read_only(weights),
        costs=np.zeros(n_blocks * BLOCK),
        rows=np.empty(_POOL_SIZE, np.intp),
        centers=centers_of(np.zeros((_POOL_SIZE, source.n_features)), source.frame),
        marks=np.empty((_POOL_SIZE, n_blocks * BLOCK // WORD), np.int64),
        trials=np.empty(n_trials, np.intp),
        gains=np.empty((n_blocks, n_trials)),
    )


def _measure_from(source: DenseRows, row: int, costs: Array) -> None:
    point, labels = source.X[row : row + 1].astype(np.float64), np.zeros(source.n_rows, np.int32)

    def measure(start: int, stop: int) -> None:
        costs[start:stop] = source.squared_distances(point, labels, start, stop)

    map_ranges(measure, source.n_rows, source.measuring_cost)


def _make_up_numbers(source: DenseRows, chosen: Array, n_clusters: int) -> Array:
    """Every row is at a centre already, so any rows will do."""
    usable = np.flatnonzero(source.weights) if len(source.weights) else np.arange(n_clusters)
    return np.resize(np.concatenate([chosen, np.setdiff1d(usable[:n_clusters], chosen)]), n_clusters)
