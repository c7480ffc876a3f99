"""Edit distance by Myers' (1999) bit-parallel method in Hyyrö's form, with one string to a lane.

A column of the dynamic-programming table is kept as two bit vectors, which mark the cells where it rises
and where it falls by 1. Each character of the other string updates one word of cells in every lane at once.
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
    word_type: Array,
    stopped: Array,
    out: Array,
) -> None:
    """Fill `out` for the rows from `top` on, and the columns ``left + order``, which are in order of length.

    Words have the dtype of the array `word_type`, which must also hold the length of any string.
    It gives up, and leaves `out` unfinished, once another thread sets ``stopped[0]``.
    """
    lanes = PANEL_BYTES // word_type.itemsize
    word_bits = 8 * word_type.itemsize
    slots = scratch(np.int32, n_letters)  # each letter's row of `matches`
    found = scratch(word_type, lanes)
    offsets = columns.offsets
    for letter in range(n_letters):
        slots[letter] = 0
    zeros = splat(word_type[0]) & 0
    for first in range(0, order.shape[0], lanes):
        if stopped[0]:
            return

        # Number the letters that occur in this vector's strings.
        n_strings = min(lanes, order.shape[0] - first)
        longest = 1
        n_slots = 1
        n_consecutive = 0
        for lane in range(n_strings):
            j = left + order[first + lane]
            n_consecutive += order[first + lane] == order[first] + lane
            longest = max(longest, offsets[j + 1] - offsets[j])
            for at in range(offsets[j], offsets[j + 1]):
                is_new = slots[columns.letters[at]] == 0  # slot 0 is for letters that no lane has
                slots[columns.letters[at]] += is_new * n_slots
                n_slots += is_new

        # For each letter, set a bit wherever it occurs in a lane's string.
        n_words = (longest + word_bits - 1) // word_bits
        matches = scratch(word_type, n_slots * n_words * lanes)
        state = scratch(word_type, 3 * n_words * lanes)
        for row in range(n_slots * n_words):
            store(matches, row * lanes, zeros)
        for word in range(n_words):
            store(state, (3 * word + 2) * lanes, zeros)
        for lane in range(n_strings):
            j = left + order[first + lane]
            for at in range(offsets[j + 1] - offsets[j]):
                word = at // word_bits
                bit = 1 << (at % word_bits)
                matches[(slots[columns.letters[offsets[j] + at]] * n_words + word) * lanes + lane] |= bit
                state[(3 * word + 2) * lanes + lane] |= bit

        for row in range(out.shape[0]):
            start, stop = rows.offsets[top + row], rows.offsets[top + row + 1]
            distances = _distances(rows.letters, start, stop, slots, matches, state, n_words, zeros, stopped)
            store(found, 0, distances)
            if n_consecutive == lanes:
                store(out, (row, order[first]), load(found, 0))
            else:
                for lane in range(n_strings):
                    out[row, order[first + lane]] = found[lane]

        # Clear the slots for the next vector of strings.
        for lane in range(n_strings):
            j = left + order[first + lane]
            for at in range(offsets[j], offsets[j + 1]):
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
    zeros: Vector,
    stopped: Array,
) -> Vector:
    """The edit distance from ``letters[start:stop]`` to the string in each lane.

    Each word has three rows of `state`: rises, falls, and the cells in use.
    """
    lanes = PANEL_BYTES // state.itemsize
    top_bit = 8 * state.itemsize - 1
    distances = zeros + (stop - start)
    if n_words == 1:
        rises, falls = ~zeros, zeros
        at = start
        while at < stop:
            rises, falls, _, _ = _advance(
                load(matches, slots[letters[at]] * lanes), rises, falls, zeros + 1, zeros
            )
            at += 1
        return distances + _net_rise(rises, falls, load(state, 2 * lanes))
    for place in range(0, 3 * n_words * lanes, 3 * lanes):
        store(state, place, ~zeros)
        store(state, place + lanes, zeros)
    for at in range(start, stop):
        if stopped[0]:
            break
        row = slots[letters[at]] * n_words
        up, down = zeros + 1, zeros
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
    """Compute one word of the next column: its vertical rises and falls, then its horizontal ones.

    `up` and `down` carry the horizontal step from the word above to the one below.
    """
    matches |= down
    same_as_diagonal = (((matches & rises) + rises) ^ rises) | matches | falls
    ups = falls | ~(same_as_diagonal | rises)
    downs = same_as_diagonal & rises
    ups_above = (ups << 1) | up
    next_rises = (downs << 1) | down | ~(same_as_diagonal | ups_above)
    next_falls = ups_above & same_as_diagonal
    return next_rises, next_falls, ups, downs


@helper
def _net_rise(rises: Vector, falls: Vector, in_use: Vector) -> Vector:
    return count_lane_bits(rises & in_use) - count_lane_bits(falls & in_use)
