"""The nearest points of the pool, and the scores and links that follow once they are marked as data or not.

Neighbourhoods never depend on the marks. So shuffled marks show exactly what chance would give.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastclust.cluster.density.pool import Pool
from fastclust.neighbors.search import nearest_neighbors
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import kernel
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load, scratch, store
from fastclust.simd.target import LANES
from fastclust.simd.vector import splat, where

VOTING_REACH = 1.15
N_CLOSE = 3
_ROWS_AT_ONCE = 2**18
_LANE_BITS = 1 << np.arange(LANES, dtype=np.int32)


class Neighborhoods(NamedTuple):
    """For each of some points, its nearest in the pool, nearest first, and its own place there, or -1."""

    indices: Array
    distances: Array
    centers: Array


class Links(NamedTuple):
    """For each of some points, its nearest data; -1 at infinity where its neighbourhood has too few."""

    targets: Array
    lengths: Array
    longest: Array


def find_neighborhoods(points: Array, pool: Pool) -> Neighborhoods:
    """Neighbourhoods in which chance would put 5 to 32 rows, by the size of the data. None has its centre."""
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
        map_ranges(functools.partial(_drop_centers, *found, near, start), len(found.indices), 2 * size)
    return near


def find_again(rows: Array, pool: Pool, near: Neighborhoods) -> Neighborhoods:
    """The neighbourhoods of the rows that were pooled. Those that did not move keep theirs, in `near`."""
    if len(rows) != pool.n_data:
        return find_neighborhoods(rows, pool)
    moved = np.flatnonzero((rows != pool.points[: len(rows)]).any(axis=1))
    for part, found in zip(near, find_neighborhoods(rows[moved], pool), strict=True):
        part[moved] = found
    return Neighborhoods(*(part[: len(rows)] for part in near))


@kernel
def _drop_centers(
    indices: Array, distances: Array, near: Neighborhoods, top: int, start: int, stop: int
) -> None:
    for row in range(start, stop):
        is_in_pool = distances[row, 0] == 0
        near.centers[top + row] = indices[row, 0] if is_in_pool else -1
        for rank in range(near.indices.shape[1]):
            near.indices[top + row, rank] = indices[row, rank + is_in_pool]
            near.distances[top + row, rank] = distances[row, rank + is_in_pool]


def vote(near: Neighborhoods, radii: Array, markings: Array, oversampling: int) -> Array:
    """Estimate r / (1 + r) at each point: a row of scores for each of up to 16 rows of boolean `markings`."""
    marks = (markings << np.arange(len(markings), dtype=np.int32)[:, None]).sum(axis=0, dtype=np.int32)
    scores = np.empty((len(markings), len(near.indices)))
    task = functools.partial(_vote, near, read_only(radii), marks, oversampling, scores)
    map_ranges(task, len(near.indices), 2 * near.indices.shape[1])
    return scores


@kernel
def _vote(
    near: Neighborhoods, radii: Array, marks: Array, oversampling: int, scores: Array, start: int, stop: int
) -> None:
    """Each marking has a bit of the `marks`, and a lane of the sums."""
    indices, distances, _ = near
    size, for_data, own_bits = indices.shape[1], scratch(np.int32, LANES), load(_LANE_BITS, 0)
    for point in range(start, stop):
        sums = splat(np.int32(0))
        total = size  # the point itself votes for background, so a point with no voters scores 0
        for rank in range(size):
            voter = indices[point, rank]
            # A voter reaches little beyond its own neighbourhood, or dense clusters would wear a halo.
            weight = (size - rank) * (distances[point, rank] <= VOTING_REACH * radii[voter])
            total += weight
            sums += where(own_bits & marks[voter] == own_bits, splat(np.int32(weight)), 0)
        store(for_data, 0, sums)
        for marking in range(scores.shape[0]):
            weighted = oversampling * for_data[marking]
            scores[marking, point] = weighted / (weighted + total - for_data[marking])


def link(near: Neighborhoods, points: Array, is_data: Array, n_links: int) -> tuple[Links, Array]:
    """Link `points` to their nearest data. Also count the background nearer than the `N_CLOSE`-th of them."""
    shape = len(points), n_links
    links = Links(np.full(shape, -1, np.int32), np.full(shape, np.inf, np.float32), np.zeros(len(points)))
    n_closer, inputs = np.zeros(len(points), np.int32), (near, read_only(points), read_only(is_data))
    map_ranges(lambda a, b: _link(*inputs, links, n_closer, a, b), len(points), 4 * near.indices.shape[1])
    return links, n_closer


@kernel
def _link(
    near: Neighborhoods, points: Array, is_data: Array, links: Links, n_closer: Array, start: int, stop: int
) -> None:
    indices, distances, _ = near
    for row in range(start, stop):
        point, n_found = points[row], 0
        for rank in range(indices.shape[1]):
            if is_data[indices[point, rank]]:
                links.targets[row, n_found] = indices[point, rank]
                links.lengths[row, n_found] = links.longest[row] = distances[point, rank]
                n_found += 1
                if n_found == links.targets.shape[1]:
                    break
            elif n_found < N_CLOSE:
                n_closer[row] += 1
