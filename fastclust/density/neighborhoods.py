"""The nearest points of the pool, and the scores and links that follow once they are marked as data or not.

Neighbourhoods never depend on the marks. So shuffled marks show exactly what chance would give.
"""

from typing import NamedTuple

import numpy as np

from fastclust.density.pool import Pool
from fastclust.distance.neighbors import nearest_neighbors
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import kernel
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_ranges

VOTING_REACH = 1.15
N_CLOSE = 3
_ROWS_AT_ONCE = 2**18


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
    indices, distances = np.empty((len(points), size), np.int32), np.empty((len(points), size), np.float32)
    centers = np.empty(len(points), np.int32)
    for start in range(0, len(points), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        found = nearest_neighbors(points[part], pool.points, k=size + 1)
        is_in_pool = found.distances[:, :1] == 0
        centers[part] = np.where(is_in_pool, found.indices[:, :1], -1)[:, 0]
        for kept, given in zip((indices, distances), found, strict=True):
            kept[part] = np.where(is_in_pool, given[:, 1:], given[:, :-1])
    return Neighborhoods(read_only(indices), read_only(distances), centers)


def vote(near: Neighborhoods, radii: Array, marks: Array, oversampling: int) -> Array:
    """Estimate r / (1 + r) at each point: one row of scores for each column of boolean `marks`."""
    scores, marks = np.empty((marks.shape[1], len(near.indices))), read_only(np.ascontiguousarray(marks))
    map_ranges(
        lambda start, stop: _vote(near, read_only(radii), marks, oversampling, scores, start, stop),
        len(near.indices),
        10 * near.indices.shape[1],
    )
    return scores


@kernel
def _vote(
    near: Neighborhoods, radii: Array, marks: Array, oversampling: int, scores: Array, start: int, stop: int
) -> None:
    indices, distances, _ = near
    size, n_markings = indices.shape[1], marks.shape[1]
    for_data = np.empty(n_markings, np.int32)
    for point in range(start, stop):
        for_data[:] = 0
        total = size  # the point itself votes for background, so a point with no voters scores 0
        for rank in range(size):
            voter = indices[point, rank]
            # A voter reaches little beyond its own neighbourhood, or dense clusters would wear a halo.
            if distances[point, rank] <= VOTING_REACH * radii[voter]:
                total += size - rank
                for marking in range(n_markings):
                    for_data[marking] += (size - rank) * marks[voter, marking]
        for marking in range(n_markings):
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
