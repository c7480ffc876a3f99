"""Why a screen is safe: the most by which float32 arithmetic can misjudge a distance.

A screen compares a row x with many centres c in float32, which is fast but rounds. It never decides which
is nearest. It only discards the centres that provably are not, and the rest are measured in float64.

Both vectors are first shifted and scaled into a frame (see `frames`), where typical lengths are near 1.
With h(x) = |x|^2 / 2, half their squared distance is

    H = h(x) + h(c) - x.c

Each rounding on the way to H is at most 2^-24 of a value no larger than 2 (h(x) + h(c)). So all of them
together are at most g (h(x) + h(c)), where g is `relative_error`. That gives three bounds.

1. The lower bound. Taking the error off in advance leaves a value that is below H, however it rounds:

       B = (1 - g) h(x)  +  (1 - g) h(c) - UNDERFLOW  -  x.c

   The first part is `lower_row_term` and the second `lower_center_term`. A screen computes each once for a
   vector, so a pair costs no more than its dot product.

2. The upper bound. B is at most 2 g (h(x) + h(c)) below H, and h(c) <= 2 h(x) + 2 H. Solving for H gives
   `upper_bound`, which needs nothing of c but B. A centre whose lower bound exceeds another centre's upper
   bound cannot be the nearest, and only such a centre is discarded.

3. For the farthest pair, the error is added instead: see `upper_row_term` and `upper_center_term`.

A relative error says nothing at the ends of float32's range. `UNDERFLOW` is an absolute allowance for the
small end. At the large end, a vector that fails `can_screen` is never discarded.

Whatever is computed from a bound is rounded outwards, so that it stays a bound. The helpers take scalars
or SIMD vectors alike, and are inlined. docs/exactness.md counts the roundings.
"""

import math

import numpy as np

from fastclust.runtime.compiler import helper
from fastclust.runtime.magnitudes import FLOAT32_CEILING, LARGEST_SAFE_FLOAT32, SMALLEST_SAFE_FLOAT32
from fastclust.simd.vector import Vector

UNDERFLOW = SMALLEST_SAFE_FLOAT32  # covers all that a float32 screen loses to underflow
OVERFLOW = LARGEST_SAFE_FLOAT32  # a squared length beyond this could overflow in a screen
NEVER = 3 * FLOAT32_CEILING  # the lower bound of padding, which is never a candidate
ALWAYS = -FLOAT32_CEILING / 10  # a term that makes every pair a candidate; two of them have a finite sum

SMALLEST_INT8_STEP = math.sqrt(UNDERFLOW) / 100  # the product of two steps does not underflow
SQUARED_NORM_UNDERFLOW = UNDERFLOW / 1000  # covers what one squared length loses to underflow

_UP, _DOWN = np.float32(1 + 2.0**-20), np.float32(1 - 2.0**-20)  # outweigh a few roundings in float32


@helper
def relative_error(n_features: int) -> float:
    """g: the most that a screen is off by, as a share of the two vectors' half squared lengths."""
    return (3 * n_features + 16) * 2.0**-24


@helper
def can_screen(squared_norms: Vector) -> Vector:
    """Whether a vector is short enough for the bounds to hold. It is not if it has a NaN."""
    return squared_norms < OVERFLOW


# The lower bound


@helper
def lower_row_term(squared_norms: Vector, n_features: int) -> Vector:
    """A row's part of the lower bound, from its squared length."""
    return squared_norms * ((1 - relative_error(n_features)) / 2)


@helper
def lower_center_term(half_norms: Vector, n_features: int) -> Vector:
    """A centre's part of the lower bound, from half its squared length. It allows for underflow.

    Given h(x) + h(c), it is both parts at once.
    """
    return half_norms * (1 - relative_error(n_features)) - UNDERFLOW


# Upper bounds


@helper
def upper_bound(lower_bounds: Vector, squared_norms: Vector, n_features: int) -> Vector:
    """The most that H can be, given the magnitude of its lower bound and the row's squared length.

    The derivation divides by 1 - 4 g. While g is below 0.1, multiplying by 1 + 10 g does more than that.
    Beyond, at over half a million features, there is no bound.
    """
    error = np.float32(relative_error(n_features))
    growth = 1 + 10 * error if error < 0.1 else math.inf
    return (lower_bounds + squared_norms * (3 * error) + 4 * UNDERFLOW) * growth


@helper
def upper_row_term(squared_norms: Vector, n_features: int) -> Vector:
    """As `lower_row_term`, for a bound from above."""
    return squared_norms * ((1 + relative_error(n_features)) / 2)


@helper
def upper_center_term(squared_norm: float, n_features: int) -> float:
    """The other vector's part of that bound. It is infinite if the vector cannot be screened."""
    return upper_row_term(squared_norm, n_features) + UNDERFLOW if can_screen(squared_norm) else math.inf


@helper
def length_growth(n_features: int) -> float:
    """The factor that turns a length summed in float32 into an upper bound on the true one."""
    return np.float64(_UP) + relative_error(n_features)


# Outward rounding, of values that are not negative


@helper
def round_up(values: Vector) -> Vector:
    """An upper bound that survives a few more roundings in float32."""
    return values * _UP


@helper
def round_up_past_underflow(values: Vector) -> Vector:
    """As `round_up`, for a value that may be too small for float32."""
    return round_up(values) + UNDERFLOW


@helper
def round_down(values: Vector) -> Vector:
    """A lower bound that survives a few more roundings in float32."""
    return values * _DOWN


@helper
def lower_difference(larger: Vector, smaller: Vector) -> Vector:
    """A lower bound on ``larger - smaller``, from a lower bound on one and an upper bound on the other."""
    return round_down(larger) - round_up(smaller)
