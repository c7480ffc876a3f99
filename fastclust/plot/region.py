"""The totals that a power law of one slope can reach, and the results of the searches among them."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from fastclust.plot.canvas import GREY, INK, add_legend_below, add_note, as_axes
from fastclust.powerlaw.fitting import Fit
from fastclust.powerlaw.targets import Target
from fastclust.runtime.checks import Array

_VERTEX_RANGE = 3  # the axis runs from so many times fewer vertices to so many times more
_MOST_BINS = 3000
_NAMED_BINS = (1, 10, 100, 1000)


def feasible_region(fits: Fit | Iterable[Fit], *, ax: Axes | None = None) -> Axes:
    """Draw the totals of vertices and edges that a slope can reach, the target, and each search's result.

    Parameters
    ----------
    fits : Fit, or sequence of Fit
        Results of `powerlaw.fit` for one slope and one target. An inset magnifies their misses.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> fits = [fc.powerlaw.fit(1.3, 500, 1500, method=method) for method in ("bisect", "broyden")]
    >>> fc.plot.feasible_region(fits).get_ylabel()
    'edges'
    """
    results = list(fits) if isinstance(fits, Iterable) else [fits]
    if not results or not all(isinstance(result, Fit) for result in results):
        raise TypeError("fits must be one or more results of powerlaw.fit")
    target, *others = {Target(fit.alpha, fit.target_vertices, fit.target_edges) for fit in results}
    if others:
        raise ValueError("fits must share their alpha, n_vertices and n_edges")
    ax = as_axes(ax)
    reached = [target.n_vertices, *(fit.distribution.n_vertices for fit in results)]
    vertices = np.geomspace(max(1, min(reached) / _VERTEX_RANGE), max(reached) * _VERTEX_RANGE, 100)
    most_bins = max(_MOST_BINS, *(fit.n_bins for fit in results))
    bins = {*np.geomspace(1, most_bins, 30).round().astype(int).tolist(), *_NAMED_BINS}
    curves = {n_bins: _edges_along(target, n_bins, vertices) for n_bins in bins}
    low = np.fmin.reduce(list(curves.values()))
    high = np.fmax.reduce(list(curves.values()))
    ax.fill_between(vertices, low, high, color="0.9", label=f"within reach of 1 to {most_bins:,} bins")
    _draw_curves(ax, vertices, curves)
    _draw_results(ax, target, results)
    ax.set(xlabel="vertices", ylabel="edges", xlim=(vertices[0], vertices[-1]))
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, top * (top / bottom) ** 0.45)  # room for the inset
    ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=EngFormatter(sep=""))
    ax.xaxis.set_minor_formatter(NullFormatter())
    add_note(ax, f"slope {target.alpha:.4g}")
    add_legend_below(ax, ncols=3)
    return ax


def _draw_results(ax: Axes, target: Target, fits: list[Fit]) -> None:
    """Mark the target and each result. Good results overlap the target, so an inset magnifies their misses.

    The markers differ in size, so that equal results are all visible.
    """
    inset = ax.inset_axes((0.1, 0.68, 0.3, 0.25))
    ax.plot(target.n_vertices, target.n_edges, "+", color=INK, markersize=14, zorder=3, label="target")
    inset.plot(0, 0, "+", color=INK, markersize=14)
    for rank, (fit, marker) in enumerate(zip(fits, cycle("osD^v"))):
        found = np.array([fit.distribution.n_vertices, fit.distribution.n_edges], float)
        style: dict[str, Any] = {"color": f"C{rank}", "markersize": 6 + 1.5 * (rank % 5), "fillstyle": "none"}
        ax.plot(*found, marker, label=fit.method, **style)
        miss = found - (target.n_vertices, target.n_edges)
        inset.plot(*miss, marker, **style)
    inset.set_title("distance from the target", size="x-small", pad=3)
    inset.margins(0.2)
    inset.tick_params(labelsize="x-small")
    for axis in (inset.xaxis, inset.yaxis):
        axis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
        axis.set_major_formatter(EngFormatter(sep=""))


def _edges_along(target: Target, n_bins: int, vertices: Array) -> Array:
    """The edges that go with these vertices as dmax grows, or NaN where no dmax gives so many."""
    dmax = np.geomspace(1, max(2, target.dmax_for(vertices[-1])), 200)
    found = np.log(target.totals(dmax, n_bins))
    found = found[:, found[0].argsort()]
    return np.exp(np.interp(np.log(vertices), found[0], found[1], left=np.nan, right=np.nan))


def _draw_curves(ax: Axes, vertices: Array, curves: dict[int, Array]) -> None:
    """Draw the curves of a few values of n_bins. Their labels are staggered, so that they do not collide."""
    for rank, n_bins in enumerate(_NAMED_BINS):
        ax.loglog(vertices, curves[n_bins], color=GREY, linewidth=0.7)
        label_at = len(vertices) - 8 - 11 * rank
        name = "1 bin" if n_bins == 1 else f"{n_bins} bins"
        ax.annotate(
            name, (vertices[label_at], curves[n_bins][label_at]), size="x-small", color="0.3", ha="center"
        )
