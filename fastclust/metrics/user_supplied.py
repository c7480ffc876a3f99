"""Distances that the user supplies: as a compiled function, or as a matrix."""

from typing import Any

import numba

from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.precomputed import clean_block
from fastclust.runtime.checks import Array


@numba.njit(nogil=True)  # not a `kernel`: the user's function is part of it, so it cannot be cached
def _fill(function: Any, X: Array, Y: Array, out: Array) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = function(X[i], Y[j])


class UserFunction(DistanceBlocks):
    """A user's ``@njit`` function of two rows.

    It gets copies, in case its signature asks for writable ones.
    """

    least_height = 1

    def __init__(self, function: Any, X: Array, Y: Array) -> None:
        self.function = function
        self.X, self.Y = X.copy(), Y.copy()
        self.n_rows, self.n_columns = len(X), len(Y)
        self.pair_cost = 20 + X.shape[1]

    def fill(self, top: int, left: int, out: Array) -> None:
        try:
            _fill(self.function, self.X[top:], self.Y[left:], out)
        except numba.TypingError as error:
            raise TypeError("metric must take two rows, and return a number") from error
        clean_block(out, top)


class Precomputed(DistanceBlocks):
    """A matrix that `as_distances` has checked."""

    least_height = 1
    pair_cost = 1.0

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self.n_rows, self.n_columns = matrix.shape

    def fill(self, top: int, left: int, out: Array) -> None:
        out[:] = self.matrix[top : top + len(out), left : left + out.shape[1]]
