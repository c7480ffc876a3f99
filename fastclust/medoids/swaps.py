"""Eager swaps, as in FasterPAM (Schubert and Rousseeuw, 2021), over one row of distances per candidate.

Knowing each item's two nearest medoids, one pass over a row prices that candidate's swap with every medoid.
Eight candidates share a pass, one to a lane. A swap that looks good is priced again before it is made.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.access import load_octet, scratch, store, store_octet, transpose_square
from fastclust.kernels.target import OCTET
from fastclust.kernels.vector import minimum, to_float64, total, where, zero_octet
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import allocator, helper, kernel, subroutine

_ROUNDING = 1e-12  # the share of a sum that its rounding could account for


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
    orphans, distances, spare = scratch(np.int32, n_items + 1), scratch(rows, n_items), _like(service)
    for first in range(0, len(candidates), OCTET):
        batch = candidates[first : first + OCTET]
        _price(rows, batch, service, changes, square, turned)
        for lane, row in enumerate(batch):
            label, allowance = _cheapest(changes, lane, medoids, row), allowances[first + lane]
            looks_good = label >= 0 and changes[label, lane] < allowance
            if looks_good and _change(rows[row], label, service) < allowance:
                medoids[label], n_swaps = row, n_swaps + 1
                _replace(rows, medoids, label, service, orphans, distances, spare)
    return n_swaps


@allocator
def _like(service: Service) -> Service:
    labels, nearest, n = service.labels, service.nearest, len(service.labels)
    return Service(scratch(labels, n), scratch(nearest, n), scratch(labels, n), scratch(nearest, n))


@subroutine
def _price(rows: Array, batch: Array, service: Service, changes: Array, square: Array, turned: Array) -> None:
    """What swapping each medoid, by row, for each of the `batch`, by lane, would add to the loss."""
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
    for label in range(len(changes)):
        store(changes, (label, 0), load_octet(changes, (label, 0)) - gains)


@helper
def _cheapest(changes: Array, lane: int, medoids: Array, row: int) -> int:
    """The best medoid to give up for a candidate, or -1 if that is a medoid already."""
    best, least = 0, changes[0, lane]
    for label, medoid in enumerate(medoids):
        if medoid == row:
            return -1
        if changes[label, lane] < least:
            best, least = label, changes[label, lane]
    return best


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
def _replace(
    rows: Array,
    medoids: Array,
    label: int,
    service: Service,
    orphans: Array,
    distances: Array,
    spare: Service,
) -> None:
    """Account for a new medoid. Orphans, who had the old one among their two, are served afresh."""
    n_orphans = 0
    for item in range(rows.shape[1]):
        orphans[n_orphans] = item
        n_orphans += (service.labels[item] == label) | (service.second_labels[item] == label)
    _offer(rows[medoids[label]], label, service, rows.shape[1])
    _forget(spare, n_orphans)
    for other, row in enumerate(medoids):
        for i in range(n_orphans):
            distances[i] = rows[row, orphans[i]]
        _offer(distances, other, spare, n_orphans)
    for i in range(n_orphans):
        item = orphans[i]
        service.labels[item], service.nearest[item] = spare.labels[i], spare.nearest[i]
        service.second_labels[item], service.second[item] = spare.second_labels[i], spare.second[i]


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
