"""Getting rows ready for the tile: shifted near the origin, rounded, and transposed into panels."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.access import load, load_octet, prefetch, scratch, store, transpose_square
from fastclust.kernels.exact import squared_distance
from fastclust.kernels.target import OCTET
from fastclust.kernels.vector import Vector, convert_like, multiply_add, splat, total, zero_octet
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

UNDERFLOW = 1e-30  # covers all that a float32 screen loses to underflow
OVERFLOW = 1e30  # a squared length beyond this could overflow in one
UP, DOWN = np.float32(1 + 2.0**-20), np.float32(1 - 2.0**-20)  # outweigh a few roundings in float32
_FRAME_SAMPLE = 256


class Frame(NamedTuple):
    """Screens see ``(row - origin) * scale``. A poor frame costs time, never correctness."""

    origin: Array  # in the rows' dtype, shape (1, padded(n_features))
    scale: float  # a power of two


@helper
def padded(n_features: int) -> int:
    """The next whole number of octets."""
    return (n_features + OCTET - 1) & -OCTET


@kernel
def find_frame(X: Array, origin: Array) -> float:
    """Fill `origin` with the mean of a sample of rows, less outliers, and return a scale to match."""
    n_features, step = X.shape[1], 1 + X.shape[0] // _FRAME_SAMPLE
    sums, limit, spread = scratch(np.float64, n_features), math.inf, 0.0
    for feature in range(origin.shape[1]):
        origin[0, feature] = X[0, feature] if feature < n_features else 0.0
    for _ in range(3):  # each round drops the rows that were far from the last round's mean
        count, spread = 0, 0.0
        for feature in range(n_features):
            sums[feature] = 0.0
        for i in range(0, X.shape[0], step):
            squared = squared_distance(X, i, origin, 0)
            if squared <= limit:
                count, spread = count + 1, spread + squared
                for feature in range(n_features):
                    sums[feature] += X[i, feature] - origin[0, feature]
        for feature in range(n_features):
            origin[0, feature] += sums[feature] / max(count, 1)
        spread /= max(count, 1)
        limit = 2 * spread
    return scale_for(spread)


def frame_of(X: Array, dtype: np.dtype) -> Frame:
    """A frame, for rows of `dtype`, in which most rows of `X` have a length near 1."""
    origin = np.empty((1, padded(X.shape[1])), dtype)
    return Frame(origin, find_frame(X, origin))


@helper
def scale_for(squared_length: float) -> float:
    """What brings a length near 1, unless it is so extreme that float64 is no longer accurate."""
    scale = 1.0
    if 1e-250 < squared_length < 1e250:
        while squared_length * scale * scale > 16:
            scale /= 4
        while squared_length * scale * scale < 1:
            scale *= 4
    return scale


@helper
def screen_units(frame: Frame) -> float:
    """What turns a squared distance into what screens bound: half of it, in the frame."""
    return frame.scale * frame.scale / 2


@helper
def shift_row(X: Array, i: int, frame: Frame, out: Array, row: int) -> float:
    """Write ``X[i]`` in the frame to ``out[row]``, padded with zeros, and return its squared length."""
    whole, squares = X.shape[1] & -OCTET, convert_like(zero_octet(), X)
    feature = 0
    while feature < out.shape[1]:
        if feature < whole:
            values = load_octet(X, (i, feature)) - convert_like(load_octet(frame.origin, (0, feature)), X)
        elif feature < X.shape[1]:
            values = load_octet(X, (i, feature), X.shape[1] - feature)
            values -= convert_like(load_octet(frame.origin, (0, feature)), X)
        else:
            values = convert_like(zero_octet(), X)
        values *= frame.scale
        store(out, (row, feature), values)
        squares, feature = multiply_add(values, values, squares), feature + OCTET
    return total(squares)


@helper
def pick(rows: Array | None, position: int) -> int:
    """An entry in a list of row numbers. None lists every row."""
    if rows is None:
        return position
    return rows[position]


@helper
def pack_panel(
    X: Array,
    rows: Array | None,
    start: int,
    stop: int,
    frame: Frame,
    square: Array,
    panels: Array,
    panel: int,
) -> Vector:
    """Pack ``X[rows[start:stop]]`` in the frame, and return their squared lengths.

    Spare lanes repeat the last row. `square` is 8 x 8 of scratch.
    """
    n_features = X.shape[1]
    for lane in range(0, panels.shape[2], OCTET):
        for feature in range(0, n_features, OCTET):
            origin = load_octet(frame.origin, (0, feature))
            for row in range(OCTET):
                values = load_octet(
                    X, (pick(rows, min(start + lane + row, stop - 1)), feature), n_features - feature
                )
                store(square, (row, 0), (values - origin) * frame.scale)
                if rows is None:  # the CPU does not foresee reads that alternate among rows
                    prefetch(X, (start + lane + row + 2 * OCTET, feature))
            transpose_square(square, (0, 0), panels, (panel, feature, lane))
    norms = splat(panels.dtype.type(0))
    for feature in range(n_features):
        values = load(panels, (panel, feature, 0))
        norms = multiply_add(values, values, norms)
    return norms


@helper
def float32_error(n_features: int) -> float:
    """The most that a float32 screen is off by, as a share of two rows' half squared lengths."""
    return (3 * n_features + 16) * 2.0**-24
