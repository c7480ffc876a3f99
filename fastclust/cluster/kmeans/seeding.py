"""Seeding: the starting centres, by greedy k-means++ or at random."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.in_memory_state import as_data
from fastclust.cluster.kmeans.rows import Rows
from fastclust.cluster.kmeans.seeding_kernels import (
    BLOCK,
    WORD,
    CandidatePool,
    choose_from_pool,
    choose_from_pool_serially,
    draw_rows,
)
from fastclust.kernels.float32_screen import centers_of
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed, read_only
from fastclust.runtime.memory import require_memory
from fastclust.runtime.settings import thread_count

_POOL_SIZE = 66  # changing it changes the centres that a seed gives
_MOST_VALUES_SERIALLY = 2**20
_MOST_VALUES_UNSHARED = 2**17
_MANY_STEPS = 64  # threads gain less here than a compiled loop of steps does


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
    data = as_data(rows, checks.as_weights(sample_weight, rows.shape[0]), rows.dtype, spherical=False)
    require_memory(
        n_clusters * data.n_features * rows.dtype.itemsize,
        f"{n_clusters:,} dense centres of {data.n_features:,} features",
        "ask for fewer clusters, or drop or hash features",
    )
    indices = greedy_rows(data, n_clusters, trial_generators(rng, 1)[0])
    return Seeds(data.take(indices), indices)


def trial_seeds(rng: Seed, n_trials: int) -> Array:
    """One seed for each trial, so that a trial depends neither on the others nor on their number."""
    return checks.as_generator(rng).integers(2**63, size=n_trials)


def trial_generators(rng: Seed, n_trials: int) -> list[np.random.Generator]:
    """One independent generator for each trial."""
    return list(map(np.random.default_rng, trial_seeds(rng, n_trials)))


def random_rows(data: Rows, n_clusters: int, rng: np.random.Generator) -> Array:
    """Distinct rows, drawn in proportion to their weights."""
    if not len(data.weights):
        return rng.choice(data.n_rows, n_clusters, replace=False)
    chances = data.weights / data.weights.sum()
    drawn = rng.choice(data.n_rows, min(n_clusters, int(np.count_nonzero(chances))), replace=False, p=chances)
    return np.resize(drawn, n_clusters)


def greedy_rows(data: Rows, n_clusters: int, rng: np.random.Generator) -> Array:
    """The rows that greedy k-means++ chooses."""
    n_local_trials = 2 + int(math.log(n_clusters))
    n_padded = data.n_rows + (-data.n_rows) % BLOCK
    weights = read_only(
        np.pad(data.weights, (0, n_padded - data.n_rows)) if len(data.weights) else data.weights
    )
    costs = np.zeros(n_padded)
    candidates = np.empty(_POOL_SIZE, np.intp)
    chosen = np.empty(n_clusters, np.intp)
    n_chosen = 1
    costs[: data.n_rows] = 1  # so the first centre is drawn by weight alone
    draw_rows(costs, weights, rng.random(1), chosen)
    first = data.dense_rows(chosen[:1]).astype(np.float64)
    data.squared_distances(first, np.zeros(data.n_rows, np.int32), out=costs)

    choose = _pool_chooser(data, weights, costs, candidates, n_local_trials, n_clusters)
    while n_chosen < n_clusters:
        # Costs fall with each step, so a pool for more steps would have too many candidates rejected.
        n_steps = min(1 + n_chosen // 3, n_clusters - n_chosen)
        n_candidates = min(n_steps * (n_local_trials + 1) - 1, _POOL_SIZE)
        draws, acceptances = rng.random((2, n_candidates))
        if not draw_rows(costs, weights, draws, candidates):
            return _pad_with_any_rows(data, chosen[:n_chosen], n_clusters)
        thresholds = acceptances * costs[candidates[:n_candidates]]
        n_chosen = choose(thresholds, chosen, n_chosen)
    return chosen


def _pool_chooser(
    data: Rows, weights: Array, costs: Array, candidates: Array, n_local_trials: int, n_clusters: int
) -> Callable[[Array, Array, int], int]:
    """`choose_from_pool` or its sparse counterpart, bound to one seeding's state."""
    if not isinstance(data, DenseRows):
        return functools.partial(
            _choose_from_sparse_pool, data, costs[: data.n_rows], candidates, n_local_trials
        )
    pool = CandidatePool(
        data.X,
        weights,
        costs,
        candidates,
        centers=centers_of(np.zeros((_POOL_SIZE, data.n_features)), data.frame),
        marks=np.empty((_POOL_SIZE, len(costs) // WORD), np.int64),
        contenders=np.empty(n_local_trials, np.intp),
        gains=np.empty((len(costs) // BLOCK, n_local_trials)),
    )
    serial = thread_count() == 1 and data.X.size <= _MOST_VALUES_SERIALLY
    serial |= n_clusters >= _MANY_STEPS and data.X.size <= _MOST_VALUES_UNSHARED
    return functools.partial(choose_from_pool_serially if serial else choose_from_pool, pool)


def _choose_from_sparse_pool(
    data: Any,
    costs: Array,
    candidates: Array,
    n_local_trials: int,
    thresholds: Array,
    chosen: Array,
    n_chosen: int,
) -> int:
    """`choose_from_pool` for sparse rows, which measures each contender against every row."""
    contenders = []
    for row, threshold in zip(candidates, thresholds, strict=False):
        if costs[row] > threshold and n_chosen < len(chosen):
            contenders.append(row)
        if len(contenders) == n_local_trials:
            outcomes = np.minimum(data.squared_distances_from(np.array(contenders)), costs)
            best = data.weighted(outcomes, slice(None)).sum(axis=1).argmin()
            costs[:] = outcomes[best]
            chosen[n_chosen] = contenders[best]
            contenders = []
            n_chosen += 1
    return n_chosen


def _pad_with_any_rows(data: Rows, chosen: Array, n_clusters: int) -> Array:
    """Pad `chosen` to `n_clusters` rows. Every row is at a centre already, so any rows will do."""
    usable = np.flatnonzero(data.weights) if len(data.weights) else np.arange(n_clusters)
    return np.resize(np.concatenate([chosen, np.setdiff1d(usable[:n_clusters], chosen)]), n_clusters)
