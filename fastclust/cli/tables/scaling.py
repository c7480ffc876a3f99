"""`FeatureScaler`'s scalings, as numbers that a model file can hold, and without its slow import."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastclust.estimators.columns import flat_columns, is_rounding
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.magnitudes import LARGEST_HALF_RANGE, SMALLEST_DIVISOR
from fastclust.runtime.threads import map_ranges

_ALL = pl.all().cast(pl.Float64)
_METHODS = ("zscore", "max", "minmax", "robust", "none")


class Scaling(NamedTuple):
    """A scaled value is ``(value - offset) * factor``."""

    method: str
    offsets: Array
    factors: Array

    @property
    def is_identity(self) -> bool:
        return bool(not self.offsets.any() and (self.factors == 1).all())

    def apply(self, values: pl.DataFrame) -> Array:
        """Scaled rows: float32 if every column is."""
        rows = np.empty(values.shape, np.float32 if set(values.dtypes) == {pl.Float32} else np.float64)

        def fill(start: int, stop: int) -> None:
            block = rows[start:stop]
            for feature, column in enumerate(values[start:stop]):
                block[:, feature] = (column.to_numpy() - self.offsets[feature]) * self.factors[feature]

        try:
            with np.errstate(over="raise"):
                map_ranges(fill, len(rows), 250)  # a high cost per row keeps blocks small enough for cache
        except FloatingPointError:
            raise ValueError(
                "the scaled values overflow: check the weights, or the model's scaling"
            ) from None
        return rows

    def undo(self, rows: Array) -> Array:
        return rows / self.factors + self.offsets


class Statistics(NamedTuple):
    """The moments and the range of each column."""

    n_rows: int
    means: Array
    variances: Array
    lows: Array
    highs: Array
    in_float32: Array

    @classmethod
    def merged(cls, parts: list["Statistics"]) -> "Statistics":
        """The statistics of all the parts' rows together."""
        parts = [part for part in parts if part.n_rows] or parts
        sizes, means, variances, lows, highs, in_float32 = map(np.array, zip(*parts, strict=True))
        shares = sizes / max(sizes.sum(), 1)
        with np.errstate(all="ignore"):
            mean = means[0] + shares @ (means - means[0])
            variance = shares @ (variances + (means - mean) ** 2)
        return cls(int(sizes.sum()), mean, variance, lows.min(axis=0), highs.max(axis=0), in_float32[0])


def _measure(values: pl.DataFrame, *statistics: pl.Expr) -> list[Array]:
    return [np.array(values.select(statistic).row(0), float) for statistic in statistics]


def statistics_of(values: pl.DataFrame) -> Statistics:
    means, variances, lows, highs = _measure(values, _ALL.mean(), _ALL.var(ddof=0), _ALL.min(), _ALL.max())
    in_float32 = np.array([dtype == pl.Float32 for dtype in values.dtypes])
    return Statistics(len(values), means, variances, lows, highs, in_float32)


def fit_scaling(values: pl.DataFrame, method: str, weights: Array) -> Scaling:
    statistics = statistics_of(values)
    if method != "robust":
        return scaling_from(statistics, method, weights)
    low, median, high = _measure(values, *(_ALL.quantile(share, "linear") for share in (0.25, 0.5, 0.75)))
    widths = np.where(is_rounding(high - low, median, statistics.in_float32), 0, high - low)
    return _scaling(method, median, widths, weights, statistics)


def scaling_from(statistics: Statistics, method: str, weights: Array) -> Scaling:
    """Any but the robust one, which needs quantiles."""
    _, means, variances, lows, highs, _ = statistics
    if method == "zscore" and ((highs > lows) & (variances < SMALLEST_DIVISOR)).any():
        raise ValueError("the numbers are too small for --scale zscore: try --scale max")
    offsets, widths = {
        "zscore": (means, np.sqrt(variances)),
        "max": (np.zeros_like(means), np.maximum(highs, -lows)),
        "minmax": (lows, (highs / 2 - lows / 2).clip(max=LARGEST_HALF_RANGE) * 2),
        "none": (np.zeros_like(means), np.ones_like(means)),
    }[checks.as_choice(method, "--scale", _METHODS)]
    return _scaling(method, offsets, widths, weights, statistics)


def _scaling(method: str, offsets: Array, widths: Array, weights: Array, statistics: Statistics) -> Scaling:
    """A column that does not vary is not divided, and one that varies only by rounding stays flat."""
    if not np.isfinite([offsets, widths]).all():
        raise ValueError(f"the numbers are too large for --scale {method}: try --scale max")
    if method not in ("max", "none"):
        lows, highs = statistics.lows, statistics.highs
        widths = np.where(highs > lows, widths, 1)
        is_flat, flat_widths = flat_columns(lows, highs, statistics.in_float32)
        widths[is_flat] = flat_widths
    return Scaling(method, offsets, weights / np.where(widths > 0, widths, 1))
