"""Distances, nearest centres, farthest pairs and neighbours."""

import math
from collections.abc import Callable, Iterable, Sequence, Set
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


def as_lists(X: Rows) -> list[Any]:
    """Rows as lists of floats. Strings and sets stay as they are."""
    return [item if isinstance(item, str | Set) else [float(value) for value in item] for item in X]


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


def manhattan_distance(first: Row, second: Row) -> float:
    total = 0.0
    for a, b in zip(first, second, strict=True):
        total += abs(a - b)
    return total


def hamming_distance(first: Row, second: Row) -> float:
    return sum(a != b for a, b in zip(first, second, strict=True)) / len(first)


def jaccard_distance(first: Any, second: Any) -> float:
    """Between sets, or between rows whose non-zero entries mean present."""
    a, b = (
        item if isinstance(item, Set) else {i for i, value in enumerate(item) if value}
        for item in (first, second)
    )
    return len(a ^ b) / max(len(a | b), 1)


def squared_chord(first: Row, second: Row) -> float:
    """Between two latitudes and longitudes, in radians, on the unit sphere."""
    a, b = (
        [math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)]
        for lat, lon in (first, second)
    )
    return squared_distance(a, b)


def edit_distance(first: str, second: str) -> float:
    """The fewest insertions, deletions and substitutions of code points."""
    costs = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        previous, costs = costs, [i]
        for j, b in enumerate(second, 1):
            costs.append(min(previous[j] + 1, costs[j - 1] + 1, previous[j - 1] + (a != b)))
    return costs[-1]


# Per metric: the quantity that decides comparisons, and the distance reported for it.
METRICS: dict[str, tuple[Callable[[Any, Any], float], Callable[[float], float]]] = {
    "euclidean": (squared_distance, math.sqrt),
    "sqeuclidean": (squared_distance, float),
    "cosine": (cosine_distance, lambda distance: min(distance, 2.0)),
    "haversine": (squared_chord, lambda squared: 2 * math.asin(min(math.sqrt(squared) / 2, 1))),
    "manhattan": (manhattan_distance, float),
    "cityblock": (manhattan_distance, float),
    "hamming": (hamming_distance, float),
    "jaccard": (jaccard_distance, float),
    "levenshtein": (edit_distance, float),
}


def definition(metric: Any) -> tuple[Callable[[Any, Any], float], Callable[[float], float]]:
    """The table's entry, or one for a function of two rows."""
    return (getattr(metric, "py_func", metric), float) if callable(metric) else METRICS[metric]


def nearest(row: Row, centers: list[Row], metric: str = "sqeuclidean") -> tuple[int, float]:
    """The first of the nearest centres, and the quantity that decided."""
    deciding, label = min((definition(metric)[0](row, center), label) for label, center in enumerate(centers))
    return label, deciding


def assign(
    X: Rows, centers: Rows, *, metric: str = "euclidean", max_distance: float | None = None
) -> Assignment:
    """Each row's nearest centre, or -1 if that is beyond `max_distance`, and the distance to it."""
    candidates, result = as_lists(centers), Assignment([], [])
    for row in as_lists(X):
        label, deciding = nearest(row, candidates, metric)
        distance = definition(metric)[1](deciding)
        result.labels.append(label if max_distance is None or distance <= max_distance else -1)
        result.distances.append(distance)
    return result


def pairwise_distances(
    X: Rows, Y: Rows | None = None, *, metric: str = "euclidean", condensed: bool = False
) -> list[Any]:
    """The distance from every row of `X` to every row of `Y`; if `condensed`, those above the diagonal."""
    decide, report = definition(metric)
    rows = as_lists(X)
    columns = rows if Y is None else as_lists(Y)
    matrix = [[report(decide(row, column)) for column in columns] for row in rows]
    return [value for i, row in enumerate(matrix) for value in row[i + 1 :]] if condensed else matrix


def diameter(X: Rows, *, metric: str = "euclidean") -> Diameter:
    """The first of the farthest pairs, with ``i <= j``."""
    decide, report = definition(metric)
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


def nearest_neighbors(
    X: Rows, Y: Rows | None = None, *, k: int = 1, metric: str = "euclidean"
) -> tuple[list[list[int]], list[Row]]:
    """The `k` nearest of `Y` to each of `X`, or of the others in `X`, and their distances."""
    (decide, report), rows = definition(metric), as_lists(X)
    columns = rows if Y is None else as_lists(Y)
    ranked = [
        sorted((decide(row, column), j) for j, column in enumerate(columns) if Y is not None or j != i)[:k]
        for i, row in enumerate(rows)
    ]
    return [[j for _, j in best] for best in ranked], [
        [report(value) for value, _ in best] for best in ranked
    ]


def pairs_within(X: Rows, radius: float, *, metric: str = "euclidean") -> tuple[list[int], list[int], Row]:
    """Every pair ``i < j`` that is no more than `radius` apart, and their distances."""
    matrix = pairwise_distances(X, metric=metric)
    pairs = [(i, j) for i, row in enumerate(matrix) for j in range(i + 1, len(row)) if row[j] <= radius]
    return [i for i, _ in pairs], [j for _, j in pairs], [matrix[i][j] for i, j in pairs]
