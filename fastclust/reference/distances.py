"""Distances, nearest centres, farthest pairs and neighbours."""

import itertools
import math
import struct
from collections.abc import Callable, Iterable, Sequence, Set
from typing import Any, NamedTuple

Row = list[float]
Rows = Iterable[Iterable[Any]]

FLOAT32_OVERFLOW = 3.4e38  # just below the largest float32


class Assignment(NamedTuple):
    labels: list[int]
    distances: list[float]


class Diameter(NamedTuple):
    distance: float
    i: int
    j: int


def as_lists(X: Rows) -> list[Any]:
    """Rows as lists of floats. Strings and sets stay as they are."""
    X = X.toarray() if hasattr(X, "toarray") else X
    return [item if isinstance(item, str | Set) else list(map(as_number, item)) for item in X]


def as_number(value: Any) -> float:
    """A float, unless that would round a whole number, which hamming must tell from its neighbours."""
    return int(value) if hasattr(value, "__index__") and abs(float(value)) >= 2**53 else float(value)


def squared_distance(first: Row, second: Row) -> float:
    """The sum that decides comparisons, in feature order. It is a loop because `sum` corrects rounding."""
    squared = 0.0
    for a, b in zip(first, second, strict=True):
        squared += (float(a) - float(b)) * (float(a) - float(b))
    return squared


def sum_by_octets(first: Row, second: Row) -> float:
    """The same terms in eight running sums, which start from the last features and are folded in halves."""
    sums = [0.0] * 8
    tail = (len(first) - 1) // 8 * 8
    for at in [*range(tail, len(first)), *range(tail)]:
        sums[at % 8] += squared_distance([first[at]], [second[at]])
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


def unit(row: Row) -> Row:
    """A row divided by its length; a zero row stays zero."""
    exponent = math.frexp(max(map(abs, row)))[1]
    row = [math.ldexp(value, -exponent) for value in row]  # changes no digit, and averts overflow
    length = math.sqrt(squared_distance(row, [0.0] * len(row)))
    return [value / (length or 1) for value in row]


def cosine_distance(first: Row, second: Row, add_up: Callable[[Row, Row], float] = squared_distance) -> float:
    if any(first) != any(second):
        return 1.0
    return add_up(unit(first), unit(second)) / 2


def centered(row: Row) -> Row:
    """A row less its mean, up to a positive factor. A constant row becomes exactly zero."""
    exponent = math.frexp(max(map(abs, row)))[1]
    gaps = [math.ldexp(value, -exponent) - math.ldexp(row[0], -exponent) for value in row]
    total = 0.0
    for gap in gaps:
        total += gap
    return [gap - total / len(row) for gap in gaps]


def correlation_distance(
    first: Row, second: Row, add_up: Callable[[Row, Row], float] = squared_distance
) -> float:
    return cosine_distance(centered(first), centered(second), add_up)


def chebyshev_distance(first: Row, second: Row) -> float:
    return max(abs(float(a) - float(b)) for a, b in zip(first, second, strict=True))


def manhattan_distance(first: Row, second: Row) -> float:
    total = 0.0
    for a, b in zip(first, second, strict=True):
        total += abs(float(a) - float(b))
    return total


def hamming_distance(first: Row, second: Row) -> float:
    return sum(a != b for a, b in zip(first, second, strict=True)) / len(first)


def jaccard_distance(first: Any, second: Any) -> float:
    """Between sets, or between rows whose non-zero entries mean present."""
    first, second = as_set(first), as_set(second)
    return len(first ^ second) / max(len(first | second), 1)


def as_set(item: Any) -> Set[Any]:
    return item if isinstance(item, Set) else {i for i, value in enumerate(item) if value}


def squared_chord(first: Row, second: Row, add_up: Callable[[Row, Row], float] = squared_distance) -> float:
    """Between two latitudes and longitudes, in radians, on the unit sphere."""
    return add_up(on_sphere(*first), on_sphere(*second))


def on_sphere(latitude: float, longitude: float) -> Row:
    ring = math.cos(latitude)
    return [ring * math.cos(longitude), ring * math.sin(longitude), math.sin(latitude)]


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
    "l2": (squared_distance, math.sqrt),
    "sqeuclidean": (squared_distance, float),
    "cosine": (cosine_distance, lambda distance: min(distance, 2.0)),
    "correlation": (correlation_distance, lambda distance: min(distance, 2.0)),
    "haversine": (squared_chord, lambda squared: 2 * math.asin(min(math.sqrt(squared) / 2, 1))),
    "manhattan": (manhattan_distance, float),
    "cityblock": (manhattan_distance, float),
    "l1": (manhattan_distance, float),
    "chebyshev": (chebyshev_distance, float),
    "hamming": (hamming_distance, float),
    "jaccard": (jaccard_distance, float),
    "levenshtein": (edit_distance, float),
}


