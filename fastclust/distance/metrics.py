"""The table of metrics."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.backends import Backend
from fastclust.runtime.checks import FLOAT64, Array, as_choice, read_only
from fastclust.runtime.plans import HALF, ROOT, SQUARE
from fastclust.runtime.threads import map_ranges


class Metric(NamedTuple):
    """A metric, as a form of the squared Euclidean distance between rows or between their directions."""

    form: int
    on_directions: bool

    def report(self, squared: Array) -> Array:
        """The distances that these squared distances stand for."""
        if self.form == ROOT:
            return np.sqrt(squared)
        return np.minimum(squared / 2, 2) if self.form == HALF else squared

    def squared_limit(self, distance: float) -> float:
        """The largest squared distance that is reported as `distance` or less."""
        if self.form == HALF:
            return 2 * distance if distance < 2 else math.inf
        if self.form == SQUARE or distance * distance == math.inf:
            return distance if self.form == SQUARE else math.inf
        limit = distance * distance
        while math.sqrt(above := math.nextafter(limit, math.inf)) <= distance:
            limit = above
        return limit


METRICS = {
    "euclidean": Metric(ROOT, on_directions=False),
    "sqeuclidean": Metric(SQUARE, on_directions=False),
    "cosine": Metric(HALF, on_directions=True),
}


def find_metric(name: str) -> Metric:
    """The table's entry for `name`."""
    return METRICS[as_choice(name, "metric", METRICS)]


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
