"""Choosing the frame in which a screen sees the rows: an origin near them, and a scale near their spread."""

import math

import numpy as np

from fastclust.kernels.deciding_distance import squared_distance
from fastclust.kernels.error_bounds import OVERFLOW, UNDERFLOW
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.magnitudes import LARGEST_SAFE_SQUARE, SMALLEST_SAFE_SQUARE
from fastclust.simd.access import scratch
from fastclust.simd.panels import Frame, padded

_FRAME_SAMPLE = 256
# For squared lengths between these, any distance that a screen can resolve is also safe in float64.
_SMALLEST_SCALED = SMALLEST_SAFE_SQUARE / UNDERFLOW
_LARGEST_SCALED = LARGEST_SAFE_SQUARE / OVERFLOW


@kernel
def find_frame(X: Array, origin: Array) -> float:
    """Fill `origin` with the mean of a sample of rows, less outliers, and return a scale to match."""
    n_features = X.shape[1]
    step = 1 + X.shape[0] // _FRAME_SAMPLE
    sums = scratch(np.float64, n_features)
    limit = math.inf
    spread = 0.0
    for feature in range(origin.shape[1]):
        origin[0, feature] = X[0, feature] if feature < n_features else 0.0
    for _ in range(3):  # each round drops the rows that were far from the last round's mean
        count = 0
        spread = 0.0
        for feature in range(n_features):
            sums[feature] = 0.0
        for i in range(0, X.shape[0], step):
            squared = squared_distance(X, i, origin, 0)
            if squared <= limit:
                count += 1
                spread += squared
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
def can_scale(squared_length: float) -> bool:
    """Whether float64 is accurate enough around this squared length for a frame to bring it near 1."""
    return _SMALLEST_SCALED < squared_length < _LARGEST_SCALED


@helper
def scale_for(squared_length: float) -> float:
    """A power of two that brings a length near 1, or 1 if the length is too extreme to scale."""
    scale = 1.0
    if can_scale(squared_length):
        while squared_length * scale * scale > 16:
            scale /= 4
        while squared_length * scale * scale < 1:
            scale *= 4
    return scale


@helper
def screen_units(frame: Frame) -> float:
    """The factor from a squared distance to what screens bound: half of it, in the frame."""
    return frame.scale * frame.scale / 2
