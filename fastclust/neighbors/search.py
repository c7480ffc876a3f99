"""Exact nearest neighbours and pairs within a radius: their checks, and the gathering of their results."""

import bisect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust.kernels.sorting import sort_pairs
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.table import MetricName
from fastclust.neighbors.collectors import (
    ALL_PAIRS,
    LATER_ROWS,
    OTHER_ROWS,
    Found,
    new_ranking,
    room_for,
)
from fastclust.neighbors.methods import PAIRS_AT_ONCE, PreparedRows, search
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.magnitudes import SMALLEST_SQUARE
from fastclust.runtime.memory import available_bytes, require_memory
from fastclust.runtime.threads import map_ranges

_BYTES_PER_PAIR = 56  # at the peak, while the pairs are sorted
_FIRST_SAMPLE = 512
_FEWER_PAIRS = "lower the radius, or use nearest_neighbors, which keeps k for each item"


class Neighbors(NamedTuple):
    """For each row, its nearest first."""

    indices: Array
    distances: Array


class Pairs(NamedTuple):
    """Pairs in order of `i` and then `j`. Within one collection, ``i < j``."""

    i: Array
    j: Array
    distances: Array


def nearest_neighbors(X: Any, Y: Any = None, *, k: int = 1, metric: MetricName = "euclidean") -> Neighbors:
    """Find the `k` nearest items of `Y` to each item of `X`, exactly. Ties go to the lowest index.

    Parameters
    ----------
    X : rows, sets or strings
    Y : the same, optional
        By default the other items of `X` are searched.
    k : int
    metric : str or compiled function

    Returns
    -------
    indices, distances : arrays of shape (len(X), k)

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.nearest_neighbors(["cat", "dog", "cart"], metric="levenshtein").indices.ravel()
    array([2, 0, 0])
    """
    if Y is None:
        return find_nearest(Inputs(metric, None, X=X), k, OTHER_ROWS)
    return find_nearest(Inputs(metric, None, X=X, Y=Y), k, ALL_PAIRS)


def find_nearest(
    inputs: Inputs,
    k: int,
    admits: int,
    prepared: PreparedRows | None = None,
    max_distance: float | None = None,
) -> Neighbors:
    """The `k` nearest of ``inputs.Y``, which may be `prepared` already."""
    k = checks.as_count(k, "k")
    n_rows, n_columns = inputs.shape
    n_candidates = max(n_columns - 1, 0) if admits == OTHER_ROWS else n_columns
    if k > n_candidates:
        raise ValueError(f"k={k} is more than the {n_candidates} items there are to choose from")
    require_memory(24 * n_rows * k, f"{k:,} neighbours of {n_rows:,} items", "pass X a slice at a time")
    found = new_ranking(n_rows, k, admits)
    indices = found.indices
    values = found.distances
    if n_rows:
        search(inputs, found, lambda task: task(found), prepared)
    if n_rows and inputs.dtype == np.float64:  # only the first columns can hold values that underflowed
        width = bisect.bisect(range(k), SMALLEST_SQUARE, key=lambda column: values[:, column].min())
        inputs.require_no_underflow(np.arange(n_rows)[:, None], indices[:, :width], values[:, :width])
    if max_distance is not None:
        indices[values > inputs.metric.limit(max_distance, inputs.dtype)] = -1
    return Neighbors(indices, _distances(inputs, values))


def pairs_within(X: Any, radius: float, *, Y: Any = None, metric: MetricName = "euclidean") -> Pairs:
    """Find every pair of items that are no more than `radius` apart, exactly.

    Parameters
    ----------
    X : rows, sets or strings
    radius : float
        A pair whose distance `nearest_neighbors`, `assign` or `diameter` reports as `radius` is within it.
    Y : the same as `X`, optional
        Join two collections: each pair is then an item `i` of `X` and an item `j` of `Y`.
    metric : str or compiled function

    Returns
    -------
    i, j, distances : arrays
        In order of `i` and then `j`. Without `Y`, ``i < j``.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.pairs_within([[0], [5], [1]], 2)
    Pairs(i=array([0]), j=array([2]), distances=array([1.]))
    """
    if Y is None:
        return find_pairs(Inputs(metric, None, X=X), radius, LATER_ROWS)
    return find_pairs(Inputs(metric, None, X=X, Y=Y), radius, ALL_PAIRS)


