"""Edit distance by Myers' (1999) bit-parallel method in Hyyrö's form, with one string to a lane.

A column of the usual table is kept as two bit vectors, marking where it rises and where it falls. Each
character of the other string updates 32 cells of every lane at once.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.access import load, scratch, store
from fastclust.kernels.target import LANES
from fastclust.kernels.vector import Vector, count_lane_bits, splat
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel


class Strings(NamedTuple):
    """String i is ``letters[offsets[i]:offsets[i + 1]]``, in an alphabet numbered from 0."""

    letters: Array
    offsets: Array


@kernel
def fill_edits(
    rows: Strings, top: int, columns: Strings, left: int, order: Array, n_letters: int, out: Array
) -> None:
    """Fill `out` for the rows from `top` on, and the columns ``left + order``, which are in order of length."""
    slots, found = scratch(np.int32, n_letters), scratch(np.int32, LANES)
    for letter in range(n_letters):
        slots[letter] = 0
    for first in range(0, order.shape[0], LANES):
        count, longest, n_slots = min(LANES, order.shape[0] - first), 1, 1
        for lane in range(count):
            j = left + order[first + lane]
            longest = max(longest, columns.offsets[j + 1] - columns.offsets[j])
            for at in range(columns.offsets[j], columns.offsets[j + 1]):
                if slots[columns.letters[at]] == 0:  # slot 0 is for letters that no lane has
                    slots[columns.letters[at]], n_slots = n_slots, n_slots + 1
        n_words = (longest + 31) >> 5
        matches, state = scratch(np.int32, n_slots * n_words, LANES), scratch(np.int32, 3 * n_words, LANES)
        for row in range(n_slots * n_words):
            store(matches, (row, 0), splat(np.int32(0)))
        for word in range(n_words):
            store(state, (3 * word + 2, 0), splat(np.int32(0)))
        for lane in range(count):
            start, stop = (
                columns.offsets[left + order[first + lane]],
                columns.offsets[left + order[first + lane] + 1],
            )
            for at in range(stop - start):
                matches[slots[columns.letters[start + at]] * n_words + (at >> 5), lane] |= 1 << (at & 31)
                state[3 * (at >> 5) + 2, lane] |= 1 << (at & 31)

        for row in range(out.shape[0]):
            start, stop = rows.offsets[top + row], rows.offsets[top + row + 1]
            store(found, 0, _distances(rows.letters, start, stop, slots, matches, state, n_words))
            for lane in range(count):
                out[row, order[first + lane]] = found[lane]
        for lane in range(count):
            for at in range(
                columns.offsets[left + order[first + lane]], columns.offsets[left + order[first + lane] + 1]
            ):
                slots[columns.letters[at]] = 0


@helper
def _distances(
    letters: Array, start: int, stop: int, slots: Array, matches: Array, state: Array, n_words: int
) -> Vector:
    """From one string to every lane's. Each word has three rows of `state`: rises, falls, and the cells in use."""
    none, ones, distances = splat(np.int32(0)), splat(np.int32(1)), splat(np.int32(stop - start))
    if n_words == 1:
        rises, falls, at = ~none, none, start
        while at < stop:
            rises, falls, _, _ = _advance(load(matches, (slots[letters[at]], 0)), rises, falls, ones, none)
            at += 1
        return distances + _net_rise(rises, falls, load(state, (2, 0)))
    for word in range(n_words):
        store(state, (3 * word, 0), ~none)
        store(state, (3 * word + 1, 0), none)
    for at in range(start, stop):
        row, up, down = slots[letters[at]] * n_words, ones, none
        for word in range(n_words):
            rises, falls = load(state, (3 * word, 0)), load(state, (3 * word + 1, 0))
            rises, falls, up, down = _advance(load(matches, (row + word, 0)), rises, falls, up, down)
            store(state, (3 * word, 0), rises)
            store(state, (3 * word + 1, 0), falls)
    for word in range(n_words):
        distances += _net_rise(
            load(state, (3 * word, 0)), load(state, (3 * word + 1, 0)), load(state, (3 * word + 2, 0))
        )
    return distances


@helper
def _advance(
    matches: Vector, rises: Vector, falls: Vector, up: Vector, down: Vector
) -> tuple[Vector, Vector, Vector, Vector]:
    """One word of the next column. `up` and `down` carry the horizontal step from the word above to the one below."""
    matches |= down
    level = (((matches & rises) + rises) ^ rises) | matches | falls
    ups, downs = falls | ~(level | rises), level & rises
    above = ups << 1 | up
    return downs << 1 | down | ~(level | above), above & level, ups >> 31, downs >> 31


@helper
def _net_rise(rises: Vector, falls: Vector, in_use: Vector) -> Vector:
    return count_lane_bits(rises & in_use) - count_lane_bits(falls & in_use)
