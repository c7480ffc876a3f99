"""Edges a chunk at a time, for graphs larger than memory."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastclust.powerlaw.generation import MODES, Edges, stubs_of, vertex_dtype
from fastclust.powerlaw.model import Distribution, as_distribution
from fastclust.powerlaw.permutation import N_ROUNDS, permutation_of, permute
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed
from fastclust.runtime.compiler import kernel
from fastclust.runtime.extras import require_packages
from fastclust.runtime.files import NpyWriter, replacing
from fastclust.runtime.memory import require_memory
from fastclust.runtime.plans import Stubs
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.settings import config
from fastclust.runtime.threads import map_items, map_ranges

CHUNK_SIZE = 2**22
_EDGES_PER_BATCH = 2**15
_EDGES_PER_WRITE = 2**20


def edge_chunks(
    distribution: Distribution, *, chunk_size: int = CHUNK_SIZE, permute: str = "both", rng: Seed = None
) -> Iterator[Edges]:
    """Generate a graph with exactly these degrees, in memory that does not depend on its size.

    It is `edges` with keyed permutations in place of shuffles, so one seed gives another graph than it does
    there. The graph does not depend on `chunk_size` or on the number of threads.

    Parameters
    ----------
    distribution : Distribution
    chunk_size : int
        The edges in each chunk but the last.
    permute : {"both", "edges", "vertices", "none"}
        As in `edges`.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    iterator of Edges

    Examples
    --------
    >>> import fastclust as fc
    >>> d = fc.powerlaw.distribution(1, 4, 2)
    >>> [len(chunk.source) for chunk in fc.powerlaw.edge_chunks(d, chunk_size=5, rng=0)]
    [5, 5, 2]
    """
    graph = implicit_graph(distribution, permute, rng)
    return (graph.edges(*span) for span in graph.spans(chunk_size))


def edge_array(
    distribution: Distribution, *, chunk_size: int = CHUNK_SIZE, permute: str = "both", rng: Seed = None
) -> Any:
    """The graph of `edge_chunks` as a lazy Dask array, with a source and a target in each row.

    Each chunk is computed alone, wherever it is needed.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.edge_array(fc.powerlaw.distribution(1, 4, 2), chunk_size=5, rng=0).chunks
    ((5, 5, 2), (2,))
    """
    require_packages("edge_array", "dask")
    import dask.array

    graph = implicit_graph(distribution, permute, rng)
    sizes = tuple(stop - start for start, stop in graph.spans(chunk_size)) or (0,)
    task = functools.partial(_block_of, graph, chunk_size)
    return dask.array.map_blocks(task, chunks=(sizes, (2,)), meta=np.empty((0, 2), graph.dtype))


def _block_of(graph: "ImplicitGraph", chunk_size: int, block_id: Any = None) -> Array:
    start = block_id[0] * chunk_size
    with config(n_threads=1):
        return graph.pairs(start, min(start + chunk_size, graph.n_edges))


class ImplicitGraph(NamedTuple):
    """A few numbers from which any range of a graph's edges can be computed."""

    stubs: Stubs
    n_vertices: int
    n_edges: int
    keys: (
        Array  # (2, 2, N_ROUNDS): sources and targets each have a key for the stubs and one for the vertices
    )
    permute: str

    @property
    def dtype(self) -> np.dtype:
        return vertex_dtype(self.n_vertices)

    def spans(self, chunk_size: int) -> Iterator[tuple[int, int]]:
        """The start and stop of each chunk."""
        size = checks.as_count(chunk_size, "chunk_size")
        require_memory(2 * self.dtype.itemsize * min(size, self.n_edges), "a chunk", "lower chunk_size")
        return ((start, min(start + size, self.n_edges)) for start in range(0, self.n_edges, size))

    def edges(self, start: int, stop: int) -> Edges:
        source, target = np.empty((2, stop - start), self.dtype)
        self._fill(0, start, source)
        self._fill(1, start, target)
        return Edges(source, target, self.n_vertices)

    def pairs(self, start: int, stop: int) -> Array:
        """The edges from `start` to `stop`, with a source and a target in each row."""
        return np.stack(self.edges(start, stop)[:2], axis=1)

    def _fill(self, end: int, first: int, out: Array) -> None:
        """Write the sources (`end` 0) or the targets (`end` 1) of the edges from number `first` on."""
        stub_keys, vertex_keys = self.keys[end]
        stub_order = permutation_of(self.n_edges, stub_keys)
        vertex_names = permutation_of(self.n_vertices, vertex_keys)

        def fill(start: int, stop: int) -> None:
            for batch_start in range(start, stop, _EDGES_PER_BATCH):
                batch_stop = min(batch_start + _EDGES_PER_BATCH, stop)
                values = np.arange(first + batch_start, first + batch_stop, dtype=np.int64)
                if self.permute in ("edges", "both"):
                    permute(stub_order, values)
                _find_vertices(self.stubs, values)
                if self.permute in ("vertices", "both"):
                    permute(vertex_names, values)
                out[batch_start:batch_stop] = values

        map_ranges(fill, len(out), item_cost=15)


def implicit_graph(distribution: Distribution, permute: str, rng: Seed) -> ImplicitGraph:
    """Check the arguments, and draw the keys."""
    distribution = as_distribution(distribution)
    permute = checks.as_choice(permute, "permute", MODES)
    if max(distribution.n_vertices, distribution.n_edges) >= 2**62:
        raise ValueError("distribution has more vertices or edges than int64 can count")
    keys = checks.as_generator(rng).integers(2**32, size=(2, 2, N_ROUNDS), dtype=np.uint32)
    return ImplicitGraph(stubs_of(distribution), distribution.n_vertices, distribution.n_edges, keys, permute)


def save_npy(graph: ImplicitGraph, path: Path, progress: bool) -> None:
    """Write a source and a target per row."""
    with replacing(path) as draft, ProgressBar("edges", max(graph.n_edges, 1), progress) as bar:
        writer = NpyWriter(draft, (graph.n_edges, 2), graph.dtype)

        def write(span: tuple[int, int]) -> None:
            start, stop = span
            writer.write(start, graph.pairs(start, stop))
            bar.advance(stop - start)

        map_items(write, list(graph.spans(_EDGES_PER_WRITE)))


@kernel
def _find_vertices(stubs: Stubs, values: Array) -> None:
    """Replace each position in the list of stubs by the vertex that owns that stub.

    All values take each step of a binary search for their bins together, with no branch to mispredict.
    """
    bins = np.zeros(values.shape[0], np.intp)
    size = stubs.degrees.shape[0]
    while size > 1:
        half = size >> 1
        for i in range(values.shape[0]):
            in_upper_half = stubs.first_stub[bins[i] + half] <= values[i]
            bins[i] += half & -np.intp(in_upper_half)  # the mask is all ones or all zeros
        size -= half
    for i in range(values.shape[0]):
        offset = np.uint64(values[i] - stubs.first_stub[bins[i]])
        degree = np.uint64(stubs.degrees[bins[i]])
        values[i] = stubs.first_vertex[bins[i]] + np.int64(offset // degree)
