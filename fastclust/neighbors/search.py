"""Exact neighbours without a distance matrix: by a k-d tree, by the screens, or a strip of rows at a time."""

import bisect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust.kernels.float32_screen import centers_of
from fastclust.kernels.frames import frame_of
from fastclust.kernels.int8_screen import screens_for
from fastclust.kernels.row_orders import order_by_position
from fastclust.kernels.sorting import sort_pairs
from fastclust.metrics import strips
from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.dense import DirectionsAndZeros
from fastclust.metrics.directions import directions
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.table import MetricName
from fastclust.neighbors.collectors import (
    ALL_PAIRS,
    LATER_ROWS,
    OTHER_ROWS,
    Found,
    collect_block,
    new_ranking,
    rank_directly,
    room_for,
)
from fastclust.neighbors.kd_tree import build_tree
from fastclust.neighbors.screened_search import scan_rows
from fastclust.neighbors.tree_search import search_tree
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.magnitudes import LARGEST_VALUE, SMALLEST_SQUARE, TINY_DATA
from fastclust.runtime.memory import available_bytes, require_memory
from fastclust.runtime.threads import map_items, map_ranges

PAIRS_AT_ONCE = 2**22  # the most that one call of a kernel lists or sorts, so that Ctrl-C gets through
_ROWS_AT_ONCE = 128  # the panels of so many rows stay in cache while the candidates stream by
_DIRECT_WORK = 2**16  # up to this many pairs times (features + k), no search is worth preparing
_BYTES_PER_PAIR = 56  # at the peak, while the pairs are sorted
_FIRST_SAMPLE = 512
_FEWER_PAIRS = "lower the radius, or use nearest_neighbors, which keeps k for each item"


class Neighbors(NamedTuple):
    """For each row, its nearest first."""

    indices: Array
    distances: Array


class Pairs(NamedTuple):
    """Pairs with ``i < j``, in order of `i` and then `j`."""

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
    inputs = Inputs(metric, None, X=X, **({} if Y is None else {"Y": Y}))
    k = checks.as_count(k, "k")
    n_rows, n_columns = inputs.shape
    n_candidates = max(n_columns - 1, 0) if Y is None else n_columns
    if k > n_candidates:
        raise ValueError(f"k={k} is more than the {n_candidates} items there are to choose from")
    require_memory(24 * n_rows * k, f"{k:,} neighbours of {n_rows:,} items", "pass X a slice at a time")
    found = new_ranking(n_rows, k, OTHER_ROWS if Y is None else ALL_PAIRS)
    indices = found.indices
    values = found.distances
    if n_rows:
        _search(inputs, found, lambda task: task(found))
    if n_rows and inputs.dtype == np.float64:  # only the first columns can hold values that underflowed
        width = bisect.bisect(range(k), SMALLEST_SQUARE, key=lambda column: values[:, column].min())
        inputs.require_no_underflow(np.arange(n_rows)[:, None], indices[:, :width], values[:, :width])
    return Neighbors(indices, _distances(inputs, values))


def pairs_within(X: Any, radius: float, *, metric: MetricName = "euclidean") -> Pairs:
    """Find every pair of items that are no more than `radius` apart, exactly.

    Parameters
    ----------
    X : rows, sets or strings
    radius : float
        A pair whose distance `nearest_neighbors`, `assign` or `diameter` reports as `radius` is within it.
    metric : str or compiled function

    Returns
    -------
    i, j, distances : arrays
        With ``i < j``, in order of `i` and then `j`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.pairs_within([[0], [5], [1]], 2)
    Pairs(i=array([0]), j=array([2]), distances=array([1.]))
    """
    inputs = Inputs(metric, None, X=X)
    limit = inputs.metric.limit(checks.as_real(radius, "radius"), inputs.dtype)
    _require_room_by_samples(inputs, limit)
    i, j, values = _unsorted_pairs(inputs, limit)
    if inputs.dtype == np.float64:

        def check(start: int, stop: int) -> None:
            inputs.require_no_underflow(i[start:stop], j[start:stop], values[start:stop])

        map_ranges(check, len(i), 1)
    sort_pairs(i, j, values, inputs.shape[0], PAIRS_AT_ONCE)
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
            count = len(_unsorted_pairs(sample, limit)[0])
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


def _unsorted_pairs(inputs: Inputs, limit: float) -> tuple[Array, Array, Array]:
    """The pairs ``i < j`` within the limit, and their deciding values."""
    template = Found(np.empty((0, 0), np.intp), np.empty((0, 0)), *room_for(0), limit, LATER_ROWS)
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

    order = _search(inputs, template, gather) if inputs.shape[0] else None
    stop = sum(sizes)
    i = np.empty(stop, np.intp)
    j = np.empty(stop, np.intp)
    values = np.empty(stop)
    while lists:
        pairs, part = lists.pop()
        first, second = (pairs if order is None else order[pairs]).T
        place = slice(stop - len(part), stop)
        stop -= len(part)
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


Runner = Callable[[Callable[[Found], Any]], Any]


