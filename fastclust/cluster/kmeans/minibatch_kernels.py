"""Mini-batches: their running sums, and their search.

These sums only guide the search and are never returned, so float64 in a fixed order is precise enough.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.float32_screen import Centers, Span, new_workspace, pack, search_float32
from fastclust.kernels.int8_screen import copy_labels, prefetch_rows
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.simd.access import load_octet, prefetch_row, scratch, store, store_octet
from fastclust.simd.target import LANES, OCTET, ROWS
from fastclust.simd.vector import to_float64


class Batch(NamedTuple):
    """Some rows, their labels (-1 for none), and their weights."""

    rows: Array
    labels: Array
    weights: Array


class RunningSums(NamedTuple):
    """Each cluster's weighted sum of rows, total weight, number of rows and mean."""

    sums: Array  # (n_clusters, padded(n_features))
    masses: Array
    counts: Array
    means: Array


@kernel
def add_batch(X: Array, batch: Batch, factor: float, running: RunningSums, first: int, last: int) -> None:
    """Add `factor` times the rows of clusters `first` to `last`; a negative one removes them."""
    n_features = X.shape[1]
    selected = scratch(np.intp, batch.rows.shape[0] + 1)
    n_selected = 0
    # List the rows of these clusters, without a branch.
    for position in range(batch.rows.shape[0]):
        selected[n_selected] = position
        n_selected += (first <= batch.labels[position]) & (batch.labels[position] < last)
    for entry in range(n_selected):
        prefetch_row(X, batch.rows[selected[min(entry + 4, n_selected - 1)]])
        position = selected[entry]
        i = batch.rows[position]
        cluster = batch.labels[position]
        weight = factor * batch.weights[position]
        feature = 0
        while feature < n_features:
            values = to_float64(load_octet(X, (i, feature), n_features - feature))
            sums = load_octet(running.sums, (cluster, feature))
            store(running.sums, (cluster, feature), sums + values * weight)
            feature += OCTET
        running.masses[cluster] += weight
        running.counts[cluster] += 1 if factor > 0 else -1


@kernel
def update_means(running: RunningSums, first: int, last: int) -> None:
    """Recompute the means of clusters `first` to `last`. A cluster with no rows keeps its mean."""
    n_features = running.means.shape[1]
    for cluster in range(first, last):
        if running.counts[cluster] > 0 and running.masses[cluster] > 0:
            for feature in range(0, n_features, OCTET):
                mean = load_octet(running.sums, (cluster, feature)) * (1 / running.masses[cluster])
                store_octet(running.means, (cluster, feature), mean, n_features - feature)


@kernel
def label_nearby(
    X: Array, batch: Batch, offsets: Array, centers: Centers, neighbours: Array, first: int, last: int
) -> None:
    """Relabel rows among the neighbours of their clusters.

    Cluster c has the batch's ``offsets[c]:offsets[c + 1]``.
    """
    work = new_workspace(centers)
    size = neighbours.shape[1] - ROWS
    for cluster in range(first, last):
        for start in range(offsets[cluster], offsets[cluster + 1], LANES):
            span = Span(X, batch.rows, start, min(start + LANES, offsets[cluster + 1]))
            pack(span, centers.frame, work.square, work.panels, 0)
            prefetch_rows(X, batch.rows, span.stop, batch.rows.shape[0])
            search_float32(span, work.panels, 0, centers, neighbours[cluster], size, work.bounds, work)
            copy_labels(work, span, batch.labels)
