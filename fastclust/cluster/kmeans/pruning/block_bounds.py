"""Relabelling blocks of nearby rows against only the centres that might have come nearer."""

import math

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.pruning.block_kernels import (
    Blocks,
    find_assigned_centers,
    keep_panels,
    relabel_blocks,
)
from fastclust.distance.assignment import search_cost
from fastclust.kernels.error_bounds import round_up_past_underflow
from fastclust.kernels.float32_screen import Panels, centers_of
from fastclust.kernels.int8_codes import SEGMENT_WORDS, Codes
from fastclust.kernels.int8_screen import label_rows, screens_for
from fastclust.kernels.row_orders import order_by_cluster
from fastclust.runtime.checks import Array
from fastclust.runtime.memory import aligned_empty
from fastclust.runtime.threads import map_ranges
from fastclust.simd.panels import padded
from fastclust.simd.target import LANES

BYTES_PER_ROW = 12  # an int32 each for the sorted order, the sorted label and the sorting hint
_MOST_CENTERS_BY_PAIRS = 256  # with more, tighter margins save more than a shortlist costs


class FirstSearch:
    """Searches every row once, and then hands over to a `BlockBounds` whose blocks follow those labels."""

    def __init__(self, data: DenseRows, exact_centers: Array, labels: Array) -> None:
        self.data = data
        self.labels = labels
        self.hints = np.empty(data.n_rows, np.int32)
        self.screens = screens_for(centers_of(exact_centers, data.frame), data.n_rows)
        self.n_items = data.n_rows
        self.item_cost = search_cost(*exact_centers.shape)

    def follow(self, squared_shifts: Array) -> "BlockBounds":
        exact_centers = self.screens.floats.exact
        return BlockBounds(
            self.data,
            exact_centers,
            self.labels,
            order_by_cluster(self.labels, self.hints, len(exact_centers)),
        )

    def forget(self, rows: Array) -> None:
        """Do nothing, since there are no bounds yet."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        moves = np.empty((stop - start, 3), np.intp)
        labels = self.labels[start:stop]
        moves[:, 0] = np.arange(start, stop)
        moves[:, 1] = labels
        label_rows(self.data.X[start:stop], None, *self.screens, labels, self.hints[start:stop])
        moves[:, 2] = labels
        return moves, len(moves)


class BlockBounds:
    """Keeps a margin for each block and centre.

    If memory is short, blocks are larger, and fewer of their panels stay packed between iterations.
    """

    def __init__(self, data: DenseRows, exact_centers: Array, labels: Array, order: Array) -> None:
        self.data = data
        self.labels = labels
        n_centers = len(exact_centers)
        self._prepare_screens(exact_centers)
        self.blocks = _empty_blocks(data, order, n_centers, with_codes=self.screens.coded is not None)
        self.drifts = np.zeros(padded(n_centers), np.float32)
        self.n_items = len(self.blocks.margins)
        self.block_size = self.blocks.n_panels * LANES
        self.item_cost = self.block_size * search_cost(*exact_centers.shape)
        self.searched: list[int] = []

        labels.take(order, out=self.blocks.labels[: len(order)], mode="wrap")
        find_assigned_centers(self.blocks, 0, self.n_items)
        map_ranges(
            lambda first, last: keep_panels(
                data.X, self.screens.floats, self.blocks, self.screens.coded, first, last
            ),
            len(self.blocks.panels.norms),
            LANES * (5 + data.n_features / 2),
        )

    def _prepare_screens(self, exact_centers: Array) -> None:
        self.screens = screens_for(centers_of(exact_centers, self.data.frame), self.data.n_rows)

    def follow(self, squared_shifts: Array) -> "BlockBounds":
        exact_centers = self.screens.floats.exact
        self._prepare_screens(exact_centers)
        with np.errstate(over="ignore"):
            self.drifts[: len(exact_centers)] = round_up_past_underflow(
                np.sqrt(squared_shifts / 2) * self.data.frame.scale
            )
        # The last iteration's work predicts the next one's, for sharing it among threads.
        per_block = sum(self.searched) / self.n_items
        self.searched = []
        self.item_cost = 20 + len(exact_centers) / 10 + per_block * (4 + self.data.n_features / 6)
        return self

    def forget(self, rows: Array) -> None:
        positions = np.flatnonzero(np.isin(self.blocks.order, rows, kind="table"))
        self.blocks.labels[positions] = self.labels[self.blocks.order[positions]]
        for block in np.unique(positions // self.block_size):
            self.blocks.margins[block, : len(self.screens.floats.exact)] = 0
            find_assigned_centers(self.blocks, block, block + 1)

    def relabel(self, first: int, last: int) -> tuple[Array, int]:
        moves = np.empty(((last - first) * self.block_size, 3), np.intp)
        n_moves, n_searched = relabel_blocks(
            self.data.X, *self.screens, self.drifts, self.blocks, self.labels, first, last, moves
        )
        self.searched.append(n_searched)
        return moves, n_moves


def _empty_blocks(data: DenseRows, order: Array, n_centers: int, with_codes: bool) -> Blocks:
    """Up to half of the spare memory goes to margins, and the rest to packed panels."""
    n_features = data.n_features
    all_panels = -(-data.n_rows // LANES)
    spare_bytes = data.spare_bytes - BYTES_PER_ROW * data.n_rows
    margin_bytes = 4.2 * padded(n_centers) + 8
    # The cheaper a panel is to search, the more of them must share the upkeep of a block.
    if n_features <= 4:
        fewest_panels = LANES // 4
    elif n_features <= 16:
        fewest_panels = LANES // 16
    else:
        fewest_panels = 1
    n_panels = max(math.ceil(2 * all_panels * margin_bytes / spare_bytes), fewest_panels)
    n_blocks = -(-all_panels // n_panels)

    n_words = -(-n_features // 4)
    panel_shapes = [(n_features, LANES), (LANES,)]
    code_shapes = [(n_words, LANES), (-(-n_words // SEGMENT_WORDS), LANES), (3, LANES)]
    kept_shapes = panel_shapes + code_shapes if with_codes else panel_shapes
    panel_bytes = 4 * sum(map(math.prod, kept_shapes))
    n_kept = min(all_panels, int(spare_bytes - n_blocks * margin_bytes) // panel_bytes)
    n_coded = n_kept if with_codes else 0
    code_dtypes = np.int32, np.int32, np.float32
    codes = [
        aligned_empty((n_coded, *shape), dtype) for shape, dtype in zip(code_shapes, code_dtypes, strict=True)
    ]
    return Blocks(
        order=order,
        labels=np.full(all_panels * LANES, -1, np.int32),
        n_panels=n_panels,
        by_pairs=n_centers <= _MOST_CENTERS_BY_PAIRS,
        margins=np.zeros((n_blocks, padded(n_centers)), np.float32),
        assigned=np.zeros((n_blocks, -(-n_centers // 64)), np.int64),
        panels=Panels(*(aligned_empty((n_kept, *shape), np.float32) for shape in panel_shapes)),
        codes=Codes(*codes),
    )
