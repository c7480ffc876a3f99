"""Clusters that are described by a centroid and two numbers, so that no distance matrix is needed.

The value of two clusters is ``(squared distance of the centroids + both spreads) / (both shares)``.

- A cluster's *share* is 1 / (2 size) for Ward linkage, and 1/2 for the other methods.
- Its *spread* is 0, except under cosine. There a zero row has a spread of 1, which puts it at right angles to
  every row, and average linkage adds the mean squared distance of the members from their centroid.

A centroid is stored as one member, its *anchor*, plus an offset. So its rounding error is relative to the
cluster's own width, however far the cluster is from the origin.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.merges import AVERAGE, MEDIAN, WARD, Merges
from fastclust.kernels.error_bounds import ALWAYS, can_screen, lower_center_term, round_up
from fastclust.kernels.frames import frame_of, screen_units
from fastclust.runtime.checks import FLOAT64, Array, read_only
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load_octet
from fastclust.simd.panels import Frame
from fastclust.simd.target import OCTET
from fastclust.simd.vector import total, zero_octet


class Centroids(NamedTuple):
    """The clusters, by slot.

    A float32 screen rules out most pairs. A pair's value can be at most `limit` only if ``both lower terms -
    dot product <= both shares * in_screen_units(limit)``.
    """

    anchors: Array  # (n_slots, n_features)
    offsets: Array  # (n_slots, n_features)
    spreads: Array  # (n_slots,)
    shares: Array  # (n_slots,)
    shifted: Array  # float32: the centroid in the frame
    lower_terms: Array  # float32: (squared length + spread) / 2, less the screen's error bound
    frame: Frame
    method: int


def new_centroids(X: Array, sizes: Array, spreads: Array, method: int) -> Centroids:
    """One cluster for each float64 row of `X`. Row i stands for ``sizes[i]`` equal rows."""
    X = read_only(X)
    shares = 0.5 / sizes if method == WARD else np.full(len(X), 0.5)
    clusters = Centroids(
        anchors=X,
        offsets=np.zeros(X.shape),
        spreads=spreads,
        shares=shares,
        shifted=np.empty(X.shape, np.float32),
        lower_terms=np.empty(len(X), np.float32),
        frame=frame_of(X, FLOAT64),
        method=method,
    )
    map_ranges(functools.partial(_update_screens, clusters), len(X), 5 + X.shape[1])
    return clusters


@kernel
def _update_screens(clusters: Centroids, start: int, stop: int) -> None:
    for slot in range(start, stop):
        _update_screen(clusters, slot)


@subroutine
def _update_screen(clusters: Centroids, slot: int) -> None:
    """Compute a cluster's float32 terms. One that is too large for them passes every screen."""
    n_features = clusters.anchors.shape[1]
    origin, scale = clusters.frame
    squared = clusters.spreads[slot] * scale * scale
    for feature in range(n_features):
        from_origin = clusters.anchors[slot, feature] - origin[0, feature]
        value = (from_origin + clusters.offsets[slot, feature]) * scale
        clusters.shifted[slot, feature] = value
        squared += value * value
    clusters.lower_terms[slot] = lower_center_term(squared / 2, n_features)
    if not can_screen(squared):
        clusters.lower_terms[slot] = ALWAYS
        for feature in range(n_features):
            clusters.shifted[slot, feature] = 0


@helper
def in_screen_units(clusters: Centroids, value: float) -> np.float32:
    """A value in the screen's units, rounded up."""
    return np.float32(round_up(value * screen_units(clusters.frame)))


@helper
def _squared_distance(clusters: Centroids, i: int, j: int) -> float:
    """The squared distance between two centroids, in float64."""
    anchors = clusters.anchors
    offsets = clusters.offsets
    squared = 0.0
    feature = 0
    if anchors.shape[1] >= OCTET:
        sums = zero_octet()
        while feature + OCTET <= anchors.shape[1]:
            differences = load_octet(anchors, (i, feature)) - load_octet(anchors, (j, feature))
            differences += load_octet(offsets, (i, feature)) - load_octet(offsets, (j, feature))
            sums += differences * differences
            feature += OCTET
        squared = total(sums)
    while feature < anchors.shape[1]:
        difference = (anchors[i, feature] - anchors[j, feature]) + (offsets[i, feature] - offsets[j, feature])
        squared += difference * difference
        feature += 1
    return squared


@helper
def value_between(clusters: Centroids, i: int, j: int) -> float:
    """The value of two clusters, in float64. It is exactly symmetric."""
    spreads = clusters.spreads[i] + clusters.spreads[j]
    return (_squared_distance(clusters, i, j) + spreads) / (clusters.shares[i] + clusters.shares[j])


@subroutine
def merge_centroids(clusters: Centroids, merges: Merges, kept: int, gone: int) -> None:
    """Make `kept` the union of the two."""
    anchors = clusters.anchors
    offsets = clusters.offsets
    spreads = clusters.spreads
    size = merges.sizes[kept] + merges.sizes[gone]
    weight = 0.5 if clusters.method == MEDIAN else merges.sizes[gone] / size
    if clusters.method == WARD:
        clusters.shares[kept] = 0.5 / size
    if clusters.method == AVERAGE:
        own = spreads[kept] + weight * _squared_distance(clusters, kept, gone)
        spreads[kept] = (1 - weight) * own + weight * spreads[gone]
    for feature in range(anchors.shape[1]):
        difference = anchors[gone, feature] - anchors[kept, feature]
        offsets[kept, feature] += weight * (difference + (offsets[gone, feature] - offsets[kept, feature]))
    _update_screen(clusters, kept)
