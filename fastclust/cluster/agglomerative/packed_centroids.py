"""The nearest centroid to one cluster at a time, for searches that alternate with merges.

The centroids are packed in float32 panels, one to a lane. A search screens a panel at a time against the best
value so far, and computes in float64 only the values that pass.
"""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.centroids import (
    Centroids,
    in_screen_units,
    merge_centroids,
    value_between,
)
from fastclust.cluster.agglomerative.merges import Merges
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel, subroutine
from fastclust.runtime.memory import aligned_empty
from fastclust.simd.access import load
from fastclust.simd.target import LANES
from fastclust.simd.tile import subtract_products
from fastclust.simd.vector import bits, lowest_bit


class PackedCentroids(NamedTuple):
    """The remaining clusters, in the first positions.

    Unused lanes have a lower term of NaN, so they never become candidates.
    """

    clusters: Centroids
    panels: Array  # (n_panels, n_features, LANES)
    lower_terms: Array  # by position
    shares: Array  # by position
    slots: Array  # by position
    positions: Array  # by slot


def pack_centroids(clusters: Centroids, slots: Array) -> PackedCentroids:
    """Pack the clusters of these `slots`, in a shuffled order.

    In sorted data each cluster would be the nearest so far, and so would pass the screen.
    """
    n_slots, n_features = clusters.anchors.shape
    n_positions = len(slots) + (-len(slots) % LANES)
    panels = aligned_empty((n_positions // LANES, n_features, LANES), np.float32)
    panels[-1] = 0
    packed = PackedCentroids(
        clusters=clusters,
        panels=panels,
        lower_terms=np.full(n_positions, np.nan, np.float32),
        shares=np.zeros(n_positions, np.float32),
        slots=np.empty(n_positions, np.intp),
        positions=np.empty(n_slots, np.intp),
    )
    _pack_all(packed, np.random.default_rng(0).permutation(slots))
    return packed


@kernel
def _pack_all(packed: PackedCentroids, slots: Array) -> None:
    for position in range(slots.shape[0]):
        _pack(packed, slots[position], position)


@subroutine
def _pack(packed: PackedCentroids, slot: int, position: int) -> None:
    """Copy a cluster's float32 terms to a position."""
    clusters = packed.clusters
    for feature in range(packed.panels.shape[1]):
        packed.panels[position // LANES, feature, position % LANES] = clusters.shifted[slot, feature]
    packed.lower_terms[position] = clusters.lower_terms[slot]
    packed.shares[position] = clusters.shares[slot]
    packed.slots[position] = slot
    packed.positions[slot] = position


@subroutine
def nearest(packed: PackedCentroids, merges: Merges, slot: int) -> tuple[int, float]:
    """The slot of the nearest other cluster, and its value. The lowest slot wins a tie."""
    clusters = packed.clusters
    n_left = merges.sizes.shape[0] - merges.n_made[0]
    lower_term = clusters.lower_terms[slot]
    share = np.float32(clusters.shares[slot])
    best = -1
    best_value = np.inf
    limit = np.float32(np.inf)
    panel = 0
    while panel * LANES < n_left:
        lower_terms = load(packed.lower_terms, panel * LANES) + lower_term
        (bounds,) = subtract_products(
            (lower_terms,), packed.panels, panel, clusters.shifted, slot, packed.panels.shape[1]
        )
        lanes = bits(bounds <= (load(packed.shares, panel * LANES) + share) * limit)
        while lanes:
            other = packed.slots[panel * LANES + lowest_bit(lanes)]
            lanes = lanes & (lanes - 1)
            value = value_between(clusters, slot, other)
            if other != slot and (value < best_value or (value == best_value and other < best)):
                best = other
                best_value = value
                limit = in_screen_units(clusters, value)
        panel += 1
    return best, best_value


@subroutine
def merge(packed: PackedCentroids, merges: Merges, kept: int, gone: int, value: float) -> None:
    """Merge two clusters, and move the last into the position that this frees."""
    last = merges.sizes.shape[0] - merges.n_made[0] - 1
    merge_centroids(packed.clusters, merges, kept, gone)
    _pack(packed, kept, packed.positions[kept])
    _pack(packed, packed.slots[last], packed.positions[gone])
    packed.lower_terms[last] = np.nan
