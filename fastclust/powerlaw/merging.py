"""Turn edges that are grouped by source into a CSR matrix: sort each row, and count repeated targets.

Most rows are so short that sorting them one by one would mispredict a branch at every step. So a span of rows
that fits in cache is radix-sorted by target as a whole, and its entries are scattered back to their rows.
"""

import itertools

import numpy as np

from fastclust.kernels.csr import Groups
from fastclust.kernels.sorting import counts_to_starts, scatter_by_digit
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.threads import map_items

_SPAN_EDGES = 2**14
_DIGIT_BITS = 11
_RADIX = 2**_DIGIT_BITS
_DIGIT_MASK = _RADIX - 1
_TARGET_BITS = 32  # a sort key holds a target in these low bits, and its row above them
_TARGET_MASK = 2**_TARGET_BITS - 1
_REPEAT = -1  # stands for a target that equals the one before it


def merge_repeats(groups: Groups) -> tuple[Array, Array, Array]:
    """The (data, indices, indptr) of a canonical square matrix of counts. `groups` is overwritten."""
    starts, targets = read_only(groups.indptr), groups.targets
    spans = _row_spans(starts)
    indptr = np.zeros_like(starts)
    n_distinct = map_items(lambda span: _sort_rows(starts, targets, indptr, *span), spans)
    offsets = [0, *itertools.accumulate(n_distinct)]
    data, indices = np.empty(offsets[-1], np.int64), np.empty(offsets[-1], starts.dtype)
    map_items(
        lambda i: _count_repeats(starts, targets, offsets[i], data, indices, indptr, *spans[i]),
        range(len(spans)),
    )
    return data, indices, indptr


def _row_spans(starts: Array) -> list[tuple[int, int]]:
    """Cut the rows into consecutive ranges that hold about `_SPAN_EDGES` edges each."""
    n_rows, n_edges = len(starts) - 1, int(starts[-1])
    cuts: Array = starts.searchsorted(np.arange(_SPAN_EDGES, n_edges, _SPAN_EDGES, dtype=starts.dtype))
    return list(itertools.pairwise(sorted({0, *cuts.tolist(), n_rows})))


@kernel
def _sort_rows(starts: Array, targets: Array, indptr: Array, start: int, stop: int) -> int:
    """Sort the targets of the rows from `start` to `stop`, and replace repeats by `_REPEAT`.

    Each row's number of distinct targets goes to ``indptr[row + 1]``. Returns their total.
    """
    first = starts[start]
    entries = targets[first : starts[stop]]

    # Mark the first entry of each row. A running maximum then gives the row of every entry.
    keys, spare = np.zeros(len(entries) + 1, np.int64), np.empty(len(entries), np.int64)
    for row in range(start, stop):
        keys[starts[row] - first] = row - start
    low_counts, middle_counts = np.zeros(_RADIX, np.int64), np.zeros(_RADIX, np.int64)
    row = 0
    for i in range(len(entries)):
        row, target = max(row, keys[i]), entries[i]
        keys[i] = (row << _TARGET_BITS) | target
        low_counts[target & _DIGIT_MASK] += 1
        middle_counts[(target >> _DIGIT_BITS) & _DIGIT_MASK] += 1

    # Sort by target. Only a graph of millions of vertices needs a third digit.
    keys = keys[: len(entries)]
    _sort_by_digit(keys, spare, low_counts, 0)
    _sort_by_digit(spare, keys, middle_counts, _DIGIT_BITS)
    if len(starts) > _RADIX**2:
        high_counts = np.zeros(_RADIX, np.int64)
        for target in entries:
            high_counts[target >> (2 * _DIGIT_BITS)] += 1
        _sort_by_digit(keys, spare, high_counts, 2 * _DIGIT_BITS)
        keys = spare

    # Scatter the targets back to their rows, each of which receives them in increasing order.
    cursors, n_distinct = starts[start:stop] - first, len(entries)
    lengths, last_targets = indptr[start + 1 : stop + 1], np.full(stop - start, _REPEAT, np.int32)
    for row in range(stop - start):
        lengths[row] = starts[start + row + 1] - starts[start + row]
    for key in keys:
        row, target = int(key >> _TARGET_BITS), key & _TARGET_MASK
        place = cursors[row]
        cursors[row] = place + 1
        if last_targets[row] == target:
            entries[place] = _REPEAT
            lengths[row] -= 1
            n_distinct -= 1
        else:
            entries[place] = last_targets[row] = target
    return n_distinct


@helper
def _sort_by_digit(keys: Array, out: Array, counts: Array, shift: int) -> None:
    """One stable pass, given how often each digit occurs. The mask leaves out the bits of the row."""
    counts_to_starts(counts, 0)
    scatter_by_digit(keys, shift, _DIGIT_MASK & (_TARGET_MASK >> shift), counts, out)


@kernel
def _count_repeats(
    starts: Array,
    targets: Array,
    place: int,
    data: Array,
    indices: Array,
    indptr: Array,
    start: int,
    stop: int,
) -> None:
    """Write these rows' entries from `place` on, and turn their lengths in `indptr` into their ends."""
    end = place
    for row in range(start, stop):
        end += indptr[row + 1]
        indptr[row + 1] = end
    for target in targets[starts[start] : starts[stop]]:
        if target == _REPEAT:
            data[place - 1] += 1
        else:
            data[place], indices[place] = 1, target
            place += 1
