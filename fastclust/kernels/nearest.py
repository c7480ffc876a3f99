"""The nearest centre to each row, with one row per lane.

A float32 tile gives a lower bound on half of every squared distance. The centre with the least bound has
won if the runner-up's bound is out of reach of the error. Only if not are distances measured exactly.
docs/exactness.md derives the bound.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.access import load, scratch, store
from fastclust.kernels.exact import is_nearer, squared_distance
from fastclust.kernels.panels import (
    OVERFLOW,
    UNDERFLOW,
    Frame,
    float32_error,
    pack_panel,
    pick,
    screen_units,
    shift_row,
)
from fastclust.kernels.target import LANES, OCTET, ROWS
from fastclust.kernels.tile import subtract_products
from fastclust.kernels.vector import (
    Vector,
    bits,
    first_lanes,
    lowest_bit,
    maximum,
    minimum,
    reinterpret,
    splat,
    where,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel, subroutine

NEVER = 3e38  # the bound of the stand-in centre that fills a ragged tile
QUAD = 4  # centres in a tile; ranking takes the registers of the other two
_RUN = 128  # a bound's lowest bits carry its position within a run of this many centres
_OFFSETS = np.arange(_RUN, dtype=np.int32)  # broadcast from memory, which costs no arithmetic


class Centers(NamedTuple):
    """Centres as the search needs them. The last shifted row is the stand-in."""

    exact: Array  # float64, (n_centers, n_features)
    shifted: Array  # float32, (n_centers + 1, n_features rounded up to LANES)
    half_norms: Array  # float32, lowered by the screen's error
    everyone: Array  # int32: every centre's number, then ROWS stand-ins
    frame: Frame


class Workspace(NamedTuple):
    """One thread's scratch arrays for `search_panel`, and its findings for each lane."""

    square: Array
    panel: Array
    bounds: Array
    labels: Array
    reaches: Array  # an upper bound, in screen units, on the nearest centre
    runners_up: Array  # a lower bound on every other


def centers_of(exact: Array, frame: Frame) -> Centers:
    """Prepare float64 centres for searching."""
    n_centers, width = len(exact), exact.shape[1] + -exact.shape[1] % LANES
    shifted, half_norms = np.empty((n_centers + 1, width), np.float32), np.empty(n_centers + 1, np.float32)
    everyone = np.minimum(np.arange(n_centers + ROWS, dtype=np.int32), n_centers)
    centers = Centers(exact, shifted, half_norms, everyone, frame)
    shift_centers(centers)
    return centers


@kernel
def shift_centers(centers: Centers) -> None:
    """Bring the screen's copy up to date with ``centers.exact``."""
    for center in range(centers.shifted.shape[0]):
        shift_center(centers, center)


@subroutine
def shift_center(centers: Centers, center: int) -> None:
    is_real, norm = center < centers.exact.shape[0], math.inf
    if is_real:
        norm = shift_row(centers.exact, center, centers.frame, centers.shifted, center)
    if norm < OVERFLOW:
        centers.half_norms[center] = norm / 2 * (1 - float32_error(centers.exact.shape[1])) - UNDERFLOW
    else:  # a centre too large to screen is always a candidate
        centers.half_norms[center] = -NEVER if is_real else NEVER
        for feature in range(centers.shifted.shape[1]):
            centers.shifted[center, feature] = 0


@allocator
def new_workspace(centers: Centers) -> Workspace:
    n_centers, width = centers.shifted.shape
    return Workspace(
        scratch(np.float32, OCTET, OCTET),
        scratch(np.float32, 1, width, LANES),
        scratch(np.float32, (n_centers + QUAD) * LANES),
        scratch(np.int32, LANES),
        scratch(np.float32, LANES),
        scratch(np.float32, LANES),
    )


