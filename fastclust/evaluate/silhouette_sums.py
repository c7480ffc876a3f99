"""Each item's mean distance to its own cluster and to the nearest other, measuring each pair once.

Items are sorted by cluster, and each meets the others in that order: first as a column, in the strips above
its own, then as a row. So it needs only one running sum, which is settled whenever a cluster ends.
"""

from typing import NamedTuple

import numpy as np

from fastclust.distance.inputs import Inputs
from fastclust.evaluate.silhouette_blocks import Blocks, blocks_among
from fastclust.kernels.access import load_octet, store
from fastclust.kernels.target import OCTET
from fastclust.kernels.vector import to_float64, total, zero_octet
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.threads import CHUNK_COST, map_ranges

_TALLEST, _WIDEST = 384, 512  # multiples of the register tile; the block stays in cache
_MOST_SUMS = 2**22  # that a strip holds, unless even a few rows have more


class Tally(NamedTuple):
    """The clusters, and each item's progress through them."""

    clusters: Array  # each item's
    offsets: Array
    running: Array  # the distances so far to the cluster that has not ended
    own: Array
    nearest: Array


def mean_distances(inputs: Inputs, rows: Array, offsets: Array) -> tuple[Array, Array]:
    """For each of `rows`, which `offsets` cut into clusters: its mean distance to the rest of its cluster,
    and the least such mean over the other clusters.
    """
    blocks, n_items, sizes = blocks_among(inputs, rows), len(rows), np.diff(offsets)
    clusters = np.arange(len(sizes)).repeat(sizes)
    tally = Tally(clusters, offsets, np.zeros(n_items), np.zeros(n_items), np.full(n_items, np.inf))
    affordable = 4 * CHUNK_COST / blocks.pair_cost / _WIDEST
    height = 6 * max(1, int(min(_TALLEST, affordable, _MOST_SUMS / len(sizes)) / 6))
    for top in range(0, n_items, height):
        _add_strip(blocks, tally, top, min(top + height, n_items))
    if not np.isfinite(tally.own).all() or (len(sizes) > 1 and not np.isfinite(tally.nearest).all()):
        checks.explain_failure(X=np.empty(0))
    return tally.own, tally.nearest


def _add_strip(blocks: Blocks, tally: Tally, top: int, bottom: int) -> None:
    """Finish these rows. Their sums are first taken by run: the part of one cluster that is in one block."""
    n_items, start = len(tally.clusters), top if blocks.symmetric else 0
    edges = np.unique([*range(start, top, _WIDEST), top, *range(bottom, n_items, _WIDEST), n_items])
    runs = np.union1d(edges, tally.offsets[tally.offsets > start])
    first_runs, sums = runs.searchsorted(edges).tolist(), np.empty((len(runs) - 1, bottom - top))

    def add_blocks(begin: int, end: int) -> None:
        for first, last in zip(first_runs[begin:end], first_runs[begin + 1 : end + 1], strict=True):
            left, right = int(runs[first]), int(runs[last])
            block = blocks.make(top, bottom, left, right)
            if left == top:
                np.fill_diagonal(block, 0)
            mirrored = blocks.symmetric and left >= bottom
            _add_block(block, top, runs[first : last + 1], mirrored, sums[first:last], tally)

    map_ranges(add_blocks, len(edges) - 1, blocks.pair_cost * (bottom - top) * min(_WIDEST, n_items))
    _add_runs(sums, runs, top, tally)


@kernel
def _add_block(block: Array, top: int, runs: Array, mirrored: bool, sums: Array, tally: Tally) -> None:
    """Sum each row by run; if the block also stands for its mirror image, add each row to the columns."""
    left, running = runs[0], tally.running
    for row in range(block.shape[0]):
        for run in range(len(runs) - 1):
            column, stop, octets, rest = runs[run] - left, runs[run + 1] - left, zero_octet(), 0.0
            while column + OCTET <= stop:
                distances = to_float64(load_octet(block, (row, column)))
                octets += distances
                if mirrored:
                    store(running, left + column, load_octet(running, left + column) + distances)
                column += OCTET
            while column < stop:
                rest += block[row, column]
                if mirrored:
                    running[left + column] += block[row, column]
                column += 1
            sums[run, row] = total(octets) + rest
        if mirrored:
            _settle(tally, top + row, left, left + block.shape[1])


@kernel
def _add_runs(sums: Array, runs: Array, top: int, tally: Tally) -> None:
    for run in range(sums.shape[0]):
        for row in range(sums.shape[1]):
            tally.running[top + row] += sums[run, row]
        _settle(tally, runs[run + 1] - 1, top, top + sums.shape[1])


@helper
def _settle(tally: Tally, last_met: int, start: int, stop: int) -> None:
    """If `last_met` ends a cluster, turn these items' running sums into means."""
    cluster = tally.clusters[last_met]
    if last_met + 1 == tally.offsets[cluster + 1]:
        size = last_met + 1 - tally.offsets[cluster]
        for item in range(start, stop):
            if tally.clusters[item] == cluster:
                tally.own[item] = tally.running[item] / max(size - 1, 1)
            else:
                tally.nearest[item] = min(tally.nearest[item], tally.running[item] / size)
            tally.running[item] = 0
