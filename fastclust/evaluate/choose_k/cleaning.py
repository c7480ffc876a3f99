"""Removing what would mimic clusters or hide them: outliers, repeated rows and rounding."""

import math

import numpy as np

from fastclust.distance.pairwise import pairwise_distances
from fastclust.evaluate.choose_k.clusterable import ClusterableData
from fastclust.metrics.subsets import take
from fastclust.runtime.checks import Array

_MOST_OUTLIERS = 5
_ROWS_PER_OUTLIER = 100
_FEWEST_ROWS = 10  # with fewer, none counts as an outlier
_OUTLIER_RATIO = 4  # how many times as remote as the other items an outlier is
_N_PIVOTS = 15  # the random items from which remoteness is measured
_FEWEST_LEVELS = 4  # two or three values of a feature are categories, not a rounded measurement
# If the rows fill a greater share of the grid of the features' values, rounding explains their copies.
_MOST_GRID_OCCUPANCY = 0.1


def find_outliers(items: ClusterableData, rng: np.random.Generator) -> Array:
    """Mark the few items, if any, that are over four times as remote as all the others.

    An item's remoteness is its median distance to some random items. More than five such items, or more than
    one and over 1% of all, are left unmarked, since they may be a cluster.
    """
    if len(items) < _FEWEST_ROWS:
        return np.zeros(len(items), bool)
    pivots = items.draw(_N_PIVOTS, rng)
    if items.is_matrix:
        distances = items.data[:, pivots]
    else:
        metric = items.entry.unsquared or items.metric
        distances = pairwise_distances(items.data, take(items.data, pivots), metric=metric)
    remoteness = np.median(distances, axis=1)
    most = min(max(len(items) // _ROWS_PER_OUTLIER, 1), _MOST_OUTLIERS)
    largest = np.sort(remoteness)[-most - 1 :]
    before_jumps = largest[:-1][largest[1:] / _OUTLIER_RATIO > largest[:-1]]
    return remoteness > before_jumps.min(initial=np.inf)


def thin_copies(points: Array, most_clusters: int) -> Array:
    """Divide each row's number of copies by the median number, since a copy is no new evidence.

    Copies stay if there are so few distinct rows that each can be a cluster, or if rounding made them.
    """
    distinct, counts = np.unique(points, axis=0, return_counts=True)
    if len(distinct) <= most_clusters or np.median(counts) == 1:
        return points
    n_cells = math.prod(len(np.unique(column)) for column in distinct.T)
    if len(distinct) / n_cells > _MOST_GRID_OCCUPANCY:
        return points
    n_kept = np.maximum(np.rint(counts / np.median(counts)), 1).astype(int)
    return distinct.repeat(n_kept, axis=0)


def dither(points: Array, rng: np.random.Generator) -> Array:
    """Spread each rounded feature over its rounding step, which is the median gap between its values.

    With several features, a value that only recurs in copies of a whole row is no sign of rounding.
    """
    steps = np.zeros(points.shape[1])
    rows = np.unique(points, axis=0) if np.count_nonzero(np.ptp(points, axis=0)) > 1 else points
    for feature, column in enumerate(rows.T):
        levels = np.unique(column)
        if _FEWEST_LEVELS <= len(levels) < len(column):
            steps[feature] = np.quantile(np.diff(levels), 0.5, method="lower")
    return points + steps * (rng.random(points.shape) - 0.5)
