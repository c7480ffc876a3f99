"""Centroids packed in panels, for searches that come one at a time, between merges."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.agglomerative.centroids import Centroids, absorb, between, screened
from fastclust.cluster.agglomerative.merges import Ledger
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel, subroutine
from fastclust.runtime.memory import aligned_empty
from fastclust.simd.access import load
from fastclust.simd.target import LANES
from fastclust.simd.tile import subtract_products
from fastclust.simd.vector import bits, lowest_bit


class Lineup(NamedTuple):
    """The clusters that remain fill the first places. Floors of NaN, which pass no screen, follow."""

    clusters: Centroids
    panels: Array
    floors: Array
    shares: Array
    slots: Array  # by place
    places: Array  # by slot


def line_up(clusters: Centroids, slots: Array) -> Lineup:
    """Shuffle them too: in a sorted line, each cluster would be the nearest so far, and so be measured."""
    (n_slots, n_features), n_places = clusters.anchors.shape, len(slots) + -len(slots) % LANES
    panels = aligned_empty((n_places // LANES, n_features, LANES), np.float32)
    panels[-1] = 0
    screen = np.full(n_places, np.nan, np.float32), np.zeros(n_places, np.float32)
    lineup = Lineup(clusters, panels, *screen, np.empty(n_places, np.intp), np.empty(n_slots, np.intp))
    _seat_all(lineup, np.random.default_rng(0).permutation(slots))
    return lineup


@kernel
def _seat_all(lineup: Lineup, slots: Array) -> None:
    for place in range(slots.shape[0]):
        _seat(lineup, slots[place], place)


@subroutine
def _seat(lineup: Lineup, slot: int, place: int) -> None:
    clusters = lineup.clusters
    for feature in range(lineup.panels.shape[1]):
        lineup.panels[place // LANES, feature, place % LANES] = clusters.shifted[slot, feature]
    lineup.floors[place], lineup.shares[place] = clusters.floors[slot], clusters.shares[slot]
    lineup.slots[place], lineup.places[slot] = slot, place


@subroutine
def nearest(lineup: Lineup, ledger: Ledger, slot: int) -> tuple[int, float]:
    clusters, n_left = lineup.clusters, ledger.sizes.shape[0] - ledger.n_made[0]
    floor, share = clusters.floors[slot], np.float32(clusters.shares[slot])
    best, least, ceiling, panel = -1, np.inf, np.float32(np.inf), 0
    while panel * LANES < n_left:
        floors = load(lineup.floors, panel * LANES) + floor
        (bounds,) = subtract_products(
            (floors,), lineup.panels, panel, clusters.shifted, slot, lineup.panels.shape[1]
        )
        lanes = bits(bounds <= (load(lineup.shares, panel * LANES) + share) * ceiling)
        while lanes:
            other, lanes = lineup.slots[panel * LANES + lowest_bit(lanes)], lanes & lanes - 1
            value = between(clusters, slot, other)
            if other != slot and (value < least or (value == least and other < best)):
                best, least, ceiling = other, value, screened(clusters, value)
        panel += 1
    return best, least


@subroutine
def merge(lineup: Lineup, ledger: Ledger, kept: int, gone: int, value: float) -> None:
    last = ledger.sizes.shape[0] - ledger.n_made[0] - 1
    absorb(lineup.clusters, ledger, kept, gone)
    _seat(lineup, kept, lineup.places[kept])
    _seat(lineup, lineup.slots[last], lineup.places[gone])
    lineup.floors[last] = np.nan
