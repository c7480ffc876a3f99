"""Running sums of distances by cluster.

Items are sorted by cluster, and each item's distances to the others are added in that order: first as a
column, in the strips above its own, then as a row. So each item needs only one running sum, which becomes a
mean whenever a cluster ends.
"""

from typing import NamedTuple

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load_octet, store
from fastclust.simd.target import OCTET, ROWS
from fastclust.simd.vector import to_float64, total, zero_octet


class ClusterSums(NamedTuple):
    """The sums and means so far. All arrays but `offsets` have shape (n_items,)."""

    clusters: Array  # each item's cluster
    offsets: Array  # (n_clusters + 1,): where each cluster begins, and the last ends
    running: Array  # the sum of the distances to the cluster that is being added
    own: Array  # the mean distance to the rest of the item's cluster
    nearest: Array  # the least mean distance to another cluster


class RowStrip(NamedTuple):
    """Consecutive rows of the distance matrix.

    Their columns are cut into blocks, and the blocks into runs of columns that are in one cluster.
    In a symmetric matrix, the columns before `top` are skipped, since earlier strips added those distances.
    In return, each distance in a column from `bottom` on is also added to that column's item.
    """

    top: int
    bottom: int
    edges: Array  # (n_blocks + 1,): the column where each block begins, and the last ends
    runs: Array  # (n_runs + 1,): the column where each run begins, and the last ends
    first_runs: Array  # (n_blocks + 1,): the index of each edge in `runs`
    run_sums: Array  # (n_runs, n_rows)
    symmetric: bool


@helper
def add_rows(
    distances: Array, top: int, bottom: int, block: int, strip: RowStrip, totals: ClusterSums
) -> None:
    """Add the `distances` of a block's rows from `top` to `bottom` to the sums of its rows and columns."""
    left, right = strip.edges[block], strip.edges[block + 1]
    for run in range(strip.first_runs[block], strip.first_runs[block + 1]):
        start, stop = strip.runs[run] - left, strip.runs[run + 1] - left
        for row in range(bottom - top):
            strip.run_sums[run, top - strip.top + row] = _row_sum(distances, row, start, stop)
    first = top
    while strip.symmetric and left >= strip.bottom and first < bottom:
        last = min(first + ROWS, bottom, totals.offsets[totals.clusters[first] + 1])
        if last - first == ROWS:  # a constant count unrolls the loop
            _add_to_columns(distances, first - top, ROWS, totals.running[left:right])
        else:
            _add_to_columns(distances, first - top, last - first, totals.running[left:right])
        _finish_cluster(totals, last - 1, left, right)
        first = last


@helper
def _row_sum(distances: Array, row: int, column: int, stop: int) -> float:
    """The float64 sum of ``distances[row, column:stop]``."""
    octets = zero_octet()
    rest = 0.0
    while column + 4 * OCTET <= stop:
        first = load_octet(distances, (row, column)) + load_octet(distances, (row, column + OCTET))
        second = load_octet(distances, (row, column + 2 * OCTET))
        octets += to_float64(first + (second + load_octet(distances, (row, column + 3 * OCTET))))
        column += 4 * OCTET
    while column + OCTET <= stop:
        octets += to_float64(load_octet(distances, (row, column)))
        column += OCTET
    while column < stop:
        rest += distances[row, column]
        column += 1
    return total(octets) + rest


@helper
def _add_to_columns(distances: Array, first: int, n_rows: int, running: Array) -> None:
    """Add the column sums of `n_rows` rows, from row `first`, to `running`."""
    column = 0
    while column + OCTET <= len(running):
        octets = load_octet(distances, (first, column))
        for row in range(1, n_rows):
            octets += load_octet(distances, (first + row, column))
        store(running, column, load_octet(running, column) + to_float64(octets))
        column += OCTET
    for last in range(column, len(running)):
        for row in range(n_rows):
            running[last] += distances[first + row, last]


@kernel
def add_block(distances: Array, block: int, strip: RowStrip, totals: ClusterSums) -> None:
    """Add a whole block. Threads may add different blocks of one strip at once."""
    add_rows(distances, strip.top, strip.bottom, block, strip, totals)


@kernel
def finish_strip(strip: RowStrip, totals: ClusterSums) -> None:
    """Add the runs' sums to the strip's own items, in order, once all its blocks are done."""
    for run in range(strip.run_sums.shape[0]):
        for row in range(strip.run_sums.shape[1]):
            totals.running[strip.top + row] += strip.run_sums[run, row]
        _finish_cluster(totals, strip.runs[run + 1] - 1, strip.top, strip.bottom)


@helper
def _finish_cluster(totals: ClusterSums, last_added: int, start: int, stop: int) -> None:
    """If `last_added` is the last of its cluster, turn the running sums of `start:stop` into means."""
    cluster = totals.clusters[last_added]
    first, end = totals.offsets[cluster], totals.offsets[cluster + 1]
    if last_added + 1 == end:
        for item in range(max(start, first), min(stop, end)):
            totals.own[item] = totals.running[item] / max(end - first - 1, 1)
        _keep_nearer(totals, start, min(stop, first), end - first)
        _keep_nearer(totals, max(start, end), stop, end - first)
        for item in range(start, stop):
            totals.running[item] = 0


@helper
def _keep_nearer(totals: ClusterSums, start: int, stop: int, size: int) -> None:
    for item in range(start, stop):
        totals.nearest[item] = min(totals.nearest[item], totals.running[item] / size)
