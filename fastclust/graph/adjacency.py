"""A graph as the searches see it: numbered nodes, and edges in compressed sparse rows."""

from typing import Any, NamedTuple

import numpy as np

from fastclust.kernels.csr import group_edges
from fastclust.runtime.checks import Array, read_only, require_finite
from fastclust.runtime.threads import map_ranges

COMBINERS = {"min": np.minimum, "sum": np.add, "count": np.add}
WORK_PER_CALL = 2**21  # edges that a kernel follows before it returns, so that Ctrl-C gets through


class Adjacency(NamedTuple):
    """The edges out of node i are the *entries* ``indptr[i]:indptr[i + 1]``, in input order.

    An undirected edge, even a self loop, has two entries with the same row. All arrays are read-only.
    """

    indptr: Array
    targets: Array
    rows: Array  # each entry's row in the edge list that the user gave
    weights: Array  # a broadcast 1.0, not contiguous, if none were given
    lightest: float  # the least weight
    heaviest: float  # the greatest weight

    @property
    def n_nodes(self) -> int:
        return len(self.indptr) - 1

    def sources(self) -> Array:
        """The node that each entry leaves."""
        return np.arange(self.n_nodes, dtype=np.int32).repeat(np.diff(self.indptr))

    def edge_list(self) -> tuple[Array, Array, Array]:
        """Source, target and weight by input row. An undirected edge may have its ends swapped."""
        entries = np.empty(self.rows.max(initial=-1) + 1, self.rows.dtype)
        entries[self.rows] = np.arange(len(self.rows), dtype=self.rows.dtype)
        return self.sources()[entries], self.targets[entries], self.weights[entries]

    def summable_weights(self, *, allow_negative: bool = False) -> Array:
        """The weights as a contiguous array, after checking that a search can sum them along any path."""
        if self.lightest < 0 and not allow_negative:
            row = self.rows[self.weights < 0].min()
            raise ValueError(f"g has a negative weight in row {row}; cheapest paths need 0 or more")
        if max(self.heaviest, -self.lightest) * self.n_nodes == np.inf:
            raise ValueError("the weights of g may overflow along a path: rescale them")
        return read_only(np.ascontiguousarray(self.weights))


def build(source: Array, target: Array, weight: Array | None, n_nodes: int, *, directed: bool) -> Adjacency:
    """Group edges whose ends are known to lie in ``range(n_nodes)``."""
    lightest, heaviest = (1.0, 1.0) if weight is None else extremes(weight)
    if weight is not None and not -np.inf < lightest <= heaviest < np.inf:
        require_finite(weight=weight)
    if not directed:  # list each edge twice in a row, once in each direction
        forward = np.column_stack((source, target)).ravel()
        backward = np.column_stack((target, source)).ravel()
        source, target = forward, backward
        weight = None if weight is None else weight.repeat(2)
    indptr, targets, rows, weights = group_edges(source, target, n_nodes, weight)
    if not directed:
        rows >>= 1  # both directions of an edge share its row
    if weight is None:
        weights = np.broadcast_to(1.0, len(targets))
    indptr, targets, rows, weights = map(read_only, (indptr, targets, rows, weights))
    return Adjacency(indptr, targets, rows, weights, float(lightest), float(heaviest))


def extremes(values: Array) -> tuple[Any, Any]:
    """The least and the greatest value. Both are NaN if any value is, and 0 if there are no values."""
    if not len(values):
        return 0, 0

    def of_range(start: int, stop: int) -> tuple[Any, Any]:
        return values[start:stop].min(), values[start:stop].max()

    parts = np.array(map_ranges(of_range, len(values), 0.5))
    return parts.min().item(), parts.max().item()


def to_csr(adjacency: Adjacency, combine: str, *, directed: bool) -> Any:
    """A canonical `scipy.sparse.csr_array`, in which parallel edges are one entry."""
    from scipy.sparse import csr_array

    n_nodes = adjacency.n_nodes
    sources, targets = adjacency.sources(), adjacency.targets
    values = np.ones(len(targets)) if combine == "count" else adjacency.weights
    if not directed:
        loops = np.flatnonzero(sources == targets)[::2]  # the matrix holds a self loop once
        sources, targets, values = (np.delete(array, loops) for array in (sources, targets, values))
    for _ in range(2):  # transposing twice sorts each row
        indptr, targets, _rows, values = group_edges(targets, sources, n_nodes, values, with_rows=False)
        sources = np.arange(n_nodes, dtype=np.int32).repeat(np.diff(indptr))
    is_first = np.ones(len(targets), bool)
    is_first[1:] = (targets[1:] != targets[:-1]) | (sources[1:] != sources[:-1])
    repeats = np.flatnonzero(~is_first)
    data = values[is_first].astype(np.int64 if combine == "count" else np.float64, copy=False)
    # An entry moves forward by the number of repeats up to it, which puts a repeat on its first occurrence.
    merged_into = repeats - np.arange(len(repeats)) - 1
    COMBINERS[combine].at(data, merged_into, values[repeats].astype(data.dtype))
    indptr -= np.append(0, np.bincount(sources[repeats], minlength=n_nodes).cumsum())
    return csr_array((data, targets[is_first], indptr), shape=(n_nodes, n_nodes))
