"""The exact nearest centre to each row, by an int8 screen.

Products of quantised vectors give lower bounds that are cheaper and looser than the float32 screen's. They
leave each row a few candidates, which are rechecked in float64 a pair at a time. If the rows of a panel share
their candidates and the caller can use tight bounds, the float32 screen searches that shortlist instead.

A cost model chooses between int8 and float32 for each panel. The choice never changes a result.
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
    coded_centers,
    encode,
    int8_tile,
    new_codes,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel, subroutine
from fastclust.simd.access import load, prefetch_row, scratch, store
from fastclust.simd.target import LANES, ROWS
from fastclust.simd.vector import (
    Vector,
    bits,
    minimum,
    multiply_add,
    reinterpret,
    splat,
    to_float32,
    where,
)

HINT_BITS = 10
MAX_COST_RATIO = 1.0 if IS_NATIVE else 0.0  # see `Screens`; 0 forbids int8, and infinity forces it
_SPEEDUP = 4 if HAS_VNNI else 3  # of the int8 tile over the float32 tile
_TYPICAL_SHORTLIST = 8
_LEAST_WORK_FOR_INT8 = 2**24  # rows x features x centres
_RECHECK_COST_DECAY = 0.98


class Int8Workspace(NamedTuple):
    """One thread's scratch arrays for the int8 screen."""

    codes: Codes
    positions: Array  # where each shortlisted centre is in the list of candidates
    shortlist: Array  # the centres that int8 could not rule out
    bounds: Array  # their float32 bounds
    recent_recheck_cost: Array  # (1,): a moving average of the cycles spent on the candidates that int8 left


class Screens(NamedTuple):
    """Centres as both screens need them."""

    floats: Centers
    coded: CodedCenters | None
    max_cost_ratio: float  # int8 is used while its expected cost is below this multiple of float32's


def screens_for(centers: Centers, n_rows: int) -> Screens:
    """Add the int8 screen if this CPU has one, and it could save time."""
    n_centers, n_features = centers.exact.shape
    is_large = n_rows >= 4 * LANES and n_rows * centers.exact.size >= _LEAST_WORK_FOR_INT8
    enough_work = MAX_COST_RATIO > 1 or is_large
    cost = int8_cost(n_centers, n_features) + float32_cost(_TYPICAL_SHORTLIST, n_features)
    cheaper = cost < MAX_COST_RATIO * float32_cost(n_centers, n_features)
    return Screens(centers, coded_centers(centers) if enough_work and cheaper else None, MAX_COST_RATIO)


@helper
def float32_cost(n_candidates: float, n_features: int) -> float:
    """Roughly, the cycles that the float32 screen takes for one panel."""
    return n_candidates * (n_features + 5)


@helper
def int8_cost(n_candidates: int, n_features: int) -> float:
    """Roughly, the cycles that it takes to quantise one panel and bound its candidates in int8."""
    return 100 + 3 * n_features + n_candidates * (n_features / _SPEEDUP + 10)


@allocator
def new_int8_workspace(centers: Centers) -> Int8Workspace:
    size = centers.all_indices.shape[0] + LANES
    recent_recheck_cost = scratch(np.float64, 1)
    recent_recheck_cost[0] = 0
    return Int8Workspace(
        new_codes(centers.exact.shape[1]),
        scratch(np.int32, size),
        scratch(np.int32, size),
        scratch(np.float32, size * LANES),
        recent_recheck_cost,
    )


@helper
def int8_is_cheaper(
    int8_work: Int8Workspace, n_candidates: int, n_features: int, max_cost_ratio: float
) -> bool:
    """Whether to use int8 on the next panel.

    This decays the recent recheck cost by 2% a panel, so that int8 is retried.
    """
    int8_work.recent_recheck_cost[0] *= _RECHECK_COST_DECAY
    cost = int8_cost(n_candidates, n_features) + int8_work.recent_recheck_cost[0]
    return cost < max_cost_ratio * float32_cost(n_candidates, n_features)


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
    """As `search_float32`, but ``work.bounds`` gets int8 bounds, except for centres on a shortlist.

    With `by_pairs`, the candidates that remain are rechecked in float64. Otherwise float32 searches them.
    """
    ranking = bound_by_int8(panels, codes, panel, centers, coded, candidates, n_candidates, work.bounds)
    if by_pairs:
        norms = load(panels.norms, (panel, 0))
        n_pairs = decide(span, norms, ranking, centers, candidates, n_candidates, work.bounds, work)
        cost = _recheck_cost(n_pairs, span.X.shape[1])
    else:
        store(work.labels, 0, position_of(ranking, n_candidates))
        n_searched = _search_shortlist(
            span, panels, panel, centers, candidates, n_candidates, work, int8_work
        )
        cost = float32_cost(n_searched, span.X.shape[1])
    int8_work.recent_recheck_cost[0] += (cost - int8_work.recent_recheck_cost[0]) / 3


