"""The nearest centre to each row by the byte tile, with one centre per lane.

Rows are broadcast from where they lie, so each panel of centres can be run against just the rows that
need it. A batch of rows goes through three stages:

1. list, for each panel, the rows that might find their nearest centre in it;
2. run the tile over each list, for lower bounds on half the squared distances;
3. measure the few centres whose bound is within reach: in float32, and exactly if that is too close to call.

With one bound per row for each *group* of nearby centres, after Ding et al. (2015), the lists stay short
from one Lloyd iteration to the next. Panel p belongs to group ``p % n_groups``.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kernels.access import load, load_octet, prefetch_row, scratch, store
from fastclust.kernels.bytes import ERROR, HALF_NORM, LENGTH, STEP, CodedCenters, Codes, byte_tile, encode
from fastclust.kernels.exact import is_nearer, squared_distance
from fastclust.kernels.margins import set_label
from fastclust.kernels.nearest import NEVER, Centers
from fastclust.kernels.panels import DOWN, OVERFLOW, UNDERFLOW, UP, padded, pick, shift_row
from fastclust.kernels.target import LANES, OCTET, ROWS
from fastclust.kernels.vector import (
    bits,
    lane_numbers,
    least,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    reinterpret,
    splat,
    square_root,
    to_float32,
    total,
    where,
    zero_octet,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel, subroutine


class Bounds(NamedTuple):
    """What is known from one iteration to the next, as square roots of screen units."""

    reaches: Array  # per row: an upper bound on its own centre
    others: Array  # per row and group: a lower bound on all other centres
    drifts: Array  # per centre
    group_drifts: Array  # the largest in each group
    slots: Array  # each centre's


class Batch(NamedTuple):
    """One thread's scratch arrays. A *member* is a row's position in the batch."""

    rows: Array  # by member: its row of X
    coded_rows: Array  # its row of the codes
    shifted: Array
    leaders: Array  # the nearest centre so far, or -1
    leads: Array  # its float32 distance, in screen units
    first_leads: Array  # that of the centre measured first
    lists: Array  # per panel, the members to screen
    lengths: Array
    picks: Array
    bounds: Array  # a vector for each entry of each list
    places: Array  # by member and panel: where that vector is
    minima: Array  # and its least lane, or infinity if it was not screened


@allocator
def _new_batch(centers: Centers, n_panels: int) -> Batch:
    width = centers.shifted.shape[1]
    size = ROWS * max(4, min(min(2**14 // n_panels, 2**17 // width) // ROWS, 48))
    return Batch(
        scratch(np.intp, size),
        scratch(np.intp, size),
        scratch(np.float32, size, width),
        scratch(np.int32, size),
        scratch(np.float32, size),
        scratch(np.float32, size),
        scratch(np.int32, n_panels, size + 1),
        scratch(np.int32, n_panels),
        scratch(np.intp, size + ROWS),
        scratch(np.float32, n_panels * size + ROWS, LANES),
        scratch(np.int32, size, n_panels),
        scratch(np.float32, size, padded(n_panels)),
    )


@kernel
def label_by_bytes(
    X: Array,
    rows: Array | None,
    codes: Codes | None,
    centers: Centers,
    coded: CodedCenters,
    patience: float,
    labels: Array,
) -> int:
    """Label the `rows` in turn, and return how many were done.

    It gives up at a row that overflows, or once it has measured more than `patience` centres per row.
    Without `codes`, rows are rounded as they come.
    """
    n_rows, n_panels = labels.shape[0], coded.panels.shape[0]
    batch, n_measured = _new_batch(centers, n_panels), 0
    size = batch.rows.shape[0]
    fresh = Codes(scratch(np.int32, size, batch.shifted.shape[1] // 4), scratch(np.float32, size, 4))
    start, count = 0, min(4 * ROWS, n_rows)  # a small first batch, in case it does not pay
    while count > 0 and n_measured <= patience * start:
        for member in range(count):
            i = batch.rows[member] = pick(rows, start + member)
            prefetch_row(X, pick(rows, min(start + member + 4, n_rows - 1)))
            shift_row(X, i, centers.frame, batch.shifted, member)
            batch.coded_rows[member], batch.leaders[member] = i, -1
            if codes is None:
                batch.coded_rows[member] = member
                encode(batch.shifted, member, 127.0, 128, fresh, member)
                if not fresh.sizes[member, HALF_NORM] < OVERFLOW:
                    return start
            _clear_minima(batch, member)
        for panel in range(n_panels):
            batch.lengths[panel] = count
            for member in range(count):
                batch.lists[panel, member] = member
        n_measured += _search(X, fresh if codes is None else codes, centers, coded, batch, count, False)
        for member in range(count):
            labels[start + member] = batch.leaders[member]
        start, count = start + count, min(size, n_rows - start - count)
    return start


@kernel
def relabel_by_groups(
    X: Array,
    codes: Codes,
    centers: Centers,
    coded: CodedCenters,
    known: Bounds,
    labels: Array,
    start: int,
    stop: int,
    moves: Array,
) -> tuple[int, int, int]:
    """Update rows `start` to `stop`. Returns how many moved, panels were screened, and centres were measured."""
    n_panels = coded.panels.shape[0]
    batch, n_moves, n_screened, n_measured = _new_batch(centers, n_panels), 0, 0, 0
    while start < stop:
        count = 0
        while start < stop and count < batch.rows.shape[0]:
            batch.rows[count] = start
            count, start = count + _loosen(known, start, labels[start]), start + 1
        for panel in range(n_panels):
            batch.lengths[panel] = 0
        n_active = 0
        for position in range(count):
            i = batch.rows[n_active] = batch.coded_rows[n_active] = batch.rows[position]
            prefetch_row(X, batch.rows[min(position + 4, count - 1)])
            n_listed = _enlist(X, i, labels[i], codes, centers, known, batch, n_active)
            n_active, n_screened = n_active + (n_listed > 0), n_screened + n_listed
        n_measured += count + _search(X, codes, centers, coded, batch, n_active, True)
        for member in range(n_active):
            i = batch.rows[member]
            _tighten(known, i, labels[i], codes, batch, member)
            n_moves = set_label(labels, i, batch.leaders[member], moves, n_moves)
    return n_moves, n_screened, n_measured


@helper
def _loosen(known: Bounds, i: int, label: int) -> bool:
    """Allow for the drift of the centres, and return whether the row's label is then in doubt."""
    known.reaches[i] = reach = (known.reaches[i] + known.drifts[max(label, 0)]) * UP
    doubts = 0
    for group in range(0, known.others.shape[1], OCTET):
        others = load_octet(known.others, (i, group)) * DOWN - load_octet(known.group_drifts, group)
        store(known.others, (i, group), others)
        doubts |= bits(others <= reach)
    return doubts != 0


