"""Where k-means starts."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.in_memory_state import as_source
from fastclust.cluster.kmeans.rows import Rows
from fastclust.cluster.kmeans.seeding_kernels import (
    BLOCK,
    WORD,
    Pool,
    draw_rows,
    spend_pool,
    spend_pool_serially,
)
from fastclust.kernels.float32_screen import centers_of
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed, read_only
from fastclust.runtime.memory import require_memory
from fastclust.runtime.settings import thread_count

_POOL_SIZE = 66  # part of what a seed means
_MOST_VALUES_SERIALLY = 2**20
_MOST_VALUES_UNSHARED, _MANY_STEPS = 2**17, 64  # threads gain less here than a compiled loop of steps does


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
    X : array-like or sparse matrix of shape (n_rows, n_features)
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
    rows = checks.as_matrix(X, "X")
    n_clusters = checks.as_cluster_count(n_clusters, rows.shape[0])
    source = as_source(rows, checks.as_weights(sample_weight, rows.shape[0]), rows.dtype, spherical=False)
    require_memory(
        n_clusters * source.n_features * rows.dtype.itemsize,
        f"{n_clusters:,} dense centres of {source.n_features:,} features",
        "ask for fewer clusters, or drop or hash features",
    )
    indices = greedy_rows(source, n_clusters, trial_generators(rng, 1)[0])
    return Seeds(source.take(indices), indices)


def trial_seeds(rng: Seed, n_trials: int) -> Array:
    """For independent streams, so that a trial depends neither on the others nor on how many there are."""
    return checks.as_generator(rng).integers(2**63, size=n_trials)


def trial_generators(rng: Seed, n_trials: int) -> list[np.random.Generator]:
    return list(map(np.random.default_rng, trial_seeds(rng, n_trials)))


def random_rows(source: Rows, n_clusters: int, rng: np.random.Generator) -> Array:
    """Distinct rows, drawn in proportion to their weights."""
    if not len(source.weights):
        return rng.choice(source.n_rows, n_clusters, replace=False)
    chances = source.weights / source.weights.sum()
    drawn = rng.choice(
        source.n_rows, min(n_clusters, int(np.count_nonzero(chances))), replace=False, p=chances
    )
    return np.resize(drawn, n_clusters)


def greedy_rows(source: Rows, n_clusters: int, rng: np.random.Generator) -> Array:
    """The rows that greedy k-means++ chooses."""
    n_trials = 2 + int(math.log(n_clusters))
    n_padded = source.n_rows + -source.n_rows % BLOCK
    weights = read_only(
        np.pad(source.weights, (0, n_padded - source.n_rows)) if len(source.weights) else source.weights
    )
    costs, candidates = np.zeros(n_padded), np.empty(_POOL_SIZE, np.intp)
    chosen, n_chosen = np.empty(n_clusters, np.intp), 1
    costs[: source.n_rows] = 1
    draw_rows(costs, weights, rng.random(1), chosen)
    first = source.dense_rows(chosen[:1]).astype(np.float64)
    source.squared_distances(first, np.zeros(source.n_rows, np.int32), out=costs)

    spend = _spender(source, weights, costs, candidates, n_trials, n_clusters)
    while n_chosen < n_clusters:
        n_steps = min(1 + n_chosen // 3, n_clusters - n_chosen)  # any more, and too many would be rejected
        draws, acceptances = rng.random((2, min(n_steps * (n_trials + 1) - 1, _POOL_SIZE)))
        if not draw_rows(costs, weights, draws, candidates):
            return _make_up_numbers(source, chosen[:n_chosen], n_clusters)
        n_chosen = spend(acceptances * costs[candidates[: len(draws)]], chosen, n_chosen)
    return chosen


def _spender(
    source: Rows, weights: Array, costs: Array, candidates: Array, n_trials: int, n_clusters: int
) -> Callable[[Array, Array, int], int]:
    """`spend_pool`, or its like for sparse rows, bound to one seeding's state."""
    if not isinstance(source, DenseRows):
        return functools.partial(_spend_sparse, source, costs[: source.n_rows], candidates, n_trials)
    pool = Pool(
        source.X,
        weights,
        costs,
        candidates,
        centers=centers_of(np.zeros((_POOL_SIZE, source.n_features)), source.frame),
        marks=np.empty((_POOL_SIZE, len(costs) // WORD), np.int64),
        trials=np.empty(n_trials, np.intp),
        gains=np.empty((len(costs) // BLOCK, n_trials)),
    )
    serial = thread_count() == 1 and source.X.size <= _MOST_VALUES_SERIALLY
    serial |= n_clusters >= _MANY_STEPS and source.X.size <= _MOST_VALUES_UNSHARED
    return functools.partial(spend_pool_serially if serial else spend_pool, pool)


def _spend_sparse(
    source: Any,
    costs: Array,
    candidates: Array,
    n_trials: int,
    thresholds: Array,
    chosen: Array,
    n_chosen: int,
) -> int:
    trials = []
    for row, threshold in zip(candidates, thresholds, strict=False):
        if costs[row] > threshold and n_chosen < len(chosen):
            trials.append(row)
        if len(trials) == n_trials:
            outcomes = np.minimum(source.squared_distances_from(np.array(trials)), costs)
            best = source.weighted(outcomes, slice(None)).sum(axis=1).argmin()
            costs[:], chosen[n_chosen] = outcomes[best], trials[best]
            trials, n_chosen = [], n_chosen + 1
    return n_chosen


def _make_up_numbers(source: Rows, chosen: Array, n_clusters: int) -> Array:
    """Every row is at a centre already, so any rows will do."""
    usable = np.flatnonzero(source.weights) if len(source.weights) else np.arange(n_clusters)
    return np.resize(np.concatenate([chosen, np.setdiff1d(usable[:n_clusters], chosen)]), n_clusters)
