"""The vertices and edges of many distributions at once, and how far they are from a target."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.powerlaw.model import as_slope, as_whole_numbers, saturating_bins
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.threads import map_ranges

_LARGEST_DMAX = 2**53
_MOST_DEGREES = 10**7  # of one distribution, which is totalled in one step that Ctrl-C cannot end


def totals(alpha: float, dmax: ArrayLike, n_bins: ArrayLike) -> tuple[Array, Array]:
    """Count the vertices and edges of ``distribution(alpha, dmax, n_bins)`` for many parameters at once.

    Parameters
    ----------
    alpha : float
    dmax, n_bins : arrays that broadcast together

    Returns
    -------
    n_vertices, n_edges : float64 arrays
        Exact up to 2**53.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.totals(1.3, [1000, 2000], [30, 60])
    (array([18187., 50350.]), array([ 84078., 329849.]))
    """
    dmax = checks.as_numbers(dmax, "dmax").astype(np.float64)
    n_bins = as_whole_numbers(checks.as_numbers(n_bins, "n_bins"), "n_bins")
    if not (np.all((dmax >= 1) & (dmax <= _LARGEST_DMAX)) and np.all(n_bins >= 1)):
        raise ValueError("dmax must be from 1 to 2**53, and n_bins at least 1")
    if np.any(np.minimum(dmax, n_bins) > _MOST_DEGREES):
        raise ValueError(f"dmax and n_bins cannot both be above {_MOST_DEGREES:,}: use fewer bins")
    return _totals(as_slope(alpha), dmax, n_bins)


def _totals(alpha: float, dmax: Any, n_bins: Any) -> tuple[Array, Array]:
    bins = np.minimum(n_bins, saturating_bins(dmax))
    points = np.empty((*bins.shape, 2))
    points[..., 0], points[..., 1] = dmax, bins
    rows = points.reshape(-1, 2)
    cost = 40 * np.minimum(bins, dmax).max(initial=1)
    map_ranges(lambda start, stop: _replace_by_totals(alpha, rows[start:stop]), len(rows), cost)
    return points[..., 0][()], points[..., 1][()]


@kernel
def _replace_by_totals(alpha: float, rows: Array) -> None:
    """Turn each (dmax, n_bins) into (n_vertices, n_edges), with the same arithmetic as `distribution`."""
    for row in range(len(rows)):
        dmax, n_bins = rows[row, 0], rows[row, 1]
        n_vertices = n_edges = last_degree = 0.0
        # Points less than 1 apart round to every integer in their range, so those integers are counted
        # directly. Only the points from number `first` on are computed.
        log_ratio = math.log(dmax) / n_bins
        first = 0
        if dmax > 1:
            last_dense_point = math.log(0.99 / math.expm1(log_ratio)) / log_ratio
            first = int(min(max(last_dense_point, 0), n_bins))
        for whole in range(1, int(math.pow(dmax, first / n_bins) + 0.5)):
            count = np.floor(math.pow(dmax / whole, alpha) + 0.5)
            n_vertices += count
            n_edges += count * whole
            last_degree = float(whole)
        for step in range(first, int(n_bins) + 1):
            degree = np.floor(math.pow(dmax, step / n_bins) + 0.5)
            if degree > last_degree:
                count = np.floor(math.pow(dmax / degree, alpha) + 0.5)
                n_vertices += count
                n_edges += count * degree
                last_degree = degree
        rows[row, 0], rows[row, 1] = n_vertices, n_edges


def bound_totals(alpha: float, dmax: float, n_bins: int) -> Array:
    """Bound the totals for an integer `dmax` and each number of bins from 1 to `n_bins`, each in O(1).

    The result has shape (2, 2, n_bins): lower or upper bound, then vertices or edges, then the bins.

    Every integer up to a knee is a degree. The points above it round to distinct degrees, each by at most
    a half, so their sums lie close to geometric series.
    """
    bounds = np.empty((2, 2, n_bins))
    _fill_bounds(alpha, dmax, bounds)
    return bounds


@kernel
def _fill_bounds(alpha: float, dmax: float, bounds: Array) -> None:
    head = np.zeros((2, 2))  # the exact totals of the degrees up to the knee
    knee = 0
    for bins in range(1, bounds.shape[2] + 1):
        step = math.log(dmax) / bins
        while knee < min(max(1, int(0.5 / math.tanh(step / 2))), dmax):
            knee += 1
            count = np.floor(math.pow(dmax / knee, alpha) + 0.5)
            for side in range(2):
                head[side, 0] += count
                head[side, 1] += count * knee
        for side in range(2):
            sign = 2 * side - 1  # -1 for the lower bound, and +1 for the upper
            n_points = max(0, math.floor(math.log(dmax / (knee + 0.5)) / step + sign * 1e-6) + 1)
            rounding_ratio = (1 - 0.5 / knee) ** -sign  # bounds a rounded degree's ratio to its point
            vertices = _geometric_sum(alpha * step, n_points) * rounding_ratio**alpha + sign * n_points / 2
            edges = dmax * _geometric_sum((alpha - 1) * step, n_points) * rounding_ratio ** abs(alpha - 1)
            edges += sign * (dmax * _geometric_sum(-step, n_points) + n_points) / 2
            bounds[side, 0, bins - 1] = head[side, 0] + vertices
            bounds[side, 1, bins - 1] = head[side, 1] + edges


@helper
def _geometric_sum(rate: float, n_terms: int) -> float:
    """The sum of exp(rate * i) for i in range(n_terms)."""
    return math.expm1(rate * n_terms) / math.expm1(rate) if rate else float(n_terms)


class Candidate(NamedTuple):
    """Candidates sort by error, then by dmax, then by bins."""

    error: float
    dmax: float
    n_bins: int


class Target(NamedTuple):
    """The totals that a search aims for."""

    alpha: float
    n_vertices: float
    n_edges: float
    relative: bool = False

    def totals(self, dmax: Any, n_bins: Any) -> tuple[Array, Array]:
        return _totals(self.alpha, dmax, n_bins)

    def residuals(self, n_vertices: Any, n_edges: Any) -> tuple[Any, Any]:
        vertex_unit, edge_unit = (self.n_vertices, self.n_edges) if self.relative else (1, 1)
        return (n_vertices - self.n_vertices) / vertex_unit, (n_edges - self.n_edges) / edge_unit

    def errors(self, dmax: Any, n_bins: Any) -> Array:
        return np.hypot(*self.residuals(*self.totals(dmax, n_bins)))

    def best(self, dmax: Any, n_bins: Any) -> Candidate:
        """The candidate of least error among parameters that broadcast together. Ties go to the first."""
        dmax, n_bins = np.broadcast_arrays(dmax, n_bins)
        errors = self.errors(dmax, n_bins)
        index = errors.argmin()
        return Candidate(float(errors.flat[index]), float(dmax.flat[index]), int(n_bins.flat[index]))

    def dmax_for(self, n_leaves: float) -> float:
        """The dmax that gives this many vertices of degree 1, within what float64 can step through."""
        if math.log(n_leaves) >= self.alpha * math.log(_LARGEST_DMAX):
            return float(_LARGEST_DMAX)
        return n_leaves ** (1 / self.alpha)

    @property
    def one_bin_dmax(self) -> float:
        """The dmax that meets the target's vertices with one bin. More bins need a smaller dmax."""
        return float(math.floor(self.dmax_for(self.n_vertices - 1) + 0.5))
