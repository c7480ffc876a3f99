"""The perfect power law with a given slope whose totals are nearest a graph's."""

import numbers
import warnings
from dataclasses import dataclass
from typing import Any

from fastclust.powerlaw import kepner, searches
from fastclust.powerlaw.histograms import degree_distribution, poor_mans_alpha
from fastclust.powerlaw.model import Distribution, as_slope, distribution
from fastclust.powerlaw.targets import Target
from fastclust.runtime import checks
from fastclust.runtime.checks import Seed

# These methods nearly always find the optimum, so a large miss means that the target is out of reach.
_GLOBAL_METHODS = ("bisect", "certified")
_LARGEST_SILENT_MISS = 0.25  # as a share of either target


@dataclass(frozen=True, repr=False)
class Fit:
    """What `fit` found. Its `distribution` is ``distribution(alpha, dmax, n_bins)``."""

    distribution: Distribution
    dmax: float
    n_bins: int
    error: float
    alpha: float
    target_vertices: int
    target_edges: int
    method: str
    residuals: str

    def __repr__(self) -> str:
        found = self.distribution
        error = f"{self.error:.3%}" if self.residuals == "relative" else f"{self.error:,.1f}"
        return (
            f"Perfect power law, by the {self.method} search\n"
            f"alpha     {self.alpha:.5g}: the slope of the counts per bin "
            f"(the tail's exponent, which fit_tail gives, is near {self.alpha + 1:.3g})\n"
            f"dmax      {self.dmax:,.10g}\n"
            f"n_bins    {self.n_bins:,}\n"
            f"vertices  {found.n_vertices:,} for a target of {self.target_vertices:,}\n"
            f"edges     {found.n_edges:,} for a target of {self.target_edges:,}\n"
            f"error     {error} ({self.residuals})"
        )


def fit(
    alpha: Any,
    n_vertices: int | None = None,
    n_edges: int | None = None,
    *,
    method: str = "bisect",
    residuals: str = "absolute",
    rng: Seed = None,
) -> Fit:
    """Choose dmax and n_bins so that `distribution` has nearly these numbers of vertices and edges.

    The slope is held fixed, and a histogram's shape is not looked at. Not every pair of totals can be met:
    "bisect" and "certified" warn if they miss either by more than a quarter. A fit whose `n_bins` and
    `dmax` would both exceed 200,000 is refused.

    Parameters
    ----------
    alpha : float, or a graph
        The slope of the counts per bin, about 1 less than the tail's exponent. A graph is whatever
        `degree_distribution` takes. Its out-degrees give the `poor_mans_alpha` and both totals, so
        vertices without an outgoing edge do not count.
    n_vertices, n_edges : int
        The targets. Leave them out with a graph.
    method : {"bisect", "certified", "sampled", "heuristic", "broyden"}
        "bisect" is fast and nearly always finds the optimum. "certified" proves the optimum over whole
        dmax, in a time that grows as ``n_vertices ** (1 / alpha)`` or faster. The others are Kepner's.
    residuals : {"absolute", "relative"}
        The error is the length of the two totals' differences from their targets. "relative" divides
        each by its target, so that the edges, which are more, do not outweigh the vertices.
    rng : int or numpy.random.Generator, optional
        For "heuristic"; the rest draw nothing.

    Returns
    -------
    Fit
        With `distribution`, `dmax` (whole, except from "sampled"), `n_bins`, `error` and `alpha`.

    Examples
    --------
    >>> import fastclust as fc
    >>> found = fc.powerlaw.fit(1.3, 18187, 84078)
    >>> found.dmax, found.n_bins, found.error
    (1000, 30, 0.0)
    """
    generator = checks.as_generator(rng)
    methods = {
        "bisect": searches.bisect,
        "certified": searches.certified,
        "sampled": kepner.sampled,
        "heuristic": lambda target: kepner.heuristic(target, generator),
        "broyden": kepner.broyden,
    }
    search = methods[checks.as_choice(method, "method", methods)]
    relative = checks.as_choice(residuals, "residuals", ("absolute", "relative")) == "relative"
    alpha, n_vertices, n_edges = _as_targets(alpha, n_vertices, n_edges)

    error, dmax, n_bins = search(Target(alpha, float(n_vertices), float(n_edges), relative))
    found = distribution(alpha, dmax, n_bins)
    miss = max(abs(found.n_vertices / n_vertices - 1), abs(found.n_edges / n_edges - 1))
    if method in _GLOBAL_METHODS and miss > _LARGEST_SILENT_MISS:
        warnings.warn(
            f"{n_vertices:,} vertices and {n_edges:,} edges are out of reach at alpha={alpha:.5g}: the fit "
            f"has {found.n_vertices:,} and {found.n_edges:,}. A lower alpha gives more edges for each vertex",
            stacklevel=2,
        )
    dmax = int(dmax) if dmax.is_integer() else dmax
    return Fit(found, dmax, n_bins, error, alpha, n_vertices, n_edges, method, residuals)


def _as_targets(alpha: Any, n_vertices: object, n_edges: object) -> tuple[float, int, int]:
    """Check the slope and both totals, or read them from a graph that was passed as `alpha`."""
    if not isinstance(alpha, numbers.Real) and n_vertices is None and n_edges is None:
        observed = degree_distribution(alpha)
        alpha = poor_mans_alpha(observed)
        n_vertices, n_edges = observed.n_vertices, observed.n_edges
    alpha = as_slope(alpha)
    if alpha >= 62:
        raise ValueError(f"alpha={alpha} gives more edges than int64 can count, even at dmax=2")
    n_vertices = checks.as_count(n_vertices, "n_vertices")
    n_edges = checks.as_count(n_edges, "n_edges")
    totals = n_vertices, n_edges
    if n_vertices < 2 or max(totals) >= 2**53:
        raise ValueError(f"n_vertices must be at least 2, and it and n_edges under 2**53; got {totals}")
    return alpha, n_vertices, n_edges
