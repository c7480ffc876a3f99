"""What a metric must provide."""

from abc import ABC, abstractmethod

import numpy as np

from fastclust.runtime.checks import FLOAT64, Array


class DistanceBlocks(ABC):
    """The distances from `n_rows` items to `n_columns` others.

    Values are those that decide comparisons, before the metric's form is applied. They are exact unless
    `errors` is set; `measure` then settles close calls.
    """

    n_rows: int
    n_columns: int
    pair_cost: float  # rough nanoseconds
    exact_dtype: np.dtype = FLOAT64  # the narrowest that holds the values
    least_height = 6  # the rows that repay a block's preparation
    errors: Array | None = None  # per row: the most that its values are off by
    sizes: Array | None = None  # per row: no two are nearer than their sizes differ
    refuses_underflow = False  # whether `fill` looks for values that underflowed, and raises

    @abstractmethod
    def fill(self, top: int, left: int, out: Array) -> None:
        """Fill a contiguous block with the values for rows from `top` and columns from `left`."""

    def measure(self, rows: Array, columns: Array) -> Array:
        """The exact value of each pair. It is only called if there are `errors`."""
        raise TypeError(f"{type(self).__name__} is exact already")
