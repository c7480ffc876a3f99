"""Eager swaps, as in FasterPAM (Schubert and Rousseeuw, 2021).

`rows` has the shape (n_candidates, n_items), and holds each candidate's distances to all items. A swap's
*cost* is what it adds to the loss. Given each item's two nearest medoids, one pass over a candidate's row
finds the cost of swapping it with every medoid. Eight candidates share a pass, one to a lane. An earlier swap
may outdate those costs, so each is computed again before its swap is made.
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
_MANY_MEDOIDS = 96  # with this many, few are near any one item, so a branch is quicker than vector code


class TwoNearest(NamedTuple):
    """For each item its two nearest medoids, as labels, and its distances to them."""

    labels: Array
    nearest: Array
    second_labels: Array
    second: Array


@kernel
def find_two_nearest(rows: Array, medoids: Array, two_nearest: TwoNearest) -> None:
    """Find every item's two nearest `medoids`, which are row numbers."""
    _reset(two_nearest, rows.shape[1])
    for label, row in enumerate(medoids):
        _insert_for_all(rows[row], label, two_nearest, rows.shape[1])


@kernel
def swap_eagerly(
    rows: Array, candidates: Array, thresholds: Array, medoids: Array, two_nearest: TwoNearest
) -> int:
    """Make each candidate's best swap if it costs less than its threshold, and count the swaps.

    `candidates` and `medoids` are row numbers. `medoids` and `two_nearest` are updated in place.
    """
    n_items = rows.shape[1]
    n_swaps = 0
    changes = scratch(rows, len(medoids), OCTET)
    square = scratch(rows, OCTET, OCTET)
    transposed = scratch(rows, OCTET, OCTET)
    stale = scratch(np.int32, n_items)
    distances = scratch(rows, padded(n_items))
    spare = _scratch_like(two_nearest)
    positions = scratch(np.intp, OCTET)
    batch = scratch(np.intp, OCTET)
    is_medoid = scratch(np.uint8, len(rows))
    for row in candidates:
        is_medoid[row] = False
    for row in medoids:
        is_medoid[row] = True
    position = 0
    while position < len(candidates):
        size = 0
        while size < OCTET and position < len(candidates):  # fill a batch, skipping the medoids
            positions[size] = position
            batch[size] = candidates[position]
            size += not is_medoid[candidates[position]]
            position += 1
        if size:
            _best_swaps(rows, batch[:size], two_nearest, changes, square, transposed)
        for lane in range(size):
            row = batch[lane]
            label = int(transposed[1, lane])
            threshold = thresholds[positions[lane]]
            looks_good = transposed[0, lane] < threshold and not is_medoid[row]
            if looks_good and _swap_cost(rows[row], label, two_nearest) < threshold:
                is_medoid[medoids[label]] = False
                is_medoid[row] = True
                medoids[label] = row
                n_swaps += 1
                n_stale = _replace_medoid(rows[row], label, two_nearest, stale)
                _recompute_two_nearest(rows, medoids, stale[:n_stale], two_nearest, spare, distances)
    return n_swaps


@allocator
def _scratch_like(two_nearest: TwoNearest) -> TwoNearest:
    labels = two_nearest.labels
    nearest = two_nearest.nearest
    n_padded = padded(len(two_nearest.labels))
    return TwoNearest(
        scratch(labels, n_padded),
        scratch(nearest, n_padded),
        scratch(labels, n_padded),
        scratch(nearest, n_padded),
    )


@subroutine
def _best_swaps(
    rows: Array, batch: Array, two_nearest: TwoNearest, changes: Array, square: Array, transposed: Array
) -> None:
    """Find the best swap of each candidate in the `batch`, one to a lane.

    The cost is left in ``transposed[0]``, and the label of the medoid to replace in ``transposed[1]``.
    `changes`, of shape (n_medoids, OCTET), and `square` are workspace.
    """
    for label in range(len(changes)):
        store(changes, (label, 0), zero_octet())
    gains = load_octet(changes, (0, 0))
    n_items = rows.shape[1]
    for first in range(0, n_items, OCTET):
        for lane in range(OCTET):
            row = batch[min(lane, len(batch) - 1)]
            store(square, (lane, 0), load_octet(rows, (row, first), n_items - first))
        transpose_square(square, (0, 0), transposed, (0, 0))
        for item in range(first, min(first + OCTET, n_items)):
            distances = load_octet(transposed, (item - first, 0))
            label = two_nearest.labels[item]
            with_own = minimum(distances, two_nearest.nearest[item])
            gains += two_nearest.nearest[item] - with_own
            losses = minimum(distances, two_nearest.second[item]) - with_own
            store(changes, (label, 0), load_octet(changes, (label, 0)) + losses)
    least = load_octet(changes, (0, 0))
    cheapest = zero_octet()
    for label in range(1, len(changes)):
        losses = load_octet(changes, (label, 0))
        cheapest = where(losses < least, label, cheapest)
        least = minimum(losses, least)
    store(transposed, (0, 0), least - gains)
    store(transposed, (1, 0), cheapest)


