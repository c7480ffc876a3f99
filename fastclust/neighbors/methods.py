"""Choosing how to search: by a k-d tree, by the screens, by stored int8 codes, or by measuring every pair."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust.kernels.float32_screen import centers_of
from fastclust.kernels.frames import frame_of
from fastclust.kernels.int8_screen import screens_for
from fastclust.kernels.row_orders import order_by_position
from fastclust.metrics import strips
from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.dense import DirectionsAndZeros
from fastclust.metrics.directions import ZERO_ROW_SQUARE, Directions, directions, with_zero_rows_set_apart
from fastclust.metrics.inputs import Inputs
from fastclust.neighbors.coded_search import CodedRows, coded_rows, scan_codes
from fastclust.neighbors.collectors import (
    ALL_PAIRS,
    LATER_ROWS,
    OTHER_ROWS,
    Found,
    collect_block,
    rank_directly,
)
from fastclust.neighbors.kd_tree import KdTree, build_tree
from fastclust.neighbors.screened_search import scan_rows
from fastclust.neighbors.tree_search import search_tree
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.magnitudes import LARGEST_VALUE, TINY_DATA
from fastclust.runtime.threads import map_items, map_ranges
from fastclust.simd.target import ROWS

PAIRS_AT_ONCE = 2**22  # the most that one call of a kernel lists or sorts, so that Ctrl-C gets through
_ROWS_AT_ONCE = 128  # the panels of so many rows stay in cache while the candidates stream by
_DIRECT_WORK = 2**16  # up to this many pairs times (features + k), no search is worth preparing
_FEWEST_QUERIES_FOR_A_TREE = 64  # fewer do not repay building one
_MOST_QUERIES_BY_CODES = 512  # on 50,000 text embeddings, preparing the other screen takes as long as these
_NEARER_THAN_ZERO_ROWS = 0.999 * ZERO_ROW_SQUARE  # by more than any rounding
_USUAL_K = 10  # for which an index chooses its method


class PreparedRows(NamedTuple):
    """Dense rows as the searches take them, with whatever has been built for them."""

    rows: Directions
    largest: float | None = None  # magnitude
    tree: KdTree | None = None
    coded: CodedRows | None = None


Runner = Callable[[Callable[[Found], Any]], Any]


def search(inputs: Inputs, wanted: Found, run: Runner, prepared: PreparedRows | None) -> Array | None:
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
    has_zero_rows = rows.is_zero.any() or prepared.rows.is_zero.any()
    k = wanted.indices.shape[1]
    if has_zero_rows and not k and wanted.limit > _NEARER_THAN_ZERO_ROWS:
        _search_strips(DirectionsAndZeros(*rows, *prepared.rows), wanted, run)
        return None
    _search_dense(inputs, rows.rows, prepared, wanted, run)
    if has_zero_rows and k:
        doubtful = np.flatnonzero(wanted.distances[:, -1] > _NEARER_THAN_ZERO_ROWS)
        if len(doubtful):
            _search_strips(DirectionsAndZeros(*rows, *prepared.rows), wanted, run, doubtful)
    return None


def _search_dense(inputs: Inputs, X: Array, prepared: PreparedRows, wanted: Found, run: Runner) -> None:
    """Search by the squared Euclidean distance, with what is prepared or else with what repays preparing."""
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


def _searchable(inputs: Inputs, rows: Array, name: str) -> Directions:
    """The rows between which the squared Euclidean distance decides. Only directions can be zero."""
    if not inputs.metric.on_directions:
        return Directions(rows, np.empty(0, bool))
    checks.require_finite(**{name: inputs.named.get(name, rows)})
    return with_zero_rows_set_apart(directions(rows))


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

    def search_some(rows: Array) -> Array:
        """Search rows until `PAIRS_AT_ONCE` pairs are found, and return the rows that remain."""
        n_searched = run(lambda found: search_tree(X, Y, rows, tree, found, PAIRS_AT_ONCE))
        return rows[n_searched:]

    remaining = map_ranges(lambda start, stop: search_some(queries[start:stop]), len(X), cost)
    while any(len(rows) for rows in remaining):
        remaining = map_items(search_some, [rows for rows in remaining if len(rows)])


def _screening_cost(Y: Array) -> float:
    """Rough nanoseconds to screen one query against every row."""
    return len(Y) * (0.15 + Y.shape[1] / 120)


def _scan_codes(X: Array, Y: Array, coded: CodedRows, wanted: Found, run: Runner) -> None:
    queries = read_only(X.astype(Y.dtype)) if X.itemsize < Y.itemsize else X

    def scan(start: int, stop: int) -> None:
        run(lambda found: scan_codes(queries, Y, coded, start, stop, found))

    map_ranges(scan, len(X), _screening_cost(Y), multiple=ROWS)


def _scan(X: Array, Y: Array, wanted: Found, run: Runner) -> None:
    Y = Y if Y.dtype == X.dtype else read_only(Y.astype(np.float64))
    screens = screens_for(centers_of(Y, frame_of(Y, X.dtype)), len(X))

    def scan(start: int, stop: int) -> None:
        def task(found: Found) -> None:
            for top in range(start, stop, _ROWS_AT_ONCE):
                scan_rows(X, *screens, top, min(top + _ROWS_AT_ONCE, stop), found)

        run(task)

    cost = _screening_cost(Y) + (25 + X.shape[1] / 4) * wanted.indices.shape[1]
    map_ranges(scan, len(X), cost, multiple=64 if len(X) > 256 else 16)


def _search_strips(blocks: DistanceBlocks, wanted: Found, run: Runner, rows: Array | None = None) -> None:
    """Measure every pair. If `rows` are given, the others' results may be left as they are."""
    is_triangle = wanted.admits == LATER_ROWS
    k = wanted.indices.shape[1]
    rank = k - 1 if wanted.admits == ALL_PAIRS else k  # the row itself may take one of the places

    def search_strip(top: int, bottom: int) -> None:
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

    # A tile measures `ROWS` rows for the cost of one.
    if rows is not None and len(rows) * ROWS < blocks.n_rows:
        map_items(lambda row: search_strip(row, row + 1), rows.tolist())
    else:
        strips.map_strips(blocks, search_strip)
