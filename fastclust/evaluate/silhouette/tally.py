"""Running sums of distances by cluster.

Items are sorted by cluster, and each meets the others in that order: first as a column, in the strips above
its own, then as a row. So it needs only one running sum, which is settled whenever a cluster ends.
"""

from typing import NamedTuple

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load_octet, store
from fastclust.simd.target import OCTET, ROWS
from fastclust.simd.vector import to_float64, total, zero_octet


class Tally(NamedTuple):
    """The clusters, and each item's progress through them."""

    clusters: Array  # each item's
    offsets: Array
    running: Array  # the distances so far to the cluster that has not ended
    own: Array  # the mean distance to the rest of its cluster
    nearest: Array  # the least mean distance to another


class Strip(NamedTuple):
    """Consecutive rows. Their columns are cut into blocks, and those into runs of one cluster."""

    top: int
    bottom: int
    edges: Array  # where each block begins, and the last ends
    runs: Array  # likewise
    first_runs: Array  # the edges' places among the runs
    sums: Array  # by run and row
    mirrored: bool  # the columns after `bottom` count these distances too, and those before `top` are done


@helper
def add_rows(distances: Array, top: int, bottom: int, block: int, strip: Strip, tally: Tally) -> None:
    """Count the rows from `top` to `bottom` of a block."""
    left, right = strip.edges[block], strip.edges[block + 1]
    for run in range(strip.first_runs[block], strip.first_runs[block + 1]):
        start, stop = strip.runs[run] - left, strip.runs[run + 1] - left
        for row in range(bottom - top):
            strip.sums[run, top - strip.top + row] = _row_sum(distances, row, start, stop)
    first = top
    while strip.mirrored and left >= strip.bottom and first < bottom:
        last = min(first + ROWS, bottom, tally.offsets[tally.clusters[first] + 1])
        if last - first == ROWS:  # a constant count unrolls the loop
            _add_to_columns(distances, first - top, ROWS, tally.running[left:right])
        else:
            _add_to_columns(distances, first - top, last - first, tally.running[left:right])
        _settle(tally, last - 1, left, right)
        first = last


@helper
def _row_sum(distances: Array, row: int, column: int, stop: int) -> float:
    octets, rest = zero_octet(), 0.0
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
def add_block(distances: Array, block: int, strip: Strip, tally: Tally) -> None:
    """Count a whole block. Threads may count different blocks of one strip at once."""
    add_rows(distances, strip.top, strip.bottom, block, strip, tally)


@kernel
def finish_strip(strip: Strip, tally: Tally) -> None:
    """Take the strip's own items through their runs."""
    for run in range(strip.sums.shape[0]):
        for row in range(strip.sums.shape[1]):
            tally.running[strip.top + row] += strip.sums[run, row]
        _settle(tally, strip.runs[run + 1] - 1, strip.top, strip.bottom)


@helper
def _settle(tally: Tally, last_met: int, start: int, stop: int) -> None:
    """If `last_met` ends a cluster, turn these items' running sums into means."""
    cluster = tally.clusters[last_met]
    first, end = tally.offsets[cluster], tally.offsets[cluster + 1]
    if last_met + 1 == end:
        for item in range(max(start, first), min(stop, end)):
            tally.own[item] = tally.running[item] / max(end - first - 1, 1)
        _keep_nearer(tally, start, min(stop, first), end - first)
        _keep_nearer(tally, max(start, end), stop, end - first)
        for item in range(start, stop):
            tally.running[item] = 0


@helper
def _keep_nearer(tally: Tally, start: int, stop: int, size: int) -> None:
    for item in range(start, stop):
        tally.nearest[item] = min(tally.nearest[item], tally.running[item] / size)
