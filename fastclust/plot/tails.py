"""The picture of a tail's fit."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.special import zeta

from fastclust.plot.canvas import INK, add_legend, as_axes
from fastclust.powerlaw.tail import TailFit
from fastclust.runtime import checks

_MOST_POINTS = 2000


def tail(values: ArrayLike, fit: TailFit, *, ax: Axes | None = None) -> Axes:
    """Draw how many values are at least each one, on log-log axes, beside what `fit_tail` found.

    Examples
    --------
    >>> import fastclust as fc
    >>> values = [1, 1, 1, 2, 2, 3, 9]
    >>> len(fc.plot.tail(values, fc.powerlaw.fit_tail(values)).lines)
    2
    """
    ordered = np.sort(checks.as_numbers(values, "values"), axis=None)
    ordered = ordered[(ordered > 0) & (ordered <= (fit.xmax or np.inf))]
    shown = np.unique(ordered[-np.geomspace(1, len(ordered), _MOST_POINTS).round().astype(int)])
    x = np.geomspace(fit.xmin, ordered[-1])
    ends = np.append(x, (fit.xmax or np.inf) + fit.discrete)
    above = np.nan_to_num(zeta(fit.alpha, ends)) if fit.discrete else (ends / fit.xmin) ** (1 - fit.alpha)
    ax = as_axes(ax)
    ax.loglog(shown, len(ordered) - ordered.searchsorted(shown), ".", label="observed")
    name = f"fit: density exponent {fit.alpha:.3g} from {fit.xmin:.6g}"
    ax.loglog(x, fit.n_tail * (above[:-1] - above[-1]) / (above[0] - above[-1]), color=INK, label=name)
    ax.set(xlabel="value", ylabel="values at least so large")
    add_legend(ax, loc="upper right")
    return ax
