"""Degree distributions, their fits, and what sampling does to them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from numpy.typing import ArrayLike

from fastclust.plot.canvas import INK, add_legend, add_note, as_axes, dark_part, shortened
from fastclust.powerlaw import histograms
from fastclust.powerlaw.fitting import Fit
from fastclust.powerlaw.model import Distribution, as_distribution, as_whole_numbers
from fastclust.powerlaw.sampling import correct_degrees
from fastclust.runtime import checks

_CORRECTION_COLORS = {"linear": "tab:red", "quantile": "tab:green", "posterior": "tab:orange"}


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
    name = re.sub("^_", " _", shortened(label))  # legends skip a name that starts with an underscore
    ax.loglog(*observed, ".", markersize=7 if len(observed.degrees) < 100 else 4, label=name)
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
    full = as_whole_numbers(checks.as_numbers(true, "true"), "true")
    seen = as_whole_numbers(checks.as_numbers(sampled, "sampled"), "sampled")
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
    # Draw one dot for each distinct pair of degrees, shaded by the number of vertices that have it.
    pairs = np.flatnonzero(np.diff(x, prepend=0) | np.diff(y, prepend=0))
    counts = np.diff(pairs, append=len(x))
    norm = LogNorm(1, max(10, counts.max()))
    blues = dark_part("Blues", 0.25)
    dots = ax.scatter(x[pairs], y[pairs], s=14, c=counts, norm=norm, cmap=blues, rasterized=True)
    ax.figure.colorbar(dots, ax=ax, label="vertices")
    levels, starts, sizes = np.unique(x, return_index=True, return_counts=True)
    medians = (y[starts + (sizes - 1) // 2] + y[starts + sizes // 2]) / 2
    # Mark at most one median in each of about 25 equal steps along the logarithmic axis.
    steps = np.round(25 * np.log(levels) / np.log(levels[-1] + 1))
    _, spaced = np.unique(steps, return_index=True)
    ax.loglog(levels[spaced], medians[spaced], "o", color=INK, mfc="white", ms=5, zorder=3, label="median")
    for method, estimate in estimates.items():
        ax.loglog(levels, estimate[order[starts]], _CORRECTION_COLORS[method], label=f"{method} correction")
    ax.set(xlabel="sampled degree", ylabel="true degree")
    add_note(ax, f"the sample saw {len(x):,} of {len(seen):,} vertices")
    add_legend(ax, loc="lower right")
    return ax
