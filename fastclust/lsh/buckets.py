"""Items that agree on a whole band of their sketch share a bucket. Only those are ever compared."""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.shuffle import random_word
from fastclust.kernels.sorting import counts_to_starts, scatter_by_digit
from fastclust.kernels.union_find import find_root, link_roots
from fastclust.metrics.sparse_kernels import SQUARED, merged_sum
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.compiler import helper, kernel, subroutine


class Index(NamedTuple):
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
                key = (key + np.uint64(sketches[row, column])) * np.uint64(0x9E3779B97F4A7C15)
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
            place, token = at, tokens[at]
            while place > 0 and tokens[place - 1] > token:
                tokens[place], place = tokens[place - 1], place - 1
            tokens[place] = token


@subroutine
def similarity(index: Index, i: int, j: int) -> float:
    """The true Jaccard or cosine similarity. Two empty items are alike."""
    offsets, tokens = index.items.indptr, index.items.indices
    ours, theirs, our_end, their_end = offsets[i], offsets[j], offsets[i + 1], offsets[j + 1]
    if ours == our_end or theirs == their_end:
        return 1.0 * (our_end - ours == their_end - theirs)
    if not index.are_sets:
        return 1 - merged_sum(SQUARED, index.items, i, index.items, j) / 2
    n_shared, both = 0, our_end - ours + their_end - theirs
    while ours < our_end and theirs < their_end:
        our_token, their_token = tokens[ours], tokens[theirs]
        n_shared += our_token == their_token
        ours, theirs = ours + (our_token <= their_token), theirs + (their_token <= our_token)
    return n_shared / (both - n_shared)


@helper
def _met_before(index: Index, i: int, j: int, band: int) -> bool:
    """Whether two items share a bucket in an earlier band."""
    n_shared = 0
    for earlier in range(band):
        n_shared += index.buckets[i, earlier] == index.buckets[j, earlier]
    return n_shared > 0


@kernel
def chain_all(buckets: Array, heads: Array, previous: Array) -> None:
    """Link each item to the one before it in each of its buckets. `heads` is all -1."""
    for i in range(buckets.shape[0]):
        _enter(buckets, i, heads, previous)


@helper
def _enter(buckets: Array, i: int, heads: Array, previous: Array) -> None:
    for band in range(buckets.shape[1]):
        previous[i, band], heads[buckets[i, band], band] = heads[buckets[i, band], band], i


@kernel
def list_pairs(index: Index, previous: Array, start: int, stop: int, pairs: Array, values: Array) -> int:
    """List the similar pairs whose later item is from `start` to `stop`.

    It goes on counting when there is no room.
    """
    count = 0
    for j in range(start, stop):
        for band in range(previous.shape[1]):
            i = previous[j, band]
            while i >= 0:
                value = -1.0 if _met_before(index, i, j, band) else similarity(index, i, j)
                if value >= index.threshold:
                    if count < values.shape[0]:
                        pairs[count, 0], pairs[count, 1], values[count] = i, j, value
                    count += 1
                i = previous[i, band]
    return count


@kernel
def follow_leaders(
    index: Index, heads: Array, previous: Array, start: int, stop: int, leaders: Array
) -> None:
    """Give each item the first leader that it is like, or make it one.

    Only leaders enter buckets, so copies cost nothing.
    """
    for i in range(start, stop):
        leader = i
        for band in range(heads.shape[1]):
            other = heads[index.buckets[i, band], band]
            while other >= 0:
                if (
                    other < leader
                    and not _met_before(index, i, other, band)
                    and similarity(index, i, other) >= index.threshold
                ):
                    leader = other
                other = previous[other, band]
        leaders[i] = leader
        if leader == i:
            _enter(index.buckets, i, heads, previous)


@kernel
def join_components(
    index: Index, previous: Array, beyond: Array, start: int, stop: int, roots: Array
) -> None:
    """Unite each item with those like it.

    `beyond` starts as `previous`, and learns to leap over a component's run.
    """
    for i in range(start, stop):
        for band in range(previous.shape[1]):
            other = previous[i, band]
            while other >= 0:
                ours, theirs = find_root(roots, i), find_root(roots, other)
                if (
                    ours != theirs
                    and not _met_before(index, i, other, band)
                    and similarity(index, i, other) >= index.threshold
                ):
                    ours = theirs = link_roots(roots, ours, theirs)
                if ours == theirs:
                    landing = beyond[other, band]
                    while landing >= 0 and find_root(roots, landing) == ours:
                        landing = beyond[landing, band]
                    beyond[other, band] = landing
                    other = landing
                else:
                    other = previous[other, band]
