"""Exact neighbours among many features, by screening every pair.

A pair is measured in float64 only if its lower bound is within the row's k-th distance so far, or within the
radius. The candidates take the place of the screens' centres. For the k nearest, a first batch of candidates
initialises the heaps: see `initial_bounds`.
"""

import math

import numpy as np

from fastclust.kernels.error_bounds import can_screen, lower_row_term, round_up
from fastclust.kernels.float32_screen import Centers, Panels, Span, pack
from fastclust.kernels.frames import screen_units
from fastclust.kernels.int8_codes import SEGMENT_WORDS, CodedCenters, Codes, encode
from fastclust.kernels.int8_screen import bound_by_int8, float32_cost, int8_cost
from fastclust.neighbors.collectors import (
    LATER_ROWS,
    OTHER_ROWS,
    Found,
    kth_distance,
    measure_and_offer,
    sort_heap,
)
from fastclust.neighbors.initial_bounds import find_cutoffs, initialize_heaps, new_heap_workspace
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load, scratch, store
from fastclust.simd.target import LANES, OCTET, ROWS
from fastclust.simd.tile import subtract_products
from fastclust.simd.vector import Vector, bits, first_lanes, lowest_bit, splat, where

_BATCH = 20 * ROWS  # so many candidates stay in cache while every panel is screened against them
_OFFER_COST = 100  # cycles

# The size of the first batch, which initialises the heaps.
_INITIAL_PER_NEIGHBOR = 128
_FEWEST_INITIAL = 2048
_MOST_INITIAL = 2**16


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
    n_centers, n_features = centers.exact.shape
    n_panels = (stop - start + LANES - 1) // LANES
    panels = Panels(
        scratch(np.float32, n_panels, centers.shifted.shape[1], LANES), scratch(np.float32, n_panels, LANES)
    )
    n_words = (n_features + 3) // 4
    square = scratch(np.float32, OCTET, OCTET)
    n_segments = (n_words + SEGMENT_WORDS - 1) // SEGMENT_WORDS
    codes = Codes(
        scratch(np.int32, n_panels, n_words, LANES),
        scratch(np.int32, n_panels, n_segments, LANES),
        scratch(np.float32, n_panels, 3, LANES),
    )
    k = found.indices.shape[1]
    rows = (X, centers.exact)
    n_initial = max(min(_INITIAL_PER_NEIGHBOR * k, _MOST_INITIAL), _FEWEST_INITIAL, 2 * k)
    n_initial = min(n_initial, n_centers) if k else 0
    heap_work = new_heap_workspace(n_initial, k)
    bounds = scratch(np.float32, (max(n_initial, _BATCH) + ROWS) * LANES)
    kth_distances = scratch(np.float32, n_panels * LANES)
    cutoffs = scratch(np.float32, LANES)
    units = round_up(screen_units(centers.frame))
    for panel in range(n_panels):
        top = start + panel * LANES
        pack(Span(X, None, top, min(top + LANES, stop)), centers.frame, square, panels, panel)
        if coded is not None:
            encode(panels, panel, codes, panel)
        store(kth_distances, panel * LANES, splat(np.float32(found.limit * units)))

    first = start if found.admits == LATER_ROWS else 0
    # A moving average of the pairs that a panel measures for each candidate, after the int8 screen.
    share_measured = 8 * k / max(n_initial, 1)
    while first < n_centers:
        is_initial = first < n_initial
        candidates = centers.all_indices[first:]
        count = n_initial if is_initial else min(_BATCH, n_centers - first)
        for panel in range(n_panels):
            share_measured *= 0.97  # it decays, so that int8 is retried
            by_int8 = False
            top = start + panel * LANES
            cost = int8_cost(count, n_features) + count * share_measured * (_OFFER_COST + n_features / 2)
            if coded is not None and cost < max_cost_ratio * float32_cost(count, n_features):
                bound_by_int8(panels, codes, panel, centers, coded, candidates, count, bounds)
                by_int8 = True
            if not by_int8:
                _bound_by_float32(panels, panel, centers, first, count, bounds)
            unscreened = ~can_screen(load(panels.norms, (panel, 0)))
            pending = bits(first_lanes(unscreened, stop - top))
            measured = 0
            if is_initial:
                n_needed = k + 1 if found.admits == OTHER_ROWS else k  # the row itself may be among them
                lowest = find_cutoffs(bounds, count, n_needed, heap_work.minima)
                store(cutoffs, 0, where(unscreened, math.inf, lowest))
                initialize_heaps(
                    X, top, min(top + LANES, stop), centers.exact, bounds, cutoffs, found, heap_work
                )
                for i in range(top, min(top + LANES, stop)):
                    kth_distances[i - start] = kth_distance(found, i) * units
                # A row whose k-th distance is within its cutoff needs no more of this batch.
                pending &= bits(load(kth_distances, panel * LANES) > load(cutoffs, 0))
            position = 0 if pending else count
            while position < count:
                bound = load(bounds, position * LANES)
                lanes = bits(~(bound > load(kth_distances, panel * LANES)) | unscreened) & pending
                if is_initial:
                    lanes &= bits(bound > load(cutoffs, 0))
                while lanes:
                    i, j = top + lowest_bit(lanes), first + position
                    measure_and_offer(found, X, i, centers.exact, j)
                    kth_distances[i - start] = kth_distance(found, i) * units
                    lanes &= lanes - 1
                    measured += 1
                position += 1
                if not bits(unscreened):
                    position = _skip_ruled_out(bounds, position, count, load(kth_distances, panel * LANES))
            if by_int8:
                share_measured += (min(measured / count, 2) - share_measured) / 3
        first += count
    for i in range(start, stop):
        sort_heap(found, rows, i, heap_work.shortlist)


