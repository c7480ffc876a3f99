"""Seeded inputs that are built to break a careless kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust.runtime.checks import Array

#: Rows, features and centres: ones, and sizes that leave ragged panels, octets and runs.
SHAPES = [
    (1, 1, 1),
    (2, 1, 1),
    (9, 1, 9),
    (37, 2, 5),
    (70, 3, 13),
    (33, 8, 4),
    (50, 17, 7),
    (150, 5, 131),
    (23, 131, 19),
]

#: Each takes a generator, a number of rows and of features, and the dtype's unit of rounding.
KINDS: dict[str, Callable[[np.random.Generator, int, int, float], Array]] = {
    "noise": lambda rng, n, d, eps: rng.standard_normal((n, d)),
    "ties": lambda rng, n, d, eps: rng.integers(-1, 2, (n, d)),
    "near ties": lambda rng, n, d, eps: (
        rng.integers(0, 3, (n, d)) * 0.1 * (1 + eps * rng.integers(-2, 3, (n, d))) + 1
    ),
    "duplicates": lambda rng, n, d, eps: rng.standard_normal((4, d))[rng.integers(4, size=n)],
    "offset": lambda rng, n, d, eps: rng.standard_normal((n, d)) + 0.01 / eps,
    "far groups": lambda rng, n, d, eps: rng.standard_normal((n, d)) + 1e4 * rng.integers(2, size=(n, 1)),
    "huge column": lambda rng, n, d, eps: (
        rng.standard_normal((n, d)) * np.where(np.arange(d) == d // 2, 1e6, 1)
    ),
    "outliers": lambda rng, n, d, eps: (
        rng.standard_normal((n, d)) * np.where(rng.random((n, 1)) < 0.1, 1e9, 1)
    ),
    "tiny": lambda rng, n, d, eps: rng.standard_normal((n, d)) * (1e-14 if eps > 1e-10 else 1e-100),
    "huge": lambda rng, n, d, eps: rng.standard_normal((n, d)) * (1e17 if eps > 1e-10 else 1e100),
}


def hostile(kind: str, n_rows: int, n_features: int, dtype: Any, seed: int = 0) -> Array:
    """Rows of one of the `KINDS`."""
    rng, eps = np.random.default_rng([seed, n_rows, n_features]), float(np.finfo(dtype).eps)
    return KINDS[kind](rng, n_rows, n_features, eps).astype(dtype)
