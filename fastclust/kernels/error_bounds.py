"""The most by which the float32 screen can be wrong. docs/exactness.md derives it."""

import numpy as np

from fastclust.runtime.compiler import helper

UNDERFLOW = 1e-30  # covers all that a float32 screen loses to underflow
OVERFLOW = 1e30  # a squared length beyond this could overflow in one
UP, DOWN = np.float32(1 + 2.0**-20), np.float32(1 - 2.0**-20)  # outweigh a few roundings in float32


@helper
def float32_error(n_features: int) -> float:
    """The most that a float32 screen is off by, as a share of two rows' half squared lengths."""
    return (3 * n_features + 16) * 2.0**-24
