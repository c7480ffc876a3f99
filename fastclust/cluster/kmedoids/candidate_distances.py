"""The distances from all items to the candidates for medoid: held as a matrix, or computed as needed."""

import math

import numpy as np

from fastclust.cluster.kmedoids.eager_swaps import TwoNearest
from fastclust.cluster.kmedoids.swap_costs import ItemsByCluster, best_swap_costs, columns_as_rows
from fastclust.distance.assignment import Assignment, assign
from fastclust.distance.pairwise import pairwise_distances
from fastclust.kernels.sorting import order_by_key
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.subsets import take
from fastclust.metrics.table import MetricName
from fastclust.runtime.checks import FLOAT64, INT32, Array, Csr, read_only
from fastclust.runtime.magnitudes import SMALLEST_FLOAT32_RESULT
from fastclust.runtime.memory import require_memory
from fastclust.runtime.settings import thread_count
from fastclust.runtime.threads import map_items, map_ranges

# The screen takes the candidates in bands of adjacent columns.
_COMPUTED_BAND_ENTRIES = 2**21
_FEWEST_BAND_ENTRIES = 2**19
_NARROWEST_BAND = 64
_WIDEST_BAND = 4096
_FEWEST_FEATURES_TO_ROUND = 16  # with fewer, writing the matrix costs more than the arithmetic
_RELATIVE_ERROR = 2.5e-4  # covers both sides of a comparison between float32 distances
# Absolute errors, which also cover both sides.
_COSINE_ERROR = 2e-6
_UNDERFLOW = 10_000 * SMALLEST_FLOAT32_RESULT


