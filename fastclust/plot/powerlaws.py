"""Degree distributions, their fits, and what sampling does to them."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from numpy.typing import ArrayLike

from fastclust.plot.canvas import GREY, INK, add_legend, add_note, as_axes, shortened
from fastclust.powerlaw import histograms
from fastclust.powerlaw.fitting import Fit
from fastclust.powerlaw.model import Distribution, as_distribution, as_whole_numbers
from fastclust.powerlaw.sampling import correct_degrees
from fastclust.powerlaw.targets import Target
from fastclust.runtime import checks
from fastclust.runtime.checks import Array

_REACH = 3  # the feasible region is drawn for so many times fewer and more vertices
_MOST_BINS = 3000
_NAMED_BINS = (1, 10, 30, 100, 300)


def degrees(
    distribution: Any,
    *,
    fit: Fit | Distribution | None = None,
    rebin: bool = True,
    label: str = "observed",
    ax: Axes | None = None,
) -> Axes:
    """Draw the number of vertices of each degree on log-log axes. Calls on the same axes add up.

    Parameters
    ----------
    distribution : Distribution, or whatever `degree_distribution` takes
    fit : Fit or Distribution, optional
        A model, drawn as a line.
    rebin : bool
        With a model, also draw the counts moved to its degrees. Only those compare with the line.
    label : str
        The distribution's name in the legend.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> A = fc.powerlaw.matrix(1.3, 100, 10, rng=0)
    >>> fc.plot.degrees(A, fit=fc.powerlaw.fit(A)).get_xscale()
    'log'
    """
    if isinstance(distribution, tuple) and len(distribution) == 2:
        distribution = as_distribution(distribution)
    observed = histograms.degree_distribution(distribution)
    if not len(observed.degrees):
        raise ValueError("distribution has no vertex of degree 1 or more")
    if not isinstance(fit, Fit | Distribution | None):
        raise TypeError(f"fit must be a Fit or a Distribution, got {type(fit).__name__}")
    ax = as_axes(ax)
    ax.loglog(*observed, ".", markersize=7 if len(observed.degrees) < 100 else 4, label=shortened(label))
    if fit is not None:
        model = histograms.degree_distribution(fit.distribution if isinstance(fit, Fit) else fit)
        name = f"fit: slope {fit.alpha:.3g}, {fit.n_bins:,} bins" if isinstance(fit, Fit) else "model"
        ax.loglog(*model, color=INK, linewidth=1, label=name)
        if rebin:
            moved = histograms.degree_distribution(histograms.rebin(observed, model))
            ax.loglog(*moved, "o", markersize=6, fillstyle="none", label="rebinned to its degrees")
    ax.set(xlabel="degree", ylabel="vertices")
    add_legend(ax, loc="upper right")
    return ax


def feasible_region(fits: Fit | Iterable[Fit], *, ax: Axes | None = None) -> Axes:
    """Draw the totals of vertices and edges that a slope can reach, the target, and each search's result.

    Parameters
    ----------
    fits : Fit, or sequence of Fit
        Results of `powerlaw.fit` for one slope and one target. The legend gives their misses.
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
    vertices = np.geomspace(max(2, min(reached) / _REACH), max(reached) * _REACH, 100)
    most_bins = max(_MOST_BINS, *(fit.n_bins for fit in results))
    bins = {*np.geomspace(1, most_bins, 30).round().astype(int).tolist(), *_NAMED_BINS}
    curves = {n_bins: _edges_along(target, n_bins, vertices) for n_bins in bins}
    low, high = np.fmin.reduce(list(curves.values())), np.fmax.reduce(list(curves.values()))
    ax.fill_between(vertices, low, high, color="0.9", label=f"within reach of 1 to {most_bins:,} bins")
    _draw_curves(ax, vertices, curves)
    ax.loglog(target.n_vertices, target.n_edges, "+", color=INK, markersize=22, zorder=3, label="target")
    for fit, marker in zip(results, cycle("osD^v")):
        n_vertices, n_edges = fit.distribution.n_vertices, fit.distribution.n_edges
        misses = f"{n_vertices - fit.target_vertices:+,} vertices, {n_edges - fit.target_edges:+,} edges"
        ax.loglog(n_vertices, n_edges, marker, markersize=9, fillstyle="none", label=f"{fit.method}: {misses}")
    ax.set(xlabel="vertices", ylabel="edges", xlim=(vertices[0], vertices[-1]))
    add_note(ax, f"slope {target.alpha:.4g}")
    add_legend(ax, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False)
    return ax


