"""Stable counting sorts, and the steps that they share with radix sorts.

Each counts how often every key occurs, turns the counts into the place where each key's run starts, and then
scatters the items. A key's cursor is the next free place in its run.
"""

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel


@helper
def counts_to_starts(counts: Array, first: int) -> int:
    """Replace counts by their exclusive prefix sum, starting from `first`. Return where the last run ends."""
    place = first
    for key in range(len(counts)):
        counts[key], place = place, place + counts[key]
    return place


@helper
def scatter_by_digit(values: Array, shift: int, mask: int, cursors: Array, out: Array) -> None:
    """One stable pass of a radix sort, on the digit ``(value >> shift) & mask``."""
    for i in range(len(values)):
        digit = (values[i] >> shift) & mask
        place = cursors[digit]
        out[place] = values[i]
        cursors[digit] = place + 1


def order_by_key(keys: Array, n_keys: int) -> Array:
    """The stable argsort of keys that lie in ``range(n_keys)``."""
    order = np.empty(len(keys), np.int32)
    counting_sort(keys, 0, np.zeros(n_keys, np.int32), order)
    return order


@kernel
def counting_sort(keys: Array, lowest: int, cursors: Array, order: Array) -> None:
    """Fill `order` with the stable argsort of `keys`.

    `cursors` has a zero for each possible key, from `lowest` up. It is left with the end of each key's run.
    """
    for i in range(keys.shape[0]):
        cursors[keys[i] - lowest] += 1
    counts_to_starts(cursors, 0)
    for i in range(keys.shape[0]):
        key = keys[i] - lowest
        place = cursors[key]
        order[place] = i
        cursors[key] = place + 1


def sort_pairs(i: Array, j: Array, values: Array, n_items: int, step_size: int) -> None:
    """Sort pairs and their values in place, by `i` and then `j`.

    No call of a kernel handles more than `step_size` pairs, so that Ctrl-C gets through.
    """
    steps = [slice(start, start + step_size) for start in range(0, len(i), step_size)]
    spare_i, spare_j, spare_values = np.empty_like(i), np.empty_like(j), np.empty_like(values)
    _sort_by_first((j, i, values), (spare_j, spare_i, spare_values), n_items, steps)
    _sort_by_first((spare_i, spare_j, spare_values), (i, j, values), n_items, steps)


def _sort_by_first(
    columns: tuple[Array, ...], out: tuple[Array, ...], n_keys: int, steps: list[slice]
) -> None:
    """Copy three columns to `out`, in stable order of the first."""
    keys, partners, values = columns
    out_keys, out_partners, out_values = out
    starts = np.zeros(n_keys + 1, np.intp)
    for step in steps:
        _count_keys(keys[step], starts[1:])
    starts.cumsum(out=starts)
    for step in steps:
        _write_sorted_keys(starts, step.start, out_keys[step])
        if len(steps) > 1:  # else the first scatter would fault in every page at once
            out_partners[step], out_values[step] = 0, 0
    for step in steps:
        _scatter_pairs(keys[step], partners[step], values[step], starts, out_partners, out_values)


@kernel
def _count_keys(keys: Array, counts: Array) -> None:
    for i in range(keys.shape[0]):
        counts[keys[i]] += 1


@kernel
def _write_sorted_keys(starts: Array, offset: int, out: Array) -> None:
    """For the places from `offset` on, write the key whose run holds each."""
    for key in range(starts.shape[0] - 1):
        for place in range(max(starts[key] - offset, 0), min(starts[key + 1] - offset, out.shape[0])):
            out[place] = key


@kernel
def _scatter_pairs(
    keys: Array, partners: Array, values: Array, cursors: Array, out_partners: Array, out_values: Array
) -> None:
    for i in range(keys.shape[0]):
        key = keys[i]
        place = cursors[key]
        out_partners[place], out_values[place] = partners[i], values[i]
        cursors[key] = place + 1
