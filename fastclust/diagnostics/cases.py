"""What `verify` runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Case(NamedTuple):
    """A call on a backend, which gives indices and distances; and those that it should give."""

    kernel: str
    dtype: np.dtype
    name: str
    run: Callable[[str], tuple[Any, Any]]
    indices: Any
    distances: Any
    slack: float = 0
