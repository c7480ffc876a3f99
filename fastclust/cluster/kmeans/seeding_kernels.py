"""The steps of greedy k-means++, served from a pool of candidates.

A row's *cost* is its squared distance to the nearest centre so far. Candidates are drawn in proportion
to cost, many at once, and one pass of the tile marks the few rows whose cost each might lower. Costs
fall as centres are added, so a candidate is then accepted with probability (cost now) / (cost when
drawn). That is rejection sampling: it is as if each had been drawn just when it was needed.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.deciding_distance import squared_distance
from fastclust.kernels.error_bounds import can_screen, lower_row_term
from fastclust.kernels.float32_screen import Centers, shift_center
from fastclust.kernels.frames import screen_units
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel, on_threads
from fastclust.simd.access import load, load_octet, prefetch, scratch, store
from fastclust.simd.panels import pack_panel
from fastclust.simd.target import LANES, OCTET, ROWS
from fastclust.simd.tile import dot_tile
from fastclust.simd.vector import bits, lowest_bit, total, zero_octet

WORD = 64  # rows to a word of marks
BLOCK = 8 * WORD  # rows that are summed together, so that sums do not depend on the threads


class CandidatePool(NamedTuple):
    """The state of one seeding. Per-row arrays are padded with zeros to whole blocks."""

    X: Array
    weights: Array  # empty if all are 1
    costs: Array
    rows: Array  # the candidates
    centers: Centers  # the candidates' values, prepared for the tile
    marks: Array  # int64, (n_candidates, n_words): a bit for each row whose cost a candidate may lower
    contenders: Array  # the candidates that compete in this step
    gains: Array  # (n_blocks, n_local_trials)


@kernel
def draw_rows(costs: Array, weights: Array, uniforms: Array, rows: Array) -> bool:
    """Draw a row for each of the `uniforms`, in proportion to weighted cost. False if that is all 0."""
    n_blocks = costs.shape[0] // BLOCK
    weighted = weights.shape[0] > 0
    cumulative = scratch(np.float64, n_blocks + 1)
    cumulative[0] = 0
    for block in range(n_blocks):
        sums = zero_octet()
        for i in range(block * BLOCK, (block + 1) * BLOCK, OCTET):
            sums += load_octet(costs, i) * load_octet(weights, i) if weighted else load_octet(costs, i)
        cumulative[block + 1] = cumulative[block] + total(sums)
    if not cumulative[n_blocks] > 0:
        return False
    for draw in range(uniforms.shape[0]):
        # Bisect for the block that holds the target, and then scan its rows.
        target = uniforms[draw] * cumulative[n_blocks]
        block = 0
        beyond = n_blocks
        while beyond - block > 1:
            middle = (block + beyond) // 2
            if cumulative[middle] <= target and cumulative[middle] < cumulative[n_blocks]:
                block = middle
            else:
                beyond = middle
        running_total = cumulative[block]
        for i in range(block * BLOCK, (block + 1) * BLOCK):
            chance = costs[i] * weights[i] if weighted else costs[i]
            if chance > 0:
                rows[draw] = i
                running_total += chance
                if running_total > target:
                    break
    return True


@kernel
def _load_candidates(pool: CandidatePool, n_candidates: int) -> None:
    """Copy the candidates' values into ``pool.centers``."""
    for candidate in range(n_candidates):
        for feature in range(pool.X.shape[1]):
            pool.centers.exact[candidate, feature] = pool.X[pool.rows[candidate], feature]
        shift_center(pool.centers, candidate)


