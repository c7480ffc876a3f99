"""What `verify` runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Case(NamedTuple):
    """A call to verify, with the indices and distances that it should return."""

    kernel: str
    dtype: np.dtype
    name: str
    run: Callable[[str], tuple[Any, Any]]  # takes a backend's name, and returns indices and distances
    indices: Any  # must match exactly
    distances: Any  # must match within the dtype's relative tolerance
    absolute_tolerance: float = 0  # is subtracted from each error first
