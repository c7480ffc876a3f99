"""The edge generator, with its checks and scratch arrays but no driver."""

import numpy as np

from fastclust.kernels.shuffle import count_buckets, scatter_stubs, shuffle_buckets
from fastclust.runtime import plans
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.plans import Stubs

bucket_count = helper(plans.bucket_count)


@kernel
def power_law_edges(
    degrees: Array,
    counts: Array,
    rng: np.random.Generator,
    source: Array,
    target: Array,
    permute_edges: bool = True,
    permute_vertices: bool = True,
) -> None:
    """Fill `source` and `target` as `fastclust.powerlaw.edges` would from the same generator.

    ``counts[b]`` vertices have degree ``degrees[b]``; both are int64. The outputs hold one item per edge.
    """
    n_bins, n_edges = degrees.shape[0], source.shape[0]
    if counts.shape[0] != n_bins or target.shape[0] != n_edges:
        raise ValueError("there must be a count for each degree, and a target for each source")
    stubs = Stubs(degrees, np.zeros(n_bins + 1, np.int64), np.zeros(n_bins + 1, np.int64))
    for bin_ in range(n_bins):
        if (
            degrees[bin_] < 0
            or not 0 <= counts[bin_] < 2**40
            or float(degrees[bin_]) * counts[bin_] > n_edges
        ):
            raise ValueError(
                "degrees and counts must not be negative, nor give more edges than the outputs hold"
            )
        stubs.first_vertex[bin_ + 1] = stubs.first_vertex[bin_] + counts[bin_]
        stubs.first_stub[bin_ + 1] = stubs.first_stub[bin_] + counts[bin_] * degrees[bin_]
    n_vertices = stubs.first_vertex[n_bins]
    if stubs.first_stub[n_bins] != n_edges or n_vertices - 1 > min(
        np.iinfo(source.dtype).max, np.iinfo(target.dtype).max
    ):
        raise ValueError("the outputs must hold one item per edge, in a dtype that holds every vertex")

    extent = np.zeros(2, np.int64)
    extent[1] = n_vertices
    vertices = Stubs(np.ones(1, np.int64), extent, extent)
    names = np.empty(n_vertices * permute_vertices, source.dtype)
    keys = rng.integers(np.uint64(0), ~np.uint64(0), 4, np.uint64, True)
    for end in range(2):
        if permute_vertices:
            _list(vertices, names[:0], keys[2 * end], True, names)
        _list(stubs, names, keys[2 * end + 1], permute_edges, target if end else source)


@kernel
def _list(stubs: Stubs, names: Array, key: np.uint64, shuffled: bool, out: Array) -> None:
    n_buckets = bucket_count(out.shape[0]) if shuffled else 1
    offsets = np.zeros(n_buckets + 1, np.int64)
    count_buckets(key, 0, out.shape[0], offsets[1:])
    for bucket in range(n_buckets):
        offsets[bucket + 1] += offsets[bucket]
    scatter_stubs(stubs, names, key, 0, out.shape[0], offsets[:n_buckets].copy(), out)
    if shuffled:
        shuffle_buckets(key, offsets, 0, n_buckets, out)
