"""Agglomerative clustering: checks the arguments, and chooses a way to merge."""

import warnings
from typing import Any

import numpy as np

from fastclust.cluster.agglomerative.few_rows import link_few
from fastclust.cluster.agglomerative.lance_williams import new_matrix
from fastclust.cluster.agglomerative.linear_memory import merge_rows
from fastclust.cluster.agglomerative.merges import (
    AVERAGE,
    CENTROID,
    MEDIAN,
    METHODS,
    SINGLE,
    WARD,
    as_linkage_matrix,
    in_order,
    new_merges,
)
from fastclust.cluster.agglomerative.sequential import merge_by_chain, merge_by_queue
from fastclust.cluster.agglomerative.spanning_tree import span_blocks
from fastclust.distance.pairwise import fill_distances
from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.condensed import Triangle, as_triangle
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.precomputed import looks_like_distances
from fastclust.metrics.strips import map_strips
from fastclust.metrics.table import MetricName, find_metric
from fastclust.runtime import checks, items
from fastclust.runtime.checks import Array
from fastclust.runtime.integers import unrounded
from fastclust.runtime.magnitudes import LARGEST_MODERATE_VALUE, SMALLEST_MODERATE_VALUE
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_ranges

_GEOMETRIC = (WARD, CENTROID, MEDIAN)  # these work on squared Euclidean distances
_HEADROOM = 1e10  # for the cluster sizes by which squared distances will be multiplied
_ROWS_PER_FEATURE = 3  # data with no more rows than this for each feature counts as wide


def linkage(X: Any, method: str = "single", metric: MetricName = "euclidean") -> Array:
    """Merge the two nearest clusters until one is left, and return the tree in SciPy's format.

    Single linkage runs in linear memory. So, from dense rows, do Ward, centroid and median linkage, and
    average linkage under cosine. The rest hold a matrix of ``8 * n**2`` bytes.

    Parameters
    ----------
    X : rows, sets or strings; or a condensed vector of distances
        With ``metric="precomputed"``, also a square matrix of distances.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}
        As in SciPy. The last three need Euclidean distances.
    metric : str or compiled function

    Returns
    -------
    Z : float64 array of shape (n - 1, 4)
        Row i makes cluster ``n + i``. It holds the two that merged, their distance, and the new size.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.linkage([[0], [1], [5]], "average")
    array([[0. , 1. , 1. , 2. ],
           [2. , 3. , 4.5, 3. ]])
    """
    code = METHODS.index(checks.as_choice(method, "method", METHODS))
    entry = find_metric(metric)
    kind = entry.items
    if kind != "strings" and not hasattr(X, "tocsr") and not (kind == "sets" and items.holds_sets(X)):
        array = checks.as_numbers(X, "X")
        X = unrounded(X, array) if entry.takes_identifiers and array.ndim == 2 else array
    if kind == "matrix" or (kind != "strings" and isinstance(X, np.ndarray) and X.ndim == 1):
        return as_linkage_matrix(*_merge_precomputed(as_triangle(X), code))
    if code in _GEOMETRIC and not entry.is_euclidean:
        raise ValueError(f"method={method!r} needs metric='euclidean', or precomputed Euclidean distances")
    inputs = Inputs(metric, None, X=X)
    inputs.require_items("X")
    if looks_like_distances(inputs.named["X"]):
        message = "X looks like a matrix of distances, but its rows are taken as points"
        warnings.warn(f"{message}: did you mean metric='precomputed'?", stacklevel=2)
    if inputs.screened and entry.is_euclidean:
        Z = link_few(inputs.X, code)
        if Z is not None:
            return Z
    needs_no_matrix = code in (SINGLE, *_GEOMETRIC) or (code == AVERAGE and entry.on_directions)
    if inputs.screened and needs_no_matrix and not _is_wide(inputs.X):
        return as_linkage_matrix(*merge_rows(inputs, code))
    if code == SINGLE and not inputs.screened:
        pairs, values = in_order(span_blocks(lambda rows: _blocks_from(inputs, rows), inputs.shape[0]), code)
        return as_linkage_matrix(pairs, inputs.metric.report(values))
    distances = fill_distances(inputs, _allocate_matrix(inputs.shape[0], code))
    return as_linkage_matrix(*_merge_matrix(distances, code))


def _is_wide(X: Array) -> bool:
    """Whether to hold a matrix, which for wide data is quicker than searching and no larger.

    Extreme values are left to the search, which can rescale them.
    """
    return (
        len(X) <= _ROWS_PER_FEATURE * X.shape[1]
        and SMALLEST_MODERATE_VALUE < max(float(X.max()), -float(X.min())) < LARGEST_MODERATE_VALUE
    )


def _blocks_from(inputs: Inputs, rows: Array) -> DistanceBlocks:
    part = inputs.subset(rows)
    part.Y = inputs.Y
    return part.blocks()


def _allocate_matrix(n_items: int, method: int) -> Array:
    require_memory(
        8 * n_items**2,
        f"the matrix for {METHODS[method]} linkage of {n_items:,} items",
        "single linkage needs none, nor on dense rows do ward, centroid, median, and average under cosine",
    )
    return np.empty((n_items, n_items))


def _merge_precomputed(triangle: Triangle, method: int) -> tuple[Array, Array]:
    n_items = triangle.n_rows
    if method == SINGLE:
        return in_order(span_blocks(triangle.starting_from, n_items), method)
    values = _allocate_matrix(n_items, method)
    map_strips(triangle, lambda top, bottom: triangle.fill(top, 0, values[top:bottom]))
    return _merge_matrix(values, method)


def _merge_matrix(values: Array, method: int) -> tuple[Array, Array]:
    """The pairs and heights of all merges, in order. The square matrix `values` is overwritten."""
    n_items = len(values)
    if method in _GEOMETRIC:
        map_ranges(lambda start, stop: _square_in_place(values[start:stop]), n_items, 20 * n_items)
    matrix = new_matrix(values, method)
    merges = new_merges(np.ones(n_items))
    if method in (CENTROID, MEDIAN):
        nearest = np.concatenate(
            map_ranges(lambda start, stop: values[start:stop].argmin(axis=1), n_items, n_items)
        )
        merge_by_queue(matrix, merges, nearest, values[np.arange(n_items), nearest])
    else:
        merge_by_chain(matrix, merges, n_items - 1)
    pairs, heights = in_order(merges, method)
    return pairs, np.sqrt(heights) if method in _GEOMETRIC else heights


def _square_in_place(distances: Array) -> None:
    with np.errstate(over="raise", under="raise"):
        try:
            np.square(distances.max() * _HEADROOM)
            np.square(distances, out=distances)
        except FloatingPointError:
            raise ValueError("the squares of the distances overflow or underflow: rescale X") from None
