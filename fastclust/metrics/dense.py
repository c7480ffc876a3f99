"""Blocks of distances between dense rows, for the metrics and zero rows that the screens cannot serve."""

import numpy as np

from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.dense_kernels import (
    BIT_HAMMING,
    BIT_JACCARD,
    CHEBYSHEV,
    HAMMING,
    MANHATTAN,
    SQUARED,
    fill_dense_block,
)
from fastclust.metrics.directions import ZERO_ROW_SQUARE, separate_zero_rows
from fastclust.runtime.checks import FLOAT64, Array, read_only
from fastclust.runtime.memory import aligned_empty
from fastclust.simd.target import PANEL_BYTES

_MOST_FEATURES_IN_FLOAT32 = 49_999  # longer float32 sums could miss the promised accuracy
_FEWEST_FEATURES_TO_PACK = 17  # under hamming, binary rows of this length are packed into bits


class DenseBlocks(DistanceBlocks):
    """The rows of `X` against those of `Y`, which are packed into panels. `kind` is from `dense_kernels`."""

    def __init__(self, kind: int, X: Array, Y: Array, dtype: np.dtype) -> None:
        self.kind = kind
        self.n_rows = len(X)
        self.n_columns, self.n_features = Y.shape
        rows, self.row_bit_counts = self._prepare(X, dtype)
        columns, bit_counts = (rows, self.row_bit_counts) if Y is X else self._prepare(Y, dtype)
        self.X = read_only(rows)
        lanes = PANEL_BYTES // rows.itemsize
        width = rows.shape[1]
        n_whole, n_left = divmod(self.n_columns, lanes)
        self.panels = aligned_empty((n_whole + 1, width, lanes), rows.dtype)
        self.panels[:-1] = columns[: n_whole * lanes].reshape(n_whole, lanes, width).transpose(0, 2, 1)
        self.panels[-1] = 0
        self.panels[-1, :, :n_left] = columns[n_whole * lanes :].T
        self.column_bit_counts = np.pad(bit_counts, (0, lanes))
        self.pair_cost = 0.5 + width * rows.itemsize / 80

    def _prepare(self, X: Array, dtype: np.dtype) -> tuple[Array, Array]:
        """The rows as the kernel reads them, and how many bits each has set if they are packed."""
        if self.kind not in (BIT_HAMMING, BIT_JACCARD):
            return np.ascontiguousarray(X, dtype), np.zeros(len(X), dtype)
        n_words = (self.n_features + 63) // 64
        packed = np.packbits(X.astype(bool, copy=False), axis=1)
        words = np.zeros((len(X), 8 * n_words), np.uint8)
        words[:, : packed.shape[1]] = packed
        return words.view(FLOAT64), np.bitwise_count(words.view(np.uint64)).sum(axis=1, dtype=FLOAT64)

    def fill(self, top: int, left: int, out: Array) -> None:
        rows = slice(top, top + len(out))
        fill_dense_block(
            self.kind,
            self.X[rows],
            self.row_bit_counts[rows],
            self.panels,
            self.column_bit_counts,
            self.n_features,
            left,
            out,
        )


def manhattan(X: Array, Y: Array, dtype: np.dtype) -> DistanceBlocks:
    largest = _largest_magnitude(X, Y)
    if 2 * largest * X.shape[1] > float(np.finfo(dtype).max):
        raise OverflowError  # `Inputs.blocks` names the arguments
    sum_dtype = np.result_type(X, Y, dtype) if X.shape[1] <= _MOST_FEATURES_IN_FLOAT32 else FLOAT64
    return DenseBlocks(MANHATTAN, X, Y, sum_dtype)


def chebyshev(X: Array, Y: Array, dtype: np.dtype) -> DistanceBlocks:
    if 2 * _largest_magnitude(X, Y) > float(np.finfo(dtype).max):
        raise OverflowError  # `Inputs.blocks` names the arguments
    return DenseBlocks(CHEBYSHEV, X, Y, np.result_type(X, Y, dtype))


def _largest_magnitude(X: Array, Y: Array) -> float:
    return max(float(max(side.max(initial=0), -side.min(initial=0))) for side in (X, Y))


def hamming(X: Array, Y: Array, dtype: np.dtype) -> DistanceBlocks:
    # The first row is tested on its own, so that most other data is ruled out without a full pass.
    is_binary = X.shape[1] >= _FEWEST_FEATURES_TO_PACK and all(
        side.dtype == bool or ((side == 0) | (side == 1)).all() for side in (X[:1], X, Y)
    )
    return DenseBlocks(BIT_HAMMING if is_binary else HAMMING, X, Y, np.result_type(X, Y, dtype))


def jaccard(X: Array, Y: Array, dtype: np.dtype) -> DistanceBlocks:
    return DenseBlocks(BIT_JACCARD, X, Y, FLOAT64)


class DirectionsAndZeros(DenseBlocks):
    """Unit rows mixed with zero rows. The screens cannot serve, since a zero row's distances are by rule."""

    def __init__(self, X: Array, zero_rows: Array, Y: Array, zero_columns: Array) -> None:
        super().__init__(SQUARED, X, Y, FLOAT64)
        self.zero_rows, self.zero_columns = zero_rows, zero_columns

    def fill(self, top: int, left: int, out: Array) -> None:
        super().fill(top, left, out)
        rows, columns = slice(top, top + len(out)), slice(left, left + out.shape[1])
        separate_zero_rows(self.zero_rows[rows], self.zero_columns[columns], out, ZERO_ROW_SQUARE)
