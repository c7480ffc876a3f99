"""Exact neighbours for a few queries, by streaming the int8 codes of rows that were prepared once.

A few queries are bound by memory, so the roles in the int8 screen are exchanged. The indexed rows fill the
lanes, at a quarter of their size, and the queries take the place of the centres. A row is measured in
float64 only if its lower bound is within the query's k-th distance so far, or within the radius.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastclust.kernels.error_bounds import can_screen, round_up
from fastclust.kernels.float32_screen import Centers, Panels, Span, pack, shift_center
from fastclust.kernels.frames import frame_of, screen_units
from fastclust.kernels.int8_codes import (
    ERROR,
    LENGTH,
    SEGMENT_WORDS,
    STEP,
    CodedCenters,
    Codes,
    encode,
    encode_centers,
)
from fastclust.kernels.int8_screen import bound_by_int8
from fastclust.neighbors.candidate_sort import new_shortlist
from fastclust.neighbors.collectors import Found, clear_heap, kth_distance, measure_and_offer, sort_heap
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import allocator, kernel
from fastclust.runtime.memory import aligned_empty
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load, scratch, store
from fastclust.simd.panels import Frame
from fastclust.simd.target import LANES, OCTET, ROWS
from fastclust.simd.vector import bits, first_lanes, lowest_bit

_SAMPLE_SIZE = 256


class CodedRows(NamedTuple):
    """Rows in a frame, quantised to int8, one to a lane."""

    frame: Frame
    panels: Panels  # only their norms are kept
    codes: Codes


def coded_rows(Y: Array) -> CodedRows:
    """Quantise rows for `scan_codes`."""
    n_panels = -(-len(Y) // LANES)
    n_words = -(-Y.shape[1] // 4)
    codes = Codes(
        words=aligned_empty((n_panels, n_words, LANES), np.int32),
        offsets=aligned_empty((n_panels, -(-n_words // SEGMENT_WORDS), LANES), np.int32),
        sizes=aligned_empty((n_panels, 3, LANES), np.float32),
    )
    panels = Panels(np.empty((0, 0, LANES), np.float32), aligned_empty((n_panels, LANES), np.float32))
    coded = CodedRows(frame_of(_typical_rows(Y), Y.dtype), panels, codes)
    map_ranges(functools.partial(_encode_rows, Y, coded), n_panels, LANES * Y.shape[1])
    return coded


def _typical_rows(Y: Array) -> Array:
    """The half of a sample that is nearest to its median. A frame around a huge row screens nothing."""
    sample = Y[:: 1 + len(Y) // _SAMPLE_SIZE]
    median = np.quantile(sample, 0.5, axis=0, method="lower")
    spreads = np.abs(sample.astype(float) - median).sum(axis=1)
    return read_only(sample[spreads <= np.median(spreads)])


@kernel
def _encode_rows(Y: Array, coded: CodedRows, first: int, last: int) -> None:
    """Fill panels `first` to `last`."""
    square = scratch(np.float32, OCTET, OCTET)
    packed = Panels(scratch(np.float32, 1, coded.frame.origin.shape[1], LANES), scratch(np.float32, 1, LANES))
    for panel in range(first, last):
        span = Span(Y, None, panel * LANES, min((panel + 1) * LANES, Y.shape[0]))
        pack(span, coded.frame, square, packed, 0)
        store(coded.panels.norms, (panel, 0), load(packed.norms, (0, 0)))
        encode(packed, 0, coded.codes, panel)


@kernel
def scan_codes(X: Array, Y: Array, coded: CodedRows, start: int, stop: int, found: Found) -> None:
    """Offer queries `start` to `stop` every row of `Y` that the screen cannot rule out.

    The queries must be at least as precise as the rows, since the frame's origin is rounded to their dtype.
    """
    n_queries = stop - start
    queries = _shifted_queries(X[start:stop], coded.frame)
    query_codes = _coded_queries(queries)
    bounds = scratch(np.float32, (n_queries + ROWS) * LANES)
    limits = scratch(np.float32, n_queries)  # each query's k-th distance, in the units of the bounds
    units = round_up(screen_units(coded.frame))
    for i in range(start, stop):
        clear_heap(found, i)
        limits[i - start] = kth_distance(found, i) * units

    for panel in range(coded.panels.norms.shape[0]):
        bound_by_int8(
            coded.panels, coded.codes, panel, queries, query_codes, queries.all_indices, n_queries, bounds
        )
        unscreened = ~can_screen(load(coded.panels.norms, (panel, 0)))
        real_lanes = bits(first_lanes(unscreened, Y.shape[0] - panel * LANES))
        for query in range(n_queries):
            lanes = bits(~(load(bounds, query * LANES) > limits[query]) | unscreened) & real_lanes
            while lanes:
                i, j = start + query, panel * LANES + lowest_bit(lanes)
                measure_and_offer(found, X, i, Y, j)
                limits[query] = kth_distance(found, i) * units
                lanes &= lanes - 1

    shortlist = new_shortlist(found.indices.shape[1])
    for i in range(start, stop):
        sort_heap(found, (X, Y), i, shortlist)


@allocator
def _shifted_queries(X: Array, frame: Frame) -> Centers:
    """As `centers_of` does, but without returning to Python, which would take longer than a small search."""
    n_queries = X.shape[0]
    all_indices = scratch(np.int32, n_queries + ROWS)
    for position in range(n_queries + ROWS):
        all_indices[position] = min(position, n_queries)
    shifted = scratch(np.float32, n_queries + 1, frame.origin.shape[1])
    queries = Centers(X, shifted, scratch(np.float32, n_queries + 1), all_indices, frame)
    for query in range(n_queries + 1):
        shift_center(queries, query)
    return queries


@allocator
def _coded_queries(queries: Centers) -> CodedCenters:
    """The same for `coded_centers`."""
    n_rows, width = queries.shifted.shape
    n_words = (queries.exact.shape[1] + 3) // 4
    coded = CodedCenters(
        scratch(np.int32, n_rows, n_words), scratch(np.float32, n_rows), scratch(np.float32, 3)
    )
    origin = scratch(np.float32, 1, width)
    for feature in range(width):
        origin[0, feature] = 0
    coded.worst[ERROR], coded.worst[LENGTH] = encode_centers(queries, Frame(origin, 1.0), coded, 0, n_rows)
    coded.worst[STEP] = 0
    for row in range(n_rows):
        coded.worst[STEP] = max(coded.worst[STEP], -coded.negated_steps[row])
    return coded