def definition(metric: Any) -> tuple[Callable[[Any, Any], float], Callable[[float], float]]:
    """The table's entry, or one for a function of two rows."""
    return (getattr(metric, "py_func", metric), float) if callable(metric) else METRICS[metric]


def least_reported(first: Any, second: Any, metric: Any, X: Rows) -> float:
    """The distance, in whichever order of summation gives less. A sparse `X` has only the first."""
    decide, report = definition(metric)
    values = [decide(first, second)]
    if hasattr(X, "toarray"):
        return report(values[0])
    if decide is squared_distance:
        values.append(sum_by_octets(first, second))
    elif decide is cosine_distance:
        values.append(cosine_distance(first, second, sum_by_octets))
    elif decide is correlation_distance:
        values.append(correlation_distance(first, second, sum_by_octets))
    elif decide is squared_chord:
        values.append(squared_chord(first, second, sum_by_octets))
    return report(min(values))


def is_float32(*collections: Any) -> bool:
    """Whether the distances between these are reported in float32."""
    dtypes = [getattr(collection, "dtype", None) for collection in collections]
    return all(dtype is not None and dtype.itemsize <= (4 if dtype.kind == "f" else 2) for dtype in dtypes)


def as_float32(value: float) -> float:
    return struct.unpack("f", struct.pack("f", value))[0] if value < FLOAT32_OVERFLOW else value


def is_within(distance: float, radius: float, in_float32: bool) -> bool:
    """Whether a distance is at most `radius`, either exactly, or as a float32, or as that is printed."""
    if distance <= radius or not in_float32:
        return distance <= radius
    reported = as_float32(distance)
    roundings = (float(f"{reported:.{n_digits}g}") for n_digits in range(1, 10))
    printed = next(
        rounded for rounded in roundings if as_float32(rounded) == reported or reported >= FLOAT32_OVERFLOW
    )
    return reported <= radius or printed == radius


def nearest(row: Row, centers: list[Row], metric: str = "sqeuclidean") -> tuple[int, float]:
    """The first of the nearest centres, and the quantity that decided."""
    deciding, label = min((definition(metric)[0](row, center), label) for label, center in enumerate(centers))
    return label, deciding


def assign(
    X: Rows, centers: Rows, *, metric: str = "euclidean", max_distance: float | None = None
) -> Assignment:
    """Each row's nearest centre, or -1 if that is beyond `max_distance`, and the distance to it."""
    candidates = as_lists(centers)
    result = Assignment([], [])
    for row in as_lists(X):
        label, deciding = nearest(row, candidates, metric)
        distance = definition(metric)[1](deciding)
        is_near = max_distance is None or is_within(
            least_reported(row, candidates[label], metric, X), max_distance, is_float32(X, centers)
        )
        result.labels.append(label if is_near else -1)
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
    decide, report = definition(metric)
    rows = as_lists(X)
    columns = rows if Y is None else as_lists(Y)
    ranked = [
        sorted((decide(row, column), j) for j, column in enumerate(columns) if Y is not None or j != i)[:k]
        for i, row in enumerate(rows)
    ]
    indices = [[j for _, j in best] for best in ranked]
    distances = [[report(value) for value, _ in best] for best in ranked]
    return indices, distances


def pairs_within(
    X: Rows, radius: float, *, Y: Rows | None = None, metric: str = "euclidean"
) -> tuple[list[int], list[int], Row]:
    """Every pair of `X` and `Y`, or ``i < j`` of `X`, that is no more than `radius` apart, with distances."""
    decide, report = definition(metric)
    rows = as_lists(X)
    columns = rows if Y is None else as_lists(Y)
    in_float32 = is_float32(X) and (Y is None or is_float32(Y))
    pairs = [
        (i, j)
        for i, j in itertools.product(range(len(rows)), range(len(columns)))
        if (Y is not None or i < j)
        and is_within(least_reported(rows[i], columns[j], metric, X), radius, in_float32)
    ]
    distances = [report(decide(rows[i], columns[j])) for i, j in pairs]
    return [i for i, _ in pairs], [j for _, j in pairs], distances
