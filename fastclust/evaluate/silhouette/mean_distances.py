"""Each item's mean distance to its own cluster and to the nearest other, measuring each pair once."""

from functools import partial

import numpy as np

from fastclust.evaluate.silhouette.distance_sources import counter_for
from fastclust.evaluate.silhouette.tally import Strip, Tally, finish_strip
from fastclust.metrics.inputs import Inputs
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.memory import aligned_empty
from fastclust.runtime.threads import CHUNK_COST, map_ranges

_TALLEST, _WIDEST = 768, 1024  # multiples of the register tile
_MOST_SUMS = 2**20  # that a strip holds, unless even a few rows have more


def mean_distances(inputs: Inputs, rows: Array, offsets: Array) -> tuple[Array, Array]:
    """For each of `rows`, which `offsets` cut into clusters: its mean distance to the rest of its cluster,
    and the least such mean over the other clusters.
    """
    counter, n_items, sizes = counter_for(inputs, rows), len(rows), np.diff(offsets)
    clusters = np.arange(len(sizes)).repeat(sizes)
    (running := aligned_empty((n_items,), FLOAT64)).fill(0)
    tally = Tally(clusters, offsets, running, np.zeros(n_items), np.full(n_items, np.inf))
    width = min(counter.width, _WIDEST)
    affordable = min(4 * CHUNK_COST / counter.pair_cost / width, _MOST_SUMS / (len(sizes) + n_items / width))
    height = max(6, int(min(_TALLEST, n_items / 8 + 96, affordable)))
    height -= height % (24 if height > 24 else 6)  # whole tiles, and blocks that begin on a cache line
    for top in range(0, n_items, height):
        strip = _cut_strip(top, min(top + height, n_items), width, offsets, counter.symmetric)
        block_cost = counter.pair_cost * (strip.bottom - top) * min(width, n_items)
        map_ranges(partial(counter.add, strip, tally), len(strip.edges) - 1, block_cost)
        finish_strip(strip, tally)
    if not np.isfinite(tally.own).all() or (len(sizes) > 1 and not np.isfinite(tally.nearest).all()):
        checks.explain_failure(X=np.empty(0))
    return tally.own, tally.nearest


def _cut_strip(top: int, bottom: int, width: int, offsets: Array, mirrored: bool) -> Strip:
    start, end = top if mirrored else 0, offsets[-1]
    edges = np.concatenate([np.arange(start, bottom, width), np.arange(bottom, end, width), [end]])
    runs = np.union1d(edges, offsets[offsets > start])
    sums = np.empty((len(runs) - 1, bottom - top))
    return Strip(top, bottom, edges, runs, runs.searchsorted(edges), sums, mirrored)
