"""Turning rows into the points whose squared Euclidean distance decides a metric."""

from importlib import import_module

import numpy as np

from fastclust.runtime.checks import FLOAT64, Array, read_only
from fastclust.runtime.threads import map_ranges

_LARGEST_LATITUDE = np.pi / 2 + 1e-6  # the pole, with room for rounding to float32


def centered(X: Array, name: str) -> Array:
    """Each row less its own mean, in float64, up to a positive factor. A constant row becomes zero."""
    from fastclust.metrics.correlation import center_rows  # imports numba

    rows = np.empty(X.shape)

    def center(start: int, stop: int) -> None:
        rows[start:stop] = X[start:stop]
        center_rows(rows[start:stop])

    map_ranges(center, len(X), 10 + 3 * X.shape[1])
    return read_only(rows)


def on_sphere(X: Array, name: str) -> Array:
    """Latitudes and longitudes as points on the unit sphere."""
    if X.shape[1] != 2:
        raise ValueError(
            f"under haversine {name} must have two columns, latitude and longitude, not {X.shape[1]}"
        )
    beyond = np.flatnonzero(np.abs(X[:, 0]) > _LARGEST_LATITUDE)
    if len(beyond):
        raise ValueError(
            f"under haversine {name} must be in radians, latitude first, but row {beyond[0]} is past the pole"
        )
    points = np.empty((len(X), 3))
    import_module("fastclust.metrics.haversine").place_on_sphere(X.astype(FLOAT64), points)
    return read_only(points)
