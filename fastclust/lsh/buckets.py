"""Banded locality-sensitive hashing: only items that agree on a whole band of their sketch are compared.

Such items share a bucket, which is named by its first item. A bucket is a linked list:
``heads[bucket, band]`` is its latest item, ``previous[item, band]`` is the one before, and -1 ends it.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.shuffle import random_word
from fastclust.kernels.sorting import counts_to_starts, scatter_by_digit
from fastclust.kernels.union_find import find_root, link_roots
from fastclust.metrics.sparse_kernels import SQUARED, merged_sum
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.compiler import helper, kernel, subroutine

_GOLDEN_RATIO = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, the multiplier of Fibonacci hashing


class LshIndex(NamedTuple):
    """Items, and their buckets. Sets are sorted token hashes in `items.indices`; directions are unit rows."""

    items: Csr
    are_sets: bool
    threshold: float
    buckets: Array  # (n_items, n_bands): the first item of the bucket


@kernel
def band_keys(sketches: Array, width: int, start: int, keys: Array) -> None:
    """Hash each band of `width` columns, into ``keys[band, start:]``."""
    for row in range(sketches.shape[0]):
        for band in range(keys.shape[0]):
            key = np.uint64(0)
            for column in range(band * width, (band + 1) * width):
                key = (key + np.uint64(sketches[row, column])) * np.uint64(_GOLDEN_RATIO)
                key ^= key >> np.uint64(32)
            keys[band, start + row] = random_word(key, 1) >> np.uint64(1)


@kernel
def sort_sets(hashes: Array, offsets: Array, rows: Array) -> None:
    """Sort these sets' tokens.

    Hashes are uniform, so a counting sort on their top byte leaves little for an insertion sort to do.
    """
    cursors = np.empty(256, np.intp)
    for i in rows:
        tokens = hashes[offsets[i] : offsets[i + 1]]
        if tokens.shape[0] > 2000:
            tokens.sort()
            continue
        unsorted = tokens.copy()
        cursors[:] = 0
        for token in unsorted:
            cursors[(token >> 56) & 255] += 1
        n_negative = counts_to_starts(cursors[128:], 0)  # hashes are signed, so these bytes come first
        counts_to_starts(cursors[:128], n_negative)
        scatter_by_digit(unsorted, 56, 255, cursors, tokens)
        for at in range(1, tokens.shape[0]):
            place = at
            token = tokens[at]
            while place > 0 and tokens[place - 1] > token:
                tokens[place] = tokens[place - 1]
                place -= 1
            tokens[place] = token


@subroutine
def similarity(index: LshIndex, i: int, j: int) -> float:
    """The true Jaccard or cosine similarity. That of two empty items is 1."""
    offsets = index.items.indptr
    tokens = index.items.indices
    ours = offsets[i]
    theirs = offsets[j]
    our_end = offsets[i + 1]
    their_end = offsets[j + 1]
    if ours == our_end or theirs == their_end:
        return 1.0 if our_end - ours == their_end - theirs else 0.0
    if not index.are_sets:
        return 1 - merged_sum(SQUARED, index.items, i, index.items, j) / 2
    n_shared = 0
    total_size = our_end - ours + their_end - theirs
    while ours < our_end and theirs < their_end:
        our_token, their_token = tokens[ours], tokens[theirs]
        n_shared += our_token == their_token
        ours, theirs = ours + (our_token <= their_token), theirs + (their_token <= our_token)
    return n_shared / (total_size - n_shared)


@helper
def _share_earlier_band(index: LshIndex, i: int, j: int, band: int) -> bool:
    """Whether two items share a bucket in an earlier band."""
    n_shared = 0
    for earlier in range(band):
        n_shared += index.buckets[i, earlier] == index.buckets[j, earlier]
    return n_shared > 0


@kernel
def link_buckets(buckets: Array, heads: Array, previous: Array) -> None:
    """Link each item to the one before it in each of its buckets. `heads` is all -1."""
    for i in range(buckets.shape[0]):
        _add_to_buckets(buckets, i, heads, previous)


@helper
def _add_to_buckets(buckets: Array, i: int, heads: Array, previous: Array) -> None:
    for band in range(buckets.shape[1]):
        bucket = buckets[i, band]
        previous[i, band] = heads[bucket, band]
        heads[bucket, band] = i


@kernel
def list_pairs(index: LshIndex, previous: Array, start: int, stop: int, pairs: Array, values: Array) -> int:
    """List the similar pairs whose later item is from `start` to `stop`.

    Returns their number. If that is more than `pairs` can hold, the rest are only counted.
    """
    count = 0
    for j in range(start, stop):
        for band in range(previous.shape[1]):
            i = previous[j, band]
            while i >= 0:
                value = -1.0 if _share_earlier_band(index, i, j, band) else similarity(index, i, j)
                if value >= index.threshold:
                    if count < values.shape[0]:
                        pairs[count, 0], pairs[count, 1] = i, j
                        values[count] = value
                    count += 1
                i = previous[i, band]
    return count


@kernel
def follow_leaders(
    index: LshIndex, heads: Array, previous: Array, start: int, stop: int, leaders: Array
) -> None:
    """Give each item the first leader that is similar to it, or make the item a leader.

    Only leaders enter buckets, so many copies of an item do not make the work quadratic.
    """
    for i in range(start, stop):
        leader = i
        for band in range(heads.shape[1]):
            other = heads[index.buckets[i, band], band]
            while other >= 0:
                if (
                    other < leader
                    and not _share_earlier_band(index, i, other, band)
                    and similarity(index, i, other) >= index.threshold
                ):
                    leader = other
                other = previous[other, band]
        leaders[i] = leader
        if leader == i:
            _add_to_buckets(index.buckets, i, heads, previous)


@kernel
def join_components(
    index: LshIndex, previous: Array, skip_links: Array, start: int, stop: int, roots: Array
) -> None:
    """Unite each item with the earlier items that are similar to it, in the union-find forest `roots`.

    `skip_links` starts as a copy of `previous`. Its links are moved past runs of items in one component, so
    that a bucket full of copies is not walked again for each of them.
    """
    for i in range(start, stop):
        for band in range(previous.shape[1]):
            other = previous[i, band]
            while other >= 0:
                ours, theirs = find_root(roots, i), find_root(roots, other)
                if (
                    ours != theirs
                    and not _share_earlier_band(index, i, other, band)
                    and similarity(index, i, other) >= index.threshold
                ):
                    ours = theirs = link_roots(roots, ours, theirs)
                if ours == theirs:
                    next_outside = skip_links[other, band]
                    while next_outside >= 0 and find_root(roots, next_outside) == ours:
                        next_outside = skip_links[next_outside, band]
                    skip_links[other, band] = next_outside
                    other = next_outside
                else:
                    other = previous[other, band]
