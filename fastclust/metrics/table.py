"""The table of metrics: the only place that knows a metric by its name.

An entry says how its items are checked, prepared, cut into subsets and measured, and whether they have a
mean. All other code asks the entry.
"""

import bisect
import math
import struct
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from fastclust.metrics.preparation import centered, on_sphere
from fastclust.metrics.subsets import take
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array, as_choice
from fastclust.runtime.magnitudes import FLOAT64_CEILING
from fastclust.runtime.plans import HALF, ROOT, SQUARE
from fastclust.runtime.threads import map_ranges

ARC = 3  # the form of haversine: the angle that a squared chord spans
_INFINITY_BITS = 0x7FF << 52  # the bit patterns below this are the finite floats from 0 up, in order


class Metric(NamedTuple):
    """What the rest of the library needs to know about one metric.

    Kernels are named by strings, so that reading the table does not import numba.
    """

    name: str = ""  # an alias shares the entry, and so this name

    # How items are checked.
    items: str = "rows"  # or "coordinates", "sets", "strings" or "matrix"
    takes_bits: bool = False  # values are categories, so boolean arrays need not become floats
    takes_identifiers: bool = False  # values are only tested for equality, so integers must not be rounded

    # How they are prepared.
    prepare: Callable[[Array, str], Array] | None = None  # from finite dense rows and their argument's name
    on_directions: bool = False  # prepared rows are scaled to length 1, as `metrics.directions` describes

    # How they are measured.
    form: int = SQUARE  # what turns the deciding value into the distance; SQUARE leaves it unchanged
    dense: str | None = None  # a function in `metrics.dense`, unless the screens serve
    sparse: str | None = None  # a kind in `metrics.sparse_kernels`; without one, sparse rows are refused
    function: Callable[..., float] | None = None  # the user's own
    unsquared: str | None = None  # the metric of which this one is the square
    sketch_size: int = 0  # the most hashes that `lsh` takes of an item; 0 if it has no hash for this metric

    # Whether they have a mean.
    inertia: str | None = None  # the metric whose sum over a cluster is least at the cluster's mean

    @property
    def has_mean(self) -> bool:
        """Whether k-means applies. Other items are clustered around medoids."""
        return self.inertia is not None

    @property
    def is_continuous(self) -> bool:
        """Whether items are rows of measurements, which can be averaged, and not categories or text."""
        return self.items in ("rows", "coordinates") and not (self.takes_bits or self.function)

    @property
    def is_screened(self) -> bool:
        """Whether the squared Euclidean distance between prepared rows decides, so that the screens serve."""
        return self.is_continuous and self.dense is None

    @property
    def is_euclidean(self) -> bool:
        """Whether this is the Euclidean distance itself, between the rows as they are given."""
        return self.form == ROOT and self.is_screened and self.prepare is None

    def subset(self, items: Any, rows: Array) -> Any:
        """Some checked items, as the public functions take them. A matrix loses the other columns too."""
        return items[np.ix_(rows, rows)] if self.items == "matrix" else take(items, rows)

    def report(self, values: Array) -> Array:
        """The distances that these deciding values stand for. It may overwrite them."""
        if self.form == ROOT:
            return np.sqrt(values, out=values)
        if self.form == ARC:
            arcs = import_module("fastclust.metrics.haversine").arcs_of
            flat = np.array(values, FLOAT64).ravel()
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
        if self.form == SQUARE:
            return distance
        if self.report(np.array(FLOAT64_CEILING)) <= distance:
            return math.inf
        if self.form == HALF:
            return 2 * distance

        def as_float(bits: int) -> float:
            return struct.unpack("d", struct.pack("q", bits))[0]

        # Squaring could round either way, so search the floats for the first that is reported as too far.
        report = math.sqrt if self.form == ROOT else lambda value: float(self.report(np.array(value)))
        too_far = bisect.bisect_right(
            range(_INFINITY_BITS), distance, key=lambda bits: report(as_float(bits))
        )
        return as_float(too_far - 1)


def _widened_for_float32(distance: float) -> float:
    """The largest float64 that is at most `distance`, before or after it is rounded to float32."""
    if distance >= float(np.finfo(FLOAT32).max):
        return distance
    reported = np.float32(distance)
    # A radius that was copied from a printed float32 stands for that float32, even if it is a little less.
    if float(reported) > distance and float(str(reported)) != distance:
        reported = np.nextafter(reported, np.float32(0))
    midpoint = (float(reported) + float(np.nextafter(reported, np.finfo(FLOAT32).max))) / 2
    return max(distance, midpoint if np.float32(midpoint) == reported else math.nextafter(midpoint, 0))


_ENTRIES = (
    Metric("euclidean", form=ROOT, sparse="SQUARED", inertia="sqeuclidean"),
    Metric("sqeuclidean", sparse="SQUARED", unsquared="euclidean", inertia="sqeuclidean"),
    Metric("cosine", on_directions=True, form=HALF, sparse="SQUARED", sketch_size=768, inertia="cosine"),
    Metric("correlation", prepare=centered, on_directions=True, form=HALF),
    Metric("haversine", items="coordinates", prepare=on_sphere, form=ARC),
    Metric("manhattan", dense="manhattan", sparse="MANHATTAN"),
    Metric("chebyshev", dense="chebyshev", sparse="CHEBYSHEV"),
    Metric("hamming", takes_bits=True, takes_identifiers=True, dense="hamming", sparse="HAMMING"),
    Metric("jaccard", items="sets", takes_bits=True, dense="jaccard", sparse="JACCARD", sketch_size=160),
    Metric("levenshtein", items="strings"),
    Metric("precomputed", items="matrix"),
)
_ALIASES = {"cityblock": "manhattan", "l1": "manhattan", "l2": "euclidean"}

METRICS = {entry.name: entry for entry in _ENTRIES}
METRICS |= {alias: METRICS[name] for alias, name in _ALIASES.items()}
METRICS_WITH_MEANS = {name: entry for name, entry in METRICS.items() if entry.has_mean}
METRICS_WITH_SKETCHES = {name: entry for name, entry in METRICS.items() if entry.sketch_size}

MetricName = str | Callable[..., float]


def find_metric(metric: MetricName) -> Metric:
    """The table's entry for a name, or one for a user's compiled function."""
    if not callable(metric):
        return METRICS[as_choice(metric, "metric", METRICS)]
    if not hasattr(metric, "py_func"):
        raise TypeError("metric must be a name, or a function of two rows that is decorated with numba.njit")
    return Metric(function=metric)


def find_metric_with_mean(metric: str, argument: str = "metric") -> Metric:
    """The entry for a name, which must be one that k-means takes."""
    return METRICS[as_choice(metric, argument, METRICS_WITH_MEANS)]


def peek_metric(metric: object) -> Metric:
    """The entry for a name, or else a blank one. An estimator's tags must not raise before `fit` does."""
    return METRICS.get(metric, Metric()) if isinstance(metric, str) else Metric()
