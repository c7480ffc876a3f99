"""Searches for the whole dmax and n_bins whose totals are nearest a target.

The error is rough in both, since every degree and count is rounded, so no local method is enough.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from fastclust.powerlaw.model import saturating_bins
from fastclust.powerlaw.targets import Candidate, Target, bound_totals
from fastclust.runtime.checks import Array

_N_SCANNED = 8
_WIDEST_SCAN = 2000
_MANY_BINS = 1200  # beyond which the error is smooth enough in dmax for a narrow scan
_DEGREES_PER_SCAN = 2**17  # on each side, with many bins
_MOST_DEGREES = 200_000  # a search that gets this far has taken a few seconds


def widening(search: Callable[[Array], Candidate], n_tried: int) -> Candidate:
    """Search 1 to `n_tried` bins, then double the limit while the winner is near it.

    Many bins are slow to total, and differ little from one more, so they are tried ever more sparsely.
    """
    limit, best = n_tried, search(np.arange(1, n_tried + 1))
    while best.n_bins > 0.9 * limit:
        if min(best.n_bins, best.dmax) > _MOST_DEGREES:
            raise ValueError(
                f"the fit needs n_bins and dmax above the limit of {_MOST_DEGREES:,}: try another alpha, or "
                "smaller totals. A lower alpha gives more edges for each vertex"
            )
        wider = search(np.arange(2 * limit, limit, -min((limit // n_tried) ** 2, limit // 16))[::-1])
        limit, best = 2 * limit, wider if wider.error < best.error else best
    return best


def bisect(target: Target) -> Candidate:
    """For each number of bins, bisect dmax to where the totals pass the target. Scan around the best few."""
    largest = math.floor(min(2 * target.dmax_for(target.n_vertices), 2 * target.n_edges)) + 4
    while not _is_past(target, float(largest), 1):
        largest *= 2

    def search(bins: Array) -> Candidate:
        nonlocal largest
        low, high = np.full(len(bins), 2.0), np.full(len(bins), float(largest))
        for _ in range(largest.bit_length()):
            middle = np.floor((low + high) / 2)
            passed = _is_past(target, middle, bins)
            low, high = np.where(passed, low, middle), np.where(passed, middle, high)
        if bins[-1] >= _MANY_BINS:  # later searches have more bins, which need a smaller dmax
            largest = min(largest, 2 * int(high.max()))
        errors = np.minimum(target.errors(low, bins), target.errors(high, bins))
        return min(_scan(target, low[at], bins[at]) for at in errors.argsort(kind="stable")[:_N_SCANNED])

    return widening(search, 300)


def _is_past(target: Target, dmax: float | Array, n_bins: int | Array) -> Array:
    """Whether scaling both totals up, as a larger dmax roughly does, would raise the error."""
    vertices, edges = target.residuals(*target.totals(dmax, n_bins))
    no_vertices, no_edges = target.residuals(0, 0)
    return vertices * (vertices - no_vertices) + edges * (edges - no_edges) > 0


def _scan(target: Target, dmax: float, n_bins: int) -> Candidate:
    reach = min(math.ceil(0.02 * dmax) + 3, _WIDEST_SCAN)
    if n_bins > _MANY_BINS:
        reach = min(reach, 3 + int(_DEGREES_PER_SCAN // min(n_bins, dmax)))
    return target.best(np.arange(max(2, dmax - reach), dmax + reach + 1), n_bins)


def certified(target: Target) -> Candidate:
    """Try every dmax from 2 and every number of bins, but for those that bounds rule out."""
    best = bisect(target)
    for dmax in map(float, itertools.count(2)):
        n_leaves = math.floor(dmax**target.alpha + 0.5)
        if _excess(target, n_leaves + 1, n_leaves + dmax) >= best.error:
            break  # the two end bins alone are too much, and they only grow
        if _shortfall(target, _most_vertices(target.alpha, dmax), math.inf) >= best.error:
            continue
        if n_bins := _useful_bins(target, dmax, best.error):
            least, most = bound_totals(target.alpha, dmax, n_bins)
            floors = np.hypot(_excess(target, *least), _shortfall(target, *most))
            if (hopeful := floors < best.error).any():
                best = min(best, target.best(dmax, 1 + np.flatnonzero(hopeful)))
    return best


def _excess(target: Target, n_vertices: float | Array, n_edges: float | Array) -> Array:
    """The least error of totals that are at least these."""
    return np.hypot(*np.maximum(target.residuals(n_vertices, n_edges), 0))


def _shortfall(target: Target, n_vertices: float | Array, n_edges: float | Array) -> Array:
    """The least error of totals that are at most these."""
    return np.hypot(*np.minimum(target.residuals(n_vertices, n_edges), 0))


def _most_vertices(alpha: float, dmax: float) -> float:
    """A bound for any bins: an integral bounds the sum, and rounding adds at most 1/2 each."""
    integral = math.log(dmax) if alpha == 1 else math.expm1((1 - alpha) * math.log(dmax)) / (1 - alpha)
    return dmax**alpha * (1 + integral) + dmax / 2


def _useful_bins(target: Target, dmax: float, error: float) -> int:
    """A number of bins beyond which none can beat `error` at this dmax.

    With enough bins every integer up to some k is a degree, and those degrees' totals are lower bounds.
    """
    size = 32
    while True:
        degrees = np.arange(1, min(size, dmax) + 1)
        counts = np.floor((dmax / degrees) ** target.alpha * (1 - 2**-48) + 0.5)  # low, however pow rounds
        too_many = _excess(target, counts.cumsum(), (counts * degrees).cumsum()) >= error
        if too_many[-1]:
            k = int(too_many.argmax()) + 1
            break
        if size >= dmax:
            if _shortfall(target, *target.totals(dmax, saturating_bins(dmax))) >= error:
                return 0
            k = int(dmax)
            break
        size *= 8
    return 0 if k == 1 else int(math.log(dmax) / math.log1p(2 / (2 * k - 1))) + 1
