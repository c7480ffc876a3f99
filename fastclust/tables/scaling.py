"""`FeatureScaler`'s scalings, as numbers that a model file can hold, and without its slow import."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_ranges

_ALL = pl.all().cast(pl.Float64)
_QUARTILES = _ALL.quantile(0.25, "linear"), _ALL.quantile(0.75, "linear")
#: What each method subtracts, and then divides by.
_METHODS = {
    "zscore": (_ALL.mean(), _ALL.std(ddof=0)),
    "max": (None, _ALL.abs().max()),
    "minmax": (_ALL.min(), _ALL.max() - _ALL.min()),
    "robust": (_ALL.median(), _QUARTILES[1] - _QUARTILES[0]),
    "none": (None, None),
}


class Scaling(NamedTuple):
    """A scaled value is ``(value - offset) * factor``."""

    method: str
    offsets: Array
    factors: Array

    def apply(self, values: pl.DataFrame) -> Array:
        """Scaled rows: float32 if every column is."""
        rows = np.empty(values.shape, np.float32 if set(values.dtypes) == {pl.Float32} else np.float64)

        def fill(start: int, stop: int) -> None:
            block = rows[start:stop]
            for feature, column in enumerate(values[start:stop]):
                block[:, feature] = (column.to_numpy() - self.offsets[feature]) * self.factors[feature]

        map_ranges(fill, len(rows), 250)  # overstated, for blocks that stay in cache
        return rows

    def undo(self, rows: Array) -> Array:
        return rows / self.factors + self.offsets


def fit_scaling(values: pl.DataFrame | pl.LazyFrame, method: str, weights: Array) -> Scaling:
    """A column that does not vary is not divided."""
    offset, width = _METHODS[checks.as_choice(method, "--scale", _METHODS)]

    def measure(statistic: pl.Expr | None, default: float) -> Array:
        if statistic is None:
            return np.full(len(weights), default)
        return np.array(values.lazy().select(statistic).collect(engine="streaming").row(0))

    offsets, widths = measure(offset, 0.0), measure(width, 1.0)
    if not np.isfinite([offsets, widths]).all():
        raise ValueError(f"the numbers are too large for --scale {method}: try --scale max")
    return Scaling(method, offsets, weights / np.where(widths > 1e-14 * np.abs(offsets), widths, 1))
