"""Scores of a clustering. Rows labelled -1 are noise."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from fastclust.reference.distances import pairwise_distances


def members(labels: Sequence[int]) -> dict[int, list[int]]:
    """Each cluster's rows, in sorted order of label."""
    clusters = sorted(set(labels) - {-1})
    return {cluster: [i for i, label in enumerate(labels) if label == cluster] for cluster in clusters}


def silhouette(X: Any, labels: Sequence[int], *, metric: str = "euclidean") -> list[float]:
    """(b - a) / max(a, b), from a row's mean distances to its own cluster and to the nearest other."""
    matrix = pairwise_distances(X, metric=metric)
    clusters = members(labels)

    def score(i: int, label: int) -> float:
        if len(clusters[label]) == 1:
            return 0.0
        own = fmean(matrix[i][j] for j in clusters[label] if j != i)
        nearest = min(fmean(matrix[i][j] for j in rows) for other, rows in clusters.items() if other != label)
        return 0.0 if own == nearest else (nearest - own) / max(own, nearest)

    return [math.nan if label == -1 else score(i, label) for i, label in enumerate(labels)]


def explained_variance(values: Sequence[float], labels: Sequence[int]) -> float:
    """The share of the values' variance that lies between the clusters."""
    groups = [[values[i] for i in rows if not math.isnan(values[i])] for rows in members(labels).values()]
    mean = fmean(value for group in groups for value in group)
    between = math.fsum(len(group) * (fmean(group) - mean) ** 2 for group in groups if group)
    return between / math.fsum((value - mean) ** 2 for group in groups for value in group)
