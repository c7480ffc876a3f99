"""Relabelling with one bound for each centre and each *block* of nearby rows.

A block's *margin* to a centre is a lower bound on how much farther that centre is than a row's own, over
the block's rows that have other labels. By the triangle inequality, a margin falls by at most the drift
of the two centres. A block whose margins are all positive is skipped. Any other is searched against the
centres whose margin is not positive, and those to which its rows are now *assigned*. So pruning skips
whole rows of the tile, and never branches on a single distance.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.error_bounds import NEVER, lower_difference, round_down
from fastclust.kernels.float32_screen import (
    Centers,
    Panels,
    Span,
    Workspace,
    new_workspace,
    pack,
    search_float32,
)
from fastclust.kernels.int8_codes import CodedCenters, Codes, encode
from fastclust.kernels.int8_screen import int8_is_cheaper, new_int8_workspace, prefetch_rows, search_int8
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load, load_octet, row_minima, scratch, store
from fastclust.simd.panels import padded
from fastclust.simd.target import LANES, OCTET
from fastclust.simd.vector import (
    bits,
    first_lanes,
    greatest,
    lowest_bit,
    maximum,
    minimum,
    splat,
    square_root,
    where,
)


class Blocks(NamedTuple):
    """Rows in sorted order, with their labels and bounds. Margins are square roots of screen units."""

    order: Array
    labels: Array  # in that order, padded to whole panels
    n_panels: int  # in a block
    margins: Array  # float32, (n_blocks, padded(n_centers))
    assigned: Array  # int64, (n_blocks, n_words): a bit for each centre that labels a row of the block
    panels: Panels  # as many of the first panels as memory allows
    codes: Codes
    by_pairs: bool  # whether the int8 screen's survivors are rechecked pair by pair, or as a shortlist


@kernel
def keep_panels(
    X: Array, centers: Centers, blocks: Blocks, coded: CodedCenters | None, first: int, last: int
) -> None:
    """Pack panels `first` to `last` once, for all later iterations."""
    work = new_workspace(centers)
    for panel in range(first, last):
        span = Span(X, blocks.order, panel * LANES, min((panel + 1) * LANES, X.shape[0]))
        prefetch_rows(X, blocks.order, span.stop, X.shape[0])
        pack(span, centers.frame, work.square, work.panels, 0)
        store(blocks.panels.norms, (panel, 0), load(work.panels.norms, (0, 0)))
        for feature in range(X.shape[1]):
            store(blocks.panels.values, (panel, feature, 0), load(work.panels.values, (0, feature, 0)))
        if coded is not None:
            encode(work.panels, 0, blocks.codes, panel)


@kernel
def relabel_blocks(
    X: Array,
    centers: Centers,
    coded: CodedCenters | None,
    max_cost_ratio: float,
    drifts: Array,
    blocks: Blocks,
    labels: Array,
    first: int,
    last: int,
    moves: Array,
) -> tuple[int, int]:
    """Relabel blocks `first` to `last`. Returns the numbers of moves and of (panel, centre) searches."""
    n_rows, n_features = X.shape
    n_centers = centers.exact.shape[0]
    work = new_workspace(centers)
    if coded is not None:
        int8_work = new_int8_workspace(centers)
    candidates = scratch(np.int32, n_centers + LANES)
    gaps = scratch(np.float32, padded(n_centers), LANES)
    n_moves = n_searched = 0
    for block in range(first, last):
        n_candidates = _apply_drifts(blocks, block, drifts, n_centers, candidates)
        if n_candidates == 0:
            continue
        start, stop = block * blocks.n_panels * LANES, min((block + 1) * blocks.n_panels * LANES, n_rows)
        upper_bounds = splat(np.float32(0))
        moves_before = n_moves
        for top in range(start, stop, LANES):
            span = Span(X, blocks.order, top, min(top + LANES, n_rows))
            panels = blocks.panels
            panel = top // LANES
            is_kept = panel < panels.norms.shape[0]
            if not is_kept:
                panels = work.panels
                panel = 0
                pack(span, centers.frame, work.square, panels, panel)
                prefetch_rows(X, blocks.order, span.stop, n_rows)
            searched = False
            if coded is not None and int8_is_cheaper(int8_work, n_candidates, n_features, max_cost_ratio):
                if not is_kept:
                    encode(panels, panel, int8_work.codes, panel)
                codes = blocks.codes if is_kept else int8_work.codes
                searched = True
                by_pairs = blocks.by_pairs
                search_int8(
                    span,
                    panels,
                    codes,
                    panel,
                    centers,
                    coded,
                    candidates,
                    n_candidates,
                    work,
                    int8_work,
                    by_pairs,
                )
            if not searched:
                search_float32(span, panels, panel, centers, candidates, n_candidates, work.bounds, work)
            _update_gaps(work, candidates, n_candidates, gaps, top == start)
            upper_bounds = maximum(upper_bounds, load(work.upper_bounds, 0))
            n_searched += n_candidates
            n_moves = _record_moves(work, span, blocks, block, labels, moves, n_moves)
        _renew_margins(blocks, block, candidates, n_candidates, gaps, greatest(upper_bounds), work.bounds)
        if n_moves > moves_before:
            _drop_unassigned_centers(blocks, block, start, stop)
    return n_moves, n_searched


@helper
def _apply_drifts(blocks: Blocks, block: int, drifts: Array, n_centers: int, candidates: Array) -> int:
    """Lower a block's margins by the drifts, and list the centres to search.

    Returns their number, which is 0 if every margin is still positive.
    """
    own_drift = np.float32(0)
    for word in range(blocks.assigned.shape[1]):
        assigned = blocks.assigned[block, word]
        while assigned:
            own_drift = max(own_drift, drifts[64 * word + lowest_bit(assigned)])
            assigned &= assigned - 1
    n_candidates = any_expired = 0
    for word in range(blocks.assigned.shape[1]):
        expired = 0
        for center in range(64 * word, min(64 * word + 64, n_centers), OCTET):
            drift = load_octet(drifts, center) + own_drift
            margins = round_down(load_octet(blocks.margins, (block, center))) - drift
            store(blocks.margins, (block, center), margins)
            expired |= bits(~(margins > 0) & first_lanes(margins, n_centers - center)) << (center & 63)
        listed = expired | blocks.assigned[block, word]
        any_expired = any_expired | expired
        while listed:
            candidates[n_candidates] = 64 * word + lowest_bit(listed)
            n_candidates += 1
            listed &= listed - 1
    store(candidates, n_candidates, splat(np.int32(n_centers)))  # pad the list to whole tiles
    return n_candidates if any_expired else 0


@helper
def _update_gaps(work: Workspace, candidates: Array, n_candidates: int, gaps: Array, is_first: bool) -> None:
    """Keep, for each candidate and lane, the least gap in squared distance to a row's own centre."""
    labels = load(work.labels, 0)
    upper_bounds = load(work.upper_bounds, 0)
    for position in range(n_candidates):
        gap = where(labels == candidates[position], NEVER, load(work.bounds, position * LANES) - upper_bounds)
        store(gaps, (position, 0), gap if is_first else minimum(gap, load(gaps, (position, 0))))