@helper
def _skip_ruled_out(bounds: Array, position: int, count: int, kth_distances: Vector) -> int:
    """Return the next position whose candidate some lane cannot rule out, or `count`."""
    all_lanes = (1 << LANES) - 1
    while position + 4 <= count:
        at = position * LANES
        front = (load(bounds, at) > kth_distances) & (load(bounds, at + LANES) > kth_distances)
        back = (load(bounds, at + 2 * LANES) > kth_distances) & (load(bounds, at + 3 * LANES) > kth_distances)
        if bits(front & back) != all_lanes:
            break
        position += 4
    while position < count and bits(load(bounds, position * LANES) > kth_distances) == all_lanes:
        position += 1
    return position


@helper
def _bound_by_float32(
    panels: Panels, panel: int, centers: Centers, first: int, count: int, bounds: Array
) -> None:
    """Write the float32 lower bounds of `count` candidates, from `first` on."""
    n_features = centers.exact.shape[1]
    center_terms = centers.half_norms
    all_indices = centers.all_indices
    row_terms = lower_row_term(load(panels.norms, (panel, 0)), n_features)
    for j in range(first, first + count, ROWS):
        starts = (
            row_terms + center_terms[all_indices[j]],
            row_terms + center_terms[all_indices[j + 1]],
            row_terms + center_terms[all_indices[j + 2]],
            row_terms + center_terms[all_indices[j + 3]],
            row_terms + center_terms[all_indices[j + 4]],
            row_terms + center_terms[all_indices[j + 5]],
        )
        tile = subtract_products(starts, panels.values, panel, centers.shifted, (all_indices, j), n_features)
        at = (j - first) * LANES
        store(bounds, at, tile[0])
        store(bounds, at + LANES, tile[1])
        store(bounds, at + 2 * LANES, tile[2])
        store(bounds, at + 3 * LANES, tile[3])
        store(bounds, at + 4 * LANES, tile[4])
        store(bounds, at + 5 * LANES, tile[5])
