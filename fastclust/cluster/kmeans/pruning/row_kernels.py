"""Relabelling with one bound per row, after Hamerly (2010).

A row's *margin* is a lower bound on how much farther every other centre is than its own. It falls by the
drift of the centres. Rows whose margin is no longer positive are gathered into panels and searched again.
"""

import math

import numpy as np

from fastclust.kernels.error_bounds import lower_difference, round_down, round_up_past_underflow
from fastclust.kernels.float32_screen import Centers, Span, new_workspace, pack, search_float32, shift_center
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load, scratch, store
from fastclust.simd.target import LANES
from fastclust.simd.vector import square_root

_BATCH = 2048


@kernel
def follow_centers(centers: Centers, squared_shifts: Array, drifts: Array) -> None:
    """Update the float32 centres from ``centers.exact``, and write each cluster's drift.

    That is how far its own centre moved, plus the farthest that any other moved.
    """
    largest = second = 0.0
    for center in range(squared_shifts.shape[0]):
        second = max(second, min(largest, squared_shifts[center]))
        largest = max(largest, squared_shifts[center])
        shift_center(centers, center)
    for center in range(squared_shifts.shape[0]):
        own = squared_shifts[center]
        other = second if squared_shifts[center] == largest else largest
        drift = math.sqrt(own / 2) + math.sqrt(other / 2)
        drifts[center + 1] = round_up_past_underflow(drift * centers.frame.scale)


@kernel
def relabel_by_margins(
    X: Array,
    centers: Centers,
    drifts: Array,
    margins: Array,
    labels: Array,
    start: int,
    stop: int,
    moves: Array,
) -> int:
    """Update rows `start` to `stop`, list those that moved, and return how many did."""
    work = new_workspace(centers)
    stale = scratch(np.intp, _BATCH)
    new_margins = scratch(np.float32, LANES)
    n_moves = 0
    for batch in range(start, stop, _BATCH):
        n_stale = 0
        for row in range(batch, min(batch + _BATCH, stop)):
            margin = round_down(margins[row]) - drifts[labels[row] + 1]
            margins[row] = margin
            # Append without a branch: the entry counts only if the margin is not positive.
            stale[n_stale] = row
            n_stale += not margin > 0
        for first in range(0, n_stale, LANES):
            span = Span(X, stale, first, min(first + LANES, n_stale))
            pack(span, centers.frame, work.square, work.panels, 0)
            search_float32(
                span, work.panels, 0, centers, centers.all_indices, centers.exact.shape[0], work.bounds, work
            )
            farther = square_root(load(work.runners_up, 0))
            store(new_margins, 0, lower_difference(farther, square_root(load(work.upper_bounds, 0))))
            for lane in range(min(LANES, n_stale - first)):
                i = stale[first + lane]
                margins[i] = new_margins[lane]
                n_moves = set_label(labels, i, work.labels[lane], moves, n_moves)
    return n_moves


@helper
def set_label(labels: Array, i: int, label: int, moves: Array, n_moves: int) -> int:
    """Label a row, list it if that is a move, and return the new number of moves. It does not branch."""
    old = labels[i]
    moves[n_moves, 0] = i
    moves[n_moves, 1] = old
    moves[n_moves, 2] = label
    labels[i] = label
    return n_moves + (old != label)
