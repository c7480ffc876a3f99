"""Relabelling blocks of nearby rows against only the centres that might have come nearer."""

import math

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.pruning.block_kernels import Blocks, find_residents, keep_panels, relabel_blocks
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

BYTES_PER_ROW = 12  # the order, the labels in it, and the hints
_MOST_CENTERS_BY_PAIRS = 256  # with more, tighter margins save more than a shortlist costs


class Unsorted:
    """Searches every row once, to learn which belong together."""

    def __init__(self, source: DenseRows, points: Array, labels: Array) -> None:
        self.source, self.labels, self.hints = source, labels, np.empty(source.n_rows, np.int32)
        self.screens = screens_for(centers_of(points, source.frame), source.n_rows)
        self.n_items, self.item_cost = source.n_rows, search_cost(*points.shape)

    def follow(self, squared_shifts: Array) -> "Sorted":
        points = self.screens.floats.exact
        return Sorted(
            self.source, points, self.labels, order_by_cluster(self.labels, self.hints, len(points))
        )

    def forget(self, rows: Array) -> None:
        """There is nothing to forget."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        moves, labels = np.empty((stop - start, 3), np.intp), self.labels[start:stop]
        moves[:, 0], moves[:, 1] = np.arange(start, stop), labels
        label_rows(self.source.X[start:stop], None, *self.screens, labels, self.hints[start:stop])
        moves[:, 2] = labels
        return moves, len(moves)


class Sorted:
    """Keeps a margin for each block and centre. Blocks widen, and fewer are kept packed, to fit in memory."""

    def __init__(self, source: DenseRows, points: Array, labels: Array, order: Array) -> None:
        self.source, self.labels, n_centers = source, labels, len(points)
        self._take(points)
        self.blocks = _empty_blocks(source, order, n_centers, with_codes=self.screens.coded is not None)
        self.drifts = np.zeros(padded(n_centers), np.float32)
        self.n_items, self.block_size = len(self.blocks.margins), self.blocks.n_panels * LANES
        self.item_cost = self.block_size * search_cost(*points.shape)
        self.searched: list[int] = []

        labels.take(order, out=self.blocks.labels[: len(order)], mode="wrap")
        find_residents(self.blocks, 0, self.n_items)
        map_ranges(
            lambda first, last: keep_panels(
                source.X, self.screens.floats, self.blocks, self.screens.coded, first, last
            ),
            len(self.blocks.panels.norms),
            LANES * (5 + source.n_features / 2),
        )

    def _take(self, points: Array) -> None:
        self.screens = screens_for(centers_of(points, self.source.frame), self.source.n_rows)

    def follow(self, squared_shifts: Array) -> "Sorted":
        self._take(points := self.screens.floats.exact)
        with np.errstate(over="ignore"):
            self.drifts[: len(points)] = round_up_past_underflow(
                np.sqrt(squared_shifts / 2) * self.source.frame.scale
            )
        per_block, self.searched = sum(self.searched) / self.n_items, []
        self.item_cost = 20 + len(points) / 10 + per_block * (4 + self.source.n_features / 6)
        return self

    def forget(self, rows: Array) -> None:
        positions = np.flatnonzero(np.isin(self.blocks.order, rows, kind="table"))
        self.blocks.labels[positions] = self.labels[self.blocks.order[positions]]
        for block in np.unique(positions // self.block_size):
            self.blocks.margins[block, : len(self.screens.floats.exact)] = 0
            find_residents(self.blocks, block, block + 1)

    def relabel(self, first: int, last: int) -> tuple[Array, int]:
        moves = np.empty(((last - first) * self.block_size, 3), np.intp)
        n_moves, n_searched = relabel_blocks(
            self.source.X, *self.screens, self.drifts, self.blocks, self.labels, first, last, moves
        )
        self.searched.append(n_searched)
        return moves, n_moves


def _empty_blocks(source: DenseRows, order: Array, n_centers: int, with_codes: bool) -> Blocks:
    """Up to half of the spare memory goes to margins, and the rest to packed panels."""
    n_features, all_panels = source.n_features, -(-source.n_rows // LANES)
    spare, margin_bytes = source.spare_bytes - BYTES_PER_ROW * source.n_rows, 4.2 * padded(n_centers) + 8
    # The cheaper a panel is to search, the more of them must share the upkeep of a block.
    fewest = LANES // 4 if n_features <= 4 else LANES // 16 if n_features <= 16 else 1
    n_panels = max(math.ceil(2 * all_panels * margin_bytes / spare), fewest)
    n_blocks = -(-all_panels // n_panels)

    n_words = -(-n_features // 4)
    panel_shapes = [(n_features, LANES), (LANES,)]
    code_shapes = [(n_words, LANES), (-(-n_words // SEGMENT_WORDS), LANES), (3, LANES)]
    panel_bytes = 4 * sum(map(math.prod, panel_shapes + code_shapes * with_codes))
    n_kept = min(all_panels, int(spare - n_blocks * margin_bytes) // panel_bytes)
    code_dtypes = np.int32, np.int32, np.float32
    return Blocks(
        order=order,
        labels=np.full(all_panels * LANES, -1, np.int32),
        n_panels=n_panels,
        by_pairs=n_centers <= _MOST_CENTERS_BY_PAIRS,
        margins=np.zeros((n_blocks, padded(n_centers)), np.float32),
        residents=np.zeros((n_blocks, -(-n_centers // 64)), np.int64),
        panels=Panels(*(aligned_empty((n_kept, *shape), np.float32) for shape in panel_shapes)),
        codes=Codes(
            *(
                aligned_empty((n_kept * with_codes, *shape), dtype)
                for shape, dtype in zip(code_shapes, code_dtypes, strict=True)
            )
        ),
    )