def find_pairs(inputs: Inputs, radius: float, admits: int, prepared: PreparedRows | None = None) -> Pairs:
    """The pairs within `radius`. ``inputs.Y`` may be `prepared` already."""
    limit = inputs.metric.limit(checks.as_real(radius, "radius"), inputs.dtype)
    if admits == LATER_ROWS:
        _require_room_by_samples(inputs, limit)
    i, j, values = _unsorted_pairs(inputs, limit, admits, prepared)
    if inputs.dtype == np.float64:

        def check(start: int, stop: int) -> None:
            inputs.require_no_underflow(i[start:stop], j[start:stop], values[start:stop])

        map_ranges(check, len(i), 1)
    if len(i) < max(inputs.shape) / 16:  # counting would take longer over the items than over the pairs
        order = np.lexsort((j, i))
        i, j, values = i[order], j[order], values[order]
    else:
        sort_pairs(i, j, values, max(inputs.shape), PAIRS_AT_ONCE)
    return Pairs(i, j, _distances(inputs, values))


def _require_room_by_samples(inputs: Inputs, limit: float) -> None:
    """Refuse at once a radius for which a sample shows that the pairs are far too many to hold.

    The sample grows until it is conclusive. It stays small beside the search, which checks memory too.
    """
    n_items = inputs.shape[0]
    size = _FIRST_SAMPLE
    while 32 * size <= n_items:
        sample = inputs.subset(np.random.default_rng(0).choice(n_items, size, replace=False))
        try:
            count = len(_unsorted_pairs(sample, limit, LATER_ROWS)[0])
        except ValueError:  # the full search will report the bad input, with the right row numbers
            return
        scale = (n_items / size) ** 2
        generous_count = 4 * (count + 10)
        if generous_count * scale * _BYTES_PER_PAIR < available_bytes():
            return
        n_bytes = count * scale * _BYTES_PER_PAIR
        if count >= 1000 and n_bytes > 1.5 * available_bytes():  # beyond the error of such a sample
            require_memory(n_bytes, f"about {count * scale:,.0f} pairs", _FEWER_PAIRS)
        size *= 4


def _unsorted_pairs(
    inputs: Inputs, limit: float, admits: int, prepared: PreparedRows | None = None
) -> tuple[Array, Array, Array]:
    """The admitted pairs within the limit, and their deciding values."""
    template = Found(np.empty((0, 0), np.intp), np.empty((0, 0)), *room_for(0), limit, admits)
    sizes = [0]
    lists = []

    def gather(task: Callable[[Found], Any]) -> Any:
        """Run a task, and again with more room if it found too many."""
        needed = 2 * max(sizes[-4:]) + 2**16
        while True:
            pairs, values, n_pairs = room_for(needed)
            found = template._replace(pairs=pairs, values=values, n_pairs=n_pairs)
            result = task(found)
            count = int(n_pairs[0])
            total = sum(sizes) + count
            require_memory(_BYTES_PER_PAIR * total, f"over {total:,} pairs", _FEWER_PAIRS)
            if count <= needed:
                break
            needed = count
        sizes.append(count)
        lists.append((found.pairs[:count].copy(), found.values[:count].copy()))
        return result

    order = search(inputs, template, gather, prepared) if min(inputs.shape) else None
    stop = sum(sizes)
    i = np.empty(stop, np.intp)
    j = np.empty(stop, np.intp)
    values = np.empty(stop)
    while lists:
        pairs, part = lists.pop()
        place = slice(stop - len(part), stop)
        stop -= len(part)
        if order is None:
            i[place], j[place] = pairs.T
        else:
            first, second = order[pairs].T
            np.minimum(first, second, out=i[place])
            np.maximum(first, second, out=j[place])
        values[place] = part
    return i, j, values


def _distances(inputs: Inputs, values: Array) -> Array:
    """Convert deciding `values` to the distances that are reported, in place if the dtype is the same."""
    out = values if inputs.dtype == values.dtype else np.empty(values.shape, inputs.dtype)
    map_ranges(
        lambda start, stop: inputs.store(values[start:stop], out[start:stop]), len(values), values[:1].size
    )
    return out
