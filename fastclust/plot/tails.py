"""The picture of a tail's fit."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from fastclust.plot.canvas import INK, add_legend, as_axes
from fastclust.powerlaw.tail.law import Law, share_from
from fastclust.powerlaw.tail.tail_fit import TailFit
from fastclust.runtime import checks

_MOST_POINTS = 2000


def tail(values: ArrayLike, fit: TailFit, *, ax: Axes | None = None) -> Axes:
    """Draw how many values are at least each one, on log-log axes, beside what `fit_tail` found.

    Parameters
    ----------
    values : array-like of shape (n_values,)
    fit : the result of `powerlaw.fit_tail` on those values
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> values = [1, 1, 1, 2, 2, 3, 9]
    >>> len(fc.plot.tail(values, fc.powerlaw.fit_tail(values)).lines)
    2
    """
    if not isinstance(fit, TailFit):
        raise TypeError(f"fit must come from powerlaw.fit_tail, got {type(fit).__name__}")
    ordered = np.sort(checks.as_numbers(values, "values"), axis=None)
    ordered = ordered[(ordered > 0) & (ordered <= (fit.xmax or np.inf))]
    if not (ordered >= fit.xmin).any():
        raise ValueError("values has none in the range of the fit")
    # Ranks from the top are spaced evenly on the logarithmic axis, so the largest values all show.
    ranks = np.geomspace(1, len(ordered), _MOST_POINTS).round().astype(int)
    shown = np.unique(ordered[-ranks])
    x = np.geomspace(fit.xmin, ordered[-1])
    x = np.unique(x.round()) if fit.discrete else x
    law = Law(fit.alpha, float(fit.xmin), float(fit.xmax or np.inf), fit.discrete)
    expected = fit.n_tail * np.array([share_from(law, value) for value in x])
    ax = as_axes(ax)
    ax.loglog(shown, len(ordered) - ordered.searchsorted(shown), ".", label="observed")
    name = f"fit: density exponent {fit.alpha:.3g} from {fit.xmin:.6g}"
    ax.loglog(x, expected, color=INK, label=name)
    ax.set(xlabel="value", ylabel="values at least so large")
    add_legend(ax, loc="upper right")
    return ax
