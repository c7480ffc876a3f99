"""Eager swaps, as in FasterPAM (Schubert and Rousseeuw, 2021), over one row of distances per candidate.

Knowing each item's two nearest medoids, one pass over a row prices that candidate's swap with every medoid.
Eight candidates share a pass, one to a lane. A swap that looks good is priced again before it is made.
"""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel, subroutine
from fastclust.simd.access import load_octet, scratch, store, store_octet, transpose_square
from fastclust.simd.panels import padded
from fastclust.simd.target import OCTET
from fastclust.simd.vector import (
    bits,
    first_lanes,
    lowest_bit,
    minimum,
    to_float64,
    total,
    where,
    zero_octet,
)

_ROUNDING = 1e-12  # the share of a sum that its rounding could account for
_MANY_MEDOIDS = 96  # from here on, so few are near an item that a branch beats a vector


class Service(NamedTuple):
    """For each item its two nearest medoids, as labels, and its distances to them."""

    labels: Array
    nearest: Array
    second_labels: Array
    second: Array


@kernel
def serve(rows: Array, medoids: Array, service: Service) -> None:
    """Find every item's two nearest `medoids`, which are row numbers."""
    _forget(service, rows.shape[1])
    for label, row in enumerate(medoids):
        _offer(rows[row], label, service, rows.shape[1])


@kernel
def sweep(rows: Array, candidates: Array, allowances: Array, medoids: Array, service: Service) -> int:
    """Make each candidate's best swap if it adds less than its allowance to the loss, and count the swaps."""
    n_items, n_swaps = rows.shape[1], 0
    changes, square, turned = scratch(rows, len(medoids), OCTET), scratch(rows, 8, 8), scratch(rows, 8, 8)
    orphans, distances, spare = scratch(np.int32, n_items), scratch(rows, padded(n_items)), _like(service)
    turns, batch, is_medoid = scratch(np.intp, OCTET), scratch(np.intp, OCTET), scratch(np.uint8, len(rows))
    for row in candidates:
        is_medoid[row] = False
    for row in medoids:
        is_medoid[row] = True
    turn = 0
    while turn < len(candidates):
        size = 0
        while size < OCTET and turn < len(candidates):
            turns[size], batch[size] = turn, candidates[turn]
            size, turn = size + (not is_medoid[candidates[turn]]), turn + 1
        if size:
            _price(rows, batch[:size], service, changes, square, turned)
        for lane in range(size):
            row, label, allowance = batch[lane], int(turned[1, lane]), allowances[turns[lane]]
            looks_good = turned[0, lane] < allowance and not is_medoid[row]
            if looks_good and _change(rows[row], label, service) < allowance:
                is_medoid[medoids[label]], is_medoid[row] = False, True
                medoids[label], n_swaps = row, n_swaps + 1
                n_orphans = _replace(rows[row], label, service, orphans)
                _adopt(rows, medoids, orphans[:n_orphans], service, spare, distances)
    return n_swaps


@allocator
def _like(service: Service) -> Service:
    labels, nearest, n = service.labels, service.nearest, padded(len(service.labels))
    return Service(scratch(labels, n), scratch(nearest, n), scratch(labels, n), scratch(nearest, n))


@subroutine
def _price(rows: Array, batch: Array, service: Service, changes: Array, square: Array, turned: Array) -> None:
    """Price each of the `batch`, by lane, leaving its best swap's change and label in `turned[:2]`."""
    for label in range(len(changes)):
        store(changes, (label, 0), zero_octet())
    gains, n_items = load_octet(changes, (0, 0)), rows.shape[1]
    for first in range(0, n_items, OCTET):
        for lane in range(OCTET):
            row = batch[min(lane, len(batch) - 1)]
            store(square, (lane, 0), load_octet(rows, (row, first), n_items - first))
        transpose_square(square, (0, 0), turned, (0, 0))
        for item in range(first, min(first + OCTET, n_items)):
            distances, label = load_octet(turned, (item - first, 0)), service.labels[item]
            with_own = minimum(distances, service.nearest[item])
            gains += service.nearest[item] - with_own
            losses = minimum(distances, service.second[item]) - with_own
            store(changes, (label, 0), load_octet(changes, (label, 0)) + losses)
    least, cheapest = load_octet(changes, (0, 0)), zero_octet()
    for label in range(1, len(changes)):
        losses = load_octet(changes, (label, 0))
        least, cheapest = minimum(losses, least), where(losses < least, label, cheapest)
    store(turned, (0, 0), least - gains)
    store(turned, (1, 0), cheapest)


