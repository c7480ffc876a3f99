"""The exact nearest centre to each row, by a float32 screen with one row in each SIMD lane.

A float32 tile gives a lower bound on half of every squared distance. The centre with the least bound is the
nearest if the runner-up's lower bound is above its upper bound. Otherwise the candidates that remain are
rechecked in float64. `error_bounds` explains both bounds.

Tiles take several centres at once. So lists of candidates are padded with a dummy centre, whose index is
``n_centers`` and whose bound is too large for it ever to be chosen.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.deciding_distance import is_nearer, squared_distance
from fastclust.kernels.error_bounds import (
    NEVER,
    can_screen,
    lower_center_term,
    lower_row_term,
    round_up_past_underflow,
    upper_bound,
)
from fastclust.kernels.frames import screen_units
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel, subroutine
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load, scratch, store
from fastclust.simd.panels import Frame, pack_panel, pick, shift_row
from fastclust.simd.target import LANES, OCTET, ROWS
from fastclust.simd.tile import subtract_products
from fastclust.simd.vector import (
    Vector,
    bits,
    count_bits,
    first_lanes,
    lowest_bit,
    maximum,
    minimum,
    reinterpret,
    splat,
    where,
)

_QUAD = 4  # centres in a tile; ranking takes the registers of the other two
RUN = 128  # a bound's lowest bits carry its position within a run of this many centres
_OFFSETS = np.arange(RUN, dtype=np.int32)  # broadcast from memory, which costs no arithmetic


class Centers(NamedTuple):
    """Centres as the search needs them. The last shifted row is the dummy centre."""

    exact: Array  # float64, (n_centers, n_features)
    shifted: Array  # float32, (n_centers + 1, padded(n_features))
    half_norms: Array  # float32, (n_centers + 1,): half squared lengths, lowered by the screen's error
    all_indices: Array  # int32: every centre's index, then the dummy's ROWS times
    frame: Frame


class Span(NamedTuple):
    """The rows in one panel: ``X[order[start:stop]]``, or ``X[start:stop]`` if `order` is None."""

    X: Array
    order: Array | None
    start: int
    stop: int


class Panels(NamedTuple):
    """Rows in the frame, one to a lane."""

    values: Array  # float32, (n_panels, padded(n_features), LANES)
    norms: Array  # squared lengths, (n_panels, LANES)


class Ranking(NamedTuple):
    """Each lane's two least bounds, as the integer keys that `rank` makes."""

    best: Vector
    second: Vector
    run: Vector  # where the run that holds the best begins
    slack: Vector  # how far a bound may be below the float32 screen's


class Workspace(NamedTuple):
    """One thread's scratch arrays, and what the last search found for each lane, in screen units."""

    square: Array
    panels: Panels
    bounds: Array  # a lower bound on each candidate, by position in the list
    labels: Array
    upper_bounds: Array  # an upper bound on the nearest centre
    runners_up: Array  # a lower bound on every other centre; its lowest bits hint at the second nearest
    measured: Array  # float64: squared distances to the labelled centres, where they were needed
    rivals: Array  # (n, 2): a centre that is still to be rechecked, and a mask of the lanes that need it


def centers_of(exact: Array, frame: Frame) -> Centers:
    """Prepare float64 centres for searching."""
    n_centers = len(exact)
    width = frame.origin.shape[1]
    shifted = np.empty((n_centers + 1, width), np.float32)
    half_norms = np.empty(n_centers + 1, np.float32)
    all_indices = np.minimum(np.arange(n_centers + ROWS, dtype=np.int32), n_centers)
    centers = Centers(exact, shifted, half_norms, all_indices, frame)
    map_ranges(functools.partial(shift_centers, centers), n_centers + 1, 5 + width / 4)
    return centers


@kernel
def shift_centers(centers: Centers, first: int, last: int) -> None:
    """Bring the screen's copy up to date with ``centers.exact``."""
    for center in range(first, last):
        shift_center(centers, center)


@subroutine
def shift_center(centers: Centers, center: int) -> None:
    is_real = center < centers.exact.shape[0]
    norm = math.inf
    if is_real:
        norm = shift_row(centers.exact, center, centers.frame, centers.shifted, center)
    if can_screen(norm):
        centers.half_norms[center] = lower_center_term(norm / 2, centers.exact.shape[1])
    else:  # a centre too large to screen is always a candidate
        centers.half_norms[center] = -NEVER if is_real else NEVER
        for feature in range(centers.shifted.shape[1]):
            centers.shifted[center, feature] = 0


@allocator
def new_workspace(centers: Centers) -> Workspace:
    n_centers, width = centers.shifted.shape
    return Workspace(
        scratch(np.float32, OCTET, OCTET),
        Panels(scratch(np.float32, 1, width, LANES), scratch(np.float32, 1, LANES)),
        scratch(np.float32, (n_centers + ROWS) * LANES),
        scratch(np.int32, LANES),
        scratch(np.float32, LANES),
        scratch(np.float32, LANES),
        scratch(np.float64, LANES),
        scratch(np.int64, n_centers + ROWS, 2),
    )


@subroutine
def pack(span: Span, frame: Frame, square: Array, panels: Panels, panel: int) -> None:
    """Pack a span of rows, and their squared lengths, into panel number `panel`."""
    norms = pack_panel(span.X, span.order, span.start, span.stop, frame, square, panels.values, panel)
    store(panels.norms, (panel, 0), norms)


