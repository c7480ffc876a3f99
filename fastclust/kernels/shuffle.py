"""A uniform shuffle in three passes: count, scatter to random buckets, shuffle each bucket in cache.

Rao (1961) and Sandelius (1962) showed that this is uniform. Every random number is a hash of the key and
a position, so the result does not depend on how the work is divided.
"""

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.plans import Stubs
from fastclust.simd.access import prefetch

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOW_HALF = np.uint64(2**32 - 1)


@helper
def random_word(key: np.uint64, counter: int) -> np.uint64:
    """Output number `counter` of SplitMix64 (Steele, Lea and Flood, 2014)."""
    word = key + np.uint64(counter) * _GOLDEN
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def count_buckets(key: np.uint64, start: int, stop: int, counts: Array) -> None:
    """Count where positions `start` (a multiple of 4) to `stop` fall. One word picks four buckets."""
    mask = np.uint64(counts.shape[0] - 1)
    for counter in range(start >> 2, (stop + 3) >> 2):
        word = random_word(key, counter)
        for quarter in range(4):
            bucket = (word >> np.uint64(16 * quarter)) & mask
            counts[bucket] += 4 * counter + quarter < stop  # the last word may have positions to spare


@kernel
def scatter_stubs(
    stubs: Stubs, names: Array, key: np.uint64, start: int, stop: int, cursors: Array, out: Array
) -> None:
    """Send stubs `start` to `stop` to their buckets' `cursors`, renamed by `names` unless that is empty."""
    mask = np.uint64(cursors.shape[0] - 1)
    renaming = names.shape[0] > 0
    word = random_word(key, start >> 2)
    for bin_ in range(stubs.degrees.shape[0]):
        first = stubs.first_stub[bin_]
        degree = stubs.degrees[bin_]
        begin, end = max(start, first), min(stop, stubs.first_stub[bin_ + 1])
        if begin >= end:
            continue
        vertex = np.uint64(stubs.first_vertex[bin_] + (begin - first) // degree)
        stubs_left = degree - (begin - first) % degree
        for position in range(begin, end):
            if (position & 3) == 0:
                word = random_word(key, position >> 2)
            bucket = word & mask
            word = word >> np.uint64(16)
            cursor = cursors[bucket]
            out[np.uint64(cursor)] = names[vertex] if renaming else np.int64(vertex)
            prefetch(out, cursor + 16)
            cursors[bucket] = cursor + 1
            vertex += np.uint64(stubs_left == 1)
            stubs_left = degree if stubs_left == 1 else stubs_left - 1


@kernel
def shuffle_buckets(key: np.uint64, offsets: Array, start: int, stop: int, out: Array) -> None:
    """Fisher-Yates within each of the buckets `start` to `stop`, with Lemire's (2019) unbiased draws."""
    for bucket in range(start, stop):
        stream = random_word(key, ~bucket)
        first = np.uint64(offsets[bucket])
        size = np.uint64(offsets[bucket + 1]) - first
        counter = 0
        n_placed = np.uint64(1)
        while n_placed < size:
            word = random_word(stream, counter)
            counter += 1
            for half in range(2):
                n_choices = n_placed + np.uint64(1)
                product = ((word >> np.uint64(32 * half)) & _LOW_HALF) * n_choices
                low = product & _LOW_HALF
                # A draw is rejected if `low` is below 2**32 % n_choices. The first test avoids the division.
                if n_placed < size and (low >= n_choices or low >= np.uint64(2**32) % n_choices):
                    here, there = first + n_placed, first + (product >> np.uint64(32))
                    out[here], out[there] = out[there], out[here]
                    n_placed = n_choices
