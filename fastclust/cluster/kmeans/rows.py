"""What dense and sparse rows have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from fastclust.cluster.kmeans.sums_kernels import rounders_for
from fastclust.kernels.deciding_distance import unit_rows
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array, Csr, read_only
from fastclust.runtime.magnitudes import SMALLEST_SUM_OF_SQUARES, is_too_large_for_kmeans
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_ranges

_BYTES_PER_COORDINATE = 56  # the peak of a sparse fit on 2**20 features, less its exact sums

#: ``measure(labels, start, stop)``: the squared distances of those rows to the points that label them.
Measure = Callable[[Array, int, int], Array]


class NoDirections(ValueError):
    """Under cosine, no row can move a centre."""

    def __str__(self) -> str:
        return "X has no direction to cluster by cosine: every row that has weight is zero"


class Geometry:
    """The space searched, which is that of unit rows if `spherical`.

    Centres are kept there as float64 *points*, but are first rounded to `dtype`, so that the centres returned
    are the very ones that gave the labels.
    """

    variance: float  # the mean of the features' variances
    rounders: Array
    weight_unit: float

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, spherical: bool) -> None:
        (self.n_rows, self.n_features), self.dtype, self.spherical = shape, dtype, spherical
        # Two roundings of one direction can be this far apart, squared.
        self.resolution = (4 * float(np.finfo(dtype).eps)) ** 2 if spherical else 0.0

    def require_room_for(self, n_clusters: int) -> None:
        """Refuse centres that cannot fit in memory. They are dense, even if the rows are sparse."""
        require_memory(
            n_clusters * self.n_features * (_BYTES_PER_COORDINATE + 8 * len(self.rounders)),
            f"{n_clusters:,} dense centres of {self.n_features:,} features, with their sums,",
            "ask for fewer clusters, or drop or hash features",
        )

    def project(self, centers: Array) -> Array:
        """Centres as they are returned: of length 1 if spherical, and in `dtype`."""
        return (_unit(centers) if self.spherical else centers).astype(self.dtype, copy=False)

    def place(self, centers: Array) -> Array:
        """Where returned centres are in the space searched."""
        return _unit(centers) if self.spherical else centers


def unit_of(heaviest: float) -> float:
    """Scaling weights by a power of two changes no result, and keeps their products in range."""
    return math.ldexp(1, math.frexp(heaviest)[1] - 1)


def plan_sums(
    largest: float, smallest: float, stored: np.dtype, lightest: float | None, n_rows: int
) -> Array:
    """The rounders for values of these largest and smallest non-zero magnitudes, and maybe weights."""
    largest, finest = max(largest, 1), min(smallest, 1) * float(np.finfo(stored).eps) / 2
    if lightest is not None:
        largest, finest = 2 * largest, finest * lightest * 2.0**-53
    return read_only(rounders_for(largest, finest, 2 * n_rows))


class Rows(Geometry, ABC):
    """Weighted rows in memory, and what all trials on them share."""

    measuring_cost: float

    def __init__(
        self, shape: tuple[int, ...], weights: Array | None, dtype: np.dtype, spherical: bool
    ) -> None:
        super().__init__(shape, dtype, spherical)
        self.weight_unit = 1.0 if weights is None else unit_of(weights.max())
        self.weights = read_only(np.empty(0) if weights is None else weights / self.weight_unit)

    @abstractmethod
    def dense_rows(self, rows: Array) -> Array:
        """A copy of a few rows."""

    @abstractmethod
    def measurer(self, points: Array, deciding: bool = False) -> Measure:
        """Prepare to measure, by the deciding distance or else by a faster sum in a fixed order."""

    @abstractmethod
    def move_rows(self, moves: Array, n_moves: int, limbs: Array, changed: Array) -> None:
        """Move rows between the clusters' limbs, and mark those clusters."""

    def _plan_sums(self, largest: float, smallest: float, stored: np.dtype) -> None:
        lightest = self.weights[self.weights > 0].min() if len(self.weights) else None
        self.rounders = plan_sums(largest, smallest, stored, lightest, self.n_rows)

    def weighted(self, values: Array, rows: Array | slice) -> Array:
        """Values of these rows, times their weights."""
        return values * self.weights[rows] if len(self.weights) else values

    def take(self, rows: Array) -> Array:
        """These rows, as new centres."""
        return self.project(self.dense_rows(rows))

    def squared_distances(self, points: Array, labels: Array, out: Array | None = None) -> Array:
        """From every row to the point that labels it."""
        measure, squared = self.measurer(points), np.empty(self.n_rows) if out is None else out

        def fill(start: int, stop: int) -> None:
            squared[start:stop] = measure(labels, start, stop)

        map_ranges(fill, self.n_rows, self.measuring_cost)
        return squared

    def farthest_rows(self, points: Array, labels: Array, count: int) -> Array:
        """Up to `count` rows of positive weight that are farthest from their points, and not at them."""
        measure, decide = self.measurer(points), self.measurer(points, deciding=True)

        def contenders(start: int, stop: int) -> tuple[Array, Array]:
            squared = measure(labels, start, stop)
            if len(self.weights):
                squared[self.weights[start:stop] == 0] = 0
            return _largest(start + np.arange(len(squared)), squared, count)

        found = map_ranges(contenders, self.n_rows, self.measuring_cost + 5)
        rows, squared = map(np.concatenate, zip(*found, strict=True))
        rows, _ = _largest(rows, squared, count)
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 64) + 1) if len(rows) else []
        squared = np.concatenate([[], *(decide(labels, run[0], run[-1] + 1)[run - run[0]] for run in runs)])
        order = np.argsort(-squared, kind="stable")[:count]
        return rows[order[squared[order] > self.resolution]]


def list_moves(before: Array, after: Array, first_row: int) -> tuple[Array, int]:
    """The (row, old label, new label) of each label that differs, and their number."""
    moved = np.flatnonzero(after != before)
    return np.stack([first_row + moved, before[moved], after[moved]], axis=1), len(moved)


def _largest(rows: Array, squared: Array, count: int) -> tuple[Array, Array]:
    """The rows that could be among the `count` farthest, in whatever order their terms were added."""
    floor = np.partition(squared, -count)[-count] if len(squared) > count else 0
    kept = (squared >= floor * (1 - 1e-9)) & (squared > 0)
    return rows[kept], squared[kept]


def _unit(centers: Array) -> Array:
    units = np.empty(centers.shape, FLOAT64)
    unit_rows(read_only(centers), units, np.empty(len(centers), bool))
    return units


def require_safe_magnitudes(
    X: Array | Csr, largest: float, squares: float, varies: Callable[[], bool]
) -> None:
    """Refuse NaN and infinity, and data whose sum of squares about its middle overflows or underflows."""
    if is_too_large_for_kmeans(squares, largest) or (squares < SMALLEST_SUM_OF_SQUARES and varies()):
        checks.explain_failure(X=X)
