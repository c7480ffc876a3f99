"""The first item that equals each item, found with a hash table and linear probing."""

import numpy as np

from fastclust.kernels.shuffle import random_word
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import prefetch

_PREFETCH_DISTANCE = 16


def find_first_equal(items: Array, out: Array) -> None:
    """Fill `out` with the index of the first item that equals each.

    `items` is either a vector of int64 hashes, or a matrix of uint64 words with a row for each item.
    """
    table = np.full(2 << len(items).bit_length(), -1, np.int32)  # at most half of it is ever filled
    _find_first_equal(items, table, out)


@kernel
def _find_first_equal(items: Array, table: Array, out: Array) -> None:
    n_items = items.shape[0]
    mask = table.shape[0] - 1
    for i in range(n_items):
        if items.ndim == 1:  # numba resolves this as it compiles
            prefetch(table, items[min(i + _PREFETCH_DISTANCE, n_items - 1)] & mask)
            slot = items[i] & mask
        else:
            slot = _hash_row(items, i) & mask
        while table[slot] >= 0 and _differ(items, i, table[slot]):
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot] = i
        out[i] = table[slot]


@helper
def _hash_row(words: Array, i: int) -> np.int64:
    key = np.uint64(0)
    for column in range(words.shape[1]):
        key += random_word(words[i, column], column)
    return np.int64(key)


@helper
def _differ(items: Array, i: int, j: int) -> bool:
    if items.ndim == 1:
        return items[i] != items[j]
    column = 0
    while column < items.shape[1] and items[i, column] == items[j, column]:
        column += 1
    return column < items.shape[1]
