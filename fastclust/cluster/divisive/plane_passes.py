"""The passes over rows: those that fit a plane, and the one that follows a tree of planes.

A pass is cut into blocks, each with its own sums. The blocks never depend on the number of threads, so
neither does the rounding.
"""

from typing import Any

import numpy as np

from fastclust.cluster.divisive.row_operations import (
    PREFETCH_DISTANCE,
    add_row,
    fetch_row,
    margin_of,
    sum_offsets,
    weight_of,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, on_threads
from fastclust.simd.target import OCTET


@on_threads
def assign_sides(state: Any, n_blocks: int, first: int, last: int) -> None:
    """Update the rows' margins, and move the rows that changed sides between the two sides' sums.

    A row that is on neither side yet has a margin of NaN.
    """
    X, weights, rows, margins, plane, sums = state
    for block in range(first, last):
        start, stop = block * len(rows) // n_blocks, (block + 1) * len(rows) // n_blocks
        _assign_block(X, weights, rows[start:stop], margins[start:stop], plane, sums[block])


@helper
def _assign_block(X: Any, weights: Array, rows: Array, margins: Array, plane: Array, sums: Array) -> None:
    for position in range(len(rows)):
        fetch_row(X, rows[min(position + PREFETCH_DISTANCE, len(rows) - 1)])
        row = rows[position]
        old_margin = margins[position]
        margins[position] = margin = margin_of(X, row, plane)
        side = np.int64(margin > 0)
        is_new = old_margin != old_margin
        if is_new | ((old_margin > 0) != side):
            add_row(X, row, weight_of(weights, row), plane, sums[side])
            if not is_new:
                add_row(X, row, -weight_of(weights, row), plane, sums[1 - side])


@on_threads
def sum_blocks(state: Any, n_blocks: int, first: int, last: int) -> None:
    """Sum the rows' offsets from an anchor, their weights and their squares, for each block."""
    X, weights, rows, anchor, sums = state
    for block in range(first, last):
        part = rows[block * len(rows) // n_blocks : (block + 1) * len(rows) // n_blocks]
        sums[block, 0, sums.shape[2] - OCTET + 1] = sum_offsets(X, weights, part, anchor, sums[block])


@kernel
def find_leaves(X: Any, planes: Array, children: Array, labels: Array, start: int, stop: int) -> None:
    """Label each row with the leaf that it reaches from the root, or -1 if a margin is not finite.

    In `children`, a leaf is stored as ``~label``.
    """
    for row in range(start, stop):
        node = 0
        nan_if_bad = 0.0
        while node >= 0:
            margin = margin_of(X, row, planes[node])
            node = children[node, np.int64(margin > 0)]
            nan_if_bad += margin * 0
        labels[row] = ~node if nan_if_bad == 0 else -1
