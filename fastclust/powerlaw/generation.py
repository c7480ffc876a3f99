"""Random edges with exactly the degrees of a distribution."""

from typing import Any, NamedTuple

import numpy as np

from fastclust.backends import Backend, load_backend
from fastclust.powerlaw.model import Distribution, as_distribution
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed, read_only
from fastclust.runtime.memory import require_memory
from fastclust.runtime.plans import Stubs, bucket_count
from fastclust.runtime.threads import map_items, map_ranges

MODES = ("both", "edges", "vertices", "none")


class Edges(NamedTuple):
    """Edge e runs from ``source[e]`` to ``target[e]``. Repeated edges and self loops can occur."""

    source: Array
    target: Array
    n_vertices: int

    def to_matrix(self) -> Any:
        """A square `scipy.sparse.csr_array` of int64, whose entry (u, w) counts the edges from u to w.

        Examples
        --------
        >>> import fastclust as fc
        >>> fc.powerlaw.Edges([0, 1, 0], [1, 1, 1], 2).to_matrix().toarray().tolist()
        [[0, 2], [0, 1]]
        """
        from fastclust.powerlaw.edge_counts import count_edges  # not at the top: it loads numba and SciPy

        return count_edges(*as_edges(self))


def as_edges(given: Edges) -> Edges:
    """Check a user's edges, and make their ends contiguous, read-only and of one integer dtype."""
    n_vertices = given.n_vertices and checks.as_count(given.n_vertices, "n_vertices")
    ends = []
    for name, values in (("source", given.source), ("target", given.target)):
        end = checks.as_numbers(values, name)
        if end.ndim != 1 or end.shape != np.shape(given.source):
            raise ValueError("source and target must be 1-dimensional, and of one length")
        if end.size and end.dtype.kind not in "iu":
            raise TypeError(f"{name} must hold integers, got dtype {end.dtype}")
        if end.size and not 0 <= end.min() <= end.max() < n_vertices:
            row = np.argmax((end < 0) | (end >= n_vertices))
            raise ValueError(f"{name} is {end[row]} in row {row}, but there are {n_vertices} vertices")
        ends.append(read_only(np.ascontiguousarray(end, vertex_dtype(n_vertices))))
    return Edges(ends[0], ends[1], n_vertices)


def vertex_dtype(n_vertices: int) -> np.dtype:
    """int32 while it holds every vertex, else int64."""
    return np.dtype(np.int32 if n_vertices <= 2**31 else np.int64)


def edges(
    distribution: Distribution, *, permute: str = "both", rng: Seed = None, backend: str | None = None
) -> Edges:
    """Generate a directed multigraph whose out-degrees and in-degrees each have exactly this distribution.

    Sources and targets both start as the list in which each vertex appears as often as its degree.

    Parameters
    ----------
    distribution : Distribution
    permute : {"both", "edges", "vertices", "none"}
        What is shuffled, uniformly, and independently for sources and targets. "edges" shuffles the
        lists: the configuration model, where a vertex's two degrees are equal. "vertices" renames the
        vertices, leaving one distinct edge for each. After "both", a vertex's two degrees are unrelated.
    rng : int or numpy.random.Generator, optional
        One seed gives the same edges on every backend and thread count.
    backend : {"numba", "c", "reference"}, optional

    Returns
    -------
    source, target : arrays of shape (n_edges,)
        int32 while the vertices fit, else int64.
    n_vertices : int

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.edges(fc.powerlaw.distribution(1, 4, 2), permute="none").source
    array([0, 1, 2, 3, 4, 4, 5, 5, 6, 6, 6, 6], dtype=int32)
    """
    distribution = as_distribution(distribution)
    kernels = load_backend(backend)
    permute = checks.as_choice(permute, "permute", MODES)
    n_vertices, n_edges = distribution.n_vertices, distribution.n_edges
    dtype = vertex_dtype(n_vertices)
    renaming = permute in ("vertices", "both")
    n_names = n_vertices if renaming else 0
    require_memory((2 * n_edges + n_names) * dtype.itemsize, f"{n_edges:,} edges", "lower dmax or alpha")

    stubs = stubs_of(distribution)
    # With one stub for each vertex, a shuffle of the stubs is a random renaming of the vertices.
    vertices = stubs_of(Distribution(np.array([1]), np.array([n_vertices])))
    no_names = np.empty(0, dtype)  # with no names, the vertices keep their numbers
    names = np.empty(n_names, dtype)
    ends = np.empty(n_edges, dtype), np.empty(n_edges, dtype)
    keys = checks.as_generator(rng).integers(2**64, size=(2, 2), dtype=np.uint64)
    for end, (vertex_key, edge_key) in zip(ends, keys, strict=True):
        if renaming:
            _write_shuffled(vertices, no_names, vertex_key, names, kernels)
        if permute in ("edges", "both"):
            _write_shuffled(stubs, names, edge_key, end, kernels)
        else:
            _write_in_order(stubs, names, end, kernels)
    return Edges(*ends, n_vertices)


def stubs_of(distribution: Distribution) -> Stubs:
    """Describe the list of stubs (half-edges), in which each vertex appears as often as its degree."""
    degrees, counts = distribution
    used = (degrees > 0) & (counts > 0)
    first_vertex = (counts.cumsum() - counts)[used]
    first_stub = np.concatenate([[0], (degrees * counts)[used].cumsum()])
    return Stubs(degrees[used], first_vertex, first_stub)


def _write_in_order(stubs: Stubs, names: Array, out: Array, backend: Backend) -> None:
    """Write the stubs in order, by scattering them to one bucket."""
    key: Any = np.uint64(0)

    def write(start: int, stop: int) -> None:
        backend.scatter_stubs(stubs, read_only(names), key, start, stop, np.array([start]), out)

    map_ranges(write, len(out), item_cost=2, multiple=4)


def _write_shuffled(stubs: Stubs, names: Array, key: Any, out: Array, backend: Backend) -> None:
    """Write the stubs in a uniformly random order: scatter them to random buckets, then shuffle each bucket.

    Each block of stubs has its own range in every bucket, so the result does not depend on the threads.
    """
    n_buckets = bucket_count(len(out))
    if n_buckets == 1:
        _write_in_order(stubs, names, out, backend)
        backend.shuffle_buckets(key, np.array([0, len(out)]), 0, 1, out)
        return
    block_size = max(2**16, 512 * n_buckets)
    spans = [(start, min(start + block_size, len(out))) for start in range(0, len(out), block_size)]
    blocks = range(len(spans))
    counts = np.zeros((len(spans), n_buckets), np.int64)
    map_items(lambda block: backend.count_buckets(key, *spans[block], counts[block]), blocks)

    offsets = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    cursors = offsets[:-1] + counts.cumsum(axis=0) - counts
    names = read_only(names)
    map_items(
        lambda block: backend.scatter_stubs(stubs, names, key, *spans[block], cursors[block].copy(), out),
        blocks,
    )
    map_ranges(
        lambda start, stop: backend.shuffle_buckets(key, offsets, start, stop, out),
        n_buckets,
        2 * len(out) / n_buckets,
    )