@subroutine
def search_float32(
    span: Span,
    panels: Panels,
    panel: int,
    centers: Centers,
    candidates: Array,
    n_candidates: int,
    bounds: Array,
    work: Workspace,
) -> None:
    """Find each lane's nearest among the `candidates`, which are padded with dummies, and fill `bounds`.

    Bounds are ranked as integers, which is faster. That reverses the order of negative ones, but a
    negative runner-up forces a recheck anyway.
    """
    n_features = span.X.shape[1]
    norms = load(panels.norms, (panel, 0))
    half_norms = lower_row_term(norms, n_features)
    best = second = reinterpret(splat(np.float32(NEVER)))
    best_run = splat(np.int32(0))
    run = 0
    while run < n_candidates:
        previous = best
        first = run
        stop = min(run + RUN, n_candidates)
        while first < stop:
            starts = (
                half_norms + centers.half_norms[candidates[first]],
                half_norms + centers.half_norms[candidates[first + 1]],
                half_norms + centers.half_norms[candidates[first + 2]],
                half_norms + centers.half_norms[candidates[first + 3]],
            )
            quad = subtract_products(
                starts, panels.values, panel, centers.shifted, (candidates, first), n_features
            )
            best, second = rank(best, second, quad[0], first, bounds)
            best, second = rank(best, second, quad[1], first + 1, bounds)
            best, second = rank(best, second, quad[2], first + 2, bounds)
            best, second = rank(best, second, quad[3], first + 3, bounds)
            first += _QUAD
        best_run = where(best < previous, run, best_run)
        run = stop
    ranking = Ranking(best, second, best_run, splat(np.float32(0)))
    decide(span, norms, ranking, centers, candidates, n_candidates, bounds, work)


@helper
def decide(
    span: Span,
    norms: Vector,
    ranking: Ranking,
    centers: Centers,
    candidates: Array,
    n_candidates: int,
    bounds: Array,
    work: Workspace,
) -> int:
    """Put each lane's nearest in `work`, and return how many pairs had to be measured."""
    # The key's lowest bits hold a position, so allow for the most that they could have been.
    best = abs(reinterpret(ranking.best)) * (1 + RUN * 2.0**-22) + ranking.slack
    upper_bounds = where(can_screen(norms), upper_bound(best, norms, span.X.shape[1]), math.inf)
    # Subtracting RUN from a key makes it a lower bound again, whatever position its lowest bits hold.
    runners_up = reinterpret(maximum(ranking.second, RUN) - RUN)
    store(work.labels, 0, position_of(ranking, n_candidates))
    store(work.upper_bounds, 0, upper_bounds)
    store(work.runners_up, 0, runners_up)
    for lane in range(LANES):
        work.labels[lane] = candidates[work.labels[lane]]
    doubtful = bits(~(upper_bounds < runners_up) & first_lanes(upper_bounds, span.stop - span.start))
    return _recheck(span, doubtful, centers, candidates, n_candidates, bounds, work) if doubtful else 0


@helper
def position_of(ranking: Ranking, n_candidates: int) -> Vector:
    """Where each lane's best is in the list. A dummy's position becomes the last real one."""
    return minimum(ranking.run + (ranking.best & (RUN - 1)), n_candidates - 1)


@helper
def rank(best: Vector, second: Vector, bound: Vector, position: int, bounds: Array) -> tuple[Vector, Vector]:
    """Store a candidate's bounds, and return each lane's two least keys so far.

    A key is a bound read as an integer, with its lowest bits replaced by the candidate's position in its run.
    """
    store(bounds, position * LANES, bound)
    key = (reinterpret(bound) & -RUN) | _OFFSETS[position & (RUN - 1)]
    return minimum(best, key), minimum(second, maximum(best, key))


@subroutine
def _recheck(
    span: Span,
    lanes: int,
    centers: Centers,
    candidates: Array,
    n_candidates: int,
    bounds: Array,
    work: Workspace,
) -> int:
    """For a mask of lanes, measure every candidate that the screen could not rule out, and count those."""
    X = span.X
    waiting = lanes
    n_measured = count_bits(lanes)
    # Measure each lane's best candidate, which tightens its upper bound.
    while waiting:
        lane = lowest_bit(waiting)
        waiting &= waiting - 1
        i = pick(span.order, span.start + lane)
        work.measured[lane] = least = squared_distance(X, i, centers.exact, work.labels[lane])
        work.runners_up[lane] = 0
        if work.upper_bounds[lane] < math.inf:
            work.upper_bounds[lane] = round_up_past_underflow(least * screen_units(centers.frame))
        lanes ^= int(least != least) << lane  # drop a lane whose distance is NaN: it has no nearest centre

    # List, without a branch, the other candidates that are within some lane's upper bound.
    upper_bounds = load(work.upper_bounds, 0)
    best_centers = load(work.labels, 0)
    n_listed = 0
    for position in range(n_candidates):
        rivals = ~(load(bounds, position * LANES) > upper_bounds) & (best_centers != candidates[position])
        center = candidates[position]
        rival_lanes = lanes & bits(rivals)
        work.rivals[n_listed, 0], work.rivals[n_listed, 1] = center, rival_lanes
        n_listed += rival_lanes != 0

    # Measure those, and keep the nearest.
    for entry in range(n_listed):
        center, waiting = work.rivals[entry, 0], work.rivals[entry, 1]
        while waiting:
            lane = lowest_bit(waiting)
            waiting &= waiting - 1
            n_measured += 1
            i = pick(span.order, span.start + lane)
            squared = squared_distance(X, i, centers.exact, center)
            if is_nearer(X, i, centers.exact, center, squared, work.labels[lane], work.measured[lane]):
                work.labels[lane], work.measured[lane] = center, squared
    return n_measured