@on_threads
def _mark_rows(pool: CandidatePool, n_candidates: int, first_word: int, last_word: int) -> None:
    """Mark each row whose float32 lower bound to a candidate does not exceed its cost."""
    X = pool.X
    centers = pool.centers
    n_rows, n_features = pool.X.shape
    square = scratch(np.float32, OCTET, OCTET)
    panel = scratch(np.float32, 1, centers.shifted.shape[1], LANES)
    products = scratch(np.float32, n_candidates + ROWS, LANES)
    scaled_costs = scratch(np.float32, LANES)
    words = scratch(np.int64, n_candidates)
    for word in range(first_word, last_word):
        for candidate in range(n_candidates):
            words[candidate] = 0
        for start in range(word * WORD, min((word + 1) * WORD, n_rows), LANES):
            norms = pack_panel(X, None, start, n_rows, centers.frame, square, panel, 0)
            for lane in range(0, LANES, OCTET):
                store(scaled_costs, lane, load_octet(pool.costs, start + lane) * screen_units(centers.frame))
            half_norms = lower_row_term(norms, n_features)
            lane_costs = load(scaled_costs, 0)
            unscreened = bits(~can_screen(norms))
            used_lanes = (1 << min(LANES, n_rows - start)) - 1
            for first in range(0, n_candidates, ROWS):
                dot_tile(panel, 0, centers.shifted, (centers.all_indices, first), n_features, products, first)
            for candidate in range(n_candidates):
                bounds = half_norms + centers.half_norms[candidate] - load(products, (candidate, 0))
                may_improve = (bits(bounds <= lane_costs) | unscreened) & used_lanes
                words[candidate] |= may_improve << (start & (WORD - 1))
        for candidate in range(n_candidates):
            pool.marks[candidate, word] = words[candidate]


@on_threads
def _try_candidates(pool: CandidatePool, commit: bool, first_block: int, last_block: int) -> None:
    """Sum each contender's gain in each block. With `commit`, lower the costs for the first one only."""
    X = pool.X
    costs = pool.costs
    weighted = pool.weights.shape[0] > 0
    marked = scratch(np.intp, BLOCK)
    for block in range(first_block, last_block):
        for contender in range(1 if commit else pool.contenders.shape[0]):
            candidate = pool.contenders[contender]
            n_marked = 0
            gain = 0.0
            for word in range(block * (BLOCK // WORD), (block + 1) * (BLOCK // WORD)):
                marks = pool.marks[candidate, word]
                while marks:
                    i = word * WORD + lowest_bit(marks)
                    marked[n_marked] = i
                    prefetch(X, (i, 0))
                    n_marked += 1
                    marks &= marks - 1
            for position in range(n_marked):
                row = marked[position]
                cost = min(costs[row], squared_distance(X, row, pool.centers.exact, candidate))
                gain += (costs[row] - cost) * (pool.weights[row] if weighted else 1.0)
                if commit:
                    costs[row] = cost
            pool.gains[block, contender] = gain


@kernel
def _promote_best(pool: CandidatePool) -> None:
    """Put the contender that gains most in first place. Ties go to the earlier one."""
    best = pool.contenders[0]
    best_gain = -1.0
    for contender in range(pool.contenders.shape[0]):
        gain = 0.0
        for block in range(pool.gains.shape[0]):
            gain += pool.gains[block, contender]
        if gain > best_gain:
            best = pool.contenders[contender]
            best_gain = gain
    pool.contenders[0] = best


def choose_from_pool(pool: CandidatePool, thresholds: Array, chosen: Array, n_chosen: int) -> int:
    """Add centres to `chosen` until the candidates run out, and return how many there then are.

    A candidate is accepted if its cost still exceeds its threshold.
    """
    n_candidates = thresholds.shape[0]
    n_local_trials = pool.contenders.shape[0]
    n_features = pool.X.shape[1]
    _load_candidates(pool, n_candidates)
    word_cost = WORD * (5 + n_features) * (0.3 + n_candidates / 45)
    _mark_rows(pool, n_candidates, pool.marks.shape[1], word_cost)
    n_accepted = 0
    for candidate in range(n_candidates):
        if pool.costs[pool.rows[candidate]] > thresholds[candidate] and n_chosen < chosen.shape[0]:
            pool.contenders[n_accepted] = candidate
            n_accepted += 1
            if n_accepted == n_local_trials:
                block_cost = 20 + BLOCK * (10 + n_features / 2) / n_chosen
                _try_candidates(pool, False, pool.gains.shape[0], n_local_trials * block_cost)
                _promote_best(pool)
                _try_candidates(pool, True, pool.gains.shape[0], block_cost)
                chosen[n_chosen] = pool.rows[pool.contenders[0]]
                n_chosen += 1
                n_accepted = 0
    return n_chosen


choose_from_pool_serially = kernel(choose_from_pool)