def _search(inputs: Inputs, wanted: Found, run: Runner) -> Array | None:
    """Choose a method, and give `run` tasks that between them search every row.

    `run` calls each task with the place for its results. Returns the order of the rows, if it was changed.
    """
    if not inputs.screened:
        blocks = inputs.blocks()
        order = None
        if wanted.admits == LATER_ROWS and blocks.sizes is not None:
            order = blocks.sizes.argsort(kind="stable")
            blocks = inputs.subset(order).blocks()
        _search_strips(blocks, wanted, run)
        return order
    X = inputs.X
    Y = inputs.Y
    if inputs.metric.on_directions:
        checks.require_finite(**inputs.named)
        rows = directions(X)
        columns = rows if Y is X else directions(Y)
        if rows.is_zero.any() or columns.is_zero.any():
            _search_strips(DirectionsAndZeros(*rows, *columns), wanted, run)
            return None
        X = rows.rows
        Y = columns.rows
    elif not _have_safe_size([X] if Y is X else [X, Y]):
        checks.explain_failure(**inputs.named)
    n_rows, n_features = X.shape
    k = wanted.indices.shape[1]
    if k and n_rows * len(Y) * (n_features + k) <= _DIRECT_WORK:
        rank_directly(X, Y, wanted.admits == OTHER_ROWS, wanted.indices, wanted.distances)
    elif _tree_is_faster(n_rows, len(Y), n_features, k):
        _search_tree(X, Y, wanted, run)
    else:
        _scan(X, Y, wanted, run)
    return None


def _tree_is_faster(n_queries: int, n_points: int, n_features: int, k: int) -> bool:
    """Whether a k-d tree is expected to take less time than screening every pair.

    A tree prunes less with each feature, so the number of points at which it breaks even grows exponentially
    with the features, and slowly with k. A few queries do not repay building it.
    """
    if n_queries < 64 or n_features >= 16:
        return False
    break_even_points = 2 ** (1.3 * n_features + 4.5) * max(k, 1) ** 0.3
    return n_points >= break_even_points


def _have_safe_size(sides: list[Array]) -> bool:
    """Whether all values are finite, and squares of the largest neither overflow nor underflow."""
    sizes = [abs(float(extreme)) for side in sides for extreme in (side.min(), side.max())]
    return all(size < LARGEST_VALUE for size in sizes) and not 0 < max(sizes) <= TINY_DATA


def _search_tree(X: Array, Y: Array, wanted: Found, run: Runner) -> None:
    k = wanted.indices.shape[1]
    tree = build_tree(Y, leaf_size=min(64 + k, 128))
    queries = tree.order if X is Y else order_by_position(X).astype(np.intp)
    cost = 100 + 2 ** X.shape[1] * 40 + 25 * k

    def search(rows: Array) -> Array:
        """Search rows until `PAIRS_AT_ONCE` pairs are found, and return the rows that remain."""
        n_searched = run(lambda found: search_tree(X, rows, tree, found, PAIRS_AT_ONCE))
        return rows[n_searched:]

    remaining = map_ranges(lambda start, stop: search(queries[start:stop]), len(X), cost)
    while any(len(rows) for rows in remaining):
        remaining = map_items(search, [rows for rows in remaining if len(rows)])


def _scan(X: Array, Y: Array, wanted: Found, run: Runner) -> None:
    Y = Y if Y.dtype == X.dtype else read_only(Y.astype(np.float64))
    screens = screens_for(centers_of(Y, frame_of(Y, X.dtype)), len(X))

    def scan(start: int, stop: int) -> None:
        def task(found: Found) -> None:
            for top in range(start, stop, _ROWS_AT_ONCE):
                scan_rows(X, *screens, top, min(top + _ROWS_AT_ONCE, stop), found)

        run(task)

    cost = len(Y) * (0.15 + X.shape[1] / 120) + (25 + X.shape[1] / 4) * wanted.indices.shape[1]
    map_ranges(scan, len(X), cost, multiple=64 if len(X) > 256 else 16)


def _search_strips(blocks: DistanceBlocks, wanted: Found, run: Runner) -> None:
    is_triangle = wanted.admits == LATER_ROWS
    k = wanted.indices.shape[1]
    rank = k - 1 if wanted.admits == ALL_PAIRS else k  # the row itself may take one of the places

    def search(top: int, bottom: int) -> None:
        left = top if is_triangle else 0
        right = blocks.n_columns
        if is_triangle and blocks.sizes is not None:
            # Sizes ascend, and a distance is at least the difference of the two sizes.
            largest_size = min(blocks.sizes[bottom - 1] + wanted.limit, 2**62) // 1
            right = int(blocks.sizes.searchsorted(largest_size, "right"))
        block = strips.strip(blocks, top, bottom, left, right)
        strips.sharpen(
            blocks,
            block,
            top,
            left,
            lambda: (0, wanted.limit if is_triangle else np.partition(block, rank)[:, rank]),
        )
        run(lambda found: collect_block(block, top, left, found))

    strips.map_strips(blocks, search)