class CandidateDistances:
    """The distances from all items to the candidates, in `dtype` unless `exact` ones are asked for.

    Candidate i is the item ``candidate_items[i]``. The matrix is held if it takes at most `max_bytes`.
    """

    def __init__(
        self, inputs: Inputs, metric: MetricName, candidate_items: Array, dtype: np.dtype, max_bytes: float
    ) -> None:
        self.metric = metric
        self.candidate_items = candidate_items
        self.dtype = dtype
        self.n_items = inputs.shape[0]
        items = inputs.named["X"]
        entry = inputs.metric
        has_all_items = len(candidate_items) == self.n_items
        self.items = items.to_scipy() if isinstance(items, Csr) else items
        self.is_precomputed = entry.items == "matrix"
        self.is_symmetric = not (self.is_precomputed or entry.function)
        self.absolute_error = _COSINE_ERROR if entry.on_directions else _UNDERFLOW
        self.rounded = self.items
        if entry.is_euclidean and inputs.screened and dtype != inputs.dtype:
            if dtype == FLOAT64:
                self.items = self.rounded = self.items.astype(dtype)
            elif items.shape[1] >= _FEWEST_FEATURES_TO_ROUND:
                self._round_rows()
        self.matrix: Array | None = None  # (n_items, n_candidates)
        n_bytes = self.n_items * len(candidate_items) * dtype.itemsize
        if self.is_precomputed and has_all_items:
            self.matrix = self.items
        elif n_bytes <= max_bytes:
            require_memory(n_bytes, "the matrix of distances", "lower max_matrix_bytes to do without it")
            self.matrix = self._columns(None if has_all_items else np.arange(len(candidate_items)), dtype)

    def rows(self, candidates: Array, exact: bool) -> tuple[Array, Array]:
        """A matrix with a row of distances for each of the `candidates`, and which rows those are."""
        dtype = FLOAT64 if exact else self.dtype
        numbers = np.arange(len(candidates))
        held = self.matrix if dtype == self.dtype or self.is_precomputed else None
        if held is not None and self.is_symmetric and len(self.candidate_items) == self.n_items:
            return held, candidates
        n_bytes = 2 * len(candidates) * self.n_items * dtype.itemsize
        require_memory(n_bytes, "the distances to the medoids and their rivals", "ask for fewer clusters")
        if held is None and self.is_symmetric:
            chosen = take(self.items, self.candidate_items[candidates])
            return read_only(pairwise_distances(chosen, self.items, metric=self.metric, dtype=dtype)), numbers
        matrix = self._columns(candidates, dtype) if held is None else held
        columns = numbers if held is None else candidates
        rows = np.empty((len(candidates), self.n_items), dtype)
        map_ranges(
            lambda start, stop: columns_as_rows(matrix, columns, rows, start, stop),
            self.n_items,
            3 * len(columns),
        )
        return read_only(rows), numbers

    def screen(self, two_nearest: TwoNearest, n_clusters: int) -> Array:
        """Estimate the cost of each candidate's best swap. The estimate is negative if the true cost is.

        That holds because every item's present distance is overstated by the largest possible rounding error.
        """
        labels, nearest, _, second = two_nearest
        costs = np.full(len(self.candidate_items), -np.inf)
        largest = np.finfo(self.dtype).max
        if nearest.sum(dtype=FLOAT64) > largest / 8:  # the kernel's sums could overflow
            return costs
        clusters = ItemsByCluster(
            items=order_by_key(labels, n_clusters),
            starts=np.concatenate([[0], np.bincount(labels, minlength=n_clusters).cumsum()]),
            nearest=(nearest * (1 + _RELATIVE_ERROR) + self.absolute_error).astype(self.dtype),
            second=np.minimum(second, largest).astype(self.dtype),
        )
        width = self._band_width()

        def screen_band(left: int) -> None:
            band = costs[left : left + width]
            if self.matrix is None:
                best_swap_costs(self._columns(left + np.arange(len(band)), self.dtype), 0, clusters, band)
            else:
                best_swap_costs(self.matrix, left, clusters, band)

        map_items(screen_band, range(0, len(costs), width))
        return costs

    def are_copies(self, candidates: Array, others: Array) -> Array:
        """Which pairs of candidates are known to be the same row."""
        if self.is_precomputed or not isinstance(self.items, np.ndarray):
            return candidates == others
        return (self.items[self.candidate_items[candidates]] == self.items[self.candidate_items[others]]).all(
            axis=1
        )

    def assign(self, medoids: Array) -> Assignment:
        """Each item's nearest among `medoids`, which are item numbers, and its distance in float64."""
        if self.is_precomputed:
            distances = self.items[:, medoids]
            return Assignment(distances.argmin(axis=1).astype(INT32), distances.min(axis=1).astype(FLOAT64))
        out = np.empty(self.n_items, INT32), np.empty(self.n_items)
        return assign(self.items, take(self.items, medoids), metric=self.metric, out=out)

    def _round_rows(self) -> None:
        """Centre float64 rows and round them to float32, in which they are measured twice as fast.

        Rounding moves each row by at most 2**-24 of its norm, which is added to the screen's error with room
        to spare.
        """
        with np.errstate(all="ignore"):  # an overflow is reported when the rows are measured
            self.rounded = (self.items - self.items.mean(axis=0)).astype(self.dtype)
            largest = np.einsum("ij,ij->i", self.rounded, self.rounded, dtype=FLOAT64).max() ** 0.5
        self.absolute_error += 2.0**-21 * float(largest)

    def _band_width(self) -> int:
        """How many candidates to screen at once.

        A held matrix is read fastest in wide bands. Bands that are computed must not depend on the number of
        threads, since their rounding could then differ.
        """
        if self.matrix is None:
            return max(1, _COMPUTED_BAND_ENTRIES // self.n_items // _NARROWEST_BAND) * _NARROWEST_BAND
        n_candidates = len(self.candidate_items)
        n_bands = thread_count() * math.ceil(n_candidates / (_WIDEST_BAND * thread_count()))
        return max(math.ceil(n_candidates / n_bands), _FEWEST_BAND_ENTRIES // self.n_items)

    def _columns(self, candidates: Array | None, dtype: np.dtype) -> Array:
        """The distances from all items to these candidates. None stands for all items."""
        if self.is_precomputed:
            return read_only(self.items.take(self.candidate_items[candidates], axis=1))
        items = self.rounded if dtype == self.dtype else self.items
        chosen = None if candidates is None else take(items, self.candidate_items[candidates])
        return read_only(pairwise_distances(items, chosen, metric=self.metric, dtype=dtype))
