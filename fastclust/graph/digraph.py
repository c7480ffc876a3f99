"""Weighted multigraphs with named nodes."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastclust.graph.adjacency import COMBINERS, Adjacency, build, to_csr
from fastclust.graph.names import Names, is_missing, number_nodes
from fastclust.runtime.checks import Array, as_choice, as_count, as_numbers, as_real
from fastclust.runtime.extras import require_packages
from fastclust.runtime.memory import require_memory

Self = TypeVar("Self", bound="Digraph")


class Path(NamedTuple):
    """Edge ``edges[i]``, an input row number, leads from ``nodes[i]`` to ``nodes[i + 1]``."""

    nodes: list[Hashable]
    edges: list[int]
    cost: float


class _Edges(NamedTuple):
    """A graph's edges. The tuple is replaced as a whole, so that threads can search one graph at once."""

    grouped: Adjacency
    added: list[tuple[int, int, float]]  # the (source, target, weight) of edges added since the grouping
    added_children: dict[int, list[int]]


class Digraph:
    """A weighted directed multigraph. Parallel edges stay separate, and an edge of weight 0 is an edge.

    Edges are numbered in the order given: these are the *rows* that paths report.

    Examples
    --------
    >>> g = Digraph.from_edges(["BOS", "SEA"], ["SEA", "JNU"], [4006, 1460])
    >>> g.add_edge("BOS", "JFK", 300)
    >>> g.nodes, g.children_of("BOS")
    (['BOS', 'SEA', 'JNU', 'JFK'], ['SEA', 'JFK'])
    """

    directed = True

    def __init__(self) -> None:
        self._names = Names()
        self._group(np.empty(0, np.int32), np.empty(0, np.int32), None)

    @classmethod
    def from_edges(
        cls: type[Self],
        source: Any,
        target: Any = None,
        weight: ArrayLike | None = None,
        *,
        n_nodes: int | None = None,
    ) -> Self:
        """Build a graph from the columns of an edge list, which are copied.

        Parameters
        ----------
        source, target : sequences of shape (n_edges,)
            Integers from 0 are positions: the nodes are ``range(n_nodes)``. Other hashables are names, and
            the nodes are in order of appearance. So are integers if one is negative, or over both 2**24
            and 16 times the number of edges. `source` alone may be a `powerlaw.Edges`.
        weight : array of shape (n_edges,), optional
            Finite numbers; 1 by default.
        n_nodes : int, optional
            For positions; one more than the greatest by default.
        """
        if target is None:
            if not hasattr(source, "n_vertices"):
                raise TypeError("target is required, unless source is a powerlaw.Edges")
            source, target, n_vertices = source
            n_nodes = n_vertices if n_nodes is None else n_nodes
        g = cls.__new__(cls)
        if n_nodes is not None:
            n_nodes = 0 if n_nodes == 0 else as_count(n_nodes, "n_nodes")
        g._names, source, target = number_nodes(source, target, n_nodes)
        weights = None if weight is None else as_numbers(weight, "weight")
        if weights is not None and weights.shape != source.shape:
            raise ValueError(f"weight must have shape {source.shape}, got {weights.shape}")
        g._group(source, target, weights)
        return g

    @classmethod
    def from_scipy(cls: type[Self], A: Any) -> Self:
        """One edge for each stored entry, zeros and duplicates too, in the order of ``A.tocoo()``.

        A `Graph` takes only the upper triangle of a symmetric matrix. In a dense matrix, 0 is no edge.
        """
        from scipy.sparse import coo_array

        A = A if hasattr(A, "tocoo") else as_numbers(A, "A").astype(np.float64)
        if A.ndim != 2 or A.shape[0] != A.shape[1]:
            raise ValueError(f"A must be a square matrix, got shape {A.shape}")
        entries = coo_array(A)
        source, target, weight = entries.row, entries.col, as_numbers(entries.data, "A")
        if not cls.directed:
            order = np.lexsort((weight, target, source))
            mirrored = np.lexsort((weight, source, target))
            pairs = (source, target), (target, source), (weight, weight)
            is_symmetric = all(np.array_equal(left[order], right[mirrored]) for left, right in pairs)
            if is_symmetric:
                source, target, weight = (column[source <= target] for column in (source, target, weight))
        return cls.from_edges(source, target, weight, n_nodes=A.shape[0])

    @classmethod
    def from_networkx(cls: type[Self], G: Any, *, weight: str = "weight") -> Self:
        """The nodes and edges of any NetworkX graph. A `Digraph` takes an undirected edge both ways."""
        if not hasattr(G, "is_directed") or not hasattr(G, "edges"):
            raise TypeError(f"G must be a NetworkX graph, got {type(G).__name__}")
        g = cls()
        for name in G:
            g.add_node(name)
        view = G.to_directed(as_view=True) if cls.directed else G
        for source, target, value in view.edges(data=weight, default=1):
            g.add_edge(source, target, value)
        return g

    def to_networkx(self) -> Any:
        """A ``MultiDiGraph``, or a ``MultiGraph``, whose edges have a "weight" and their row as key."""
        require_packages("to_networkx", "networkx")
        import networkx

        G = networkx.MultiDiGraph() if self.directed else networkx.MultiGraph()
        G.add_nodes_from(self.nodes)
        edges = zip(*(column.tolist() for column in self.adjacency.edge_list()), strict=True)
        G.add_edges_from(
            (self._names[source], self._names[target], row, {"weight": weight})
            for row, (source, target, weight) in enumerate(edges)
        )
        return G

    def to_scipy(self, combine: str = "min") -> Any:
        """A ``csr_array`` of the "min", "sum" or "count" of parallel edges. Weights of 0 are stored."""
        return to_csr(self.adjacency, as_choice(combine, "combine", COMBINERS), directed=self.directed)

    def adjacency_matrix(self, combine: str = "min") -> Array:
        """`to_scipy` as a dense array, with 0 where there is no edge."""
        require_memory(8 * self.n_nodes**2, "the adjacency matrix", "use to_scipy for a sparse one")
        return self.to_scipy(combine).toarray()

    def adjacency_list(self) -> dict[Hashable, list[Hashable]]:
        """The children of every node."""
        return {name: self.children_of(name) for name in self.nodes}

    @property
    def nodes(self) -> Sequence[Hashable]:
        """The names, in the order of every per-node result."""
        return self._names.in_order()

    @property
    def n_nodes(self) -> int:
        return len(self._names)

    @property
    def n_edges(self) -> int:
        grouped, added, _ = self._edges
        return len(grouped.rows) // (1 if self.directed else 2) + len(added)

    def add_node(self, name: Hashable) -> None:
        """Add a node, unless it is there."""
        self._names.add(_as_name(name, "name"))

    def add_edge(self, a: Hashable, b: Hashable, weight: float = 1.0) -> None:
        """Add an edge from `a` to `b`, and either node if it is new, in constant time."""
        weight = as_real(weight, "weight", at_least=-math.inf)
        if math.isinf(weight):
            raise ValueError(f"weight must be finite, got {weight}")
        source, target = map(self._names.add, (_as_name(a, "a"), _as_name(b, "b")))
        self._edges.added.append((source, target, weight))
        self._edges.added_children.setdefault(source, []).append(target)
        if not self.directed:
            self._edges.added_children.setdefault(target, []).append(source)

    def has_node(self, name: Hashable) -> bool:
        return self._names.find(name) is not None

    def children_of(self, name: Hashable) -> list[Hashable]:
        """The distinct nodes that an edge leads to, in the order of their first edges."""
        node = self.index_of(name)
        grouped, _, added_children = self._edges
        start, stop = grouped.indptr[node : node + 2] if node < grouped.n_nodes else (0, 0)
        children = grouped.targets[start:stop].tolist() + added_children.get(node, [])
        return [self._names[child] for child in dict.fromkeys(children)]

    def index_of(self, name: Hashable, argument: str = "name") -> int:
        """A node's position in `nodes`. If there is none, the ValueError names `argument`."""
        index = self._names.find(_as_name(name, argument))
        if index is None:
            raise ValueError(f"{argument} must be a node of the graph, got {name!r}")
        return index

    @property
    def adjacency(self) -> Adjacency:
        """The edges as arrays, regrouped here if anything was added."""
        grouped, added, _ = self._edges
        if added or grouped.n_nodes < self.n_nodes:
            columns = zip(grouped.edge_list(), np.reshape(added, (-1, 3)).T, strict=True)
            self._group(*(np.append(old, new.astype(old.dtype)) for old, new in columns))
        return self._edges.grouped

    def path_along(self, start: int, entries: Array) -> Path:
        """The path that follows these entries of `adjacency` from the node of index `start`."""
        adjacency = self.adjacency
        nodes = [self._names[node] for node in [int(start), *adjacency.targets[entries].tolist()]]
        # cumsum adds from left to right, as the searches do, where sum would round differently.
        cost = float(adjacency.weights[entries].cumsum()[-1]) if len(entries) else 0.0
        return Path(nodes, adjacency.rows[entries].tolist(), cost)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_nodes:,} nodes and {self.n_edges:,} edges>"

    def _group(self, source: Array, target: Array, weight: Array | None) -> None:
        self._edges = _Edges(build(source, target, weight, self.n_nodes, directed=self.directed), [], {})


class Graph(Digraph):
    """A `Digraph` whose every edge can be followed both ways.

    Examples
    --------
    >>> Graph.from_edges([0, 1], [1, 2]).adjacency_list()
    {0: [1], 1: [0, 2], 2: [1]}
    """

    directed = False


def adjacency_of(g: object) -> Adjacency:
    """Check the argument `g`, and return its arrays."""
    if not isinstance(g, Digraph):
        raise TypeError(
            f"g must be a fastclust Digraph or Graph, got {type(g).__module__}.{type(g).__name__}"
        )
    return g.adjacency


def _as_name(name: Hashable, argument: str) -> Hashable:
    try:
        hash(name)
    except TypeError:
        raise TypeError(f"{argument} must be hashable, got {type(name).__name__}") from None
    if is_missing(name):
        raise ValueError(f"{argument} must name a node, got {name!r}")
    return name
