"""The distances from all items to the candidates for medoid: held as a matrix, or computed as needed."""

import numpy as np

from fastclust.cluster.kmedoids.eager_swaps import Service
from fastclust.cluster.kmedoids.swap_costs import Clusters, columns_as_rows, price_swaps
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

_FRESH_ENTRIES, _FEWEST_ENTRIES = 2**21, 2**19
_NARROWEST_BAND, _WIDEST_BAND = 64, 4096
_WIDE = 16  # features, from which arithmetic outweighs writing the matrix
_RELATIVE_ERROR = 2.5e-4  # covers both sides of a comparison between float32 distances
_COSINE_ERROR, _UNDERFLOW = 2e-6, 10_000 * SMALLEST_FLOAT32_RESULT  # likewise, but absolute


class Table:
    """Candidates are numbered by their place in `pool`. Distances are in `dtype`, unless they are `exact`."""

    def __init__(
        self, inputs: Inputs, metric: MetricName, pool: Array, dtype: np.dtype, budget: float
    ) -> None:
        self.metric, self.pool, self.dtype, self.n_items = metric, pool, dtype, inputs.shape[0]
        items, entry, is_whole = inputs.named["X"], inputs.metric, len(pool) == self.n_items
        self.items = items.to_scipy() if isinstance(items, Csr) else items
        self.is_given = entry.items == "matrix"
        self.is_symmetric = not (self.is_given or entry.function)
        self.absolute_error = _COSINE_ERROR if entry.on_directions else _UNDERFLOW
        self.rounded = self.items
        if entry.is_euclidean and inputs.screened and dtype != inputs.dtype:
            if dtype == FLOAT64:
                self.items = self.rounded = self.items.astype(dtype)
            elif items.shape[1] >= _WIDE:
                self._round_rows()
        self.matrix: Array | None = None
        if self.is_given and is_whole:
            self.matrix = self.items
        elif (n_bytes := self.n_items * len(pool) * dtype.itemsize) <= budget:
            require_memory(n_bytes, "the matrix of distances", "lower max_matrix_bytes to do without it")
            self.matrix = self._columns(None if is_whole else np.arange(len(pool)), dtype)

    def rows(self, candidates: Array, exact: bool) -> tuple[Array, Array]:
        """A matrix with a row of distances for each of the `candidates`, and which rows those are."""
        dtype, numbers = FLOAT64 if exact else self.dtype, np.arange(len(candidates))
        held = self.matrix if dtype == self.dtype or self.is_given else None
        if held is not None and self.is_symmetric and len(self.pool) == self.n_items:
            return held, candidates
        n_bytes = 2 * len(candidates) * self.n_items * dtype.itemsize
        require_memory(n_bytes, "the distances to the medoids and their rivals", "ask for fewer clusters")
        if held is None and self.is_symmetric:
            chosen = take(self.items, self.pool[candidates])
            return read_only(pairwise_distances(chosen, self.items, metric=self.metric, dtype=dtype)), numbers
        matrix, columns = (self._columns(candidates, dtype), numbers) if held is None else (held, candidates)
        rows = np.empty((len(candidates), self.n_items), dtype)
        map_ranges(lambda a, b: columns_as_rows(matrix, columns, rows, a, b), self.n_items, 3 * len(columns))
        return read_only(rows), numbers

    def screen(self, service: Service, n_clusters: int) -> Array:
        """Roughly what each candidate's best swap adds to the loss. It is negative if the true figure is.

        That holds because every item's present distance is overstated by the most that rounding can do.
        """
        labels, nearest, _, second = service
        changes, largest = np.full(len(self.pool), -np.inf), np.finfo(self.dtype).max
        if nearest.sum(dtype=FLOAT64) > largest / 8:  # the kernel's sums could overflow
            return changes
        clusters = Clusters(
            order_by_key(labels, n_clusters),
            np.concatenate([[0], np.bincount(labels, minlength=n_clusters).cumsum()]),
            (nearest * (1 + _RELATIVE_ERROR) + self.absolute_error).astype(self.dtype),
            np.minimum(second, largest).astype(self.dtype),
        )
        width = self._band_width()

        def price(left: int) -> None:
            band = changes[left : left + width]
            if self.matrix is None:
                price_swaps(self._columns(left + np.arange(len(band)), self.dtype), 0, clusters, band)
            else:
                price_swaps(self.matrix, left, clusters, band)

        map_items(price, range(0, len(changes), width))
        return changes

    def are_copies(self, candidates: Array, others: Array) -> Array:
        """Which pairs of candidates are known to be the same row."""
        if self.is_given or not isinstance(self.items, np.ndarray):
            return candidates == others
        return (self.items[self.pool[candidates]] == self.items[self.pool[others]]).all(axis=1)

    def assign(self, medoids: Array) -> Assignment:
        """Each item's nearest among these items, and its distance in float64."""
        if self.is_given:
            distances = self.items[:, medoids]
            return Assignment(distances.argmin(axis=1).astype(INT32), distances.min(axis=1).astype(FLOAT64))
        out = np.empty(self.n_items, INT32), np.empty(self.n_items)
        return assign(self.items, take(self.items, medoids), metric=self.metric, out=out)

    def _round_rows(self) -> None:
        """Measure float64 rows in float32, at twice the speed. Rounding moves each by 2**-24 of its norm."""
        with np.errstate(all="ignore"):  # an overflow is reported when the rows are measured
            self.rounded = (self.items - self.items.mean(axis=0)).astype(self.dtype)
            largest = np.einsum("ij,ij->i", self.rounded, self.rounded, dtype=FLOAT64).max() ** 0.5
        self.absolute_error += 2.0**-21 * float(largest)

    def _band_width(self) -> int:
        """Wide bands of a held matrix stream best. Fresh ones must round alike on any number of threads."""
        if self.matrix is None:
            return max(1, _FRESH_ENTRIES // self.n_items // _NARROWEST_BAND) * _NARROWEST_BAND
        n_bands = thread_count() * -(-len(self.pool) // (_WIDEST_BAND * thread_count()))
        return max(-(-len(self.pool) // n_bands), _FEWEST_ENTRIES // self.n_items)

    def _columns(self, candidates: Array | None, dtype: np.dtype) -> Array:
        if self.is_given:
            return read_only(self.items.take(self.pool[candidates], axis=1))
        items = self.rounded if dtype == self.dtype else self.items
        chosen = None if candidates is None else take(items, self.pool[candidates])
        return read_only(pairwise_distances(items, chosen, metric=self.metric, dtype=dtype))
