"""The edge generator as one serial kernel, which checks its own arguments."""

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
    for i in range(n_bins):
        degree, count = degrees[i], counts[i]
        if degree < 0 or not 0 <= count < 2**40 or float(degree) * count > n_edges:
            raise ValueError(
                "degrees and counts must not be negative, nor give more edges than the outputs hold"
            )
        stubs.first_vertex[i + 1] = stubs.first_vertex[i] + count
        stubs.first_stub[i + 1] = stubs.first_stub[i] + count * degree
    n_vertices = stubs.first_vertex[n_bins]
    largest_vertex = min(np.iinfo(source.dtype).max, np.iinfo(target.dtype).max)
    if stubs.first_stub[n_bins] != n_edges or n_vertices - 1 > largest_vertex:
        raise ValueError("the outputs must hold one item per edge, in a dtype that holds every vertex")

    # With one stub for each vertex, a shuffle of the stubs is a random renaming of the vertices.
    extent = np.zeros(2, np.int64)
    extent[1] = n_vertices
    vertices = Stubs(np.ones(1, np.int64), extent, extent)
    names = np.empty(n_vertices if permute_vertices else 0, source.dtype)
    # These are the four keys that `edges` draws: the last argument includes the upper end, 2**64 - 1.
    keys = rng.integers(np.uint64(0), ~np.uint64(0), 4, np.uint64, True)
    for end in range(2):
        if permute_vertices:
            _write_stubs(vertices, names[:0], keys[2 * end], True, names)
        _write_stubs(stubs, names, keys[2 * end + 1], permute_edges, target if end else source)


@kernel
def _write_stubs(stubs: Stubs, names: Array, key: np.uint64, shuffled: bool, out: Array) -> None:
    """Write the stubs in order or shuffled. With no `names`, the vertices keep their numbers."""
    n_buckets = bucket_count(out.shape[0]) if shuffled else 1
    offsets = np.zeros(n_buckets + 1, np.int64)
    count_buckets(key, 0, out.shape[0], offsets[1:])
    for bucket in range(n_buckets):
        offsets[bucket + 1] += offsets[bucket]
    scatter_stubs(stubs, names, key, 0, out.shape[0], offsets[:n_buckets].copy(), out)
    if shuffled:
        shuffle_buckets(key, offsets, 0, n_buckets, out)
