"""Neighbours among many features: screen every pair, and measure those within a row's ceiling."""

import math

import numpy as np

from fastclust.kernels.access import load, scratch, store
from fastclust.kernels.bytes import SEGMENT_WORDS, CodedCenters, Codes, encode
from fastclust.kernels.collect import LATER_ROWS, Found, ceiling, offer, sort_heap
from fastclust.kernels.exact import deciding_distance, squared_distance, too_close_to_call
from fastclust.kernels.nearest import Centers, Panels, Span, pack
from fastclust.kernels.panels import OVERFLOW, UP, float32_error, screen_units
from fastclust.kernels.search import bound_by_bytes, bytes_cost, floats_cost
from fastclust.kernels.target import LANES, OCTET, ROWS
from fastclust.kernels.tile import dot_tile
from fastclust.kernels.vector import bits, first_lanes, lowest_bit
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

_STRETCH = 20 * ROWS  # candidates that stay in cache while every panel meets them


@kernel
def scan_rows(
    X: Array, centers: Centers, coded: CodedCenters | None, leeway: float, start: int, stop: int, found: Found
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
    bounds, ceilings = scratch(np.float32, (_STRETCH + ROWS) * LANES), scratch(np.float32, n_panels * LANES)
    for panel in range(n_panels):
        top = start + panel * LANES
        pack(Span(X, None, top, min(top + LANES, stop)), centers.frame, square, panels, panel)
        if coded is not None:
            encode(panels, panel, codes, panel)
        for i in range(top, top + LANES):
            ceilings[i - start] = (
                ceiling(found, i) * screen_units(centers.frame) * UP if i < stop else -math.inf
            )

    n_measured = 0.0  # lately, for a panel and a stretch, after bytes
    for first in range(start if found.admits == LATER_ROWS else 0, n_centers, _STRETCH):
        count, candidates = min(_STRETCH, n_centers - first), centers.everyone[first:]
        for panel in range(n_panels):
            n_measured, by_bytes = 0.97 * n_measured, False
            if coded is not None and bytes_cost(count, n_features, n_measured / 2) < leeway * floats_cost(
                count, n_features
            ):
                bound_by_bytes(panels, codes, panel, centers, coded, candidates, count, bounds)
                by_bytes = True
            if not by_bytes:
                _bound_by_floats(panels, panel, centers, candidates, count, bounds)
            unscreened = ~(load(panels.norms, (panel, 0)) < OVERFLOW)
            real, measured = bits(first_lanes(unscreened, stop - start - panel * LANES)), 0
            for position in range(count):
                lanes = (
                    bits(~(load(bounds, position * LANES) > load(ceilings, panel * LANES)) | unscreened)
                    & real
                )
                while lanes:
                    i, j = start + panel * LANES + lowest_bit(lanes), first + position
                    squared = squared_distance(X, i, centers.exact, j)
                    if too_close_to_call(squared, found.limit, n_features):
                        squared = deciding_distance(X, i, centers.exact, j)
                    offer(found, (X, centers.exact), i, j, squared)
                    ceilings[i - start] = ceiling(found, i) * screen_units(centers.frame) * UP
                    lanes, measured = lanes & lanes - 1, measured + 1
            if by_bytes:
                n_measured += (min(measured, 2 * count) - n_measured) / 3
    for i in range(start, stop):
        sort_heap(found, (X, centers.exact), i)


@helper
def _bound_by_floats(
    panels: Panels, panel: int, centers: Centers, candidates: Array, count: int, bounds: Array
) -> None:
    n_features = centers.exact.shape[1]
    half_norms = load(panels.norms, (panel, 0)) * ((1 - float32_error(n_features)) / 2)
    for first in range(0, count, ROWS):
        dot_tile(
            panels.values, panel, centers.shifted, (candidates, first), n_features, bounds, first * LANES
        )
    for position in range(count):
        store(
            bounds,
            position * LANES,
            half_norms + centers.half_norms[candidates[position]] - load(bounds, position * LANES),
        )
