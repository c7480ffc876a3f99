"""The ways to keep labels up to date as centres move. All give the same labels."""

from typing import Protocol

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.pruning.block_bounds import BYTES_PER_ROW, BlockBounds, FirstSearch
from fastclust.cluster.kmeans.pruning.exhaustive import Exhaustive
from fastclust.cluster.kmeans.pruning.row_bounds import RowBounds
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
        """Update the bounds after the centres moved in place. Returns the labeller to use from now on."""

    def forget(self, rows: Array) -> None:
        """Drop the bounds of these rows, whose labels were changed from outside."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        """Update some labels. Returns an array of (row, old label, new label), and its length in use."""


def choose_labeller(
    data: Rows, exact_centers: Array, labels: Array, backend: str, n_steps: int, rough_labels: Array | None
) -> Labeller:
    """The labeller that is likely to be fastest. `rough_labels` labels, if known, save a pass."""
    if isinstance(data, SparseRows):
        return SparseSearch(data, exact_centers, labels)
    assert isinstance(data, DenseRows)
    if backend != "numba":
        return Exhaustive(data, exact_centers, labels, backend)
    n_centers, n_features = exact_centers.shape
    n_rows = data.n_rows
    blocks_fit = n_rows < 2**31 and data.spare_bytes > 1.3 * BYTES_PER_ROW * n_rows
    if not blocks_fit:
        return RowBounds(data, exact_centers, labels)
    repays_sorting = n_steps >= _STEPS_TO_REPAY_SORTING

    # With few features, rows that are close in space make good blocks before any label is known.
    has_few_features = n_features <= (5 if n_centers >= 200 else 3)
    is_large = n_rows * (n_centers + 20) >= 2**21
    if has_few_features and is_large and repays_sorting:
        return BlockBounds(data, exact_centers, labels, order_by_position(data.X))

    # With many centres, the rows of one cluster make good blocks.
    has_many_centers = n_centers >= (32 if n_features >= 128 else 150)
    if not has_many_centers or n_rows < 4 * n_centers:
        return RowBounds(data, exact_centers, labels)
    if not repays_sorting:
        return Exhaustive(data, exact_centers, labels, backend)
    if rough_labels is None:
        return FirstSearch(data, exact_centers, labels)
    return BlockBounds(data, exact_centers, labels, order_by_key(rough_labels, n_centers))
