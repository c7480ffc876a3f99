"""What locality-sensitive hashing approximates: the same answers, from every pair."""

from typing import Any

from fastclust.reference.distances import pairwise_distances


def similar_pairs(
    items: Any, threshold: float, *, metric: str = "jaccard"
) -> tuple[list[int], list[int], list[float]]:
    """Every pair ``i < j`` whose similarity is at least `threshold`."""
    if metric == "jaccard":
        similarities: Any = [[len(a & b) / len(a | b) if a | b else 1.0 for b in items] for a in items]
    else:
        similarities = [[1 - value for value in row] for row in pairwise_distances(items, metric=metric)]
    pairs = [
        (i, j, value)
        for i, row in enumerate(similarities)
        for j, value in enumerate(row)
        if i < j and value >= threshold
    ]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs], [pair[2] for pair in pairs]


def cluster(
    items: Any, threshold: float, *, metric: str = "jaccard", link: str = "leader", min_size: int = 1
) -> list[int]:
    """Each item joins the first leader that it is like, or leads; or all that are alike are united."""
    firsts = list(range(len(items)))
    for i, j in zip(*similar_pairs(items, threshold, metric=metric)[:2], strict=True):
        if link == "component":
            kept, dropped = sorted((firsts[i], firsts[j]))
            firsts = [kept if first == dropped else first for first in firsts]
        elif firsts[i] == i and firsts[j] == j:
            firsts[j] = i
    groups = [first for first in sorted(set(firsts)) if firsts.count(first) >= min_size]
    return [groups.index(first) if first in groups else -1 for first in firsts]