@helper
def _enlist(
    X: Array, i: int, label: int, codes: Codes, centers: Centers, known: Bounds, batch: Batch, member: int
) -> int:
    """Measure a row's own centre, list the row under each panel that is still in doubt, and count those."""
    shift_row(X, i, centers.frame, batch.shifted, member)
    batch.leaders[member], n_listed = label, 0
    if label >= 0:
        batch.leads[member] = lead = _measure(batch.shifted, member, centers.shifted, label)
        known.reaches[i] = math.sqrt(lead + _error(lead, codes, i)) * UP
    n_groups, n_panels = known.others.shape[1], batch.lengths.shape[0]
    for group in range(0, n_groups, OCTET):
        doubts = bits(load_octet(known.others, (i, group)) <= known.reaches[i])
        while doubts:
            panel = group + lowest_bit(doubts)
            doubts &= doubts - 1
            while panel < n_panels:
                length = batch.lengths[panel]
                batch.lists[panel, length], batch.lengths[panel] = (
                    member,
                    length + 1,
                )
                panel, n_listed = panel + n_groups, n_listed + 1
    _clear_minima(batch, member)
    return n_listed


@helper
def _clear_minima(batch: Batch, member: int) -> None:
    for panel in range(0, batch.minima.shape[1], OCTET):
        store(batch.minima, (member, panel), zero_octet() + math.inf)


@subroutine
def _search(
    X: Array, codes: Codes, centers: Centers, coded: CodedCenters, batch: Batch, count: int, bounding: bool
) -> int:
    """Stages 2 and 3. Returns how many centres were measured."""
    place = n_measured = 0
    for panel in range(coded.panels.shape[0]):
        length = batch.lengths[panel]
        for entry in range(length + ROWS if length else 0):
            batch.picks[entry] = batch.coded_rows[batch.lists[panel, min(entry, length - 1)]]
        for entry in range(0, length, ROWS):
            byte_tile(
                coded.panels,
                panel,
                codes.words,
                (batch.picks, entry),
                coded.panels.shape[1],
                batch.bounds,
                place + entry,
                coded.offsets,
            )
        steps, half_norms = load(coded.steps, panel * LANES), load(coded.half_norms, panel * LANES)
        for entry in range(length):
            member, i = batch.lists[panel, entry], batch.picks[entry]
            slack = codes.sizes[i, ERROR] * coded.worst[LENGTH] + codes.sizes[i, LENGTH] * coded.worst[ERROR]
            products = multiply_add(
                to_float32(reinterpret(load(batch.bounds, (place, 0)))), codes.sizes[i, STEP], slack
            )
            bounds = multiply_add(products, steps * -1, half_norms + codes.sizes[i, HALF_NORM])
            store(batch.bounds, (place, 0), bounds)
            batch.places[member, panel], batch.minima[member, panel] = place, least(bounds)
            place += 1
    for member in range(count):
        n_measured += _resolve(X, codes, centers, coded, batch, member, bounding)
    return n_measured


