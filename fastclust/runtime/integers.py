"""Integer labels and identifiers, which must stay distinct above 2**53, where float64 would merge them."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FIRST_AMBIGUOUS = 2**53


def unrounded(given: Any, converted: NDArray[Any]) -> NDArray[Any]:
    """`converted`, the array that was made from `given`, unless that could have rounded whole numbers.

    Then the result holds the values as they were given: as int64, as uint64, or as Python's numbers.
    """
    kind = given.dtype.kind if isinstance(given, np.ndarray) else "O"
    if kind == "f" or converted.dtype != np.float64 or not exceeds_float64(converted):
        return converted
    if hasattr(given, "iloc"):  # pandas would first convert all columns to a common dtype
        given = given.astype(object)
    elif hasattr(given, "iter_rows"):  # and so would Polars
        given = given.rows()
    array = np.asarray(given)
    if array.dtype.kind in "iu":
        return array
    cells = np.asarray(given, object).ravel().tolist()
    exact = [int(cell) if isinstance(cell, numbers.Integral) else float(cell) for cell in cells]
    return np.array(exact, object).reshape(converted.shape)


def exceeds_float64(values: NDArray[Any]) -> bool:
    """Whether some are so large that float64 cannot tell them from the next whole number."""
    return bool(values.size and (values.max() >= _FIRST_AMBIGUOUS or values.min() <= -_FIRST_AMBIGUOUS))


def signed(labels: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers as int64, or as Python's integers if they would wrap around in it."""
    if labels.size and int(labels.max()) >= 2**63:
        return np.array([int(label) for label in labels.tolist()], object)
    return labels.astype(np.int64, copy=False)
