"""The plain Python definitions, behind the same drivers as the fast backends."""

import itertools
import math

import numpy as np

from fastclust.backends import Search
from fastclust.reference import distances, shuffle
from fastclust.runtime.checks import Array
from fastclust.runtime.magnitudes import LARGEST_FLOAT32_RESULT, SMALLEST_FLOAT32_RESULT, SMALLEST_SQUARE
from fastclust.runtime.plans import HALF, ROOT, MatrixPlan, Stubs


def unit_rows(X: Array, out: Array, is_zero: Array) -> None:
    for i, row in enumerate(X.tolist()):
        out[i] = distances.unit(row)
        is_zero[i] = not any(row)


def nearest(centers: Array, dtype: np.dtype, form: int, limit: float, n_rows: int) -> Search:
    candidates = centers.tolist()

    def search(X: Array, labels: Array, values: Array) -> bool:
        valid = True
        for i, row in enumerate(X.tolist()):
            label, squared = distances.nearest(row, candidates)
            # The limit may be a distance that a fast backend reported, and those sum in another order.
            if 0 < squared - limit < 1e-9 * limit:
                squared = distances.sum_by_octets(row, candidates[label])
            labels[i] = label if squared <= limit else -1
            valid &= _write(values, i, row, candidates[label], form)
        return valid

    return search


def fill_block(
    X: Array, Y: Array, plan: MatrixPlan, top: int, bottom: int, left: int, right: int, out: Array
) -> bool:
    rows = enumerate(X[top:bottom].tolist(), top)
    columns = enumerate(Y[left:right].tolist(), left)
    for (i, row), (j, column) in itertools.product(rows, columns):
        index = i * len(Y) + j
        if plan.condensed:
            if j <= i:
                continue
            index -= (i + 1) * (i + 2) // 2  # the entries on or below the diagonal, in rows 0 to i
        if not _write(out, index, row, column, plan.form):
            return False
    return True


def _in_form(squared: float, form: int) -> float:
    if form == ROOT:
        return math.sqrt(squared)
    if form == HALF:
        return min(squared / 2, 2)
    return squared


def _write(out: Array, index: int, first: list[float], second: list[float], form: int) -> bool:
    """Store a distance, and return whether it escaped overflow and underflow."""
    squared = distances.squared_distance(first, second)
    value = _in_form(squared, form)
    fits = out.itemsize == 8 or SMALLEST_FLOAT32_RESULT < value < LARGEST_FLOAT32_RESULT
    valid = squared < math.inf and (form == HALF or first == second or (squared >= SMALLEST_SQUARE and fits))
    out[index] = value if valid or out.itemsize == 8 else math.nan
    return valid


def mirror_block(matrix: Array, top: int, bottom: int, left: int, right: int) -> None:
    matrix[left:right, top:bottom] = matrix[top:bottom, left:right].T


def farthest_pairs(X: Array, rows: Array, blocks: Array, records: Array, pairs: Array) -> None:
    for block, (start, stop, begin, end) in enumerate(blocks):
        for pair in itertools.product(rows[start:stop], rows[begin:end]):
            i, j = sorted(pair)
            squared = distances.squared_distance(X[i].tolist(), X[j].tolist())
            is_farther = squared > records[block]
            wins_tie = squared == records[block] and [i, j] < pairs[block].tolist()
            if is_farther or wins_tie or math.isnan(squared):
                records[block] = squared
                pairs[block] = i, j


def count_buckets(key: int, start: int, stop: int, counts: Array) -> None:
    for position in range(start, stop):
        counts[shuffle.bucket_of(int(key), position, len(counts))] += 1


def scatter_stubs(
    stubs: Stubs, names: Array, key: int, start: int, stop: int, cursors: Array, out: Array
) -> None:
    for position in range(start, stop):
        bin_ = stubs.first_stub.searchsorted(position, "right") - 1
        vertex = stubs.first_vertex[bin_] + (position - stubs.first_stub[bin_]) // stubs.degrees[bin_]
        bucket = shuffle.bucket_of(int(key), position, len(cursors))
        out[cursors[bucket]] = names[vertex] if len(names) else vertex
        cursors[bucket] += 1


def shuffle_buckets(key: int, offsets: Array, start: int, stop: int, out: Array) -> None:
    for bucket in range(start, stop):
        items = out[offsets[bucket] : offsets[bucket + 1]]
        items[:] = shuffle.fisher_yates(items.tolist(), int(key), bucket)