@subroutine
def _swap_cost(distances: Array, label: int, two_nearest: TwoNearest) -> float:
    """The cost of one swap in float64, rounded up so that a tie is never taken for a gain."""
    changes = zero_octet()
    n_items = len(distances)
    for first in range(0, n_items, OCTET):
        count = n_items - first
        nearest = load_octet(two_nearest.nearest, first, count)
        second = load_octet(two_nearest.second, first, count)
        kept = where(load_octet(two_nearest.labels, first, count) == label, second, nearest)
        change = to_float64(minimum(load_octet(distances, first, count), kept)) - to_float64(nearest)
        changes += change + abs(change) * _ROUNDING
    return total(changes)


@subroutine
def _replace_medoid(distances: Array, label: int, two_nearest: TwoNearest, stale: Array) -> int:
    """Give `label` to a new medoid, which has these `distances` to the items.

    An item is *stale* if the old medoid was one of its two nearest, and the new one is beyond its second.
    Those are listed in `stale`, and their number is returned. The other items are updated.
    """
    labels, nearest, second_labels, second = two_nearest
    n_stale = 0
    for first in range(0, len(distances), OCTET):
        count = len(distances) - first
        new_distances = load_octet(distances, first, count)
        next_best = load_octet(second, first, count)
        was_nearest = load_octet(labels, first, count) == label
        was_second = load_octet(second_labels, first, count) == label
        had_label = was_nearest | was_second
        is_item = first_lanes(new_distances, min(count, OCTET))
        lanes = bits((had_label | (new_distances < next_best)) & is_item)
        stale_lanes = bits(had_label & (new_distances > next_best) & is_item)
        lanes ^= stale_lanes
        while stale_lanes:
            stale[n_stale] = first + lowest_bit(stale_lanes)
            n_stale += 1
            stale_lanes = stale_lanes & (stale_lanes - 1)
        while lanes:
            item = first + lowest_bit(lanes)
            if labels[item] == label:
                nearest[item] = distances[item]
            else:
                _insert(distances[item], label, two_nearest, item)
            lanes &= lanes - 1
    return n_stale


@subroutine
def _recompute_two_nearest(
    rows: Array, medoids: Array, stale: Array, two_nearest: TwoNearest, spare: TwoNearest, distances: Array
) -> None:
    """Recompute the two nearest medoids of the items that lost one.

    `spare` and `distances` are workspace.
    """
    n_padded = padded(len(stale))
    _reset(spare, n_padded)
    for label, row in enumerate(medoids):
        if len(medoids) >= _MANY_MEDOIDS:
            for i, item in enumerate(stale):
                if rows[row, item] < spare.second[i]:
                    _insert(rows[row, item], label, spare, i)
        else:
            for i, item in enumerate(stale):
                distances[i] = rows[row, item]
            _insert_for_all(distances, label, spare, n_padded)
    for i, item in enumerate(stale):
        two_nearest.labels[item] = spare.labels[i]
        two_nearest.nearest[item] = spare.nearest[i]
        two_nearest.second_labels[item] = spare.second_labels[i]
        two_nearest.second[item] = spare.second[i]


@helper
def _insert(distance: float, label: int, two_nearest: TwoNearest, item: int) -> None:
    """Put a medoid among an item's two nearest, in place of the second."""
    labels, nearest, second_labels, second = two_nearest
    is_nearest = distance < nearest[item]
    second_labels[item] = labels[item] if is_nearest else label
    labels[item] = label if is_nearest else labels[item]
    previous = nearest[item]
    nearest[item] = min(distance, previous)
    second[item] = max(distance, previous)


@helper
def _reset(two_nearest: TwoNearest, n_items: int) -> None:
    for item in range(n_items):
        two_nearest.labels[item] = two_nearest.second_labels[item] = 0
        two_nearest.nearest[item] = two_nearest.second[item] = np.inf


@helper
def _insert_for_all(distances: Array, label: int, two_nearest: TwoNearest, n_items: int) -> None:
    """Put one medoid among the two nearest of each of the first `n_items`, where it belongs there."""
    labels, nearest, second_labels, second = two_nearest
    for first in range(0, n_items, OCTET):
        count = n_items - first
        new_distances = load_octet(distances, first, count)
        old_labels = load_octet(labels, first, count)
        best = load_octet(nearest, first, count)
        next_best = load_octet(second, first, count)
        runner_up = where(new_distances < next_best, label, load_octet(second_labels, first, count))
        store_octet(second_labels, first, where(new_distances < best, old_labels, runner_up), count)
        store_octet(
            second, first, where(new_distances < best, best, minimum(new_distances, next_best)), count
        )
        store_octet(labels, first, where(new_distances < best, label, old_labels), count)
        store_octet(nearest, first, minimum(new_distances, best), count)
