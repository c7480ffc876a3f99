"""The nearest centre by way of bytes, which leave each row a few candidates.

Those are measured a pair at a time. Or, where a panel's rows share them and tight bounds will repay the
trouble, float32 searches that shortlist.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.error_bounds import NEVER, lower_row_term, round_up
from fastclust.kernels.float32_screen import (
    RUN,
    Centers,
    Panels,
    Ranking,
    Span,
    Workspace,
    decide,
    new_workspace,
    pack,
    position_of,
    rank,
    search_float32,
)
from fastclust.kernels.int8_codes import (
    ERROR,
    HAS_VNNI,
    IS_NATIVE,
    LENGTH,
    STEP,
    CodedCenters,
    Codes,
    byte_tile,
    coded_centers,
    encode,
    new_codes,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel, subroutine
from fastclust.simd.access import load, prefetch_row, scratch, store
from fastclust.simd.target import LANES, ROWS
from fastclust.simd.vector import (
    bits,
    minimum,
    multiply_add,
    reinterpret,
    splat,
    to_float32,
    where,
)

HINT_BITS = 10
MAX_COST_RATIO = 1.0 if IS_NATIVE else 0.0  # see `Screens`; infinity forces bytes
_SPEEDUP = 4 if HAS_VNNI else 3  # of the byte tile
_TYPICAL_SHORTLIST = 8
_LEAST_WORK_FOR_BYTES = 2**24  # rows x features x centres


class Int8Workspace(NamedTuple):
    """One thread's scratch arrays for the byte screen."""

    codes: Codes
    positions: Array  # of the shortlisted, in the list of candidates
    shortlist: Array
    bounds: Array  # of the shortlisted
    lately: Array  # what it has cost to decide among the candidates left, in one item


class Screens(NamedTuple):
    """Centres as both screens need them."""

    floats: Centers
    coded: CodedCenters | None
    max_cost_ratio: float  # bytes are used while they are expected to cost less than this many times float32


def screens_for(centers: Centers, n_rows: int) -> Screens:
    """Add the byte screen if this CPU has one, and it could pay."""
    n_centers, n_features = centers.exact.shape
    enough_work = MAX_COST_RATIO > 1 or (
        n_rows >= 4 * LANES and n_rows * centers.exact.size >= _LEAST_WORK_FOR_BYTES
    )
    cost = bytes_cost(n_centers, n_features) + floats_cost(_TYPICAL_SHORTLIST, n_features)
    cheaper = cost < MAX_COST_RATIO * floats_cost(n_centers, n_features)
    return Screens(centers, coded_centers(centers) if enough_work and cheaper else None, MAX_COST_RATIO)


@helper
def floats_cost(n_candidates: float, n_features: int) -> float:
    """Roughly, the cycles that a panel takes."""
    return n_candidates * (n_features + 5)


@helper
def bytes_cost(n_candidates: int, n_features: int) -> float:
    """The same for rounding a panel, and bounding the candidates."""
    return 100 + 3 * n_features + n_candidates * (n_features / _SPEEDUP + 10)


@allocator
def new_int8_workspace(centers: Centers) -> Int8Workspace:
    size, lately = centers.all_indices.shape[0] + LANES, scratch(np.float64, 1)
    lately[0] = 0
    lists = scratch(np.int32, size), scratch(np.int32, size)
    return Int8Workspace(
        new_codes(centers.exact.shape[1]), lists[0], lists[1], scratch(np.float32, size * LANES), lately
    )


@helper
def int8_is_cheaper(
    int8_work: Int8Workspace, n_candidates: int, n_features: int, max_cost_ratio: float
) -> bool:
    """Whether to use bytes on the next panel. A bad experience fades, so that they are tried again."""
    int8_work.lately[0] *= 0.98
    cost = bytes_cost(n_candidates, n_features) + int8_work.lately[0]
    return cost < max_cost_ratio * floats_cost(n_candidates, n_features)


@subroutine
def search_int8(
    span: Span,
    panels: Panels,
    codes: Codes,
    panel: int,
    centers: Centers,
    coded: CodedCenters,
    candidates: Array,
    n_candidates: int,
    work: Workspace,
    int8_work: Int8Workspace,
    by_pairs: bool,
) -> None:
    """As `search_float32`, but ``work.bounds`` gets the bytes' bounds, except for those on a shortlist."""
    ranking = bound_by_bytes(panels, codes, panel, centers, coded, candidates, n_candidates, work.bounds)
    if by_pairs:
        norms = load(panels.norms, (panel, 0))
        n_pairs = decide(span, norms, ranking, centers, candidates, n_candidates, work.bounds, work)
        cost = n_pairs * (8 * span.X.shape[1] + 800) / LANES
    else:
        store(work.labels, 0, position_of(ranking, n_candidates))
        n_searched = _search_shortlist(
            span, panels, panel, centers, candidates, n_candidates, work, int8_work
        )
        cost = floats_cost(n_searched, span.X.shape[1])
    int8_work.lately[0] += (cost - int8_work.lately[0]) / 3


