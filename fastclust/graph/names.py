"""The names of nodes, and their indices."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from fastclust.graph.adjacency import extremes
from fastclust.runtime.checks import Array

# Integers past both limits are identifiers, such as telephone numbers, rather than positions.
_SMALL_INTEGERS = 2**24
_NODES_PER_EDGE = 16
_BATCH = 2**16  # edges, between which Ctrl-C gets through
_NUMBERS = int, float, np.integer, np.floating


class _Snapshot(list[Hashable]):
    """A list that refuses reordering: all callers share it, and it gives the order of per-node results."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a graph's nodes cannot be reordered or replaced; copy them with list(g.nodes)")

    sort = reverse = __setitem__ = _refuse


class Names:
    """The first `n_numbered` nodes are named by their index, which takes no memory. The rest are listed."""

    def __init__(self, n_numbered: int = 0) -> None:
        self.n_numbered = n_numbered
        self.listed: list[Hashable] = []
        self.indices: dict[Hashable, int] = {}
        self._snapshot: list[Hashable] = []

    def __len__(self) -> int:
        return self.n_numbered + len(self.listed)

    def __getitem__(self, index: int) -> Hashable:
        return index if index < self.n_numbered else self.listed[index - self.n_numbered]

    def find(self, name: Any) -> int | None:
        """The index of a name, if it has one."""
        if isinstance(name, _NUMBERS) and 0 <= name < self.n_numbered and name == int(name):
            return int(name)
        return self.indices.get(name)

    def add(self, name: Hashable) -> int:
        """Add a name unless it is there, and return its index."""
        index = self.find(name)
        if index is None:
            index = self.indices[name] = len(self)
            self.listed.append(name)
            self._snapshot = []
        return index

    def in_order(self) -> Sequence[Hashable]:
        """All names, as a range or as a cached copy, so that changing it cannot alter the graph."""
        if self.n_numbered and not self.listed:
            return range(self.n_numbered)
        if len(self._snapshot) != len(self):
            self._snapshot = _Snapshot([*range(self.n_numbered), *self.listed])
        return self._snapshot


def is_missing(name: Any) -> bool:
    """Whether this is None, or a missing value such as NaN or pandas.NA, which does not equal itself."""
    if name is None:
        return True
    equals_itself = name == name
    return not isinstance(equals_itself, bool | np.bool_) or not equals_itself


def number_nodes(source: Any, target: Any, n_nodes: int | None) -> tuple[Names, Array, Array]:
    """The nodes of an edge list, and its two columns as indices."""
    columns = {"source": _as_column(source, "source"), "target": _as_column(target, "target")}
    source, target = columns.values()
    if len(source) != len(target):
        raise ValueError(f"source has {len(source)} rows, but target has {len(target)}")
    if isinstance(source, np.ndarray) and isinstance(target, np.ndarray):
        least, *_, greatest = sorted([*extremes(source), *extremes(target)])
        limit = max(_SMALL_INTEGERS, _NODES_PER_EDGE * len(source)) if n_nodes is None else n_nodes
        if not len(source) or 0 <= least <= greatest < limit:
            n_numbered = n_nodes or (greatest + 1 if len(source) else 0)
            return Names(n_numbered), source, target
    if n_nodes is None:
        return _number_by_appearance(source, target)
    for name, column in columns.items():
        if not isinstance(column, np.ndarray):
            raise TypeError(f"{name} must hold integers when n_nodes is given")
    row = np.argmax((source < 0) | (source >= n_nodes) | (target < 0) | (target >= n_nodes))
    raise ValueError(f"source and target must be in range(n_nodes={n_nodes}), but not so in row {row}")


def _as_column(values: Any, name: str) -> Array | list[Any]:
    """An array if all are integers, else a list."""
    if hasattr(values, "__array__"):
        array = np.array(values.tolist(), object) if np.ma.is_masked(values) else np.asarray(values)
        if array.ndim != 1:
            raise ValueError(f"{name} must be 1-dimensional, got shape {array.shape}")
        if array.dtype.kind in "iu":
            return array
        values = array if array.dtype.kind in "mM" else array.tolist()
    if not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a sequence of nodes, got {values!r}")
    values = list(values)
    if all(kind is int or issubclass(kind, np.integer) for kind in set(map(type, values))):
        try:
            return np.array(values, np.int64)
        except OverflowError:
            pass
    return values


def _number_by_appearance(source: Any, target: Any) -> tuple[Names, Array, Array]:
    """Number the names in the order in which they appear, reading each edge's source before its target."""
    names = Names()
    indices = np.empty(2 * len(source), np.int32)
    # Looking up a new name gives it the next number, with no Python code run for each name.
    numbers: defaultdict[Hashable, int] = defaultdict(itertools.count().__next__)
    for start in range(0, len(source), _BATCH):
        parts = [end[start : start + _BATCH] for end in (source, target)]
        ends: list[Any] = [None] * (2 * len(parts[0]))
        ends[::2], ends[1::2] = (part.tolist() if isinstance(part, np.ndarray) else part for part in parts)
        try:
            indices[2 * start : 2 * start + len(ends)] = list(map(numbers.__getitem__, ends))
        except TypeError as error:
            raise TypeError(f"source and target must hold hashable names: {error}") from None
    numbers.default_factory = None
    names.listed, names.indices = list(numbers), numbers
    for index, name in enumerate(names.listed):
        if type(name) not in (str, int) and is_missing(name):
            row, column = divmod(np.argmax(indices == index), 2)
            raise ValueError(f"{('source', 'target')[column]} has a missing value in row {row}")
    return names, indices[::2], indices[1::2]
