"""Perfect power-law distributions, and graphs that have them."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.random import default_rng

from fastclust.reference.shuffle import shuffled


class Distribution(NamedTuple):
    degrees: list[int]
    counts: list[int]


class Edges(NamedTuple):
    source: list[int]
    target: list[int]
    n_vertices: int


def distribution(alpha: float, dmax: float, n_bins: int) -> Distribution:
    """Degrees evenly spaced in their logarithm, with counts that fall as ``degree ** -alpha``."""
    degrees = sorted({math.floor(dmax ** (step / n_bins) + 0.5) for step in range(n_bins + 1)})
    return Distribution(degrees, [math.floor((dmax / degree) ** alpha + 0.5) for degree in degrees])


def edges(distribution: Sequence[Sequence[int]], *, permute: str = "both", rng: Any = None) -> Edges:
    """Sources and targets are each the list in which a vertex appears as often as its degree."""
    degrees = [int(degree) for degree, count in zip(*distribution, strict=True) for _ in range(count)]
    ends = []
    for vertex_key, edge_key in default_rng(rng).integers(2**64, size=(2, 2), dtype="uint64").tolist():
        names = list(range(len(degrees)))
        if permute in ("vertices", "both"):
            names = shuffled(names, vertex_key)
        stubs = [name for name, degree in zip(names, degrees, strict=True) for _ in range(degree)]
        ends.append(shuffled(stubs, edge_key) if permute in ("edges", "both") else stubs)
    return Edges(ends[0], ends[1], len(degrees))


Matrix = list[list[int]]


def to_matrix(graph: Edges) -> Matrix:
    """Entry (i, j) counts the edges from i to j."""
    counts = Counter(zip(graph.source, graph.target, strict=True))
    vertices = range(graph.n_vertices)
    return [[counts[i, j] for j in vertices] for i in vertices]


def matrix(alpha: float, dmax: float, n_bins: int, *, permute: str = "both", rng: Any = None) -> Matrix:
    return to_matrix(edges(distribution(alpha, dmax, n_bins), permute=permute, rng=rng))


def degrees(adjacency: Matrix, *, direction: str = "out") -> list[int]:
    """Row sums, or column sums."""
    return [sum(line) for line in (adjacency if direction == "out" else zip(*adjacency, strict=True))]


def degree_distribution(degrees: Sequence[int]) -> Distribution:
    """How many vertices have each positive degree."""
    counts = Counter(degree for degree in degrees if degree)
    return Distribution(sorted(counts), [counts[degree] for degree in sorted(counts)])


def unweighted(adjacency: Matrix) -> Matrix:
    return [[int(entry != 0) for entry in row] for row in adjacency]


def undirected(adjacency: Matrix, *, upper: bool = False) -> Matrix:
    """The matrix plus its transpose, or the upper triangle of that."""
    vertices = range(len(adjacency))
    return [[0 if upper and i > j else adjacency[i][j] + adjacency[j][i] for j in vertices] for i in vertices]


def without_self_loops(adjacency: Matrix) -> Matrix:
    return [[0 if i == j else entry for j, entry in enumerate(row)] for i, row in enumerate(adjacency)]


def upper_correlation(adjacency: Matrix) -> Matrix:
    """The upper triangle of the transpose times the matrix."""
    vertices = range(len(adjacency))
    return [[sum(row[i] * row[j] for row in adjacency) if i <= j else 0 for j in vertices] for i in vertices]


def poor_mans_alpha(distribution: Distribution) -> float:
    """The slope on log-log axes from the vertices of degree 1 to one vertex of the largest degree."""
    return math.log(distribution.counts[distribution.degrees.index(1)]) / math.log(max(distribution.degrees))


def rebin(distribution: Distribution, model: Distribution) -> Distribution:
    """Each degree's vertices go to the model's nearest degree, or the lower of two as near."""
    sums = dict.fromkeys(model.degrees, 0)
    for degree, count in zip(*distribution, strict=True):
        _, nearest = min((abs(candidate - degree), candidate) for candidate in model.degrees)
        sums[nearest] += count
    return Distribution(list(sums), list(sums.values()))


def totals(alpha: float, dmax: float, n_bins: int) -> tuple[int, int]:
    """A distribution's vertices and edges."""
    degrees, counts = distribution(alpha, dmax, n_bins)
    return sum(counts), sum(degree * count for degree, count in zip(degrees, counts, strict=True))


class Fit(NamedTuple):
    error: float
    dmax: int
    n_bins: int


def fit(alpha: float, n_vertices: int, n_edges: int, *, residuals: str = "absolute") -> Fit:
    """The `dmax` and `n_bins` whose totals are nearest to those given, by exhaustive search.

    For each `dmax`, `n_bins` grows until every integer up to `dmax` is a degree. The search ends when
    degrees 1 and `dmax` alone overshoot a total by more than the best error.
    """
    units = (n_vertices, n_edges) if residuals == "relative" else (1, 1)
    best = Fit(math.inf, 0, 0)
    dmax = 2

    def errors(n_bins: int) -> tuple[float, float]:
        found_vertices, found_edges = totals(alpha, dmax, n_bins)
        return (found_vertices - n_vertices) / units[0], (found_edges - n_edges) / units[1]

    while max(errors(1)) <= best.error:
        for n_bins in range(1, math.ceil(dmax * math.log(dmax)) + 2):
            best = min(best, Fit(math.hypot(*errors(n_bins)), dmax, n_bins))
        dmax += 1
    return best
