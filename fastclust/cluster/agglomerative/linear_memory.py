"""Linkage of dense rows, in linear memory."""

import math

import numpy as np

from fastclust.cluster.agglomerative.centroids import Centroids, new_centroids
from fastclust.cluster.agglomerative.merges import CENTROID, MEDIAN, SINGLE, Ledger, in_order, new_ledger
from fastclust.cluster.agglomerative.packed_centroids import line_up
from fastclust.cluster.agglomerative.query_batches import new_index, search, tree_of
from fastclust.cluster.agglomerative.reciprocal_neighbors import merge_in_rounds
from fastclust.cluster.agglomerative.sequential import follow_queue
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
    X, metric = inputs.X, inputs.metric
    checks.require_finite(X=X)
    is_zero, exponent = np.zeros(len(X), bool), 0
    if metric.on_directions:
        X, is_zero = directions(X)
    elif metric.form in (ROOT, SQUARE):  # a power of two changes no digit, and keeps the squares in range
        exponent = math.frexp(max(X.max(), -X.min()))[1]
    X, firsts = np.add(X, 0.0, dtype=FLOAT64, order="C"), np.empty(len(X), np.intp)  # which turns -0 into 0
    find_first_equal(X.view(np.uint64), firsts)
    is_repeat = firsts < np.arange(len(X))
    rows = np.flatnonzero(~is_repeat)
    np.ldexp(X, -exponent, out=X)
    tree = tree_of(X.take(rows, axis=0) if len(rows) < len(X) else X)
    rows = rows[tree.order]  # so that a leaf's rows are in cache together
    sizes, X = np.bincount(firsts)[rows], X.take(rows, axis=0)
    clusters = new_centroids(X, sizes, is_zero[rows].astype(FLOAT64), method)

    pairs, values = in_order(_merge_all(clusters, tree, sizes), method)
    if metric.form in (ROOT, SQUARE) and values.min(initial=1) < SMALLEST_SQUARE:
        checks.explain_failure(X=inputs.X)
    with np.errstate(over="ignore"):
        heights = np.ldexp(metric.report(values), exponent * (2 if metric.form == SQUARE else 1))
    if exponent and not ((heights > SMALLEST_NORMAL) & (heights < np.inf)).all():
        checks.explain_failure(X=inputs.X)
    repeats = np.stack([firsts[is_repeat], np.flatnonzero(is_repeat)], axis=1)
    return np.concatenate([repeats, rows[pairs]]), np.concatenate([np.zeros(len(repeats)), heights])


def _merge_all(clusters: Centroids, tree: KdTree, sizes: Array) -> Ledger:
    slots = np.arange(len(sizes))
    index = new_index(tree, slots)
    if clusters.method == SINGLE:
        return span_centroids(clusters, index)
    ledger = new_ledger(sizes)
    if clusters.method in (CENTROID, MEDIAN):
        nearest, values = np.empty_like(slots), np.full(len(slots), np.inf)
        search(clusters, index, slots.astype(np.int32), slots, nearest[:, None], values[:, None])
        follow_queue(line_up(clusters, slots), ledger, nearest, values)
    else:
        merge_in_rounds(clusters, index, ledger)
    return ledger
