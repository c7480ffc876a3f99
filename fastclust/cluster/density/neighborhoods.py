"""The nearest points of the pool, and the scores and links that follow once they are marked as data or not.

Neighbourhoods never depend on the marks. So shuffled marks show exactly what chance would give.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastclust.cluster.density.pool import PooledPoints
from fastclust.neighbors.search import nearest_neighbors
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import kernel
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load, scratch, store
from fastclust.simd.target import LANES
from fastclust.simd.vector import splat, where

# A point votes only within this multiple of its own neighbourhood's radius. Otherwise a dense cluster would
# raise the scores of the empty space around it.
_VOTER_RADIUS_RATIO = 1.15
N_CLOSE = 3  # the number of data rows that a point's close score rests on
_ROWS_AT_ONCE = 2**18
_LANE_BITS = 1 << np.arange(LANES, dtype=np.int32)


class Neighborhoods(NamedTuple):
    """The nearest points of the pool to each query point, nearest first, without the point itself."""

    indices: Array  # (n_points, n_neighbors)
    distances: Array  # (n_points, n_neighbors)
    own_index: Array  # (n_points,): where the point itself is in the pool, or -1


class Links(NamedTuple):
    """The edges from each query point to the nearest data rows in its neighbourhood, nearest first."""

    targets: Array  # (n_points, n_links): -1 where the neighbourhood has too few data rows
    lengths: Array  # (n_points, n_links): infinite where there is no target
    longest: Array  # (n_points,): the longest finite length, or 0


def find_neighborhoods(points: Array, pool: PooledPoints) -> Neighborhoods:
    """Each point's neighbours in the pool: so many that 5 to 32 would be data rows by chance."""
    expected = min(max(1.5 * pool.n_data ** (1 / 3), 5), 32)
    size = min(int(expected * (pool.oversampling + 1)), len(pool.points) - 1)
    require_memory(
        (12 * size + 100) * len(points),
        f"the neighbourhoods of {len(points):,} points",
        "fit DensityRatioClustering to a sample of X, and predict the rest a slice at a time",
    )
    shape = len(points), size
    near = Neighborhoods(
        np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(len(points), np.int32)
    )
    for start in range(0, len(points), _ROWS_AT_ONCE):
        found = nearest_neighbors(points[start : start + _ROWS_AT_ONCE], pool.points, k=size + 1)
        map_ranges(functools.partial(_drop_self, *found, near, start), len(found.indices), 2 * size)
    return near


def update_neighborhoods(rows: Array, pool: PooledPoints, near: Neighborhoods) -> Neighborhoods:
    """The neighbourhoods of the fitted `rows`. It overwrites those in `near` whose rows were jittered."""
    if len(rows) != pool.n_data:
        return find_neighborhoods(rows, pool)
    moved = np.flatnonzero((rows != pool.points[: len(rows)]).any(axis=1))
    for part, found in zip(near, find_neighborhoods(rows[moved], pool), strict=True):
        part[moved] = found
    return Neighborhoods(*(part[: len(rows)] for part in near))


@kernel
def _drop_self(
    indices: Array, distances: Array, near: Neighborhoods, top: int, start: int, stop: int
) -> None:
    """Copy a search's results to `near` from row `top`, without the query itself or else the farthest."""
    for row in range(start, stop):
        is_in_pool = distances[row, 0] == 0
        near.own_index[top + row] = indices[row, 0] if is_in_pool else -1
        n_skipped = 1 if is_in_pool else 0
        for rank in range(near.indices.shape[1]):
            near.indices[top + row, rank] = indices[row, rank + n_skipped]
            near.distances[top + row, rank] = distances[row, rank + n_skipped]


def vote(near: Neighborhoods, radii: Array, markings: Array, oversampling: int) -> Array:
    """Estimate r / (1 + r) at each point, by a vote of its neighbours that is weighted by their rank.

    `markings` has shape (n_markings, n_pooled), with at most 16 rows, and is True for data.
    The scores have shape (n_markings, n_points).
    """
    shifts = np.arange(len(markings), dtype=np.int32)[:, None]
    marks = (markings << shifts).sum(axis=0, dtype=np.int32)
    scores = np.empty((len(markings), len(near.indices)))
    task = functools.partial(_vote, near, read_only(radii), marks, oversampling, scores)
    map_ranges(task, len(near.indices), 2 * near.indices.shape[1])
    return scores


@kernel
def _vote(
    near: Neighborhoods, radii: Array, marks: Array, oversampling: int, scores: Array, start: int, stop: int
) -> None:
    """Score all markings at once. Marking i is bit i of `marks`, and is summed in SIMD lane i."""
    indices, distances, _ = near
    size = indices.shape[1]
    data_votes = scratch(np.int32, LANES)
    lane_bits = load(_LANE_BITS, 0)
    for point in range(start, stop):
        sums = splat(np.int32(0))
        total = size  # the point itself votes for background, so a point with no voters scores 0
        for rank in range(size):
            voter = indices[point, rank]
            is_in_range = distances[point, rank] <= _VOTER_RADIUS_RATIO * radii[voter]
            weight = (size - rank) * is_in_range  # a product avoids a branch
            total += weight
            sums += where((lane_bits & marks[voter]) == lane_bits, splat(np.int32(weight)), 0)
        store(data_votes, 0, sums)
        for marking in range(scores.shape[0]):
            weighted = oversampling * data_votes[marking]
            scores[marking, point] = weighted / (weighted + total - data_votes[marking])


def link(near: Neighborhoods, points: Array, is_data: Array, n_links: int) -> tuple[Links, Array]:
    """Link `points` to their nearest data. Also count the background nearer than the `N_CLOSE`-th of them."""
    shape = len(points), n_links
    links = Links(np.full(shape, -1, np.int32), np.full(shape, np.inf, np.float32), np.zeros(len(points)))
    n_closer = np.zeros(len(points), np.int32)
    task = functools.partial(_link, near, read_only(points), read_only(is_data), links, n_closer)
    map_ranges(task, len(points), 4 * near.indices.shape[1])
    return links, n_closer


@kernel
def _link(
    near: Neighborhoods, points: Array, is_data: Array, links: Links, n_closer: Array, start: int, stop: int
) -> None:
    indices, distances, _ = near
    for row in range(start, stop):
        point = points[row]
        n_found = 0
        for rank in range(indices.shape[1]):
            if is_data[indices[point, rank]]:
                links.targets[row, n_found] = indices[point, rank]
                links.lengths[row, n_found] = links.longest[row] = distances[point, rank]
                n_found += 1
                if n_found == links.targets.shape[1]:
                    break
            elif n_found < N_CLOSE:
                n_closer[row] += 1
