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
from fastclust.metrics.directions import Directions, directions
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.table import MetricName
from fastclust.neighbors.coded_search import CodedRows, coded_rows, scan_codes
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
from fastclust.neighbors.kd_tree import KdTree, build_tree
from fastclust.neighbors.screened_search import scan_rows
from fastclust.neighbors.tree_search import search_tree
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.magnitudes import LARGEST_VALUE, SMALLEST_SQUARE, TINY_DATA
from fastclust.runtime.memory import available_bytes, require_memory
from fastclust.runtime.threads import map_items, map_ranges
from fastclust.simd.target import ROWS

PAIRS_AT_ONCE = 2**22  # the most that one call of a kernel lists or sorts, so that Ctrl-C gets through
_ROWS_AT_ONCE = 128  # the panels of so many rows stay in cache while the candidates stream by
_DIRECT_WORK = 2**16  # up to this many pairs times (features + k), no search is worth preparing
_FEWEST_QUERIES_FOR_A_TREE = 64  # fewer do not repay building one
_MOST_QUERIES_BY_CODES = 256
_USUAL_K = 10  # for which an index chooses its method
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


class PreparedRows(NamedTuple):
    """Dense rows as the searches take them, with whatever has been built for them."""

    rows: Directions
    largest: float | None = None  # magnitude
    tree: KdTree | None = None
    coded: CodedRows | None = None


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
        _search(inputs, found, lambda task: task(found), prepared)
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

    order = _search(inputs, template, gather, prepared) if min(inputs.shape) else None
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


Runner = Callable[[Callable[[Found], Any]], Any]


def _search(inputs: Inputs, wanted: Found, run: Runner, prepared: PreparedRows | None) -> Array | None:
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
    rows = _searchable(inputs, inputs.X, "X")
    if prepared is None:
        prepared = PreparedRows(rows if inputs.Y is inputs.X else _searchable(inputs, inputs.Y, "Y"))
    if inputs.metric.on_directions and (rows.is_zero.any() or prepared.rows.is_zero.any()):
        _search_strips(DirectionsAndZeros(*rows, *prepared.rows), wanted, run)
        return None
    X = rows.rows
    Y = prepared.rows.rows
    if not inputs.metric.on_directions:
        _require_safe_size(inputs, _largest(X), prepared.largest or (0.0 if Y is X else _largest(Y)))
    n_rows, n_features = X.shape
    k = wanted.indices.shape[1]
    if k and n_rows * len(Y) * (n_features + k) <= _DIRECT_WORK:
        rank_directly(X, Y, wanted.admits == OTHER_ROWS, wanted.indices, wanted.distances)
    elif prepared.tree is not None:
        _search_tree(X, Y, prepared.tree, wanted, run)
    elif n_rows >= _FEWEST_QUERIES_FOR_A_TREE and _tree_is_faster(len(Y), n_features, k):
        _search_tree(X, Y, _tree_of(Y, k), wanted, run)
    elif prepared.coded is not None and n_rows <= _MOST_QUERIES_BY_CODES:
        _scan_codes(X, Y, prepared.coded, wanted, run)
    else:
        _scan(X, Y, wanted, run)
    return None


def _searchable(inputs: Inputs, rows: Array, name: str) -> Directions:
    """The rows between which the squared Euclidean distance decides. Only directions can be zero."""
    if not inputs.metric.on_directions:
        return Directions(rows, np.empty(0, bool))
    checks.require_finite(**{name: inputs.named.get(name, rows)})
    return directions(rows)


def prepare_rows(inputs: Inputs) -> PreparedRows:
    """Do once, for ``inputs.Y``, what each search of it would otherwise do."""
    rows = _searchable(inputs, inputs.Y, "Y")
    Y = rows.rows
    _require_safe_size(inputs, largest := _largest(Y))
    if _tree_is_faster(len(Y), Y.shape[1], _USUAL_K):
        return PreparedRows(rows, largest, tree=_tree_of(Y, _USUAL_K))
    return PreparedRows(rows, largest, coded=coded_rows(Y))


def _tree_is_faster(n_points: int, n_features: int, k: int) -> bool:
    """Whether a k-d tree is expected to take less time than screening every pair.

    A tree prunes less with each feature, so the number of points at which it breaks even grows exponentially
    with the features, and slowly with k.
    """
    if n_features >= 16:
        return False
    break_even_points = 2 ** (1.3 * n_features + 4.5) * max(k, 1) ** 0.3
    return n_points >= break_even_points


def _largest(rows: Array) -> float:
    """The largest magnitude. It is NaN if any value is."""
    return max(float(rows.max()), -float(rows.min()))


def _require_safe_size(inputs: Inputs, *largest: float) -> None:
    """Refuse values that are not finite, and those whose largest squares would overflow or underflow."""
    if not all(size < LARGEST_VALUE for size in largest) or 0 < max(largest) <= TINY_DATA:
        checks.explain_failure(**inputs.named)


def _tree_of(Y: Array, k: int) -> KdTree:
    return build_tree(Y, leaf_size=min(64 + k, 128))


def _search_tree(X: Array, Y: Array, tree: KdTree, wanted: Found, run: Runner) -> None:
    k = wanted.indices.shape[1]
    if X is Y:
        queries = tree.order
    elif len(X) < _FEWEST_QUERIES_FOR_A_TREE:  # so few are seldom near each other in any order
        queries = np.arange(len(X))
    else:
        queries = order_by_position(X).astype(np.intp)
    cost = 100 + 2 ** X.shape[1] * 40 + 25 * k

    def search(rows: Array) -> Array:
        """Search rows until `PAIRS_AT_ONCE` pairs are found, and return the rows that remain."""
        n_searched = run(lambda found: search_tree(X, Y, rows, tree, found, PAIRS_AT_ONCE))
        return rows[n_searched:]

    remaining = map_ranges(lambda start, stop: search(queries[start:stop]), len(X), cost)
    while any(len(rows) for rows in remaining):
        remaining = map_items(search, [rows for rows in remaining if len(rows)])


def _scan_codes(X: Array, Y: Array, coded: CodedRows, wanted: Found, run: Runner) -> None:
    queries = read_only(X.astype(Y.dtype)) if X.itemsize < Y.itemsize else X

    def scan(start: int, stop: int) -> None:
        run(lambda found: scan_codes(queries, Y, coded, start, stop, found))

    map_ranges(scan, len(X), len(Y) * (0.15 + X.shape[1] / 120), multiple=ROWS)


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
            lambda: (0, np.partition(block, rank)[:, rank] if k else wanted.limit),
        )
        run(lambda found: collect_block(block, top, left, found))

    strips.map_strips(blocks, search)
