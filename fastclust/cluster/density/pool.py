"""The pool: the rows on a common scale, and random background points to compare them with."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.density.rounding import FEWEST_STEPS, rounding_step
from fastclust.runtime.checks import Array
from fastclust.runtime.magnitudes import LARGEST_SAFE_FLOAT32

_FEWEST_MEASUREMENTS = 30
_MOSTLY_DISTINCT = 0.95
_TIE_BREAK = 1e-9
_STRAY_GAP = 1  # times the middle 98% of a column; at 0.25, FCPS target lost its ring on 10 seeds of 40
_LONE_GAP = 0.25  # for a single value; one that is 0.4 out would make a cluster of 1,000 uniform rows
_SENTINEL_GAP = 10  # times the middle 80% of a column


class Scale(NamedTuple):
    """Maps the middle 98% of each column that varies to [0, 1], so a stray value does not squash the rest.

    Sentinels far from all other values are left out first, if they are under a tenth of the column.
    It works on halves, whose differences cannot overflow.
    """

    columns: Array
    half_low: Array
    half_width: Array

    @classmethod
    def of(cls, X: Array) -> "Scale":
        least, low, inner_low, inner_high, high, most = (
            np.quantile(X, [0, 0.01, 0.1, 0.9, 0.99, 1], axis=0, method="nearest").astype(float) / 2
        )
        inner_width = inner_high - inner_low
        has_long_tail = (inner_width > 0) & ((high - low) / _SENTINEL_GAP > inner_width)
        for column in np.flatnonzero(has_long_tail):
            values, widest_gap = np.sort(X[:, column]).astype(float) / 2, _SENTINEL_GAP * inner_width[column]
            kept = _without_strays(values, inner_low[column], inner_high[column], widest_gap)
            low[column], high[column] = np.quantile(kept, [0.01, 0.99], method="nearest")
        columns = np.flatnonzero(most > least)
        return cls(columns, low[columns], np.where(high > low, high - low, most - least)[columns])

    def apply(self, X: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = (X[:, self.columns].astype(float) / 2 - self.half_low) / self.half_width
        return np.ascontiguousarray(scaled.clip(-LARGEST_SAFE_FLOAT32, LARGEST_SAFE_FLOAT32))


class Pool(NamedTuple):
    """`n_data` rows, followed by a whole number of times as many background points."""

    points: Array
    n_data: int

    @property
    def oversampling(self) -> int:
        return len(self.points) // self.n_data - 1


def draw_pool(rows: Array, background: str, rng: np.random.Generator) -> Pool:
    """Pool scaled rows with background. Small inputs get more of it, which steadies their scores."""
    rows = _untie(rows, rng)
    n_rows, n_features = rows.shape
    oversampling = min(max(20_000 // n_rows, 1), 4)
    if background == "marginal":
        added = np.vstack([rng.permuted(rows, axis=0) for _ in range(oversampling)])
    else:
        low, high = _box(rows)
        margin = (high - low) / (n_rows - 1)  # by which a uniform sample falls short of its box, on average
        added = rng.uniform(low - margin, high + margin, (oversampling * n_rows, n_features))
    return Pool(np.vstack([rows, added]), n_rows)


def _box(rows: Array) -> tuple[Array, Array]:
    """The range of each scaled column, without the stray values that lie beyond a wide gap in a tail.

    One such value would thin the background until all other rows stood out from it.
    """
    low, high = rows.min(axis=0), rows.max(axis=0)
    for column in np.flatnonzero((low < -_LONE_GAP) | (high > 1 + _LONE_GAP)):
        values = _without_strays(np.sort(rows[:, column]), 0, 1, _STRAY_GAP)
        if len(values) > 2:
            is_lone_low = values[0] < min(values[1], 0) - _LONE_GAP
            is_lone_high = values[-1] > max(values[-2], 1) + _LONE_GAP
            values = values[int(is_lone_low) : len(values) - is_lone_high]
        low[column], high[column] = values[[0, -1]]
    return low, high


def _without_strays(values: Array, low: float, high: float, widest_gap: float) -> Array:
    """Sorted `values`, less those that a wider gap, centred outside `low` to `high`, parts from the rest."""
    gaps = np.flatnonzero(np.diff(values) > widest_gap)
    middles = (values[gaps] + values[gaps + 1]) / 2
    return values[gaps[middles < low].max(initial=-1) + 1 : gaps[middles > high].min(initial=len(values)) + 1]


def _untie(rows: Array, rng: np.random.Generator) -> Array:
    """Undo copying and rounding, or every tie would be infinitely denser than the background."""
    tallies = [np.unique(column, return_counts=True) for column in rows.T]
    n_values = np.array([len(values) for values, _ in tallies])
    steps = np.array([rounding_step(*tally) for tally in tallies])
    low, high = _box(rows)
    is_continuous = (n_values >= _FEWEST_MEASUREMENTS) & (10 * n_values * steps < high - low)
    if is_continuous.any() and n_values.max() < _MOSTLY_DISTINCT * len(rows):
        distinct, counts = np.unique(rows, axis=0, return_counts=True)
        if 2 * n_values[is_continuous].max() >= len(distinct):  # too fine for rows to agree by accident
            rows = distinct.repeat(-(-counts // int(np.quantile(counts, 0.9, method="lower"))), axis=0)
    widths = np.where(n_values >= FEWEST_STEPS, steps, 0).clip(_TIE_BREAK) * (n_values < len(rows))
    shifts = widths * rng.uniform(-0.5, 0.5, rows.shape)
    for column in np.flatnonzero((widths > 0) & (n_values >= _MOSTLY_DISTINCT * len(rows)) & is_continuous):
        _, firsts = np.unique(rows[:, column], return_index=True)
        shifts[firsts, column] = 0  # these ties are accidents, so only the repeats need to move
    return rows + shifts
