"""The limits on how large or small a number may be, each with its reason.

float64 holds magnitudes from about 1e-308 to 1e308, and float32 from about 1e-38 to 3e38. Distances are
squared and summed, so the data must stay well inside those ranges. Beyond a limit, a function rescales,
takes a slower path, or refuses. No other module writes such a limit as a number.
"""

import numpy as np

from fastclust.runtime.checks import FLOAT64, Array

# The ends of float64's range.
FLOAT64_CEILING = 1e308  # a round number that is just short of overflow
LARGEST_HALF_RANGE = 8e307  # can be doubled without overflow
SMALLEST_NORMAL = float(np.finfo(FLOAT64).tiny)  # below this, a float64 has fewer digits
SMALLEST_DIVISOR = 1e-300  # stands in for 0, and leaves the quotient of an ordinary number finite

# Where squared distances in float64 stop being right.
SMALLEST_SQUARE = 1e-290  # below this, underflow may have cost a squared distance its accuracy
TINY_VALUE = 1e-128  # larger values that differ at all have a squared difference above SMALLEST_SQUARE
TINY_DATA = 1e-130  # if no value is larger, then squared differences are likely to underflow
LARGEST_VALUE, LARGEST_SQUARE = 1e150, 1e300  # a hundred million such squares have a finite sum
LARGEST_DISTANCE = 1e153  # its square is finite, even when doubled by the dot-product formula

# The safe range, where a square can be scaled by a count or a rounding error without a further check.
SMALLEST_SAFE_LENGTH, LARGEST_SAFE_LENGTH = 1e-140, 1e140
SMALLEST_SAFE_SQUARE, LARGEST_SAFE_SQUARE = 1e-280, 1e280

# The moderate range, so far from both ends that rescaling the data first would gain nothing.
SMALLEST_MODERATE_VALUE, LARGEST_MODERATE_VALUE = 1e-100, 1e100
SMALLEST_MODERATE_SQUARE, LARGEST_MODERATE_SQUARE = 1e-200, 1e200

# What k-means accepts. A single row's loss can be far below the total, and a poor start's far above it.
SMALLEST_SUM_OF_SQUARES, LARGEST_SUM_OF_SQUARES = 1e-270, 1e290
LARGEST_SUMMAND = 1e200  # leaves room for the weights and the limbs of exact sums

# float32.
FLOAT32_CEILING = 1e38  # a round number that is just short of overflow
SMALLEST_FLOAT32_RESULT = 1e-40  # subnormal, but still within the promised relative error of 1e-4
LARGEST_FLOAT32_RESULT = 3.4e38  # the largest float32, rounded down
LARGEST_FLOAT32_DISTANCE = 1e18  # as LARGEST_DISTANCE is for float64
# Eight orders of magnitude inside the range. The proof in `kernels.error_bounds` relies on that room.
SMALLEST_SAFE_FLOAT32, LARGEST_SAFE_FLOAT32 = 1e-30, 1e30

# The square of a few float64 roundings. A relative variance below this is that of equal values.
ROUNDING_VARIANCE = 1e-30


def has_tiny_values(values: Array) -> bool:
    """Whether there are magnitudes so small that a difference, squared, could underflow."""
    return values.dtype == FLOAT64 and bool(((values != 0) & (np.abs(values) < TINY_VALUE)).any())


def trusted_range(itemsize: int) -> tuple[float, float]:
    """The squared distances that are safe from underflow and overflow in an output of this width."""
    if itemsize == 4:
        return SMALLEST_SAFE_FLOAT32, FLOAT32_CEILING
    return SMALLEST_SAFE_SQUARE, FLOAT64_CEILING


def is_too_large_for_kmeans(sum_of_squares: float, largest: float) -> bool:
    """Whether the loss or the sums of rows could overflow, or the data holds NaN."""
    return not (sum_of_squares < LARGEST_SUM_OF_SQUARES and largest < LARGEST_SUMMAND)
