"""Seeded inputs that are built to break a careless kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust.runtime.checks import Array

#: Numbers of rows, features and centres. They include 1, and sizes that only partly fill a vector or a tile.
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

#: Each takes a generator, the shape of the result, and the dtype's machine epsilon.
KINDS: dict[str, Callable[[np.random.Generator, tuple[int, int], float], Array]] = {
    "noise": lambda rng, shape, eps: rng.standard_normal(shape),
    "ties": lambda rng, shape, eps: rng.integers(-1, 2, shape),
    "near ties": lambda rng, shape, eps: (
        rng.integers(0, 3, shape) * 0.1 * (1 + eps * rng.integers(-2, 3, shape)) + 1
    ),
    "duplicates": lambda rng, shape, eps: rng.standard_normal((4, shape[1]))[rng.integers(4, size=shape[0])],
    "offset": lambda rng, shape, eps: rng.standard_normal(shape) + 0.01 / eps,
    "far groups": lambda rng, shape, eps: (
        rng.standard_normal(shape) + 1e4 * rng.integers(2, size=(shape[0], 1))
    ),
    "huge column": lambda rng, shape, eps: (
        rng.standard_normal(shape) * np.where(np.arange(shape[1]) == shape[1] // 2, 1e6, 1)
    ),
    "outliers": lambda rng, shape, eps: (
        rng.standard_normal(shape) * np.where(rng.random((shape[0], 1)) < 0.1, 1e9, 1)
    ),
    "tiny": lambda rng, shape, eps: rng.standard_normal(shape) * (1e-14 if eps > 1e-10 else 1e-100),
    "huge": lambda rng, shape, eps: rng.standard_normal(shape) * (1e17 if eps > 1e-10 else 1e100),
}


def hostile(kind: str, n_rows: int, n_features: int, dtype: Any, seed: int = 0) -> Array:
    """Rows of one of the `KINDS`."""
    rng = np.random.default_rng([seed, n_rows, n_features])
    eps = float(np.finfo(dtype).eps)
    return KINDS[kind](rng, (n_rows, n_features), eps).astype(dtype)