@subroutine
def _change(distances: Array, label: int, service: Service) -> float:
    """What one swap adds to the loss, in float64, and rounded up so that a tie never passes for a gain."""
    changes, n_items = zero_octet(), len(distances)
    for first in range(0, n_items, OCTET):
        count = n_items - first
        nearest, second = load_octet(service.nearest, first, count), load_octet(service.second, first, count)
        kept = where(load_octet(service.labels, first, count) == label, second, nearest)
        change = to_float64(minimum(load_octet(distances, first, count), kept)) - to_float64(nearest)
        changes += change + abs(change) * _ROUNDING
    return total(changes)


@subroutine
def _replace(distances: Array, label: int, service: Service, orphans: Array) -> int:
    """Give a label to a new medoid. Lists and counts the orphans, whose second nearest is now unknown."""
    labels, nearest, second_labels, second = service
    n_orphans = 0
    for first in range(0, len(distances), OCTET):
        count = len(distances) - first
        offered, next_best = load_octet(distances, first, count), load_octet(second, first, count)
        had_it = (load_octet(labels, first, count) == label) | (
            load_octet(second_labels, first, count) == label
        )
        is_real = first_lanes(offered, min(count, OCTET))
        lanes = bits((had_it | (offered < next_best)) & is_real)
        lost = bits(had_it & (offered > next_best) & is_real)
        lanes ^= lost
        while lost:
            orphans[n_orphans] = first + lowest_bit(lost)
            n_orphans, lost = n_orphans + 1, lost & lost - 1
        while lanes:
            item = first + lowest_bit(lanes)
            if labels[item] == label:
                nearest[item] = distances[item]
            else:
                _insert(distances[item], label, service, item)
            lanes &= lanes - 1
    return n_orphans


@subroutine
def _adopt(
    rows: Array, medoids: Array, orphans: Array, service: Service, spare: Service, distances: Array
) -> None:
    """Serve the orphans afresh."""
    n_padded = padded(len(orphans))
    _forget(spare, n_padded)
    for label, row in enumerate(medoids):
        if len(medoids) >= _MANY_MEDOIDS:
            for i, item in enumerate(orphans):
                if rows[row, item] < spare.second[i]:
                    _insert(rows[row, item], label, spare, i)
        else:
            for i, item in enumerate(orphans):
                distances[i] = rows[row, item]
            _offer(distances, label, spare, n_padded)
    for i, item in enumerate(orphans):
        service.labels[item], service.nearest[item] = spare.labels[i], spare.nearest[i]
        service.second_labels[item], service.second[item] = spare.second_labels[i], spare.second[i]


@helper
def _insert(distance: float, label: int, service: Service, item: int) -> None:
    """Put a medoid among an item's two nearest, in place of the second."""
    labels, nearest, second_labels, second = service
    is_nearest = distance < nearest[item]
    second_labels[item] = labels[item] if is_nearest else label
    labels[item] = label if is_nearest else labels[item]
    nearest[item], second[item] = min(distance, nearest[item]), max(distance, nearest[item])


@helper
def _forget(service: Service, n_items: int) -> None:
    for item in range(n_items):
        service.labels[item] = service.second_labels[item] = 0
        service.nearest[item] = service.second[item] = np.inf


@helper
def _offer(distances: Array, label: int, service: Service, n_items: int) -> None:
    """Offer one medoid to the first `n_items`."""
    labels, nearest, second_labels, second = service
    for first in range(0, n_items, OCTET):
        count = n_items - first
        offered, old_labels = load_octet(distances, first, count), load_octet(labels, first, count)
        best, next_best = load_octet(nearest, first, count), load_octet(second, first, count)
        runner_up = where(offered < next_best, label, load_octet(second_labels, first, count))
        store_octet(second_labels, first, where(offered < best, old_labels, runner_up), count)
        store_octet(second, first, where(offered < best, best, minimum(offered, next_best)), count)
        store_octet(labels, first, where(offered < best, label, old_labels), count)
        store_octet(nearest, first, minimum(offered, best), count)