@subroutine
def _search_shortlist(
    span: Span,
    panels: Panels,
    panel: int,
    centers: Centers,
    candidates: Array,
    n_candidates: int,
    work: Workspace,
    int8_work: Int8Workspace,
) -> int:
    """Give the likely candidates float32's bounds, which are far tighter, and count the searches.

    ``work.labels`` holds the position of each lane's most promising. Those are searched first, which bounds
    its nearest from above. The shortlist is of the candidates that are within that bound, in some lane.
    """
    n_promising = 0
    for lane in range(LANES):
        int8_work.shortlist[n_promising] = candidates[work.labels[lane]]
        n_promising += bits(load(work.labels, 0) == work.labels[lane]) & (1 << lane) - 1 == 0
    store(int8_work.shortlist, n_promising, splat(np.int32(centers.exact.shape[0])))
    search_float32(span, panels, panel, centers, int8_work.shortlist, n_promising, int8_work.bounds, work)

    upper_bounds, n_listed = load(work.upper_bounds, 0), 0
    for position in range(n_candidates):
        int8_work.positions[n_listed] = position
        n_listed += bits(~(load(work.bounds, position * LANES) > upper_bounds)) != 0
    for entry in range(n_listed):
        int8_work.shortlist[entry] = candidates[int8_work.positions[entry]]
    store(int8_work.shortlist, n_listed, splat(np.int32(centers.exact.shape[0])))
    search_float32(span, panels, panel, centers, int8_work.shortlist, n_listed, int8_work.bounds, work)
    for entry in range(n_listed):
        store(work.bounds, int8_work.positions[entry] * LANES, load(int8_work.bounds, entry * LANES))
    return n_promising + n_listed


@helper
def bound_by_bytes(
    panels: Panels,
    codes: Codes,
    panel: int,
    centers: Centers,
    coded: CodedCenters,
    candidates: Array,
    n_candidates: int,
    bounds: Array,
) -> Ranking:
    """Bound every candidate, and rank them."""
    steps, errors = load(codes.sizes, (panel, STEP, 0)), load(codes.sizes, (panel, ERROR, 0))
    lengths = load(codes.sizes, (panel, LENGTH, 0)) + errors
    slack = (errors * coded.worst[LENGTH] + lengths * coded.worst[ERROR]) * steps
    half_norms = lower_row_term(load(panels.norms, (panel, 0)), centers.exact.shape[1])
    best = second = reinterpret(splat(np.float32(NEVER)))
    best_run = splat(np.int32(0))
    for first in range(0, n_candidates, ROWS):
        byte_tile(
            codes.words,
            panel,
            coded.words,
            (candidates, first),
            codes.words.shape[1],
            bounds,
            first * LANES,
            codes.offsets,
        )
    for run in range(0, n_candidates, RUN):
        previous = best
        for position in range(run, min(run + RUN, n_candidates)):
            center, products = candidates[position], to_float32(reinterpret(load(bounds, position * LANES)))
            bound = multiply_add(
                multiply_add(products, steps, slack),
                coded.negated_steps[center],
                half_norms + centers.half_norms[center],
            )
            best, second = rank(best, second, bound, position, bounds)
        best_run = where(best < previous, run, best_run)
    return Ranking(best, second, best_run, slack * round_up(2 * coded.worst[STEP]))


@kernel
def label_rows(
    X: Array,
    order: Array | None,
    centers: Centers,
    coded: CodedCenters | None,
    max_cost_ratio: float,
    labels: Array,
    hints: Array,
) -> None:
    """Label each of ``X[order]`` with its nearest centre.

    Unless `hints` is empty, it gets keys of `HINT_BITS`, under which rows in one part of a cluster sort
    together.
    """
    n_rows, (n_centers, n_features), work = labels.shape[0], centers.exact.shape, new_workspace(centers)
    if coded is not None:
        int8_work = new_int8_workspace(centers)
    for start in range(0, n_rows, LANES):
        span = Span(X, order, start, min(start + LANES, n_rows))
        pack(span, centers.frame, work.square, work.panels, 0)
        prefetch_rows(X, order, span.stop, n_rows)
        searched = False
        if coded is not None and int8_is_cheaper(int8_work, n_centers, n_features, max_cost_ratio):
            encode(work.panels, 0, int8_work.codes, 0)
            panels, codes, everyone = work.panels, int8_work.codes, centers.all_indices
            search_int8(span, panels, codes, 0, centers, coded, everyone, n_centers, work, int8_work, True)
            searched = True
        if not searched:
            search_float32(span, work.panels, 0, centers, centers.all_indices, n_centers, work.bounds, work)
        copy_labels(work, span, labels)
        if hints.shape[0]:
            runners_up = load(work.runners_up, 0)
            closeness = reinterpret(minimum(load(work.upper_bounds, 0) / runners_up * 7, 7) + 2.0**23) & 7
            store(work.labels, 0, (reinterpret(runners_up) & RUN - 1) << 3 | closeness)
            copy_labels(work, span, hints)


@helper
def prefetch_rows(X: Array, order: Array | None, start: int, stop: int) -> None:
    """Start fetching the next panel's rows, if they are scattered."""
    if order is not None:
        for position in range(start, min(start + LANES, stop)):
            prefetch_row(X, order[position])


@helper
def copy_labels(work: Workspace, span: Span, out: Array) -> None:
    """Write ``work.labels`` to the span's place in `out`."""
    if span.stop - span.start == LANES:
        store(out, span.start, load(work.labels, 0))
    else:
        for position in range(span.start, span.stop):
            out[position] = work.labels[position - span.start]
