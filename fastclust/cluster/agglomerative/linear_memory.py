"""Linkage of dense rows in linear memory, by searching centroids instead of holding a matrix."""

import math

import numpy as np

from fastclust.cluster.agglomerative.centroids import Centroids, new_centroids
from fastclust.cluster.agglomerative.merges import CENTROID, MEDIAN, SINGLE, Merges, in_order, new_merges
from fastclust.cluster.agglomerative.packed_centroids import pack_centroids
from fastclust.cluster.agglomerative.query_batches import build_centroid_tree, new_index, search_nearest
from fastclust.cluster.agglomerative.reciprocal_neighbors import merge_in_rounds
from fastclust.cluster.agglomerative.sequential import merge_by_queue
from fastclust.cluster.agglomerative.spanning_tree import span_centroids
from fastclust.kernels.duplicates import find_first_equal
from fastclust.metrics.directions import directions
from fastclust.metrics.inputs import Inputs
from fastclust.neighbors.kd_tree import KdTree
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.magnitudes import SMALLEST_NORMAL, SMALLEST_SQUARE
from fastclust.runtime.plans import ROOT, SQUARE


def merge_rows(inputs: Inputs, method: int) -> tuple[Array, Array]:
    """The pairs and heights of all merges, in order. Equal rows merge first, and then count as one."""
    X = inputs.X
    metric = inputs.metric
    checks.require_finite(X=X)
    is_zero = np.zeros(len(X), bool)
    exponent = 0
    if metric.on_directions:
        X, is_zero = directions(X)
    elif metric.form in (ROOT, SQUARE):  # scaling by a power of two is exact, and keeps the squares in range
        exponent = math.frexp(max(X.max(), -X.min()))[1]
    X = np.add(X, 0.0, dtype=FLOAT64, order="C")  # adding 0 turns -0 into 0, so equal rows have equal bits
    first_equal = np.empty(len(X), np.intp)
    find_first_equal(X.view(np.uint64), first_equal)
    is_repeat = first_equal < np.arange(len(X))
    rows = np.flatnonzero(~is_repeat)
    np.ldexp(X, -exponent, out=X)
    tree = build_centroid_tree(X.take(rows, axis=0) if len(rows) < len(X) else X)
    rows = rows[tree.order]  # so that a leaf's rows are in cache together
    sizes = np.bincount(first_equal)[rows]
    X = X.take(rows, axis=0)
    clusters = new_centroids(X, sizes, is_zero[rows].astype(FLOAT64), method)

    pairs, values = in_order(_merge_all(clusters, tree, sizes), method)
    if metric.form in (ROOT, SQUARE) and values.min(initial=1) < SMALLEST_SQUARE:
        checks.explain_failure(X=inputs.X)
    height_exponent = 2 * exponent if metric.form == SQUARE else exponent
    with np.errstate(over="ignore"):
        heights = np.ldexp(metric.report(values), height_exponent)
    if exponent and not ((heights > SMALLEST_NORMAL) & (heights < np.inf)).all():
        checks.explain_failure(X=inputs.X)
    repeats = np.stack([first_equal[is_repeat], np.flatnonzero(is_repeat)], axis=1)
    return np.concatenate([repeats, rows[pairs]]), np.concatenate([np.zeros(len(repeats)), heights])


def _merge_all(clusters: Centroids, tree: KdTree, sizes: Array) -> Merges:
    """Merge by the algorithm that suits the method: Borůvka's, a priority queue, or rounds."""
    slots = np.arange(len(sizes))
    index = new_index(tree, slots)
    if clusters.method == SINGLE:
        return span_centroids(clusters, index)
    merges = new_merges(sizes)
    if clusters.method in (CENTROID, MEDIAN):
        nearest = np.empty_like(slots)
        values = np.full(len(slots), np.inf)
        search_nearest(clusters, index, slots.astype(np.int32), slots, nearest[:, None], values[:, None])
        merge_by_queue(pack_centroids(clusters, slots), merges, nearest, values)
    else:
        merge_in_rounds(clusters, index, merges)
    return merges
