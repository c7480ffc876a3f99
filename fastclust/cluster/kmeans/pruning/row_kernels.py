"""Relabelling with one bound per row, after Hamerly (2010).

A row's *margin* is a lower bound on how much farther every other centre is than its own. Moving centres
erodes it. Rows whose margin is gone are gathered into panels and searched again.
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
def follow_centers(centers: Centers, squared_shifts: Array, erosion: Array) -> None:
    """Catch up with ``centers.exact``. A cluster's margins lose its own drift and the largest other."""
    largest = second = 0.0
    for center in range(squared_shifts.shape[0]):
        second = max(second, min(largest, squared_shifts[center]))
        largest = max(largest, squared_shifts[center])
        shift_center(centers, center)
    for center in range(squared_shifts.shape[0]):
        own, other = squared_shifts[center], second if squared_shifts[center] == largest else largest
        drift = math.sqrt(own / 2) + math.sqrt(other / 2)
        erosion[center + 1] = round_up_past_underflow(drift * centers.frame.scale)


@kernel
def relabel_by_margins(
    X: Array,
    centers: Centers,
    erosion: Array,
    margins: Array,
    labels: Array,
    start: int,
    stop: int,
    moves: Array,
) -> int:
    """Update rows `start` to `stop`, list those that moved, and return how many did."""
    work, stale, found = new_workspace(centers), scratch(np.intp, _BATCH), scratch(np.float32, LANES)
    n_moves = 0
    for batch in range(start, stop, _BATCH):
        n_stale = 0
        for row in range(batch, min(batch + _BATCH, stop)):
            i = stale[n_stale] = row
            margins[i] = margin = round_down(margins[i]) - erosion[labels[i] + 1]
            n_stale += not margin > 0
        for first in range(0, n_stale, LANES):
            span = Span(X, stale, first, min(first + LANES, n_stale))
            pack(span, centers.frame, work.square, work.panels, 0)
            search_float32(
                span, work.panels, 0, centers, centers.all_indices, centers.exact.shape[0], work.bounds, work
            )
            farther = square_root(load(work.runners_up, 0))
            store(found, 0, lower_difference(farther, square_root(load(work.upper_bounds, 0))))
            for lane in range(min(LANES, n_stale - first)):
                i = stale[first + lane]
                margins[i], n_moves = found[lane], set_label(labels, i, work.labels[lane], moves, n_moves)
    return n_moves


@helper
def set_label(labels: Array, i: int, label: int, moves: Array, n_moves: int) -> int:
    """Label a row, list it if that is a move, and return the new number of moves. It does not branch."""
    move, old = n_moves, labels[i]
    moves[move, 0], moves[move, 1], moves[move, 2], labels[i] = i, old, label, label
    return n_moves + (old != label)
