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

#: ``measure(labels, start, stop)``: the squared distances of those rows to their own centres.
Measure = Callable[[Array, int, int], Array]


class NoDirections(ValueError):
    """Under cosine, no row can move a centre."""

    def __str__(self) -> str:
        return "X has no direction to cluster by cosine: every row that has weight is zero"


class Geometry:
    """The shape and precision of the data, and whether its rows are normalised (`spherical`).

    Distances are measured from float64 `exact_centers`. Those are first rounded to `dtype`, so that the
    centres returned are the very ones that gave the labels.
    """

    variance: float  # the mean of the features' variances
    rounders: Array  # the grids of the exact sums: see `rounders_for`
    weight_unit: float  # the power of two by which the weights were divided

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, spherical: bool) -> None:
        self.n_rows, self.n_features = shape
        self.dtype = dtype
        self.spherical = spherical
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
        return (_normalized(centers) if self.spherical else centers).astype(self.dtype, copy=False)

    def place(self, centers: Array) -> Array:
        """The centres from which distances are measured: if spherical, normalised again in float64."""
        return _normalized(centers) if self.spherical else centers


def weight_unit_for(heaviest: float) -> float:
    """The power of two to divide weights by. That changes no result, and keeps products in range."""
    return math.ldexp(1, math.frexp(heaviest)[1] - 1)


def plan_sums(
    largest: float, smallest: float, stored: np.dtype, lightest: float | None, n_rows: int
) -> Array:
    """The rounders that sum `n_rows` rows exactly.

    `largest` and `smallest` are the extreme non-zero magnitudes of the values, whose dtype is `stored`.
    `lightest` is the least positive weight, or None without weights.
    """
    largest = max(largest, 1)
    finest = min(smallest, 1) * float(np.finfo(stored).eps) / 2
    if lightest is not None:
        largest = 2 * largest
        finest = finest * lightest * 2.0**-53
    return read_only(rounders_for(largest, finest, 2 * n_rows))


class Rows(Geometry, ABC):
    """Weighted rows in memory, and what all trials on them share."""

    measuring_cost: float  # of one row's distance to its centre, for sharing work among threads

    def __init__(
        self, shape: tuple[int, ...], weights: Array | None, dtype: np.dtype, spherical: bool
    ) -> None:
        super().__init__(shape, dtype, spherical)
        self.weight_unit = 1.0 if weights is None else weight_unit_for(weights.max())
        self.weights = read_only(np.empty(0) if weights is None else weights / self.weight_unit)

    @abstractmethod
    def dense_rows(self, rows: Array) -> Array:
        """A copy of a few rows."""

    @abstractmethod
    def measurer(self, exact_centers: Array, deciding: bool = False) -> Measure:
        """A function that measures rows: by the deciding distance, or by a faster sum in a fixed order."""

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

    def squared_distances(self, exact_centers: Array, labels: Array, out: Array | None = None) -> Array:
        """The squared distance from every row to its own centre."""
        measure = self.measurer(exact_centers)
        squared = np.empty(self.n_rows) if out is None else out

        def fill(start: int, stop: int) -> None:
            squared[start:stop] = measure(labels, start, stop)

        map_ranges(fill, self.n_rows, self.measuring_cost)
        return squared

    def farthest_rows(self, exact_centers: Array, labels: Array, count: int) -> Array:
        """Up to `count` rows of positive weight that are farthest from their centres, and not at them."""
        measure = self.measurer(exact_centers)
        decide = self.measurer(exact_centers, deciding=True)

        def contenders(start: int, stop: int) -> tuple[Array, Array]:
            squared = measure(labels, start, stop)
            if len(self.weights):
                squared[self.weights[start:stop] == 0] = 0
            return _possibly_farthest(start + np.arange(len(squared)), squared, count)

        found = map_ranges(contenders, self.n_rows, self.measuring_cost + 5)
        rows, squared = map(np.concatenate, zip(*found, strict=True))
        rows, _ = _possibly_farthest(rows, squared, count)
        # Rank the contenders by the deciding distance. Nearby rows are measured in one call.
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 64) + 1) if len(rows) else []
        squared = np.concatenate([[], *(decide(labels, run[0], run[-1] + 1)[run - run[0]] for run in runs)])
        order = np.argsort(-squared, kind="stable")[:count]
        return rows[order[squared[order] > self.resolution]]


def list_moves(before: Array, after: Array, first_row: int) -> tuple[Array, int]:
    """The (row, old label, new label) of each label that differs, and their number."""
    moved = np.flatnonzero(after != before)
    return np.stack([first_row + moved, before[moved], after[moved]], axis=1), len(moved)


def _possibly_farthest(rows: Array, squared: Array, count: int) -> tuple[Array, Array]:
    """The rows that could be among the `count` farthest, in whatever order their terms were added."""
    floor = np.partition(squared, -count)[-count] if len(squared) > count else 0
    kept = (squared >= floor * (1 - 1e-9)) & (squared > 0)
    return rows[kept], squared[kept]


def _normalized(centers: Array) -> Array:
    units = np.empty(centers.shape, FLOAT64)
    unit_rows(read_only(centers), units, np.empty(len(centers), bool))
    return units


def require_safe_magnitudes(
    X: Array | Csr, largest: float, squares: float, varies: Callable[[], bool]
) -> None:
    """Refuse NaN and infinity, and data whose sum of squares about its middle overflows or underflows."""
    if is_too_large_for_kmeans(squares, largest) or (squares < SMALLEST_SUM_OF_SQUARES and varies()):
        checks.explain_failure(X=X)
