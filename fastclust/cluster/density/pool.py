"""The pool: the rows on a common scale, and random background points to compare them with."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.density.rounding import FEWEST_STEPS, rounding_step
from fastclust.runtime.checks import Array
from fastclust.runtime.magnitudes import LARGEST_SAFE_FLOAT32

_FEWEST_MEASUREMENTS = 30  # distinct values, for a column to count as continuous
_MOSTLY_DISTINCT = 0.95  # distinct values per row, above which a column's ties are accidents
_TIE_BREAK = 1e-9  # the least jitter of a column that has ties
_OUTLIER_GAP = 1  # times the middle 98% of a column; at 0.25, FCPS target lost its ring on 10 seeds of 40
_LONE_GAP = 0.25  # for a single value; one that is 0.4 out would make a cluster of 1,000 uniform rows
_SENTINEL_GAP = 10  # times the middle 80% of a column


class ColumnScale(NamedTuple):
    """Maps the middle 98% of each column that varies to [0, 1], so a stray value does not squash the rest.

    Sentinels far from all other values are left out first, if they are under a tenth of the column.
    It works on halves, whose differences cannot overflow.
    """

    columns: Array
    half_low: Array
    half_width: Array

    @classmethod
    def of(cls, X: Array) -> "ColumnScale":
        least, low, inner_low, inner_high, high, most = (
            np.quantile(X, [0, 0.01, 0.1, 0.9, 0.99, 1], axis=0, method="nearest").astype(float) / 2
        )
        inner_width = inner_high - inner_low
        has_long_tail = (inner_width > 0) & ((high - low) / _SENTINEL_GAP > inner_width)
        for column in np.flatnonzero(has_long_tail):
            values = np.sort(X[:, column]).astype(float) / 2
            widest_gap = _SENTINEL_GAP * inner_width[column]
            kept = _without_outliers(values, inner_low[column], inner_high[column], widest_gap)
            low[column], high[column] = np.quantile(kept, [0.01, 0.99], method="nearest")
        columns = np.flatnonzero(most > least)
        return cls(columns, low[columns], np.where(high > low, high - low, most - least)[columns])

    def apply(self, X: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = (X[:, self.columns].astype(float) / 2 - self.half_low) / self.half_width
        return np.ascontiguousarray(scaled.clip(-LARGEST_SAFE_FLOAT32, LARGEST_SAFE_FLOAT32))


class PooledPoints(NamedTuple):
    """`n_data` rows, followed by a whole number of times as many background points."""

    points: Array
    n_data: int

    @property
    def oversampling(self) -> int:
        return len(self.points) // self.n_data - 1


def draw_pool(rows: Array, background: str, rng: np.random.Generator) -> PooledPoints:
    """PooledPoints scaled rows with background. Small inputs get more of it, which steadies their scores."""
    rows = _break_ties(rows, rng)
    n_rows, n_features = rows.shape
    oversampling = min(max(20_000 // n_rows, 1), 4)
    if background == "marginal":
        drawn = np.vstack([rng.permuted(rows, axis=0) for _ in range(oversampling)])
    else:
        low, high = _bounding_box(rows)
        margin = (high - low) / (n_rows - 1)  # by which a uniform sample falls short of its box, on average
        drawn = rng.uniform(low - margin, high + margin, (oversampling * n_rows, n_features))
    return PooledPoints(np.vstack([rows, drawn]), n_rows)


def _bounding_box(rows: Array) -> tuple[Array, Array]:
    """The range of each scaled column, without the stray values that lie beyond a wide gap in a tail.

    One such value would thin the background until all other rows stood out from it.
    """
    low, high = rows.min(axis=0), rows.max(axis=0)
    for column in np.flatnonzero((low < -_LONE_GAP) | (high > 1 + _LONE_GAP)):
        values = _without_outliers(np.sort(rows[:, column]), 0, 1, _OUTLIER_GAP)
        if len(values) > 2:
            is_lone_low = values[0] < min(values[1], 0) - _LONE_GAP
            is_lone_high = values[-1] > max(values[-2], 1) + _LONE_GAP
            if is_lone_low:
                values = values[1:]
            if is_lone_high:
                values = values[:-1]
        low[column], high[column] = values[[0, -1]]
    return low, high


def _without_outliers(values: Array, low: float, high: float, widest_gap: float) -> Array:
    """Cut the sorted `values` at the innermost gaps wider than `widest_gap` outside `low` to `high`."""
    gaps = np.flatnonzero(np.diff(values) > widest_gap)
    middles = (values[gaps] + values[gaps + 1]) / 2
    start = gaps[middles < low].max(initial=-1) + 1
    stop = gaps[middles > high].min(initial=len(values)) + 1
    return values[start:stop]


def _break_ties(rows: Array, rng: np.random.Generator) -> Array:
    """Thin out copies and jitter rounded values, since a tie is infinitely denser than the background."""
    histograms = [np.unique(column, return_counts=True) for column in rows.T]
    n_values = np.array([len(values) for values, _ in histograms])
    steps = np.array([rounding_step(*histogram) for histogram in histograms])
    low, high = _bounding_box(rows)
    is_continuous = (n_values >= _FEWEST_MEASUREMENTS) & (10 * n_values * steps < high - low)
    if is_continuous.any() and n_values.max() < _MOSTLY_DISTINCT * len(rows):
        distinct, counts = np.unique(rows, axis=0, return_counts=True)
        if 2 * n_values[is_continuous].max() >= len(distinct):  # too fine for rows to agree by accident
            usual_copies = int(np.quantile(counts, 0.9, method="lower"))
            rows = distinct.repeat(-(-counts // usual_copies), axis=0)  # the quotient is rounded up
    has_ties = n_values < len(rows)
    widths = np.where(n_values >= FEWEST_STEPS, steps, 0).clip(_TIE_BREAK)
    widths = np.where(has_ties, widths, 0)
    shifts = widths * rng.uniform(-0.5, 0.5, rows.shape)
    for column in np.flatnonzero((widths > 0) & (n_values >= _MOSTLY_DISTINCT * len(rows)) & is_continuous):
        _, firsts = np.unique(rows[:, column], return_index=True)
        shifts[firsts, column] = 0  # these ties are accidents, so only the repeats need to move
    return rows + shifts
