"""Degrees of a graph, and what can be read from their histogram."""

import math
from typing import Any

import numpy as np

from fastclust.powerlaw.adjacency import as_adjacency
from fastclust.powerlaw.generation import Edges, as_edges
from fastclust.powerlaw.model import Distribution, as_distribution, as_whole_numbers
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.memory import require_memory

_DIRECTIONS = ("out", "in")


def degrees(graph: Any, *, direction: str = "out") -> Array:
    """Count the edges at each vertex, repeats and weights included.

    Parameters
    ----------
    graph : Edges or square matrix
    direction : {"out", "in"}
        A matrix's row sums, or its column sums.

    Returns
    -------
    array of shape (n_vertices,)
        int64, or float64 for a matrix of floats.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.degrees([[1, 2], [0, 0]])
    array([3, 0])
    """
    outward = checks.as_choice(direction, "direction", _DIRECTIONS) == "out"
    if not isinstance(graph, Edges):
        return as_adjacency(graph, "graph").sum(axis=1 if outward else 0)
    source, target, n_vertices = as_edges(graph)
    require_memory(8 * n_vertices, f"{n_vertices:,} degrees", "number the vertices without gaps")
    return np.bincount(source if outward else target, minlength=n_vertices)


def degree_distribution(graph: Any, *, direction: str = "out") -> Distribution:
    """Count the vertices of each degree, leaving out degree 0.

    Parameters
    ----------
    graph : Edges, square matrix, or array of shape (n_vertices,)
        A graph, or its degrees. They must be whole numbers.
    direction : {"out", "in"}

    Returns
    -------
    Distribution

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.degree_distribution([1, 5, 0, 1])
    Distribution(degrees=array([1, 5]), counts=array([2, 1]))
    """
    checks.as_choice(direction, "direction", _DIRECTIONS)
    if isinstance(graph, Distribution):
        return _canonical(graph)
    is_graph = isinstance(graph, Edges) or hasattr(graph, "tocsr")
    if not is_graph:
        graph = checks.as_numbers(graph, "graph")
    if is_graph or graph.ndim != 1:
        graph = degrees(graph, direction=direction)
    values = as_whole_numbers(graph, "graph's degrees")
    return Distribution(*np.unique(values[values > 0], return_counts=True))


def poor_mans_alpha(distribution: Distribution) -> float:
    """Estimate the slope from the two ends: ``log(vertices of degree 1) / log(largest degree)``.

    This is the `alpha` of `distribution`. The tail's exponent, which `fit_tail` gives, is about 1 more.

    Parameters
    ----------
    distribution : Distribution
        It needs two vertices of degree 1, and one of a higher degree.

    Returns
    -------
    float

    Examples
    --------
    >>> import fastclust as fc
    >>> round(fc.powerlaw.poor_mans_alpha(fc.powerlaw.distribution(1.3, 1000, 30)), 4)
    1.3
    """
    bin_degrees, counts = _canonical(distribution)
    n_leaves = int(counts[bin_degrees == 1].sum())
    if n_leaves < 2:
        raise ValueError(
            f"the poor man's alpha needs at least two vertices of degree 1, but there are {n_leaves}; "
            "fit_tail needs none"
        )
    if bin_degrees.max() == 1:
        raise ValueError("the poor man's alpha needs a degree above 1, but every vertex has degree 1")
    return math.log(n_leaves) / math.log(bin_degrees.max())


def rebin(distribution: Distribution, model: Any) -> Distribution:
    """Move each degree's vertices to the nearest degree of a model, or the lower of two as near.

    Vertices are conserved, and edges are not.

    Parameters
    ----------
    distribution : Distribution
    model : Distribution or Fit
        Only its degrees are used.

    Returns
    -------
    Distribution
        On all of the model's degrees, in rising order. Some counts may be 0.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.rebin(([1, 3, 9], [5, 2, 1]), fc.powerlaw.distribution(1, 4, 2)).counts
    array([5, 2, 1])
    """
    model = getattr(model, "distribution", model)
    observed = as_distribution(distribution)
    bins = np.unique(as_distribution(model).degrees)
    if not len(bins):
        raise ValueError("model must have at least one degree")
    twice_midpoints = bins[:-1] + bins[1:]  # doubled, so that the comparison stays in integers
    return _sum_into(bins, twice_midpoints.searchsorted(2 * observed.degrees), observed.counts)


def _canonical(distribution: Distribution) -> Distribution:
    """Drop degree 0 and empty bins, merge repeated degrees, and sort by degree."""
    bin_degrees, counts = as_distribution(distribution)
    used = (bin_degrees > 0) & (counts > 0)
    bins, bin_indices = np.unique(bin_degrees[used], return_inverse=True)
    return _sum_into(bins, bin_indices, counts[used])


def _sum_into(bins: Array, bin_indices: Array, counts: Array) -> Distribution:
    sums = np.zeros(len(bins), np.int64)
    np.add.at(sums, bin_indices, counts)  # bincount would round the counts to float64
    return Distribution(bins, sums)