@helper
def _resolve(
    X: Array, codes: Codes, centers: Centers, coded: CodedCenters, batch: Batch, member: int, bounding: bool
) -> int:
    """Find a member's nearest centre. If `bounding`, keep what is measured as better bounds."""
    i, coded_row, n_measured = batch.rows[member], batch.coded_rows[member], 0
    first, first_lead = batch.leaders[member], batch.leads[member]
    if first < 0:
        first = coded.members[_most_promising(batch, member)]
        first_lead = _measure(batch.shifted, member, centers.shifted, first)
    leader, lead = first, first_lead
    error = _error(lead, codes, coded_row)  # which also holds for every nearer centre
    for octet in range(0, batch.minima.shape[1], OCTET):
        panels = bits(load_octet(batch.minima, (member, octet)) <= lead + error)
        while panels:
            panel = octet + lowest_bit(panels)
            panels &= panels - 1
            place = batch.places[member, panel]
            bounds = load(batch.bounds, (place, 0))
            lanes = bits(bounds <= lead + error)
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                center, distance = coded.members[panel * LANES + lane], first_lead
                if center != first:
                    distance, n_measured = (
                        _measure(batch.shifted, member, centers.shifted, center),
                        n_measured + 1,
                    )
                    if distance < lead - 2 * error or (
                        distance <= lead + 2 * error and _wins(X, i, centers.exact, center, leader)
                    ):
                        leader, lead = center, distance
                bounds = where(lane_numbers() == lane, distance - _error(distance, codes, coded_row), bounds)
            if bounding:
                store(batch.bounds, (place, 0), bounds)
                batch.minima[member, panel] = least(bounds)
    batch.leaders[member], batch.leads[member], batch.first_leads[member] = leader, lead, first_lead
    return n_measured


@helper
def _most_promising(batch: Batch, member: int) -> int:
    """The slot with the least bound."""
    minima = load_octet(batch.minima, (member, 0))
    for octet in range(OCTET, batch.minima.shape[1], OCTET):
        minima = minimum(minima, load_octet(batch.minima, (member, octet)))
    bound, panel = least(minima), 0
    for octet in range(0, batch.minima.shape[1], OCTET):
        found = bits(load_octet(batch.minima, (member, octet)) == bound)
        panel = octet + lowest_bit(found) if found else panel
    return panel * LANES + lowest_bit(bits(load(batch.bounds, (batch.places[member, panel], 0)) == bound))


@helper
def _measure(rows: Array, row: int, centers: Array, center: int) -> float:
    """Half the squared distance between two shifted vectors."""
    even = odd = splat(np.float32(0))
    feature = 0
    while feature < rows.shape[1]:
        differences = load(rows, (row, feature)) - load(centers, (center, feature))
        even, odd, feature = odd, multiply_add(differences, differences, even), feature + LANES
    return total(even + odd) * np.float32(0.5)


@helper
def _error(distance: float, codes: Codes, i: int) -> float:
    """Twice the most that `_measure` is off by."""
    share = np.float32((codes.words.shape[1] // 2 + 64) * 2.0**-24)
    return codes.sizes[i, HALF_NORM] * np.float32(2.0**-19) + distance * share + np.float32(UNDERFLOW)


@subroutine
def _wins(X: Array, i: int, centers: Array, center: int, leader: int) -> bool:
    return is_nearer(
        X,
        i,
        centers,
        center,
        squared_distance(X, i, centers, center),
        leader,
        squared_distance(X, i, centers, leader),
    )


@helper
def _tighten(known: Bounds, i: int, old_label: int, codes: Codes, batch: Batch, member: int) -> None:
    """Replace the bounds of the groups that were screened."""
    label, lead, n_groups = batch.leaders[member], batch.leads[member], known.others.shape[1]
    known.reaches[i] = math.sqrt(lead + _error(lead, codes, i)) * UP
    panel, lane = known.slots[label] // LANES, known.slots[label] % LANES
    if batch.minima[member, panel] < math.inf:
        bounds = load(batch.bounds, (batch.places[member, panel], 0))
        batch.minima[member, panel] = least(where(lane_numbers() == lane, NEVER, bounds))
    for group in range(0, n_groups, OCTET):
        minima, panel = load_octet(batch.minima, (member, group)), group + n_groups
        while panel < batch.minima.shape[1]:
            minima, panel = minimum(minima, load_octet(batch.minima, (member, panel))), panel + n_groups
        others = square_root(maximum(minima, 0)) * DOWN
        store(
            known.others, (i, group), where(minima < math.inf, others, load_octet(known.others, (i, group)))
        )
    if 0 <= old_label != label:  # the old centre is one of the others now
        group, lead = known.slots[old_label] // LANES % n_groups, batch.first_leads[member]
        known.others[i, group] = min(
            known.others[i, group], math.sqrt(max(lead - _error(lead, codes, i), 0)) * DOWN
        )
