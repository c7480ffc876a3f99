"""The statistic of the test for clusters: how much the clusters of a quick k-means overlap.

A row's overlap is its squared distance to the nearest centre over that to the second nearest, as in the
simplified silhouette. The row is left out of its own centre, so that small clusters gain nothing by being
small, and a row that is alone has the greatest overlap, 1.

The test is valid however rough the fits are, since data and noise get the same ones. So each k starts from
the centres of the one before, and one compiled call makes all the fits of a set.
"""

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel, subroutine

_N_CANDIDATES, _N_ITERATIONS = 3, 3
_N_STARTS = 2  # with one, a poor fit hid the topics of text embeddings on one seed in ten


def mean_overlaps(points: Array, ks: Array, rng: np.random.Generator) -> Array:
    """The points' mean overlap for each of the rising `ks`, which are all above 1."""
    centered = points - points.mean(axis=0)
    columns = np.ascontiguousarray(centered.T / (np.abs(centered).max() or 1), np.float32)
    starts = rng.random((_N_STARTS, ks[-1], _N_CANDIDATES))
    return np.min([_fit_each_k(columns, ks.astype(np.int64), draws) for draws in starts], axis=0)


@kernel
def _fit_each_k(columns: Array, ks: Array, draws: Array) -> Array:
    """The mean overlap for each k, from one start.

    `columns` is the transposed data, of shape (n_features, n_rows). `draws` holds uniform numbers for
    seeding, of shape (max(ks), n_candidates).
    """
    n_features, n_rows = columns.shape
    centers = np.zeros((len(draws), n_features), np.float32)  # the first is the mean, which is the origin
    sums = np.empty((len(draws), n_features + 1))
    labels = np.empty(n_rows, np.int32)
    nearest, second = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    squares = np.empty(n_rows, np.float32)
    overlaps = np.zeros(len(ks))
    _squared_distances(columns, centers[0], nearest)
    n_centers = 1
    for index, k in enumerate(ks):
        for new in range(n_centers, k):
            _seed_center(columns, draws[new], centers[new], nearest, squares)
        n_centers = k
        for _ in range(_N_ITERATIONS):
            _assign(columns, centers[:k], labels, nearest, second, squares)
            _move_to_means(columns, labels, centers[:k], sums)
        _assign(columns, centers[:k], labels, nearest, second, squares)
        overlaps[index] = _mean_overlap(labels, nearest, second, sums[:k, -1])
    return overlaps


@subroutine
def _mean_overlap(labels: Array, nearest: Array, second: Array, sizes: Array) -> float:
    total = 0.0
    for row, label in enumerate(labels):
        overlap = 1.0
        size = sizes[label]
        if size > 1 and second[row] > 0:
            # Leaving a row out of its own mean multiplies its distance by size / (size - 1).
            overlap = min(nearest[row] / second[row] * (size / (size - 1)) ** 2, 1.0)
        total += overlap
    return total / len(labels)


@subroutine
def _squared_distances(columns: Array, center: Array, squares: Array) -> None:
    """Each row's squared distance to one centre."""
    for row in range(len(squares)):
        squares[row] = 0
    for feature in range(len(columns)):
        values, coordinate = columns[feature], center[feature]
        for row in range(len(squares)):
            difference = values[row] - coordinate
            squares[row] += difference * difference


@subroutine
def _seed_center(columns: Array, draws: Array, center: Array, nearest: Array, squares: Array) -> None:
    """Place a new centre by greedy k-means++, with one candidate for each uniform draw."""
    total = 0.0
    for row in range(len(nearest)):
        total += nearest[row]
    least_loss, best = np.inf, 0
    for draw in draws:
        candidate = 0
        remaining = draw * total - nearest[0]
        while remaining > 0 and candidate < len(nearest) - 1:
            candidate += 1
            remaining -= nearest[candidate]
        _squared_distances(columns, columns[:, candidate], squares)
        loss = 0.0
        for row in range(len(nearest)):
            loss += min(nearest[row], squares[row])
        if loss < least_loss:
            least_loss, best = loss, candidate
    for feature in range(len(center)):
        center[feature] = columns[feature, best]
    _squared_distances(columns, center, squares)
    for row in range(len(nearest)):
        nearest[row] = min(nearest[row], squares[row])


@subroutine
def _assign(
    columns: Array, centers: Array, labels: Array, nearest: Array, second: Array, squares: Array
) -> None:
    """Each row's label, and its squared distances to the two nearest centres."""
    for row in range(len(labels)):
        labels[row], nearest[row], second[row] = 0, np.inf, np.inf
    for cluster in range(len(centers)):
        _squared_distances(columns, centers[cluster], squares)
        for row in range(len(labels)):
            square, least, label = squares[row], nearest[row], labels[row]
            second[row] = min(second[row], max(square, least))
            nearest[row] = min(square, least)
            labels[row] = cluster if square < least else label


@subroutine
def _move_to_means(columns: Array, labels: Array, centers: Array, sums: Array) -> None:
    """Move the centre of each cluster that has rows to their mean. The last column of `sums` counts them."""
    n_features = len(columns)
    for cluster in range(len(centers)):
        for feature in range(n_features + 1):
            sums[cluster, feature] = 0
    for row in range(len(labels)):
        total = sums[labels[row]]
        total[n_features] += 1
        for feature in range(n_features):
            total[feature] += columns[feature, row]
    for cluster in range(len(centers)):
        if sums[cluster, n_features]:
            for feature in range(n_features):
                centers[cluster, feature] = sums[cluster, feature] / sums[cluster, n_features]