def _edges_along(target: Target, n_bins: int, vertices: Array) -> Array:
    """The edges that go with these vertices as dmax grows, or NaN where no dmax gives so many."""
    dmax = np.geomspace(1, max(2, target.dmax_for(vertices[-1])), 200)
    found = np.log(target.totals(dmax, n_bins))
    found = found[:, found[0].argsort()]
    return np.exp(np.interp(np.log(vertices), found[0], found[1], right=np.nan))


def _draw_curves(ax: Axes, vertices: Array, curves: dict[int, Array]) -> None:
    """A few lines of equal bins, each named at a place of its own."""
    for rank, n_bins in enumerate(_NAMED_BINS):
        ax.loglog(vertices, curves[n_bins], color=GREY, linewidth=0.7)
        at = len(vertices) - 8 - 8 * rank
        name = "1 bin" if n_bins == 1 else f"{n_bins} bins"
        ax.annotate(name, (vertices[at], curves[n_bins][at]), size="x-small", color="0.3", ha="center")


def sampled_degrees(
    true: ArrayLike,
    sampled: ArrayLike,
    fraction: float,
    *,
    methods: Iterable[str] = ("linear", "posterior"),
    ax: Axes | None = None,
) -> Axes:
    """Draw true degrees against those in a sample of the edges, and the corrections' estimates of them.

    Parameters
    ----------
    true, sampled : array-like of shape (n_vertices,)
        Each vertex's degree in the graph, and in the sample.
    fraction : float
        The share of the edges that was sampled.
    methods : sequence of {"linear", "quantile", "posterior"}
        Which of `correct_degrees` to draw. A good one follows the medians.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.plot.sampled_degrees([3, 9, 40, 2], [1, 1, 5, 0], 0.1, methods=["linear"]).get_ylabel()
    'true degree'
    """
    full, seen = (
        as_whole_numbers(checks.as_numbers(values, name), name)
        for name, values in (("true", true), ("sampled", sampled))
    )
    if full.ndim != 1 or full.shape != seen.shape:
        raise ValueError(f"true and sampled must have one degree a vertex, got {full.shape} and {seen.shape}")
    if (seen > full).any():
        raise ValueError(f"sampled is above true in row {np.argmax(seen > full)}")
    if not seen.any():
        raise ValueError("sampled has no vertex of degree 1 or more")
    estimates = {method: correct_degrees(seen, fraction, method=method) for method in methods}
    ax = as_axes(ax)

    order = np.flatnonzero(seen)
    order = order[np.lexsort((full[order], seen[order]))]
    x, y = seen[order], full[order]
    pairs = np.flatnonzero(np.diff(x, prepend=0) | np.diff(y, prepend=0))
    counts = np.diff(pairs, append=len(x))
    shades = LogNorm(1, max(10, counts.max()))
    dots = ax.scatter(x[pairs], y[pairs], s=14, c=counts, norm=shades, cmap="summer_r", rasterized=True)
    ax.figure.colorbar(dots, ax=ax, label="vertices")
    levels, starts, sizes = np.unique(x, return_index=True, return_counts=True)
    medians = (y[starts + (sizes - 1) // 2] + y[starts + sizes // 2]) / 2
    ax.loglog(levels, medians, "_", color=INK, markersize=8, label="median")
    for (method, estimate), color in zip(estimates.items(), cycle(["tab:red", "tab:blue", "tab:purple"])):
        ax.loglog(levels, estimate[order[starts]], color=color, linewidth=1.2, label=f"{method} correction")
    ax.set(xlabel="sampled degree", ylabel="true degree")
    add_note(ax, f"the sample saw {len(x):,} of {len(seen):,} vertices")
    add_legend(ax, loc="lower right")
    return ax
