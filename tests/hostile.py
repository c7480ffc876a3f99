"""Seeded inputs that are built to break a careless kernel."""

import numpy as np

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


def _near_ties(rng, n, d, eps):
    """Corners of a cube, midpoints between them, and a nudge of a few units of rounding."""
    return rng.integers(0, 3, (n, d)) * 0.1 * (1 + eps * rng.integers(-2, 3, (n, d))) + 1


def _with_outliers(rng, n, d, eps):
    return rng.standard_normal((n, d)) * np.where(rng.random((n, 1)) < 0.1, 1e9, 1)


KINDS = {
    "noise": lambda rng, n, d, eps: rng.standard_normal((n, d)),
    "ties": lambda rng, n, d, eps: rng.integers(-1, 2, (n, d)),
    "near ties": _near_ties,
    "duplicates": lambda rng, n, d, eps: rng.standard_normal((4, d))[rng.integers(4, size=n)],
    "offset": lambda rng, n, d, eps: rng.standard_normal((n, d)) + 0.01 / eps,
    "far groups": lambda rng, n, d, eps: rng.standard_normal((n, d)) + 1e4 * rng.integers(2, size=(n, 1)),
    "huge column": lambda rng, n, d, eps: (
        rng.standard_normal((n, d)) * np.where(np.arange(d) == d // 2, 1e6, 1)
    ),
    "outliers": _with_outliers,
    "tiny": lambda rng, n, d, eps: rng.standard_normal((n, d)) * (1e-14 if eps > 1e-10 else 1e-100),
    "huge": lambda rng, n, d, eps: rng.standard_normal((n, d)) * (1e17 if eps > 1e-10 else 1e100),
}


def hostile(kind, n, d, dtype, seed=0):
    return KINDS[kind](np.random.default_rng([seed, n, d]), n, d, np.finfo(dtype).eps).astype(dtype)
