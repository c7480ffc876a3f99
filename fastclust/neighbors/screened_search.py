"""Neighbours among many features: screen every pair, and measure those within a row's ceiling."""

import math

import numpy as np

from fastclust.kernels.deciding_distance import deciding_distance, squared_distance, too_close_to_call
from fastclust.kernels.error_bounds import can_screen, lower_row_term, round_up
from fastclust.kernels.float32_screen import Centers, Panels, Span, pack
from fastclust.kernels.frames import screen_units
from fastclust.kernels.int8_codes import SEGMENT_WORDS, CodedCenters, Codes, encode
from fastclust.kernels.int8_screen import bound_by_bytes, bytes_cost, floats_cost
from fastclust.neighbors.collectors import LATER_ROWS, OTHER_ROWS, Found, ceiling, offer, sort_heap
from fastclust.neighbors.initial_bounds import find_cutoffs, new_primer, prime
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load, scratch, store
from fastclust.simd.target import LANES, OCTET, ROWS
from fastclust.simd.tile import subtract_products
from fastclust.simd.vector import Vector, bits, first_lanes, lowest_bit, splat, where

_STRETCH = 20 * ROWS  # candidates that stay in cache while every panel meets them
_OFFER_COST = 100  # cycles
_PRIMED_PER_NEIGHBOR, _FEWEST_PRIMED, _MOST_PRIMED = 128, 2048, 2**16


@kernel
def scan_rows(
    X: Array,
    centers: Centers,
    coded: CodedCenters | None,
    max_cost_ratio: float,
    start: int,
    stop: int,
    found: Found,
) -> None:
    """Offer rows `start` to `stop` every one of the `centers` that the screen cannot rule out."""
    (n_centers, n_features), n_panels = centers.exact.shape, (stop - start + LANES - 1) // LANES
    panels = Panels(
        scratch(np.float32, n_panels, centers.shifted.shape[1], LANES), scratch(np.float32, n_panels, LANES)
    )
    n_words, square = (n_features + 3) // 4, scratch(np.float32, OCTET, OCTET)
    n_segments = (n_words + SEGMENT_WORDS - 1) // SEGMENT_WORDS
    codes = Codes(
        scratch(np.int32, n_panels, n_words, LANES),
        scratch(np.int32, n_panels, n_segments, LANES),
        scratch(np.float32, n_panels, 3, LANES),
    )
    k, rows = found.indices.shape[1], (X, centers.exact)
    n_primed = max(min(_PRIMED_PER_NEIGHBOR * k, _MOST_PRIMED), _FEWEST_PRIMED, 2 * k)
    n_primed = min(n_primed, n_centers) if k else 0
    primer, bounds = new_primer(n_primed, k), scratch(np.float32, (max(n_primed, _STRETCH) + ROWS) * LANES)
    ceilings, cutoffs = scratch(np.float32, n_panels * LANES), scratch(np.float32, LANES)
    units = round_up(screen_units(centers.frame))
    for panel in range(n_panels):
        top = start + panel * LANES
        pack(Span(X, None, top, min(top + LANES, stop)), centers.frame, square, panels, panel)
        if coded is not None:
            encode(panels, panel, codes, panel)
        store(ceilings, panel * LANES, splat(np.float32(found.limit * units)))

    first = start if found.admits == LATER_ROWS else 0
    share_measured = 8 * k / max(n_primed, 1)  # lately, for a panel, after bytes and any priming
    while first < n_centers:
        is_priming, candidates = first < n_primed, centers.all_indices[first:]
        count = n_primed if is_priming else min(_STRETCH, n_centers - first)
        for panel in range(n_panels):
            share_measured, by_bytes, top = 0.97 * share_measured, False, start + panel * LANES
            cost = bytes_cost(count, n_features) + count * share_measured * (_OFFER_COST + n_features / 2)
            if coded is not None and cost < max_cost_ratio * floats_cost(count, n_features):
                bound_by_bytes(panels, codes, panel, centers, coded, candidates, count, bounds)
                by_bytes = True
            if not by_bytes:
                _bound_by_floats(panels, panel, centers, first, count, bounds)
            unscreened = ~can_screen(load(panels.norms, (panel, 0)))
            pending, measured = bits(first_lanes(unscreened, stop - top)), 0
            if is_priming:
                lowest = find_cutoffs(bounds, count, k + (found.admits == OTHER_ROWS), primer.minima)
                store(cutoffs, 0, where(unscreened, math.inf, lowest))
                prime(X, top, min(top + LANES, stop), centers.exact, bounds, cutoffs, found, primer)
                for i in range(top, min(top + LANES, stop)):
                    ceilings[i - start] = ceiling(found, i) * units
                pending &= bits(load(ceilings, panel * LANES) > load(cutoffs, 0))
            position = 0 if pending else count
            while position < count:
                bound = load(bounds, position * LANES)
                lanes = bits(~(bound > load(ceilings, panel * LANES)) | unscreened) & pending
                if is_priming:
                    lanes &= bits(bound > load(cutoffs, 0))
                while lanes:
                    i, j = top + lowest_bit(lanes), first + position
                    squared = squared_distance(X, i, centers.exact, j)
                    if too_close_to_call(squared, found.limit, n_features):
                        # Either sum may have been reported as the radius.
                        squared = min(squared, deciding_distance(X, i, centers.exact, j))
                    offer(found, rows, i, j, squared)
                    ceilings[i - start] = ceiling(found, i) * units
                    lanes, measured = lanes & lanes - 1, measured + 1
                position += 1
                if not bits(unscreened):
                    position = _skip(bounds, position, count, load(ceilings, panel * LANES))
            if by_bytes:
                share_measured += (min(measured / count, 2) - share_measured) / 3
        first += count
    for i in range(start, stop):
        sort_heap(found, rows, i, primer.shortlist)


@helper
def _skip(bounds: Array, position: int, count: int, ceilings: Vector) -> int:
    """Pass over the candidates that every lane rules out."""
    everyone = (1 << LANES) - 1
    while position + 4 <= count:
        at = position * LANES
        front = (load(bounds, at) > ceilings) & (load(bounds, at + LANES) > ceilings)
        back = (load(bounds, at + 2 * LANES) > ceilings) & (load(bounds, at + 3 * LANES) > ceilings)
        if bits(front & back) != everyone:
            break
        position += 4
    while position < count and bits(load(bounds, position * LANES) > ceilings) == everyone:
        position += 1
    return position


@helper
def _bound_by_floats(
    panels: Panels, panel: int, centers: Centers, first: int, count: int, bounds: Array
) -> None:
    n_features, theirs, everyone = centers.exact.shape[1], centers.half_norms, centers.all_indices
    ours = lower_row_term(load(panels.norms, (panel, 0)), n_features)
    for j in range(first, first + count, ROWS):
        starts = (
            ours + theirs[everyone[j]],
            ours + theirs[everyone[j + 1]],
            ours + theirs[everyone[j + 2]],
            ours + theirs[everyone[j + 3]],
            ours + theirs[everyone[j + 4]],
            ours + theirs[everyone[j + 5]],
        )
        tile = subtract_products(starts, panels.values, panel, centers.shifted, (everyone, j), n_features)
        at = (j - first) * LANES
        store(bounds, at, tile[0])
        store(bounds, at + LANES, tile[1])
        store(bounds, at + 2 * LANES, tile[2])
        store(bounds, at + 3 * LANES, tile[3])
        store(bounds, at + 4 * LANES, tile[4])
        store(bounds, at + 5 * LANES, tile[5])
