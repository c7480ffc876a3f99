"""The interface through which any metric gives its distances, a block at a time."""

from abc import ABC, abstractmethod

import numpy as np

from fastclust.runtime.checks import FLOAT64, Array


class DistanceBlocks(ABC):
    """The distances from `n_rows` items to `n_columns` others.

    The values are those that decide comparisons, such as squared distances. `Metric.report` turns them into
    distances. They are exact unless `errors` is set, in which case `measure` decides the close comparisons.
    """

    n_rows: int
    n_columns: int
    pair_cost: float  # roughly, the nanoseconds that one value takes
    exact_dtype: np.dtype = FLOAT64  # the narrowest dtype that holds the values exactly
    least_height = 6  # the fewest rows for which a call of `fill` repays its set-up
    errors: Array | None = None  # (n_rows,): a bound on the absolute error of each row's values
    sizes: Array | None = None  # (n_rows,): the difference of two sizes is a lower bound on the distance
    refuses_underflow = False  # whether `fill` raises when it finds a value that underflowed

    @abstractmethod
    def fill(self, top: int, left: int, out: Array) -> None:
        """Fill a contiguous block with the values for rows from `top` and columns from `left`."""

    def measure(self, rows: Array, columns: Array) -> Array:
        """The exact value of each pair. It is only called if there are `errors`."""
        raise TypeError(f"{type(self).__name__} is exact already")
