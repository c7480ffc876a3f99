"""Agglomerative clustering, and cutting its tree."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from fastclust.reference.distances import pairwise_distances

LinkageMatrix = list[list[float]]


class _Clusters:
    """The clusters that remain, by SciPy's numbers, and the distance between each two."""

    def __init__(self, X: Any, method: str, metric: Any) -> None:
        matrix = X if metric == "precomputed" else pairwise_distances(X, metric=metric)
        self.method = method
        self.next_id = len(matrix)
        self.sizes = dict.fromkeys(range(len(matrix)), 1)
        self.distances = {(i, j): float(matrix[i][j]) for i, j in combinations(self.sizes, 2)}

    def merge(self, i: int, j: int) -> list[float]:
        """Merge clusters ``i < j``, and return their row of the linkage matrix."""
        height = self.distances.pop((i, j))
        size_i, size_j = self.sizes.pop(i), self.sizes.pop(j)
        for other, size in self.sizes.items():
            to_i, to_j = (self.distances.pop((min(part, other), max(part, other))) for part in (i, j))
            self.distances[other, self.next_id] = self.update(to_i, to_j, height, size_i, size_j, size)
        self.sizes[self.next_id] = size_i + size_j
        self.next_id += 1
        return [i, j, height, size_i + size_j]

    def update(self, to_i: float, to_j: float, height: float, size_i: int, size_j: int, size: int) -> float:
        """Lance and Williams's (1967) distance from a merged cluster to another, of `size`."""
        if self.method in ("single", "complete"):
            return min(to_i, to_j) if self.method == "single" else max(to_i, to_j)
        if self.method == "ward":
            total = (size_i + size) * to_i**2 + (size_j + size) * to_j**2 - size * height**2
            return math.sqrt(total / (size_i + size_j + size))
        share = 0.5 if self.method in ("weighted", "median") else size_i / (size_i + size_j)
        if self.method in ("average", "weighted"):
            return share * to_i + (1 - share) * to_j
        return math.sqrt(share * to_i**2 + (1 - share) * to_j**2 - share * (1 - share) * height**2)


def linkage(X: Any, method: str = "single", metric: Any = "euclidean") -> LinkageMatrix:
    """Merge the two nearest clusters until one is left."""
    clusters = _Clusters(X, method, metric)
    tree = []
    while clusters.distances:
        nearest_pair = min(clusters.distances, key=lambda pair: clusters.distances[pair])
        tree.append(clusters.merge(*nearest_pair))
    return tree


def is_linkage(Z: Sequence[Any], X: Any, method: str = "single", metric: Any = "euclidean") -> bool:
    """Whether each merge in `Z` joins two nearest clusters, to within rounding.

    With ties, more than one tree is right, so the merges are replayed rather than compared with `linkage`.
    """
    clusters = _Clusters(X, method, metric)
    for i, j, claimed, size in Z:
        if (i, j) not in clusters.distances:
            return False
        least = min(clusters.distances.values())
        _, _, height, true_size = clusters.merge(int(i), int(j))
        is_least = all(math.isclose(height, other, rel_tol=1e-9, abs_tol=1e-15) for other in (least, claimed))
        if not is_least or size != true_size:
            return False
    return len(clusters.sizes) == 1


def cut(Z: Sequence[Any], *, n_clusters: int | None = None, height: float = math.inf) -> list[int]:
    """Labels after the merges that leave `n_clusters`, or after those whose subtrees stay within `height`.

    Clusters are numbered in the order of their first rows.
    """
    n_leaves = len(Z) + 1
    members = {leaf: [leaf] for leaf in range(n_leaves)}
    for step, (i, j, level, _) in enumerate(Z[: n_leaves - (n_clusters or 1)]):
        if level <= height and i in members and j in members:
            members[n_leaves + step] = members.pop(i) + members.pop(j)
    groups = sorted(members.values(), key=min)
    labels = {leaf: label for label, group in enumerate(groups) for leaf in group}
    return [labels[leaf] for leaf in range(n_leaves)]
