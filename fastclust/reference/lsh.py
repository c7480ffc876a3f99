"""What locality-sensitive hashing approximates: the same answers, from every pair."""

from typing import Any

from fastclust.reference.distances import pairwise_distances


def _jaccard(first: set[Any], second: set[Any]) -> float:
    union = first | second
    return len(first & second) / len(union) if union else 1.0


def similar_pairs(
    items: Any, threshold: float, *, metric: str = "jaccard"
) -> tuple[list[int], list[int], list[float]]:
    """Every pair ``i < j`` whose similarity is at least `threshold`."""
    if metric == "jaccard":
        similarities: Any = [[_jaccard(first, second) for second in items] for first in items]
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
    """Label the groups of similar items, with -1 for those in groups of fewer than `min_size`.

    Under "leader", an item joins the first earlier leader that is similar to it, or else becomes a leader.
    Under "component", the groups are the connected components of the similar pairs.
    """
    leaders = list(range(len(items)))  # for each item, the first item of its group
    firsts, seconds, _ = similar_pairs(items, threshold, metric=metric)
    for i, j in zip(firsts, seconds, strict=True):
        if link == "component":
            kept, dropped = sorted((leaders[i], leaders[j]))
            leaders = [kept if leader == dropped else leader for leader in leaders]
        elif leaders[i] == i and leaders[j] == j:
            leaders[j] = i
    groups = [leader for leader in sorted(set(leaders)) if leaders.count(leader) >= min_size]
    return [groups.index(leader) if leader in groups else -1 for leader in leaders]
