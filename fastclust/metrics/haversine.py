"""Latitude and longitude as points on the unit sphere, where the nearest by chord is the nearest by arc."""

import math

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel


@kernel
def place_on_sphere(X: Array, out: Array) -> None:
    """Turn float64 radians into three coordinates."""
    for i in range(X.shape[0]):
        ring = math.cos(X[i, 0])
        out[i, 0], out[i, 1] = ring * math.cos(X[i, 1]), ring * math.sin(X[i, 1])
        out[i, 2] = math.sin(X[i, 0])


@kernel
def arcs_of(squared_chords: Array, out: Array) -> None:
    """The angles that these chords span."""
    for i in range(out.shape[0]):
        out[i] = 2 * math.asin(min(math.sqrt(squared_chords[i]) / 2, 1.0))