@helper
def _recheck_cost(n_pairs: int, n_features: int) -> float:
    """The cost of measuring pairs in float64, in the units of `float32_cost`."""
    return n_pairs * (8 * n_features + 800) / LANES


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
    """Search the likely candidates with the far tighter float32 screen, and return how many it searched.

    ``work.labels`` holds the position of each lane's best candidate under int8. Those are searched first,
    which gives each lane an upper bound. The shortlist is the candidates within that bound in some lane.
    """
    n_promising = 0
    for lane in range(LANES):
        int8_work.shortlist[n_promising] = candidates[work.labels[lane]]
        lanes_with_same_best = bits(load(work.labels, 0) == work.labels[lane])
        earlier_lanes = (1 << lane) - 1
        n_promising += (lanes_with_same_best & earlier_lanes) == 0  # list each centre once
    store(int8_work.shortlist, n_promising, splat(np.int32(centers.exact.shape[0])))
    search_float32(span, panels, panel, centers, int8_work.shortlist, n_promising, int8_work.bounds, work)

    upper_bounds = load(work.upper_bounds, 0)
    n_listed = 0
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
def bound_by_int8(
    panels: Panels,
    codes: Codes,
    panel: int,
    centers: Centers,
    coded: CodedCenters,
    candidates: Array,
    n_candidates: int,
    bounds: Array,
) -> Ranking:
    """Write every candidate's int8 lower bound to `bounds`, and return each lane's two least."""
    steps = load(codes.sizes, (panel, STEP, 0))
    errors = load(codes.sizes, (panel, ERROR, 0))
    lengths = load(codes.sizes, (panel, LENGTH, 0)) + errors
    product_errors = (errors * coded.worst[LENGTH] + lengths * coded.worst[ERROR]) * steps
    half_norms = lower_row_term(load(panels.norms, (panel, 0)), centers.exact.shape[1])
    best = second = reinterpret(splat(np.float32(NEVER)))
    best_run = splat(np.int32(0))
    for first in range(0, n_candidates, ROWS):
        int8_tile(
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
            center = candidates[position]
            products = to_float32(reinterpret(load(bounds, position * LANES)))
            bound = multiply_add(
                multiply_add(products, steps, product_errors),
                coded.negated_steps[center],
                half_norms + centers.half_norms[center],
            )
            best, second = rank(best, second, bound, position, bounds)
        best_run = where(best < previous, run, best_run)
    return Ranking(best, second, best_run, product_errors * round_up(2 * coded.worst[STEP]))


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

    Unless `hints` is empty, it gets a key of `HINT_BITS` bits for each row. Sorting a cluster by those keys
    brings together rows that are near each other.
    """
    n_rows = labels.shape[0]
    n_centers, n_features = centers.exact.shape
    work = new_workspace(centers)
    if coded is not None:
        int8_work = new_int8_workspace(centers)
    for start in range(0, n_rows, LANES):
        span = Span(X, order, start, min(start + LANES, n_rows))
        pack(span, centers.frame, work.square, work.panels, 0)
        prefetch_rows(X, order, span.stop, n_rows)
        searched = False
        if coded is not None and int8_is_cheaper(int8_work, n_centers, n_features, max_cost_ratio):
            encode(work.panels, 0, int8_work.codes, 0)
            panels = work.panels
            codes = int8_work.codes
            all_indices = centers.all_indices
            search_int8(span, panels, codes, 0, centers, coded, all_indices, n_centers, work, int8_work, True)
            searched = True
        if not searched:
            search_float32(span, work.panels, 0, centers, centers.all_indices, n_centers, work.bounds, work)
        copy_labels(work, span, labels)
        if hints.shape[0]:
            store(work.labels, 0, _hint_keys(work))
            copy_labels(work, span, hints)


@helper
def _hint_keys(work: Workspace) -> Vector:
    """Seven bits that identify the second nearest centre, then three for how close a second it is."""
    runners_up = load(work.runners_up, 0)
    ratios = minimum(load(work.upper_bounds, 0) / runners_up * 7, 7)
    closeness = reinterpret(ratios + 2.0**23) & 7  # the addition rounds to an integer in the lowest bits
    second_nearest = reinterpret(runners_up) & (RUN - 1)
    return (second_nearest << 3) | closeness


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
