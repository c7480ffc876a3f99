"""Searches for the integer dmax and n_bins whose totals are nearest a target.

Every degree and count is rounded, so the error has many local minima and no local method is enough.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from fastclust.powerlaw.model import saturating_bins
from fastclust.powerlaw.targets import Candidate, Target, bound_totals
from fastclust.runtime.checks import Array

_N_SCANNED = 8  # how many of the best bisections are refined by a scan of dmax
_MAX_SCAN_RADIUS = 2000
_MANY_BINS = 1200  # beyond which the error is smooth enough in dmax for a narrow scan
_DEGREES_PER_SCAN = 2**17  # on each side, with many bins
_MOST_DEGREES = 200_000  # a search that gets this far has taken a few seconds


def search_with_more_bins(search: Callable[[Array], Candidate], n_tried: int) -> Candidate:
    """Search 1 to `n_tried` bins, then double the limit while the winner is near it.

    Many bins are slow to total, and differ little from one more, so they are tried ever more sparsely.
    """
    limit = n_tried
    best = search(np.arange(1, n_tried + 1))
    while best.n_bins > 0.9 * limit:
        if min(best.n_bins, best.dmax) > _MOST_DEGREES:
            raise ValueError(
                f"the fit needs n_bins and dmax above the limit of {_MOST_DEGREES:,}: try another alpha, or "
                "smaller totals. A lower alpha gives more edges for each vertex"
            )
        stride = min((limit // n_tried) ** 2, limit // 16)
        wider = search(np.arange(2 * limit, limit, -stride)[::-1])
        if wider.error < best.error:
            best = wider
        limit *= 2
    return best


def bisect(target: Target) -> Candidate:
    """For each number of bins, bisect dmax to where the totals pass the target. Scan around the best few."""
    largest_dmax = math.floor(min(2 * target.dmax_for(target.n_vertices), 2 * target.n_edges)) + 4
    while not _overshoots(target, float(largest_dmax), 1):
        largest_dmax *= 2

    def search(bins: Array) -> Candidate:
        nonlocal largest_dmax
        low = np.full(len(bins), 2.0)
        high = np.full(len(bins), float(largest_dmax))
        for _ in range(largest_dmax.bit_length()):
            middle = np.floor((low + high) / 2)
            passed = _overshoots(target, middle, bins)
            low = np.where(passed, low, middle)
            high = np.where(passed, middle, high)
        if bins[-1] >= _MANY_BINS:  # later searches have more bins, which need a smaller dmax
            largest_dmax = min(largest_dmax, 2 * int(high.max()))
        errors = np.minimum(target.errors(low, bins), target.errors(high, bins))
        return min(_scan(target, low[i], bins[i]) for i in errors.argsort(kind="stable")[:_N_SCANNED])

    return search_with_more_bins(search, 300)


def _overshoots(target: Target, dmax: float | Array, n_bins: int | Array) -> Array:
    """Whether scaling both totals up, as a larger dmax roughly does, would raise the error."""
    vertices, edges = target.residuals(*target.totals(dmax, n_bins))
    no_vertices, no_edges = target.residuals(0, 0)
    # This is the sign of the dot product of the residuals with the totals, in the residuals' units.
    return vertices * (vertices - no_vertices) + edges * (edges - no_edges) > 0


def _scan(target: Target, dmax: float, n_bins: int) -> Candidate:
    """The best integer dmax within about 2% of this one. With many bins, the range is narrower."""
    radius = min(math.ceil(0.02 * dmax) + 3, _MAX_SCAN_RADIUS)
    if n_bins > _MANY_BINS:
        radius = min(radius, 3 + int(_DEGREES_PER_SCAN // min(n_bins, dmax)))
    return target.best(np.arange(max(2, dmax - radius), dmax + radius + 1), n_bins)


def certified(target: Target) -> Candidate:
    """Branch and bound: try every dmax from 2 and every number of bins, unless a bound rules it out."""
    best = bisect(target)
    for dmax in map(float, itertools.count(2)):
        n_leaves = math.floor(dmax**target.alpha + 0.5)
        if _error_of_at_least(target, n_leaves + 1, n_leaves + dmax) >= best.error:
            break  # the first and last bins alone overshoot too far, and they only grow with dmax
        if _error_of_at_most(target, _most_vertices(target.alpha, dmax), math.inf) >= best.error:
            continue
        n_bins = _useful_bins(target, dmax, best.error)
        if not n_bins:
            continue
        least, most = bound_totals(target.alpha, dmax, n_bins)
        lower_bounds = np.hypot(_error_of_at_least(target, *least), _error_of_at_most(target, *most))
        may_improve = lower_bounds < best.error
        if may_improve.any():
            best = min(best, target.best(dmax, 1 + np.flatnonzero(may_improve)))
    return best


def _error_of_at_least(target: Target, n_vertices: float | Array, n_edges: float | Array) -> Array:
    """The least error of totals that are at least these."""
    return np.hypot(*np.maximum(target.residuals(n_vertices, n_edges), 0))


def _error_of_at_most(target: Target, n_vertices: float | Array, n_edges: float | Array) -> Array:
    """The least error of totals that are at most these."""
    return np.hypot(*np.minimum(target.residuals(n_vertices, n_edges), 0))


def _most_vertices(alpha: float, dmax: float) -> float:
    """An upper bound on the vertices for any n_bins.

    An integral bounds the sum of the counts, and rounding adds at most 1/2 to each.
    """
    integral = math.log(dmax) if alpha == 1 else math.expm1((1 - alpha) * math.log(dmax)) / (1 - alpha)
    return dmax**alpha * (1 + integral) + dmax / 2


def _useful_bins(target: Target, dmax: float, error: float) -> int:
    """A number of bins beyond which none can beat `error` at this dmax.

    With enough bins, every integer up to `last_degree` is a degree, and their totals are lower bounds.
    """
    size = 32
    while True:
        degrees = np.arange(1, min(size, dmax) + 1)
        # The factor just below 1 keeps these counts lower bounds, however the power is rounded.
        counts = np.floor((dmax / degrees) ** target.alpha * (1 - 2**-48) + 0.5)
        too_many = _error_of_at_least(target, counts.cumsum(), (counts * degrees).cumsum()) >= error
        if too_many[-1]:
            last_degree = int(too_many.argmax()) + 1
            break
        if size >= dmax:
            if _error_of_at_most(target, *target.totals(dmax, saturating_bins(dmax))) >= error:
                return 0
            last_degree = int(dmax)
            break
        size *= 8
    if last_degree == 1:
        return 0
    # With this many bins, the ratio of neighbouring bins is too small to skip an integer up to `last_degree`.
    return int(math.log(dmax) / math.log1p(2 / (2 * last_degree - 1))) + 1
