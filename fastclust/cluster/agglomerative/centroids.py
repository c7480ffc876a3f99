"""Clusters that a centroid and two numbers describe, so that no matrix is needed.

Between two of them, ``value = (squared distance + both spreads) / (both shares)``:

- for Ward, a share is 1 / (2 size), and otherwise 1/2;
- for average linkage under cosine, a spread is the mean squared distance of the members from their centroid;
- under cosine a zero row has a spread of 1, which puts it at right angles to everything.

A centroid is one member, its *anchor*, plus an offset. So rounding is relative to the cluster's own width,
however far it is from the origin.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.merges import AVERAGE, MEDIAN, WARD, Ledger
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
    """By slot. The screen is ``both floors - dot product <= both shares * screened(ceiling)``."""

    anchors: Array
    offsets: Array
    spreads: Array
    shares: Array
    shifted: Array  # float32: the centroid in the frame
    floors: Array  # float32: half its squared length and spread, lowered by the screen's error
    frame: Frame
    method: int


def new_centroids(X: Array, sizes: Array, spreads: Array, method: int) -> Centroids:
    """One cluster for each float64 row, standing for `sizes` equal ones."""
    X, shares = read_only(X), 0.5 / sizes if method == WARD else np.full(len(X), 0.5)
    screen = np.empty(X.shape, np.float32), np.empty(len(X), np.float32)
    clusters = Centroids(X, np.zeros(X.shape), spreads, shares, *screen, frame_of(X, FLOAT64), method)
    map_ranges(functools.partial(_place_all, clusters), len(X), 5 + X.shape[1])
    return clusters


@kernel
def _place_all(clusters: Centroids, start: int, stop: int) -> None:
    for slot in range(start, stop):
        _place(clusters, slot)


@subroutine
def _place(clusters: Centroids, slot: int) -> None:
    n_features, (origin, scale) = clusters.anchors.shape[1], clusters.frame
    squared = clusters.spreads[slot] * scale * scale
    for feature in range(n_features):
        value = (
            clusters.anchors[slot, feature] - origin[0, feature] + clusters.offsets[slot, feature]
        ) * scale
        clusters.shifted[slot, feature], squared = value, squared + value * value
    clusters.floors[slot] = lower_center_term(squared / 2, n_features)
    if not can_screen(squared):
        clusters.floors[slot] = ALWAYS
        for feature in range(n_features):
            clusters.shifted[slot, feature] = 0


@helper
def screened(clusters: Centroids, ceiling: float) -> np.float32:
    """A value in the screen's units, rounded up."""
    return np.float32(round_up(ceiling * screen_units(clusters.frame)))


@helper
def _squared_gap(clusters: Centroids, a: int, b: int) -> float:
    anchors, offsets, squared, feature = clusters.anchors, clusters.offsets, 0.0, 0
    if anchors.shape[1] >= OCTET:
        sums = zero_octet()
        while feature + OCTET <= anchors.shape[1]:
            gaps = load_octet(anchors, (a, feature)) - load_octet(anchors, (b, feature))
            gaps += load_octet(offsets, (a, feature)) - load_octet(offsets, (b, feature))
            sums, feature = sums + gaps * gaps, feature + OCTET
        squared = total(sums)
    while feature < anchors.shape[1]:
        gap = (anchors[a, feature] - anchors[b, feature]) + (offsets[a, feature] - offsets[b, feature])
        squared, feature = squared + gap * gap, feature + 1
    return squared


@helper
def between(clusters: Centroids, a: int, b: int) -> float:
    """The value that decides. It is exactly symmetric."""
    spreads = clusters.spreads[a] + clusters.spreads[b]
    return (_squared_gap(clusters, a, b) + spreads) / (clusters.shares[a] + clusters.shares[b])


@subroutine
def absorb(clusters: Centroids, ledger: Ledger, kept: int, gone: int) -> None:
    """Make `kept` the union of the two."""
    anchors, offsets, spreads = clusters.anchors, clusters.offsets, clusters.spreads
    size = ledger.sizes[kept] + ledger.sizes[gone]
    weight = 0.5 if clusters.method == MEDIAN else ledger.sizes[gone] / size
    if clusters.method == WARD:
        clusters.shares[kept] = 0.5 / size
    if clusters.method == AVERAGE:
        own = spreads[kept] + weight * _squared_gap(clusters, kept, gone)
        spreads[kept] = (1 - weight) * own + weight * spreads[gone]
    for feature in range(anchors.shape[1]):
        gap = anchors[gone, feature] - anchors[kept, feature]
        offsets[kept, feature] += weight * (gap + (offsets[gone, feature] - offsets[kept, feature]))
    _place(clusters, kept)
