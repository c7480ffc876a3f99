"""Edit distance by Myers' (1999) bit-parallel method in Hyyrö's form, with one string to a lane.

A column of the usual table is kept as two bit vectors, marking where it rises and where it falls. Each
character of the other string updates a word of cells of every lane at once.
"""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import load, scratch, store
from fastclust.simd.target import PANEL_BYTES
from fastclust.simd.vector import Vector, count_lane_bits, splat


class Strings(NamedTuple):
    """String i is ``letters[offsets[i]:offsets[i + 1]]``, in an alphabet numbered from 0."""

    letters: Array
    offsets: Array


@kernel
def fill_edits(
    rows: Strings,
    top: int,
    columns: Strings,
    left: int,
    order: Array,
    n_letters: int,
    like: Array,
    stopped: Array,
    out: Array,
) -> None:
    """Fill `out` for the rows from `top` on, and the columns ``left + order``, which are in order of length.

    Words have the dtype of `like`, which must also hold any length.
    It gives up, and leaves `out` unfinished, once another thread sets ``stopped[0]``.
    """
    lanes, word_bits = PANEL_BYTES // like.itemsize, 8 * like.itemsize
    slots, found, offsets = scratch(np.int32, n_letters), scratch(like, lanes), columns.offsets
    for letter in range(n_letters):
        slots[letter] = 0
    none = splat(like[0]) & 0
    for first in range(0, order.shape[0], lanes):
        if stopped[0]:
            return
        count, longest, n_slots, n_consecutive = min(lanes, order.shape[0] - first), 1, 1, 0
        for lane in range(count):
            j = left + order[first + lane]
            n_consecutive += order[first + lane] == order[first] + lane
            longest = max(longest, offsets[j + 1] - offsets[j])
            for at in range(offsets[j], offsets[j + 1]):
                is_new = slots[columns.letters[at]] == 0  # slot 0 is for letters that no lane has
                slots[columns.letters[at]] += is_new * n_slots
                n_slots += is_new
        n_words = (longest + word_bits - 1) // word_bits
        matches, state = scratch(like, n_slots * n_words * lanes), scratch(like, 3 * n_words * lanes)
        for row in range(n_slots * n_words):
            store(matches, row * lanes, none)
        for word in range(n_words):
            store(state, (3 * word + 2) * lanes, none)
        for lane in range(count):
            j = left + order[first + lane]
            for at in range(offsets[j + 1] - offsets[j]):
                word, bit = at // word_bits, 1 << at % word_bits
                matches[(slots[columns.letters[offsets[j] + at]] * n_words + word) * lanes + lane] |= bit
                state[(3 * word + 2) * lanes + lane] |= bit

        for row in range(out.shape[0]):
            start, stop = rows.offsets[top + row], rows.offsets[top + row + 1]
            store(
                found, 0, _distances(rows.letters, start, stop, slots, matches, state, n_words, none, stopped)
            )
            if n_consecutive == lanes:
                store(out, (row, order[first]), load(found, 0))
            else:
                for lane in range(count):
                    out[row, order[first + lane]] = found[lane]
        for lane in range(count):
            for at in range(offsets[left + order[first + lane]], offsets[left + order[first + lane] + 1]):
                slots[columns.letters[at]] = 0


@helper
def _distances(
    letters: Array,
    start: int,
    stop: int,
    slots: Array,
    matches: Array,
    state: Array,
    n_words: int,
    none: Vector,
    stopped: Array,
) -> Vector:
    """From one string to every lane's.

    Each word has three rows of `state`: rises, falls, and the cells in use.
    """
    lanes, top_bit, distances = PANEL_BYTES // state.itemsize, 8 * state.itemsize - 1, none + (stop - start)
    if n_words == 1:
        rises, falls, at = ~none, none, start
        while at < stop:
            rises, falls, _, _ = _advance(
                load(matches, slots[letters[at]] * lanes), rises, falls, none + 1, none
            )
            at += 1
        return distances + _net_rise(rises, falls, load(state, 2 * lanes))
    for place in range(0, 3 * n_words * lanes, 3 * lanes):
        store(state, place, ~none)
        store(state, place + lanes, none)
    for at in range(start, stop):
        if stopped[0]:
            break
        row, up, down = slots[letters[at]] * n_words, none + 1, none
        for word in range(n_words):
            place = 3 * word * lanes
            rises, falls, up, down = _advance(
                load(matches, (row + word) * lanes), load(state, place), load(state, place + lanes), up, down
            )
            store(state, place, rises)
            store(state, place + lanes, falls)
            up, down = up >> top_bit, down >> top_bit
    for place in range(0, 3 * n_words * lanes, 3 * lanes):
        distances += _net_rise(load(state, place), load(state, place + lanes), load(state, place + 2 * lanes))
    return distances


@helper
def _advance(
    matches: Vector, rises: Vector, falls: Vector, up: Vector, down: Vector
) -> tuple[Vector, Vector, Vector, Vector]:
    """One word of the next column.

    `up` and `down` carry the horizontal step from the word above to the one below.
    """
    matches |= down
    level = (((matches & rises) + rises) ^ rises) | matches | falls
    ups, downs = falls | ~(level | rises), level & rises
    above = ups << 1 | up
    return downs << 1 | down | ~(level | above), above & level, ups, downs


@helper
def _net_rise(rises: Vector, falls: Vector, in_use: Vector) -> Vector:
    return count_lane_bits(rises & in_use) - count_lane_bits(falls & in_use)
