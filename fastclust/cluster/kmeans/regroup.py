"""Moving centres between regions: merge two clusters that hardly differ, to split one that gains more."""

import numpy as np

from fastclust.cluster.kmeans.regroup_kernels import find_merges
from fastclust.cluster.kmeans.rows import Rows
from fastclust.cluster.kmeans.splits import Sample, best_splits
from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_ranges

MERGE_DISCOUNT = 0.6  # a hopeful one: the rows of a merged cluster will find other neighbours too
MANY_CLUSTERS = 160  # from here on, a cluster deals only with its nearest neighbours


def neighbours_of(points: Array, count: int) -> Array:
    """The nearest points to each, itself included."""
    from fastclust.neighbors.search import nearest_neighbors  # its kernels take a while to import

    centered = points - points[0]
    centered /= np.abs(centered).max() or 1
    return nearest_neighbors(centered, centered, k=count).indices


def _merge_into(points: Array, masses: Array, cluster: int, point: Array, mass: float) -> None:
    points[cluster] += mass / (masses[cluster] + mass or 1) * (point - points[cluster])


def regroup(
    source: Rows, points: Array, masses: Array, sample: Sample, discount: float, least_gain: float
) -> list[int]:
    """Make, in `points`, the moves whose gain exceeds their discounted cost by `least_gain`.

    With no `discount` (that is, 1), a move lowers the loss even before rows are relabelled. Gains are
    estimated from the `sample`, but costs come from the true `masses`: a tiny cluster may have no row in it.
    Returns the clusters that changed.
    """
    n_clusters = len(points)
    halves, gains = best_splits(source, points, sample)
    if gains.max() <= least_gain:
        return []
    partners, costs = np.empty(n_clusters, np.intp), np.empty(n_clusters)
    candidates = (
        neighbours_of(points, 8)
        if n_clusters >= MANY_CLUSTERS
        else np.tile(np.arange(n_clusters), (n_clusters, 1))
    )
    cost = candidates.shape[1] * (4 + source.n_features / 4)
    map_ranges(lambda a, b: find_merges(points, masses, candidates, a, b, partners, costs), n_clusters, cost)

    changed: set[int] = set()
    splits = np.argsort(gains, kind="stable").tolist()
    for kept in np.argsort(costs, kind="stable").tolist():
        freed = int(partners[kept])
        if kept in changed or freed in changed:
            continue
        while splits and splits[-1] in changed:
            splits.pop()
        if not splits:
            break
        free = (
            cluster for cluster in reversed(splits) if cluster not in changed and cluster not in (kept, freed)
        )
        split = next(free, None) if splits[-1] in (kept, freed) else splits[-1]
        if split is not None and gains[split] > discount * costs[kept] + least_gain:
            _merge_into(points, masses, kept, points[freed], masses[freed])
            points[freed], points[split] = halves[2 * split], halves[2 * split + 1]
        elif (split := splits[-1]) in (kept, freed) and gains[split] > costs[kept] + least_gain:
            # The cluster to split is one of the two: its nearer half merges, if that still pays.
            other, (near, far) = kept + freed - split, halves[2 * split : 2 * split + 2]
            near, far = sorted((near, far), key=lambda half: np.sum((half - points[other]) ** 2))
            share = masses[other] * masses[split] / (masses[other] + masses[split])
            if not gains[split] > share * np.sum((near - points[other]) ** 2) + least_gain:
                break
            _merge_into(points, masses, other, near, masses[split])
            points[split] = far
        else:
            break
        changed |= {kept, freed, split}
    return sorted(changed)
