"""Regrouping: merge two similar clusters, and use the freed centre to split a cluster that gains more."""

import numpy as np

from fastclust.cluster.kmeans.regroup_kernels import find_merges
from fastclust.cluster.kmeans.rows import Rows
from fastclust.cluster.kmeans.splits import Sample, best_splits
from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_ranges

# An optimistic factor on a merge's cost, since some of the merged rows will move to other neighbours.
MERGE_DISCOUNT = 0.6
MANY_CLUSTERS = 160  # from this many on, a cluster is compared only with its nearest neighbours
_N_MERGE_CANDIDATES = 8


def neighbours_of(exact_centers: Array, count: int) -> Array:
    """The indices of the `count` centres nearest to each centre, itself included."""
    from fastclust.neighbors.search import nearest_neighbors  # its kernels take a while to import

    centered = exact_centers - exact_centers[0]
    centered /= np.abs(centered).max() or 1
    return nearest_neighbors(centered, centered, k=count).indices


def _merge_into(exact_centers: Array, masses: Array, cluster: int, point: Array, mass: float) -> None:
    """Move a cluster's centre to its weighted mean with `point`."""
    total_mass = (masses[cluster] + mass) or 1
    exact_centers[cluster] += mass / total_mass * (point - exact_centers[cluster])


def _cheapest_merges(exact_centers: Array, masses: Array) -> tuple[Array, Array]:
    """Each cluster's cheapest partner, and by how much their merge would raise the loss."""
    n_clusters, n_features = exact_centers.shape
    if n_clusters >= MANY_CLUSTERS:
        candidates = neighbours_of(exact_centers, _N_MERGE_CANDIDATES)
    else:
        candidates = np.tile(np.arange(n_clusters), (n_clusters, 1))
    partners = np.empty(n_clusters, np.intp)
    costs = np.empty(n_clusters)
    map_ranges(
        lambda first, last: find_merges(exact_centers, masses, candidates, first, last, partners, costs),
        n_clusters,
        item_cost=candidates.shape[1] * (4 + n_features / 4),
    )
    return partners, costs


def regroup(
    data: Rows, exact_centers: Array, masses: Array, sample: Sample, discount: float, least_gain: float
) -> list[int]:
    """Make each merge and split whose gain exceeds `discount` times its cost by `least_gain`.

    It changes `exact_centers` in place, and returns the clusters that changed. With a `discount` of 1,
    the loss falls even before rows are relabelled. Gains are estimated from the `sample`, but costs come
    from the true `masses`, since a tiny cluster may have no row in the sample.
    """
    halves, gains = best_splits(data, exact_centers, sample)
    if gains.max() <= least_gain:
        return []
    partners, costs = _cheapest_merges(exact_centers, masses)

    changed: set[int] = set()
    # Pair the cheapest merges with the best splits, which are last in this list.
    splits = np.argsort(gains, kind="stable").tolist()
    for kept in np.argsort(costs, kind="stable").tolist():
        freed = int(partners[kept])
        if kept in changed or freed in changed:
            continue
        while splits and splits[-1] in changed:
            splits.pop()
        if not splits:
            break
        best = splits[-1]
        others = (
            cluster for cluster in reversed(splits) if cluster not in changed and cluster not in (kept, freed)
        )
        split = next(others, None)
        if split is not None and gains[split] > discount * costs[kept] + least_gain:
            _merge_into(exact_centers, masses, kept, exact_centers[freed], masses[freed])
            exact_centers[freed] = halves[2 * split]
            exact_centers[split] = halves[2 * split + 1]
        elif best in (kept, freed) and gains[best] > costs[kept] + least_gain:
            # The cluster to split is one of the pair. Its nearer half merges, if that still pays.
            split = best
            other = freed if split == kept else kept
            near, far = halves[2 * split : 2 * split + 2]
            near, far = sorted((near, far), key=lambda half: np.sum((half - exact_centers[other]) ** 2))
            ward_factor = masses[other] * masses[split] / (masses[other] + masses[split])
            if not gains[split] > ward_factor * np.sum((near - exact_centers[other]) ** 2) + least_gain:
                break
            _merge_into(exact_centers, masses, other, near, masses[split])
            exact_centers[split] = far
        else:
            break
        changed |= {kept, freed, split}
    return sorted(changed)
