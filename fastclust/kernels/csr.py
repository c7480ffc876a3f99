"""Group edges by source into compressed sparse rows: a stable counting sort in two passes.

One pass would miss the cache at every edge. So edges are first scattered into buckets of consecutive sources,
few enough that the end of each stays in cache. Then each bucket is sorted in place.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.sorting import counts_to_starts
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import kernel
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_items, map_ranges

_BLOCK_EDGES = 2**18
_BUCKET_EDGES = 2**14
_MAX_BUCKETS = 2**10


class Groups(NamedTuple):
    """Source s has the entries ``indptr[s]:indptr[s + 1]`` of the other arrays, in input order."""

    indptr: Array  # int32 while the edges fit, else int64
    targets: Array  # int32
    rows: Array  # each entry's place in the input, typed as indptr; empty if not asked for
    weights: Array  # float64; empty if none were given


def group_edges(
    source: Array, target: Array, n_nodes: int, weights: Array | None = None, *, with_rows: bool = True
) -> Groups:
    """Sort edges by source. Both ends must be known to lie in ``range(n_nodes)``."""
    if n_nodes >= 2**31:
        raise ValueError(f"a graph must have fewer than 2**31 nodes, got {n_nodes:,}")
    n_edges = len(source)
    n_weights = 0 if weights is None else len(weights)
    n_rows = n_edges if with_rows else 0
    index = np.dtype(np.int32 if n_edges < 2**31 else np.int64)
    n_bytes = index.itemsize * (n_nodes + n_rows) + 6 * n_edges + 8 * n_weights
    require_memory(n_bytes, f"a graph of {n_nodes:,} nodes and {n_edges:,} edges", "take a part of it")
    end_type = np.int64 if source.dtype == target.dtype == np.int64 else np.int32
    source, target = (read_only(np.ascontiguousarray(end, end_type)) for end in (source, target))
    values = read_only(np.ascontiguousarray([] if weights is None else weights, np.float64))
    indptr = np.zeros(n_nodes + 1, index)
    rows = np.empty(n_rows, index)
    groups = Groups(indptr, np.empty(n_edges, np.int32), rows, np.empty(n_weights))
    if n_edges:
        _fill(groups, source, target, values)
    return groups


def _fill(groups: Groups, source: Array, target: Array, weights: Array) -> None:
    n_nodes, n_edges = len(groups.indptr) - 1, len(source)
    wanted_buckets = min(_MAX_BUCKETS, 1 + n_edges // _BUCKET_EDGES)
    shift = min(16, (n_nodes // wanted_buckets).bit_length())  # a place within a bucket must fit uint16
    n_buckets = ((n_nodes - 1) >> shift) + 1
    blocks = [(start, min(start + _BLOCK_EDGES, n_edges)) for start in range(0, n_edges, _BLOCK_EDGES)]
    counts = np.array(map_items(lambda block: _count_edges(source, shift, n_buckets, *block), blocks))
    bounds = np.append(0, counts.sum(axis=0).cumsum())
    cursors = bounds[:-1] + counts.cumsum(axis=0) - counts
    keys = np.empty(n_edges, np.uint16)  # each source's place in its bucket
    map_items(
        lambda i: _scatter_edges(source, target, weights, shift, cursors[i], keys, groups, *blocks[i]),
        range(len(blocks)),
    )
    map_ranges(
        lambda *span: _sort_buckets(groups, keys, bounds, shift, *span), n_buckets, 5 * n_edges / n_buckets
    )


@kernel
def _count_edges(source: Array, shift: int, n_buckets: int, start: int, stop: int) -> Array:
    counts = np.zeros(n_buckets, np.int64)
    for row in range(start, stop):
        counts[source[row] >> shift] += 1
    return counts


@kernel
def _scatter_edges(
    source: Array,
    target: Array,
    weights: Array,
    shift: int,
    cursors: Array,
    keys: Array,
    groups: Groups,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        bucket = source[row] >> shift
        place = cursors[bucket]
        cursors[bucket] = place + 1
        keys[place] = source[row] - (bucket << shift)
        groups.targets[place] = target[row]
        if len(groups.rows):
            groups.rows[place] = row
        if len(weights):
            groups.weights[place] = weights[row]


@kernel
def _sort_buckets(groups: Groups, keys: Array, bounds: Array, shift: int, start: int, stop: int) -> None:
    longest = 0
    for bucket in range(start, stop):
        longest = max(longest, bounds[bucket + 1] - bounds[bucket])
    targets = np.empty(longest, np.int32)
    rows = np.empty(longest, groups.rows.dtype)
    weights = np.empty(longest)
    for bucket in range(start, stop):
        first = bounds[bucket]
        size = bounds[bucket + 1] - bounds[bucket]
        # A source's cursor finishes at the end of its entries, which is what indptr must hold there.
        cursors = groups.indptr[(bucket << shift) + 1 : ((bucket + 1) << shift) + 1]
        for i in range(size):
            cursors[keys[first + i]] += 1
        counts_to_starts(cursors, first)
        for i in range(size):
            targets[i] = groups.targets[first + i]
        for i in range(min(size, len(groups.rows))):
            rows[i] = groups.rows[first + i]
        for i in range(min(size, len(groups.weights))):
            weights[i] = groups.weights[first + i]
        for i in range(size):
            place = cursors[keys[first + i]]
            cursors[keys[first + i]] = place + 1
            groups.targets[place] = targets[i]
            if len(groups.rows):
                groups.rows[place] = rows[i]
            if len(groups.weights):
                groups.weights[place] = weights[i]
