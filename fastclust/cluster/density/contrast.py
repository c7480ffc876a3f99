"""Fits in which the background is empty where the rows are, as is usual with many columns.

Every score is then near 1, so only gaps separate clusters, and only distance tells new rows from members.
"""

import math

import numpy as np

from fastclust.cluster.density.neighborhoods import Links, Neighborhoods
from fastclust.cluster.density.regions import MAX_LINK_RATIO
from fastclust.neighbors.search import nearest_neighbors
from fastclust.runtime.checks import Array

_SATURATED_SCORE = 0.95  # the median is 0.99 on embeddings, MNIST and SIFT, and 0.92 on iris
_DOMINANT_SHARE = 2 / 3  # of the rows; on embeddings, MNIST and SIFT one cluster takes them all
_LARGE_SHARE = 1 / 4  # in samples of news embeddings, one topic may split off and leave the rest as a cluster
_CLEAR_GAP = 1.5  # times the distance between neighbouring members
_MOST_DIMENSIONS = 4  # the local dimension is 6 on small images of digits, 13 on MNIST and 21 on embeddings
_SMALLEST_BALL = 20  # points
_COPY_DISTANCE = 0.01  # of the usual distance to the nearest point
_ROWS_TO_SHUFFLE = 1000
_ROWS_TO_MEASURE = 100
_ROWS_PER_AXIS = 5


def is_saturated(scores: Array) -> bool:
    """Whether most of these rows have next to no background around them."""
    return len(scores) > 0 and bool(np.median(scores) >= _SATURATED_SCORE)


def member_link_ratio(links: Links, is_member: Array) -> float:
    """The 99th percentile of a member's distance to its nearest row, over that row's longest link.

    With many columns all distances are alike, and `MAX_LINK_RATIO` would take in unrelated rows.
    """
    linked = np.flatnonzero(is_member & (links.targets[:, 0] >= 0))
    longest = links.longest[links.targets[linked, 0]]
    ratios = links.lengths[linked, 0][longest > 0] / longest[longest > 0]
    return float(np.clip(np.quantile(ratios, 0.99), 1, MAX_LINK_RATIO)) if len(ratios) else MAX_LINK_RATIO


def require_contrast(
    rows: Array, near: Neighborhoods, labels: Array, scores: Array, rng: np.random.Generator
) -> None:
    """Refuse a fit in which many rows are one cluster only because no background lies among them.

    One cluster is the right answer for a curve or a sheet, where a gap would show, and for a single blob.
    It is also right for a group that a clear gap separates from a third of the rows or more.
    """
    if rows.shape[1] <= _MOST_DIMENSIONS:
        return
    # A pile of copies, as of the embedding of an empty text, is a cluster that says nothing of the rest.
    nearest = near.distances[: len(rows), 0]
    is_distinct = nearest >= _COPY_DISTANCE * np.quantile(nearest, 0.9)
    shares = np.bincount(labels[is_distinct & (labels >= 0)]) / is_distinct.sum()
    for label in np.flatnonzero(shares >= _LARGE_SHARE):
        members = np.flatnonzero(is_distinct & (labels == label))
        if not is_saturated(scores[members]) or _local_dimension(near, members) <= _MOST_DIMENSIONS:
            continue
        sample = rng.permutation(members)[:_ROWS_TO_SHUFFLE]
        if shares[label] < _DOMINANT_SHARE:
            to_others = nearest_neighbors(rows[sample[:_ROWS_TO_MEASURE]], rows[labels != label]).distances
            if np.median(to_others) >= _CLEAR_GAP * np.median(nearest[members]):
                continue
        if not _is_single_blob(rows[sample], rng):
            raise ValueError(
                f"X has too many dimensions for a density ratio: in its {rows.shape[1]:,} varying columns "
                f"the background is empty where the rows are, so {shares[label]:.0%} of the distinct rows "
                "would be one cluster, whatever groups they hold. Use fastclust.kmeans or fastclust.linkage "
                "(for embeddings, kmeans with metric='cosine'), which need no gaps between groups"
            )


def _local_dimension(near: Neighborhoods, members: Array) -> float:
    """The power of its radius by which a ball's number of points grows, around the median member."""
    # A larger ball meets the cluster's edge: wine measures 4 with 42 of its 178 rows, and 5 with 22.
    size = max(len(members) // 8, _SMALLEST_BALL)
    half = min(size, near.distances.shape[1], len(members) - 1) // 2
    inner, outer = near.distances[members, half - 1], near.distances[members, 2 * half - 1]
    radius_ratio = float(np.median(inner / outer.clip(np.finfo(np.float32).tiny)))
    return math.log(0.5) / math.log(radius_ratio) if 0 < radius_ratio < 1 else 0


def _is_single_blob(rows: Array, rng: np.random.Generator) -> bool:
    """Whether the rows vary independently along their columns, or else along their principal axes."""
    # Gaussian blobs measure 0.5, give or take 0.65 / sqrt(n). Embeddings, MNIST and SIFT measure over 0.85.
    limit = min(0.55 + 2 / math.sqrt(len(rows)), 0.8)
    if _separability(rows, rng) <= limit:
        return True
    if len(rows) < _ROWS_PER_AXIS * rows.shape[1]:  # axes from so few rows would fit any groups
        return False
    centered = rows - rows.mean(axis=0)
    axes = np.linalg.eigh(centered.T @ centered)[1]
    return _separability(centered @ axes, rng) <= limit


def _separability(rows: Array, rng: np.random.Generator) -> float:
    """The share of rows that are nearer to a row than to any of a copy with shuffled columns.

    It is about 0.5 if the columns are independent.
    """
    both = np.vstack([rows, rng.permuted(rows, axis=0)])
    nearest = nearest_neighbors(both).indices[: len(rows)]
    return float(np.mean(nearest < len(rows)))
