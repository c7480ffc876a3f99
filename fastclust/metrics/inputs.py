"""A call's one or two collections of items, checked for its metric."""

from importlib import import_module
from typing import Any, Self

import numpy as np

from fastclust.backends import Backend, load_backend
from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.identifiers import are_rounded_as_floats, as_exact_matrix, as_ranks
from fastclust.metrics.precomputed import as_square
from fastclust.metrics.table import ARC, METRICS, Metric, MetricName, find_metric
from fastclust.runtime import checks, items
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array, Csr, read_only
from fastclust.runtime.magnitudes import (
    LARGEST_FLOAT32_RESULT,
    SMALLEST_FLOAT32_RESULT,
    SMALLEST_SQUARE,
    has_tiny_values,
)
from fastclust.runtime.plans import ROOT, SQUARE
from fastclust.runtime.settings import backend_name


class Inputs:
    """`X` and `Y` are arrays, `Csr`s or lists of strings. With one collection, `Y` is `X`.

    If they are `screened`, they are dense rows for the screens, which the metric has prepared.
    Anything else is measured by `blocks`. `named` holds the collections as they were before preparation.
    """

    def __init__(self, metric: MetricName, backend: str | None, **given: Any) -> None:
        self.metric = entry = find_metric(metric)
        self.named = dict(zip(given, _checked(entry, given), strict=True))
        sides = list(self.named.values())
        is_wide = entry.items != "strings" and any(side.dtype.itemsize == 8 for side in sides)
        self.dtype = FLOAT64 if is_wide else FLOAT32
        if entry.items != "strings":
            checks.require_same_features(sides[0], sides[-1], list(given)[-1])
        is_dense = all(isinstance(side, np.ndarray) for side in sides)
        self.screened = is_dense and entry.is_screened
        self.backend_name = backend_name(backend) if self.screened else "numba"
        if backend is not None and backend_name(backend) != self.backend_name:
            *others, last = dict.fromkeys(known.name for known in METRICS.values() if known.is_screened)
            raise ValueError(f"backend {backend!r} covers only dense {', '.join(others)} and {last}")
        if entry.items not in ("strings", "matrix") and (not self.screened or entry.prepare):
            checks.require_finite(**self.named)
        if entry.prepare:
            sides = [entry.prepare(side, name) for name, side in self.named.items()]
        self.X, self.Y = sides[0], sides[-1]

    @property
    def backend(self) -> Backend:
        return load_backend(self.backend_name)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the distance matrix."""
        return self.X.shape if self.metric.items == "matrix" else (_count(self.X), _count(self.Y))

    @property
    def arrays(self) -> list[Array]:
        """The inputs' arrays, which an output must not overlap."""
        return [
            side.data if isinstance(side, Csr) else side
            for side in self.named.values()
            if not isinstance(side, list)
        ]

    def require_items(self, name: str) -> None:
        """Refuse an empty collection."""
        if not _count(self.named[name]):
            raise ValueError(f"{name} is empty")

    def require_no_underflow(self, rows: Array, columns: Array, values: Array) -> None:
        """Refuse pairs of unequal dense rows whose squared distance was too small to compute."""
        if not (self.screened and self.metric.form in (ROOT, SQUARE)):
            return
        is_tiny = values < SMALLEST_SQUARE
        rows = np.broadcast_to(rows, values.shape)[is_tiny]
        columns = np.broadcast_to(columns, values.shape)[is_tiny]
        if len(rows) < len(self.Y) and np.array_equal(self.X[rows], self.Y[columns]):
            return  # a few copies are quicker to compare than all the values are to search
        if any(map(has_tiny_values, self.arrays)) and (self.X[rows] != self.Y[columns]).any():
            checks.explain_failure(**self.named)

    def against(self, other: Self) -> Self:
        """Make these screened rows the `X`, and `other`'s the `Y`. Neither is checked or prepared again."""
        checks.require_same_features(self.named["X"], other.named["Y"], "Y")
        self.named |= other.named
        self.Y = other.Y
        self.dtype = FLOAT64 if other.dtype == FLOAT64 else self.dtype
        return self

    def subset(self, rows: Array) -> Self:
        """The inputs for the distances among these rows of `X`."""
        part = object.__new__(type(self))
        vars(part).update(vars(self))
        part.X = self.metric.subset(self.X, rows)
        if isinstance(self.X, Csr):
            part.X = as_exact_matrix(part.X, "X", allow_empty=True)
        elif isinstance(self.X, np.ndarray):
            part.X = read_only(part.X)
        part.Y = part.X
        return part

    def blocks(self, dtype: np.dtype = FLOAT64) -> DistanceBlocks:
        """Prepare for blocks of distances, in `dtype` if that is quicker. This is what imports numba."""
        entry = self.metric
        X, Y = self.X, self.Y
        if entry.items == "strings":
            return import_module("fastclust.metrics.strings").EditDistanceBlocks(X, Y)
        if entry.items == "matrix" or entry.function:
            given = import_module("fastclust.metrics.user_supplied")
            return given.UserFunction(entry.function, X, Y) if entry.function else given.Precomputed(X)
        if are_rounded_as_floats(X, Y):
            X, Y = as_ranks(X, Y)
        if isinstance(X, Csr) or isinstance(Y, Csr):
            kind = getattr(import_module("fastclust.metrics.sparse_kernels"), str(entry.sparse))
            sides = (side if isinstance(side, Csr) else checks.as_csr(side, "X") for side in (X, Y))
            sparse = import_module("fastclust.metrics.sparse")
            return sparse.SparseBlocks(kind, *sides, entry.on_directions, self.named)
        try:
            return getattr(import_module("fastclust.metrics.dense"), str(entry.dense))(X, Y, dtype)
        except OverflowError:
            pass  # the error below should not show this one as its context
        checks.explain_failure(**self.named)

    def store(self, values: Array, out: Array) -> Array:
        """Write the distances that the deciding `values` stand for. Refuse any that `out` cannot hold."""
        distances = self.metric.report(values)
        could_leave_float32 = out.itemsize == 4 and not self.metric.on_directions and self.metric.form != ARC
        if could_leave_float32 and (
            distances.max(initial=0) > LARGEST_FLOAT32_RESULT
            or ((distances < SMALLEST_FLOAT32_RESULT) & (distances > 0)).any()
        ):
            raise ValueError("the distances overflow or underflow float32: rescale the data, or use float64")
        out[...] = distances
        return out


