"""Dense rows under metrics that the screens do not serve; and directions among which some rows are zero."""

import numpy as np

from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.dense_kernels import (
    BIT_HAMMING,
    BIT_JACCARD,
    CHEBYSHEV,
    HAMMING,
    MANHATTAN,
    SQUARED,
    fill_grid,
)
from fastclust.metrics.directions import ZERO_ROW_SQUARE, separate_zero_rows
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array, read_only
from fastclust.runtime.memory import aligned_empty
from fastclust.simd.target import PANEL_BYTES


class Grid(DistanceBlocks):
    """Rows against columns that are packed into panels, for one step of the tile."""

    def __init__(self, kind: int, X: Array, Y: Array, dtype: np.dtype) -> None:
        self.kind, self.n_rows, (self.n_columns, self.n_features) = kind, len(X), Y.shape
        rows, self.row_sizes = self._prepare(X, dtype)
        columns, sizes = (rows, self.row_sizes) if Y is X else self._prepare(Y, dtype)
        self.X, lanes, width = read_only(rows), PANEL_BYTES // rows.itemsize, rows.shape[1]
        n_whole, n_left = divmod(self.n_columns, lanes)
        self.panels = aligned_empty((n_whole + 1, width, lanes), rows.dtype)
        self.panels[:-1] = columns[: n_whole * lanes].reshape(n_whole, lanes, width).transpose(0, 2, 1)
        self.panels[-1] = 0
        self.panels[-1, :, :n_left] = columns[n_whole * lanes :].T
        self.column_sizes = np.pad(sizes, (0, lanes))
        self.pair_cost = 0.5 + width * rows.itemsize / 80

    def _prepare(self, X: Array, dtype: np.dtype) -> tuple[Array, Array]:
        if self.kind not in (BIT_HAMMING, BIT_JACCARD):
            return np.ascontiguousarray(X, dtype), np.zeros(len(X), dtype)
        words = np.zeros((len(X), -(-self.n_features // 64) * 8), np.uint8)
        words[:, : -(-self.n_features // 8)] = np.packbits(X.astype(bool, copy=False), axis=1)
        return words.view(FLOAT64), np.bitwise_count(words.view(np.uint64)).sum(axis=1, dtype=FLOAT64)

    def fill(self, top: int, left: int, out: Array) -> None:
        rows = slice(top, top + len(out))
        fill_grid(
            self.kind,
            self.X[rows],
            self.row_sizes[rows],
            self.panels,
            self.column_sizes,
            self.n_features,
            left,
            out,
        )


def manhattan(X: Array, Y: Array, dtype: np.dtype) -> DistanceBlocks:
    largest = _largest_magnitude(X, Y)
    if 2 * largest * X.shape[1] > float(np.finfo(dtype).max):
        checks.explain_failure(X=X)
    return Grid(MANHATTAN, X, Y, np.result_type(X, Y, dtype) if X.shape[1] < 50_000 else FLOAT64)


def chebyshev(X: Array, Y: Array, dtype: np.dtype) -> DistanceBlocks:
    if 2 * _largest_magnitude(X, Y) > float(np.finfo(dtype).max):
        checks.explain_failure(X=X)
    return Grid(CHEBYSHEV, X, Y, np.result_type(X, Y, dtype))


def _largest_magnitude(X: Array, Y: Array) -> float:
    return max(float(max(side.max(initial=0), -side.min(initial=0))) for side in (X, Y))


def hamming(X: Array, Y: Array, dtype: np.dtype) -> DistanceBlocks:
    is_binary = X.shape[1] > 16 and all(
        side.dtype == bool or ((side == 0) | (side == 1)).all() for side in (X[:1], X, Y)
    )
    return Grid(BIT_HAMMING if is_binary else HAMMING, X, Y, np.result_type(X, Y, dtype))


def jaccard(X: Array, Y: Array, dtype: np.dtype) -> DistanceBlocks:
    return Grid(BIT_JACCARD, X, Y, FLOAT64)


class DirectionsAndZeros(Grid):
    """Unit rows and zero rows, between which the screens' geometry does not hold."""

    def __init__(self, X: Array, zero_rows: Array, Y: Array, zero_columns: Array) -> None:
        super().__init__(SQUARED, X, Y, FLOAT64)
        self.zero_rows, self.zero_columns = zero_rows, zero_columns

    def fill(self, top: int, left: int, out: Array) -> None:
        super().fill(top, left, out)
        rows, columns = slice(top, top + len(out)), slice(left, left + out.shape[1])
        separate_zero_rows(self.zero_rows[rows], self.zero_columns[columns], out, ZERO_ROW_SQUARE)
