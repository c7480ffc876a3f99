"""Each item's mean distance to its own cluster and to the nearest other, measuring each pair once."""

from functools import partial

import numpy as np

from fastclust.evaluate.silhouette.cluster_sums import ClusterSums, RowStrip, finish_strip
from fastclust.evaluate.silhouette.distance_sources import distance_source
from fastclust.metrics.inputs import Inputs
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.memory import aligned_empty
from fastclust.runtime.threads import CHUNK_COST, map_ranges

# The largest block. Both are multiples of the register tile's sides.
_MAX_HEIGHT = 768
_MAX_WIDTH = 1024
_MAX_RUN_SUMS = 2**20  # in one strip, unless even the lowest strip has more


def mean_distances(inputs: Inputs, rows: Array, offsets: Array) -> tuple[Array, Array]:
    """Each item's mean distance to the rest of its cluster, and its least mean distance to another cluster.

    Cluster i is ``rows[offsets[i] : offsets[i + 1]]``. Both results are in the order of `rows`.
    """
    source = distance_source(inputs, rows)
    n_items = len(rows)
    sizes = np.diff(offsets)
    clusters = np.arange(len(sizes)).repeat(sizes)
    running = aligned_empty((n_items,), FLOAT64)
    running.fill(0)
    totals = ClusterSums(clusters, offsets, running, own=np.zeros(n_items), nearest=np.full(n_items, np.inf))
    width = min(source.width, _MAX_WIDTH)
    height = _strip_height(n_items, len(sizes), width, source.pair_cost)
    for top in range(0, n_items, height):
        strip = _cut_strip(top, min(top + height, n_items), width, offsets, source.symmetric)
        block_cost = source.pair_cost * (strip.bottom - top) * min(width, n_items)
        map_ranges(partial(source.add, strip, totals), len(strip.edges) - 1, block_cost)
        finish_strip(strip, totals)
    if not np.isfinite(totals.own).all() or (len(sizes) > 1 and not np.isfinite(totals.nearest).all()):
        checks.explain_failure(X=np.empty(0))
    return totals.own, totals.nearest


def _strip_height(n_items: int, n_clusters: int, width: int, pair_cost: float) -> int:
    """The rows in a strip: few enough to bound the time of a block and the memory of the runs' sums."""
    by_time = 4 * CHUNK_COST / pair_cost / width
    by_memory = _MAX_RUN_SUMS / (n_clusters + n_items / width)
    by_overlap = n_items / 8 + 96  # pairs within a strip are computed twice
    height = max(6, int(min(_MAX_HEIGHT, by_overlap, by_time, by_memory)))
    multiple = 24 if height > 24 else 6  # gives whole tiles, and blocks that begin on a cache line
    return height - height % multiple


def _cut_strip(top: int, bottom: int, width: int, offsets: Array, symmetric: bool) -> RowStrip:
    """Cut the columns of rows `top:bottom` into blocks and runs. No block straddles column `bottom`."""
    start = top if symmetric else 0
    end = offsets[-1]
    edges = np.concatenate([np.arange(start, bottom, width), np.arange(bottom, end, width), [end]])
    runs = np.union1d(edges, offsets[offsets > start])
    sums = np.empty((len(runs) - 1, bottom - top))
    return RowStrip(top, bottom, edges, runs, runs.searchsorted(edges), sums, symmetric)
