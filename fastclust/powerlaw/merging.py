"""Sort each source's targets, and merge repeats into counts.

Most rows are too short to sort one by one without mispredicting at every step. So a span of rows that fits
the cache is radix-sorted by target as a whole, and dealt back to its rows.
"""

import itertools

import numpy as np

from fastclust.kernels.csr import Groups
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.threads import map_items

_SPAN_EDGES = 2**14
_DIGIT_BITS = 11
_N_DIGITS = 2**_DIGIT_BITS
_REPEAT = -1


def merge_repeats(groups: Groups) -> tuple[Array, Array, Array]:
    """The (data, indices, indptr) of a canonical square matrix of counts. `groups` is overwritten."""
    starts, targets, n_rows = read_only(groups.indptr), groups.targets, len(groups.indptr) - 1
    cuts: Array = starts.searchsorted(np.arange(_SPAN_EDGES, len(targets), _SPAN_EDGES, dtype=starts.dtype))
    spans: list[tuple[int, int]] = list(itertools.pairwise(sorted({0, *cuts.tolist(), n_rows})))
    indptr = np.zeros_like(starts)
    sizes = map_items(lambda span: _sort_rows(starts, targets, indptr, *span), spans)
    places = [0, *itertools.accumulate(sizes)]
    data, indices = np.empty(places[-1], np.int64), np.empty(places[-1], starts.dtype)
    map_items(
        lambda i: _count_repeats(starts, targets, places[i], data, indices, indptr, *spans[i]),
        range(len(spans)),
    )
    return data, indices, indptr


@kernel
def _sort_rows(starts: Array, targets: Array, indptr: Array, start: int, stop: int) -> int:
    """Sort these rows, marking repeats. Write each one's distinct targets after its place in `indptr`."""
    first = starts[start]
    entries = targets[first : starts[stop]]
    keys, spare = np.zeros(len(entries) + 1, np.int64), np.empty(len(entries), np.int64)
    for row in range(start, stop):
        keys[starts[row] - first] = row - start
    row, low, middle = 0, np.zeros(_N_DIGITS, np.int64), np.zeros(_N_DIGITS, np.int64)
    for i in range(len(entries)):
        row, target = max(row, keys[i]), entries[i]
        keys[i] = row << 32 | target
        low[target & _N_DIGITS - 1] += 1
        middle[target >> _DIGIT_BITS & _N_DIGITS - 1] += 1

    keys = keys[: len(entries)]
    _sort_by_digit(keys, spare, low, 0)
    _sort_by_digit(spare, keys, middle, _DIGIT_BITS)
    if len(starts) > _N_DIGITS**2:
        high = np.zeros(_N_DIGITS, np.int64)
        for target in entries:
            high[target >> 2 * _DIGIT_BITS] += 1
        _sort_by_digit(keys, spare, high, 2 * _DIGIT_BITS)
        keys = spare

    cursors, n_distinct = starts[start:stop] - first, len(entries)
    lengths, latest = indptr[start + 1 : stop + 1], np.full(stop - start, _REPEAT, np.int32)
    for row in range(stop - start):
        lengths[row] = starts[start + row + 1] - starts[start + row]
    for key in keys:
        row, target = int(key >> 32), key & 2**32 - 1
        place = cursors[row]
        cursors[row] = place + 1
        if latest[row] == target:
            entries[place] = _REPEAT
            lengths[row] -= 1
            n_distinct -= 1
        else:
            entries[place] = latest[row] = target
    return n_distinct


@helper
def _sort_by_digit(keys: Array, out: Array, counts: Array, shift: int) -> None:
    """One stable pass, given how often each digit occurs. The mask stops short of the row's bits."""
    mask = min(_N_DIGITS, 1 << 32 - shift) - 1
    place = 0
    for digit in range(len(counts)):
        counts[digit], place = place, place + counts[digit]
    for i in range(len(keys)):
        digit = keys[i] >> shift & mask
        place = counts[digit]
        out[place], counts[digit] = keys[i], place + 1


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
    """Write these rows' entries from `place` on, and turn their lengths into their ends."""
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
