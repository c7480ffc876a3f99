"""The passes over rows that grow a tree of planes, and that follow it.

A pass is cut into blocks that never depend on the threads, and each block has its own sums.
"""

from typing import Any

import numpy as np

from fastclust.cluster.divisive.row_operations import AHEAD, add_row, fetch, project, spread, weight_of
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, on_threads
from fastclust.simd.target import OCTET


@on_threads
def sweep_blocks(state: Any, n_blocks: int, first: int, last: int) -> None:
    """Put rows on their side of the plane, and keep the sums of the two sides. A new row's margin is NaN."""
    X, weights, rows, margins, plane, sums = state
    for block in range(first, last):
        start, stop = block * len(rows) // n_blocks, (block + 1) * len(rows) // n_blocks
        _sweep(X, weights, rows[start:stop], margins[start:stop], plane, sums[block])


@helper
def _sweep(X: Any, weights: Array, rows: Array, margins: Array, plane: Array, sums: Array) -> None:
    for position in range(len(rows)):
        fetch(X, rows[min(position + AHEAD, len(rows) - 1)])
        row, before = rows[position], margins[position]
        margins[position] = margin = project(X, row, plane)
        side, is_new = np.int64(margin > 0), before != before
        if is_new | ((before > 0) != side):
            add_row(X, row, weight_of(weights, row), plane, sums[side])
            if not is_new:
                add_row(X, row, -weight_of(weights, row), plane, sums[1 - side])


@on_threads
def survey_blocks(state: Any, n_blocks: int, first: int, last: int) -> None:
    """Sum the rows' offsets from an anchor. Their squared lengths go after the weight."""
    X, weights, rows, anchor, sums = state
    for block in range(first, last):
        part = rows[block * len(rows) // n_blocks : (block + 1) * len(rows) // n_blocks]
        sums[block, 0, sums.shape[2] - OCTET + 1] = spread(X, weights, part, anchor, sums[block])


@kernel
def descend(X: Any, planes: Array, children: Array, labels: Array, start: int, stop: int) -> None:
    """Walk rows from the root to a leaf, whose label is stored as ``~label``. A bad row gets -1."""
    for row in range(start, stop):
        node, check = 0, 0.0
        while node >= 0:
            margin = project(X, row, planes[node])
            node, check = children[node, np.int64(margin > 0)], check + margin * 0
        labels[row] = ~node if check == 0 else -1