def _checked(metric: Metric, given: dict[str, Any]) -> list[Any]:
    if metric.items == "strings":
        return [items.as_strings(data, name) for name, data in given.items()]
    if metric.items == "sets" and any(map(items.holds_sets, given.values())):
        return items.sets_as_matrices(**given)
    if metric.items == "matrix" and len(given) > 1:
        raise ValueError(
            f"with metric='precomputed', X holds the distances, so there can be no {list(given)[1]}"
        )
    if metric.items == "matrix":
        return [as_square(*given.values())]
    sparse = [name for name, data in given.items() if hasattr(data, "tocsr")] if metric.prepare else []
    if sparse:
        raise TypeError(
            f"metric={metric.name!r} takes no sparse rows, since preparing them would fill in their zeros: "
            f"pass {sparse[0]}.toarray() if that fits in memory"
        )
    as_items = checks.as_matrix if metric.sparse else checks.as_rows
    if metric.takes_identifiers:
        as_items = as_exact_matrix
    return [
        data if metric.takes_bits and _are_bits(data) else as_items(data, name, allow_empty=True)
        for name, data in given.items()
    ]


def _are_bits(data: Any) -> bool:
    return type(data) is np.ndarray and data.dtype == bool and data.ndim == 2 and data.size > 0


def _count(collection: Any) -> int:
    return collection.shape[0] if isinstance(collection, Csr) else len(collection)