@subroutine
def search_panel(
    X: Array,
    rows: Array | None,
    start: int,
    stop: int,
    centers: Centers,
    candidates: Array,
    n_candidates: int,
    work: Workspace,
) -> None:
    """Search for up to `LANES` of the `rows`. The `candidates` ascend, and are followed by stand-ins."""
    norms = pack_panel(X, rows, start, stop, centers.frame, work.square, work.panel, 0)
    error = float32_error(X.shape[1])
    positions, least, runners_up = _screen(norms * ((1 - error) / 2), centers, candidates, n_candidates, work)
    reaches = (abs(least) * (1 + _RUN * 2.0**-22) + norms * (3 * error) + 4 * UNDERFLOW) * (
        1 / max(1 - 5 * error, 1e-9)
    )
    reaches = where(norms < OVERFLOW, reaches, math.inf)
    store(work.labels, 0, minimum(positions, n_candidates - 1))
    store(work.reaches, 0, reaches)
    store(work.runners_up, 0, runners_up)
    if n_candidates < centers.exact.shape[0]:
        for lane in range(LANES):
            work.labels[lane] = candidates[work.labels[lane]]
    doubtful = bits(~(reaches < runners_up) & first_lanes(reaches, min(stop - start, LANES)))
    while doubtful:
        lane = lowest_bit(doubtful)
        doubtful &= doubtful - 1
        _recheck(X, pick(rows, start + lane), centers, candidates, n_candidates, work, lane)


@helper
def _screen(
    half_norms: Vector, centers: Centers, candidates: Array, n_candidates: int, work: Workspace
) -> tuple[Vector, Vector, Vector]:
    """Bound every candidate's distance. Return each lane's position of the least bound, and its two least.

    Bounds are ranked as integers, which is faster. That reverses the order of negative ones, but a
    negative runner-up forces a recheck anyway.
    """
    best = second = reinterpret(splat(np.float32(NEVER)))
    best_run = splat(np.int32(0))
    for run in range(0, n_candidates, _RUN):
        previous, first, stop = best, run, min(run + _RUN, n_candidates)
        while first < stop:
            starts = (
                half_norms + _half_norm(centers, candidates, first),
                half_norms + _half_norm(centers, candidates, first + 1),
                half_norms + _half_norm(centers, candidates, first + 2),
                half_norms + _half_norm(centers, candidates, first + 3),
            )
            bounds = subtract_products(
                starts, work.panel, 0, centers.shifted, (candidates, first), centers.exact.shape[1]
            )
            best, second = _rank(best, second, bounds[0], first, work)
            best, second = _rank(best, second, bounds[1], first + 1, work)
            best, second = _rank(best, second, bounds[2], first + 2, work)
            best, second = _rank(best, second, bounds[3], first + 3, work)
            first += QUAD
        best_run = where(best < previous, run, best_run)
    return best_run + (best & _RUN - 1), reinterpret(best & -_RUN), reinterpret(second & -_RUN)


@helper
def _half_norm(centers: Centers, candidates: Array, position: int) -> float:
    return centers.half_norms[candidates[position]]


@helper
def _rank(
    best: Vector, second: Vector, bound: Vector, position: int, work: Workspace
) -> tuple[Vector, Vector]:
    store(work.bounds, position * LANES, bound)
    key = reinterpret(bound) & -_RUN | _OFFSETS[position & _RUN - 1]
    return minimum(best, key), minimum(second, maximum(best, key))


@subroutine
def _recheck(
    X: Array, i: int, centers: Centers, candidates: Array, n_candidates: int, work: Workspace, lane: int
) -> None:
    """Measure every candidate that the screen could not rule out."""
    label, screened = work.labels[lane], work.reaches[lane] < math.inf
    least = squared_distance(X, i, centers.exact, label)
    ceiling = least * screen_units(centers.frame) if screened else math.inf
    for position in range(n_candidates if least == least else 0):  # nothing is nearest to NaN
        if not work.bounds[position * LANES + lane] > ceiling and candidates[position] != label:
            squared = squared_distance(X, i, centers.exact, candidates[position])
            if is_nearer(X, i, centers.exact, candidates[position], squared, label, least):
                label, least = candidates[position], squared
    work.labels[lane], work.runners_up[lane] = label, 0


@kernel
def label_rows(X: Array, centers: Centers, labels: Array) -> None:
    """Label each row with its nearest centre."""
    work, n_rows = new_workspace(centers), X.shape[0]
    for start in range(0, n_rows, LANES):
        search_panel(X, None, start, n_rows, centers, centers.everyone, centers.exact.shape[0], work)
        if start + LANES <= n_rows:
            store(labels, start, load(work.labels, 0))
        else:
            for i in range(start, n_rows):
                labels[i] = work.labels[i - start]