@helper
def _renew_margins(
    blocks: Blocks,
    block: int,
    candidates: Array,
    n_candidates: int,
    gaps: Array,
    upper_bound: float,
    new_margins: Array,
) -> None:
    """Turn the candidates' gaps in squared distance into margins in distance.

    A gap gives the smallest margin where the row's own distance is greatest, so the block's largest
    `upper_bound` is safe for all its rows.
    """
    for position in range(0, n_candidates, OCTET):
        farther = square_root(maximum(row_minima(gaps, position) + upper_bound, 0))
        store(new_margins, position, lower_difference(farther, math.sqrt(upper_bound)))
    for position in range(n_candidates):
        blocks.margins[block, candidates[position]] = new_margins[position]


@helper
def _record_moves(
    work: Workspace, span: Span, blocks: Blocks, block: int, labels: Array, moves: Array, n_moves: int
) -> int:
    """Store a panel's new labels, append those that changed to `moves`, and return the new count."""
    found = load(work.labels, 0)
    moved = bits((found != load(blocks.labels, span.start)) & first_lanes(found, span.stop - span.start))
    while moved:
        position = span.start + lowest_bit(moved)
        label = work.labels[lowest_bit(moved)]
        moves[n_moves, 0] = blocks.order[position]
        moves[n_moves, 1] = blocks.labels[position]
        moves[n_moves, 2] = label
        labels[blocks.order[position]] = blocks.labels[position] = label
        blocks.assigned[block, label >> 6] |= 1 << (label & 63)
        n_moves += 1
        moved &= moved - 1
    return n_moves


@helper
def _drop_unassigned_centers(blocks: Blocks, block: int, start: int, stop: int) -> None:
    """Clear the bit of each centre that no longer labels a row of the block."""
    for word in range(blocks.assigned.shape[1]):
        assigned = blocks.assigned[block, word]
        while assigned:
            center = 64 * word + lowest_bit(assigned)
            lanes = 0
            for top in range(start, stop, LANES):
                lanes |= bits(load(blocks.labels, top) == center)
            center_bit = assigned & -assigned
            blocks.assigned[block, word] ^= center_bit * (lanes == 0)  # avoids a branch
            assigned &= assigned - 1


@kernel
def find_assigned_centers(blocks: Blocks, first: int, last: int) -> None:
    """Set the bit of each centre that labels a row, in blocks `first` to `last`."""
    size = blocks.n_panels * LANES
    for block in range(first, last):
        for top in range(block * size, min((block + 1) * size, blocks.order.shape[0]), LANES):
            labels = load(blocks.labels, top)
            unseen = bits(labels >= 0)
            while unseen:
                label = blocks.labels[top + lowest_bit(unseen)]
                blocks.assigned[block, label >> 6] |= 1 << (label & 63)
                unseen &= ~bits(labels == label)
