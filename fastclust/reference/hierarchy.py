"""Agglomerative clustering, and cutting its tree."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from fastclust.reference.distances import pairwise_distances

Tree = list[list[float]]


class _Clusters:
    """The clusters that remain, by SciPy's numbers, and the distance between each two."""

    def __init__(self, X: Any, method: str, metric: Any) -> None:
        matrix = X if metric == "precomputed" else pairwise_distances(X, metric=metric)
        self.method, self.next = method, len(matrix)
        self.sizes = dict.fromkeys(range(len(matrix)), 1)
        self.distances = {(a, b): float(matrix[a][b]) for a, b in combinations(self.sizes, 2)}

    def merge(self, a: int, b: int) -> list[float]:
        height, size_a, size_b = self.distances.pop((a, b)), self.sizes.pop(a), self.sizes.pop(b)
        for other, size in self.sizes.items():
            to_a, to_b = (self.distances.pop((min(part, other), max(part, other))) for part in (a, b))
            self.distances[other, self.next] = self.update(to_a, to_b, height, size_a, size_b, size)
        self.sizes[self.next], self.next = size_a + size_b, self.next + 1
        return [a, b, height, size_a + size_b]

    def update(self, to_a: float, to_b: float, height: float, size_a: int, size_b: int, size: int) -> float:
        """Lance and Williams's (1967) distance from a merged cluster to another, of `size`."""
        if self.method in ("single", "complete"):
            return min(to_a, to_b) if self.method == "single" else max(to_a, to_b)
        if self.method == "ward":
            total = (size_a + size) * to_a**2 + (size_b + size) * to_b**2 - size * height**2
            return math.sqrt(total / (size_a + size_b + size))
        share = 0.5 if self.method in ("weighted", "median") else size_a / (size_a + size_b)
        if self.method in ("average", "weighted"):
            return share * to_a + (1 - share) * to_b
        return math.sqrt(share * to_a**2 + (1 - share) * to_b**2 - share * (1 - share) * height**2)


def linkage(X: Any, method: str = "single", metric: Any = "euclidean") -> Tree:
    """Merge the two nearest clusters until one is left."""
    clusters, tree = _Clusters(X, method, metric), []
    while clusters.distances:
        tree.append(clusters.merge(*min(clusters.distances, key=clusters.distances.__getitem__)))
    return tree


def is_linkage(Z: Sequence[Any], X: Any, method: str = "single", metric: Any = "euclidean") -> bool:
    """Replay a tree: whether each merge was of two nearest clusters, to within rounding. Ties allow many."""
    clusters = _Clusters(X, method, metric)
    for a, b, claimed, size in Z:
        if (a, b) not in clusters.distances:
            return False
        least = min(clusters.distances.values())
        _, _, height, true_size = clusters.merge(int(a), int(b))
        is_least = all(math.isclose(height, other, rel_tol=1e-9, abs_tol=1e-15) for other in (least, claimed))
        if not is_least or size != true_size:
            return False
    return len(clusters.sizes) == 1


def cut(Z: Sequence[Any], *, n_clusters: int | None = None, height: float = math.inf) -> list[int]:
    """Make the first merges, or those that have nothing above `height` in them. Labels go by first row."""
    n_leaves = len(Z) + 1
    members = {leaf: [leaf] for leaf in range(n_leaves)}
    for step, (a, b, level, _) in enumerate(Z[: n_leaves - (n_clusters or 1)]):
        if level <= height and a in members and b in members:
            members[n_leaves + step] = members.pop(a) + members.pop(b)
    groups = sorted(members.values(), key=min)
    labels = {leaf: label for label, group in enumerate(groups) for leaf in group}
    return [labels[leaf] for leaf in range(n_leaves)]
