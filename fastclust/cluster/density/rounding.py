"""The step to which a column was rounded."""

import numpy as np

from fastclust.runtime.checks import Array

FEWEST_STEPS = 5  # a column with fewer values holds categories, not rounded measurements
_FLOAT_ERROR = 1e-6  # of a scaled column: 0.3 in float32, in float64 and as 0.1 + 0.2 is one value
_STEP_TOLERANCE = 1.1  # the steps of a grid differ once it is scaled, and stored with few digits


def rounding_step(values: Array, counts: Array) -> float:
    """The step of the grid that most rows lie on, from a scaled column's distinct values and their counts.

    Values off the grid, such as imputed ones, split its gaps. They are rarer than the values on it, so
    the grid is sought among ever more frequent values. Without a grid, the step is the least gap.
    """
    gaps = np.diff(values)
    step = float(gaps.min(initial=np.inf))
    if len(values) < FEWEST_STEPS or 4 * len(values) > 3 * counts.sum():  # categories, or few ties
        return step
    firsts = np.flatnonzero(np.concatenate([[True], gaps > _FLOAT_ERROR]))
    values, counts = values[firsts], np.add.reduceat(counts, firsts)
    counts = np.minimum(counts, np.sort(counts)[-2:][0])  # one pile, as of zeros, must not outweigh the grid
    most_support = counts.sum() / 3  # a grid must hold more than a third of the rows
    least_count = 1
    while len(values) >= FEWEST_STEPS and counts.sum() > most_support:
        gap, support = _commonest_gap(values, counts)
        if support > most_support:
            step, most_support = gap, support
        least_count = max(2 * least_count, counts.min() + 1)
        values, counts = values[counts >= least_count], counts[counts >= least_count]
    return step


def _commonest_gap(values: Array, counts: Array) -> tuple[float, int]:
    """The gap between successive values that has the most rows on both of its sides, and their number.

    A gap that recurs too seldom to make a grid has no rows.
    """
    gaps = np.diff(values)
    order = gaps.argsort(kind="stable")
    gaps = gaps[order]
    weights = np.minimum(counts[:-1], counts[1:])[order]
    # The sorted gaps from i up to ends[i] count as equal to gap i.
    ends = gaps.searchsorted(_STEP_TOLERANCE * gaps, "right")
    totals = weights.cumsum()
    recurs = ends - np.arange(len(gaps)) >= FEWEST_STEPS - 1
    supports = np.where(recurs, totals[ends - 1] - totals + weights, 0)
    best = supports.argmax()
    return float(gaps[(best + ends[best]) // 2]), int(supports[best])
