"""Distances, nearest centres and farthest pairs."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

Row = list[float]
Rows = Iterable[Iterable[Any]]


class Assignment(NamedTuple):
    labels: list[int]
    distances: list[float]


class Diameter(NamedTuple):
    distance: float
    i: int
    j: int


def as_lists(X: Rows) -> list[Row]:
    return [[float(value) for value in row] for row in X]


def squared_distance(first: Row, second: Row) -> float:
    """The deciding distance. It is a loop because `sum` compensates for rounding."""
    squared = 0.0
    for a, b in zip(first, second, strict=True):
        squared += (a - b) * (a - b)
    return squared


def unit(row: Row) -> Row:
    """A row over its length; a zero row stays zero."""
    exponent = math.frexp(max(map(abs, row)))[1]
    row = [math.ldexp(value, -exponent) for value in row]  # changes no digit, and averts overflow
    length = math.sqrt(squared_distance(row, [0.0] * len(row)))
    return [value / (length or 1) for value in row]


def cosine_distance(first: Row, second: Row) -> float:
    if any(first) != any(second):
        return 1.0
    return squared_distance(unit(first), unit(second)) / 2


# Per metric: the quantity that decides comparisons, and the distance reported for it.
METRICS: dict[str, tuple[Callable[[Row, Row], float], Callable[[float], float]]] = {
    "euclidean": (squared_distance, math.sqrt),
    "sqeuclidean": (squared_distance, float),
    "cosine": (cosine_distance, lambda distance: min(distance, 2.0)),
}


def nearest(row: Row, centers: list[Row], metric: str = "sqeuclidean") -> tuple[int, float]:
    """The first of the nearest centres, and the quantity that decided."""
    deciding, label = min((METRICS[metric][0](row, center), label) for label, center in enumerate(centers))
    return label, deciding


def assign(
    X: Rows, centers: Rows, *, metric: str = "euclidean", max_distance: float | None = None
) -> Assignment:
    """Each row's nearest centre, or -1 if that is beyond `max_distance`, and the distance to it."""
    candidates, result = as_lists(centers), Assignment([], [])
    for row in as_lists(X):
        label, deciding = nearest(row, candidates, metric)
        distance = METRICS[metric][1](deciding)
        result.labels.append(label if max_distance is None or distance <= max_distance else -1)
        result.distances.append(distance)
    return result


def pairwise_distances(
    X: Rows, Y: Rows | None = None, *, metric: str = "euclidean", condensed: bool = False
) -> list[Row] | Row:
    """The distance from every row of `X` to every row of `Y`; if `condensed`, those above the diagonal."""
    decide, report = METRICS[metric]
    rows = as_lists(X)
    columns = rows if Y is None else as_lists(Y)
    matrix = [[report(decide(row, column)) for column in columns] for row in rows]
    return [value for i, row in enumerate(matrix) for value in row[i + 1 :]] if condensed else matrix


def diameter(X: Rows, *, metric: str = "euclidean") -> Diameter:
    """The first of the farthest pairs, with ``i <= j``."""
    decide, report = METRICS[metric]
    rows = as_lists(X)
    pairs = ((i, j) for i in range(len(rows)) for j in range(i, len(rows)))
    i, j = max(pairs, key=lambda pair: decide(rows[pair[0]], rows[pair[1]]))
    return Diameter(report(decide(rows[i], rows[j])), i, j)


def cluster_diameters(X: Rows, labels: Sequence[int], *, metric: str = "euclidean") -> Row:
    """Each cluster's diameter, in order of label. Label -1 is noise."""
    labelled = list(zip(as_lists(X), labels, strict=True))
    return [
        diameter([row for row, label in labelled if label == cluster], metric=metric).distance
        for cluster in sorted(set(labels) - {-1})
    ]
