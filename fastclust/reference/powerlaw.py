"""Perfect power-law distributions, and graphs that have them."""

import math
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
