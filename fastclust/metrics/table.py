"""The table of metrics. An entry says how its items are checked, and which `Space` measures them."""

import bisect
import math
import struct
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

import numpy as np

from fastclust.backends import Backend
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array, as_choice, read_only
from fastclust.runtime.magnitudes import FLOAT64_CEILING
from fastclust.runtime.plans import HALF, ROOT, SQUARE
from fastclust.runtime.threads import map_ranges

ARC = 3  # the form of haversine: the angle that a squared chord spans


class Metric(NamedTuple):
    """Those with no `dense` space are forms of the squared Euclidean distance, which the screens serve."""

    form: int = SQUARE  # what turns the deciding value into the distance; SQUARE leaves it be
    items: str = "rows"  # or "coordinates", "sets", "strings" or "matrix"
    dense: str | None = None  # a function in `metrics.dense`
    sparse: str | None = None  # a kind in `metrics.sparse_kernels`
    on_directions: bool = False
    takes_bits: bool = False  # boolean arrays need not become floats
    takes_identifiers: bool = False  # values are only tested for equality, so integers must not be rounded
    function: Callable[..., float] | None = None

    def report(self, values: Array) -> Array:
        """The distances that these deciding values stand for. It may overwrite them."""
        if self.form == ROOT:
            return np.sqrt(values, out=values)
        if self.form == ARC:
            flat, arcs = (
                np.array(values, FLOAT64).ravel(),
                import_module("fastclust.metrics.haversine").arcs_of,
            )
            map_ranges(lambda start, stop: arcs(flat[start:stop], flat[start:stop]), len(flat), 12)
            return flat.reshape(np.shape(values))
        if self.form == HALF:
            np.multiply(np.minimum(values, 4, out=values), 0.5, out=values)
        return values

    def limit(self, distance: float, dtype: np.dtype) -> float:
        """The largest deciding value that is `distance` or less, or is reported so in `dtype`."""
        if distance == math.inf:
            return distance
        if dtype == FLOAT32:
            distance = _widened_for_float32(distance)
        if self.form == SQUARE or self.report(np.array(FLOAT64_CEILING)) <= distance:
            return distance if self.form == SQUARE else math.inf
        if self.form == HALF:
            return 2 * distance

        def as_float(bits: int) -> float:
            return struct.unpack("d", struct.pack("q", bits))[0]

        report = math.sqrt if self.form == ROOT else lambda value: float(self.report(np.array(value)))
        return as_float(
            bisect.bisect_right(range(0x7FF << 52), distance, key=lambda bits: report(as_float(bits))) - 1
        )


def _widened_for_float32(distance: float) -> float:
    """The largest float64 that is at most `distance`, before or after it is rounded to float32."""
    if distance >= float(np.finfo(FLOAT32).max):
        return distance
    reported = np.float32(distance)
    if float(reported) > distance and float(str(reported)) != distance:  # a float32 as printed means itself
        reported = np.nextafter(reported, np.float32(0))
    midpoint = (float(reported) + float(np.nextafter(reported, np.finfo(FLOAT32).max))) / 2
    return max(distance, midpoint if np.float32(midpoint) == reported else math.nextafter(midpoint, 0))


METRICS = {
    "euclidean": Metric(ROOT, sparse="SQUARED"),
    "sqeuclidean": Metric(SQUARE, sparse="SQUARED"),
    "cosine": Metric(HALF, sparse="SQUARED", on_directions=True),
    "haversine": Metric(ARC, items="coordinates"),
    "manhattan": Metric(dense="manhattan", sparse="MANHATTAN"),
    "cityblock": Metric(dense="manhattan", sparse="MANHATTAN"),
    "hamming": Metric(dense="hamming", sparse="HAMMING", takes_bits=True, takes_identifiers=True),
    "jaccard": Metric(items="sets", dense="jaccard", sparse="JACCARD", takes_bits=True),
    "levenshtein": Metric(items="strings"),
    "precomputed": Metric(items="matrix"),
}
MetricName = str | Callable[..., float]


def find_metric(metric: MetricName) -> Metric:
    """The table's entry for a name, or one for a user's compiled function."""
    if not callable(metric):
        return METRICS[as_choice(metric, "metric", METRICS)]
    if not hasattr(metric, "py_func"):
        raise TypeError("metric must be a name, or a function of two rows that is decorated with numba.njit")
    return Metric(function=metric)


class Directions(NamedTuple):
    """Rows of length 1. A zero row has no direction: it is at 0 from its like, and at 1 from all else."""

    rows: Array
    is_zero: Array


def directions(X: Array, backend: Backend, dtype: np.dtype = FLOAT64) -> Directions:
    """Normalise rows in float64, and store them as `dtype`."""
    rows, is_zero = np.empty(X.shape, dtype), np.empty(len(X), bool)

    def normalize(start: int, stop: int) -> None:
        backend.unit_rows(X[start:stop], rows[start:stop], is_zero[start:stop])

    map_ranges(normalize, len(X), 10 + 2 * X.shape[1])
    return Directions(read_only(rows), is_zero)
