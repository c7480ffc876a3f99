"""Moving centres between regions: merge two clusters that hardly differ, to split one that gains more."""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.ordering import order_by_key
from fastclust.kernels.regroup import find_merges, find_splits
from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_ranges
from fastclust.sources.dense import DenseRows

MERGE_DISCOUNT = 0.6  # a hopeful one: the rows of a merged cluster will find other neighbours too
MANY_CLUSTERS = 160  # from here on, a cluster deals only with its nearest neighbours


class Sample(NamedTuple):
    """Labelled rows, weighted so that they stand for all."""

    rows: Array
    labels: Array
    weights: Array


def neighbours_of(points: Array, count: int) -> Array:
    """The nearest points to each, itself included."""
    from fastclust.distance.neighbors import nearest_neighbors  # its kernels take a while to import

    centered = points - points[0]
    centered /= np.abs(centered).max() or 1
    return nearest_neighbors(centered, centered, k=count).indices


def regroup(
    source: DenseRows, points: Array, masses: Array, sample: Sample, discount: float, least_gain: float
) -> list[int]:
    """Make, in `points`, the moves whose gain exceeds their discounted cost by `least_gain`.

    With no `discount` (that is, 1), a move lowers the loss even before rows are relabelled. Gains are
    estimated from the `sample`, but costs come from the true `masses`: a tiny cluster may have no row in it.
    Returns the clusters that changed.
    """
    n_clusters, n_features = points.shape
    order = order_by_key(sample.labels, n_clusters)
    offsets = np.concatenate([[0], np.bincount(sample.labels, minlength=n_clusters).cumsum()])
    rows, weights = sample.rows[order], sample.weights[order]
    halves, gains = np.empty((2 * n_clusters, n_features)), np.empty(n_clusters)
    map_ranges(
        lambda a, b: find_splits(source.X, rows, weights, offsets, points, a, b, halves, gains),
        n_clusters,
        item_cost=len(rows) / n_clusters * (25 + n_features),
    )
    if gains.max() <= least_gain:
        return []
    partners, costs = np.empty(n_clusters, np.intp), np.empty(n_clusters)
    candidates = (
        neighbours_of(points, 8)
        if n_clusters >= MANY_CLUSTERS
        else np.tile(np.arange(n_clusters), (n_clusters, 1))
    )
    cost = candidates.shape[1] * source.measuring_cost
    map_ranges(lambda a, b: find_merges(points, masses, candidates, a, b, partners, costs), n_clusters, cost)

    changed: set[int] = set()
    splits = np.argsort(gains, kind="stable").tolist()
    for kept in np.argsort(costs, kind="stable").tolist():
        freed = int(partners[kept])
        if kept in changed or freed in changed:
            continue
        while splits and splits[-1] in changed:
            splits.pop()
        split = next(
            (
                cluster
                for cluster in reversed(splits)
                if cluster not in (kept, freed) and cluster not in changed
            ),
            None,
        )
        if split is None or not gains[split] > discount * costs[kept] + least_gain:
            break
        share = masses[freed] / (masses[kept] + masses[freed] or 1)
        points[kept] += share * (points[freed] - points[kept])
        points[freed], points[split] = halves[2 * split], halves[2 * split + 1]
        changed |= {kept, freed, split}
    return sorted(changed)
