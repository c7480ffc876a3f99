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
    """Entry (u, w) counts the edges from u to w."""
    counts, vertices = Counter(zip(graph.source, graph.target, strict=True)), range(graph.n_vertices)
    return [[counts[u, w] for w in vertices] for u in vertices]


def matrix(alpha: float, dmax: float, n_bins: int, *, permute: str = "both", rng: Any = None) -> Matrix:
    return to_matrix(edges(distribution(alpha, dmax, n_bins), permute=permute, rng=rng))


def degrees(A: Matrix, *, direction: str = "out") -> list[int]:
    """Row sums, or column sums."""
    return [sum(line) for line in (A if direction == "out" else zip(*A, strict=True))]


def degree_distribution(degrees: Sequence[int]) -> Distribution:
    counts = Counter(degree for degree in degrees if degree)
    return Distribution(sorted(counts), [counts[degree] for degree in sorted(counts)])


def unweighted(A: Matrix) -> Matrix:
    return [[int(entry != 0) for entry in row] for row in A]


def undirected(A: Matrix, *, upper: bool = False) -> Matrix:
    vertices = range(len(A))
    return [[0 if upper and u > w else A[u][w] + A[w][u] for w in vertices] for u in vertices]


def without_self_loops(A: Matrix) -> Matrix:
    return [[0 if u == w else entry for w, entry in enumerate(row)] for u, row in enumerate(A)]


def upper_correlation(A: Matrix) -> Matrix:
    vertices = range(len(A))
    return [[sum(row[u] * row[w] for row in A) if u <= w else 0 for w in vertices] for u in vertices]


def poor_mans_alpha(distribution: Distribution) -> float:
    """The slope on log-log axes from the vertices of degree 1 to one vertex of the largest degree."""
    return math.log(distribution.counts[distribution.degrees.index(1)]) / math.log(max(distribution.degrees))


def rebin(distribution: Distribution, model: Distribution) -> Distribution:
    """Each degree's vertices go to the model's nearest degree, or the lower of two as near."""
    sums = dict.fromkeys(model.degrees, 0)
    for degree, count in zip(*distribution, strict=True):
        sums[min((abs(near - degree), near) for near in model.degrees)[1]] += count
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
    """Try every dmax until its two end bins alone are too much, with bins until every integer is a degree."""
    units = (n_vertices, n_edges) if residuals == "relative" else (1, 1)
    best, dmax = Fit(math.inf, 0, 0), 2

    def misses(n_bins: int) -> tuple[float, float]:
        found = totals(alpha, dmax, n_bins)
        return (found[0] - n_vertices) / units[0], (found[1] - n_edges) / units[1]

    while max(misses(1)) <= best.error:
        for n_bins in range(1, math.ceil(dmax * math.log(dmax)) + 2):
            best = min(best, Fit(math.hypot(*misses(n_bins)), dmax, n_bins))
        dmax += 1
    return best
