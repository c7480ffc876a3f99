"""The ways to keep labels up to date as centres move. All give the same labels."""

from typing import Protocol

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.pruning.block_bounds import BYTES_PER_ROW, Sorted, Unsorted
from fastclust.cluster.kmeans.pruning.exhaustive import Exhaustive
from fastclust.cluster.kmeans.pruning.row_bounds import Margins
from fastclust.cluster.kmeans.rows import Rows
from fastclust.cluster.kmeans.sparse_rows import SparseRows, SparseSearch
from fastclust.kernels.row_orders import order_by_position
from fastclust.kernels.sorting import order_by_key
from fastclust.runtime.checks import Array

_STEPS_TO_REPAY_SORTING = 8


class Labeller(Protocol):
    """Updates an array of labels in place, over `n_items` pieces of work that threads may share."""

    n_items: int
    item_cost: float

    def follow(self, squared_shifts: Array) -> "Labeller":
        """Catch up with the points, which moved in place. Returns itself, or its successor."""

    def forget(self, rows: Array) -> None:
        """Drop what is known about these rows, whose labels were changed from outside."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        """Update some labels. Returns an array of (row, old label, new label), and its length in use."""


def choose_labeller(
    source: Rows, points: Array, labels: Array, backend: str, n_steps: int, rough: Array | None
) -> Labeller:
    """The one that is likely to be fastest. `rough` labels, if known, save a pass."""
    if isinstance(source, SparseRows):
        return SparseSearch(source, points, labels)
    assert isinstance(source, DenseRows)
    if backend != "numba":
        return Exhaustive(source, points, labels, backend)
    (n_centers, n_features), n_rows = points.shape, source.n_rows
    if n_rows < 2**31 and source.spare_bytes > 1.3 * BYTES_PER_ROW * n_rows:
        if (
            n_features <= (5 if n_centers >= 200 else 3)
            and n_rows * (n_centers + 20) >= 2**21
            and n_steps >= _STEPS_TO_REPAY_SORTING
        ):
            return Sorted(source, points, labels, order_by_position(source.X))
        if n_centers >= (32 if n_features >= 128 else 150) and n_rows >= 4 * n_centers:
            if n_steps < _STEPS_TO_REPAY_SORTING:
                return Exhaustive(source, points, labels, backend)
            if rough is None:
                return Unsorted(source, points, labels)
            return Sorted(source, points, labels, order_by_key(rough, n_centers))
    return Margins(source, points, labels)
