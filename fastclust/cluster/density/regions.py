"""Connected regions of high score: in the data, and in shuffles of it."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from fastclust.cluster.density.neighborhoods import Links, Neighborhoods, link
from fastclust.kernels.union_find import find_root, label_sets, link_roots
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.runtime.threads import map_items

MAX_LINK_RATIO = 1.3  # a row may join a cluster by a link up to this multiple of its target's longest link
_QUANTILES = 0.8, 0.9, 0.95, 0.98, 0.99, 0.997, 0.999  # of the shuffles' scores: the thresholds to try
_N_PROBES = 3  # the shuffles on which each threshold is tried
_MAX_CHANCE_SIZE = 5  # a region is small if it has at most this many times `n_links` rows
_MASS_MARGIN = 3  # a cluster's mass must be this many times the mean of the shuffles' largest masses


class Regions(NamedTuple):
    """The connected components of the data rows whose scores reach a threshold."""

    rows: Array
    labels: Array  # the region of each of `rows`
    masses: Array  # each region's excess mass: the sum of its scores above the threshold


def find_regions(
    near: Neighborhoods, is_data: Array, scores: Array, threshold: float, n_links: int
) -> Regions:
    """Connect the data that reach `threshold`, by links no longer than the longest of either end."""
    rows = np.flatnonzero(is_data & (scores >= threshold))
    links, _ = link(near, rows, is_data, n_links)
    positions = np.full(len(is_data) + 1, -1, np.int32)  # among `rows`; the last stands for a missing link
    positions[rows] = np.arange(len(rows))
    labels = np.arange(len(rows))
    _connect(positions[links.targets], links.lengths, links.longest, labels)
    label_sets(labels)
    return Regions(rows, labels, np.bincount(labels, scores[rows] - threshold))


@kernel
def _connect(targets: Array, lengths: Array, longest: Array, parents: Array) -> None:
    """Unite the ends of mutual links."""
    for row in range(targets.shape[0]):
        for rank in range(targets.shape[1]):
            target = targets[row, rank]
            if target >= 0 and lengths[row, rank] <= longest[target]:
                link_roots(parents, find_root(parents, row), find_root(parents, int(target)))


def calibrate(near: Neighborhoods, shuffles: Array, scores: Array, n_links: int) -> tuple[float, float]:
    """A threshold, and a mass that chance's regions stay below, from shuffled marks and their scores.

    The threshold is the lowest at which those regions are small. Below it they run together, as in
    percolation, and would outweigh real clusters.
    """

    def by_chance(shuffle: int) -> Regions:
        return find_regions(near, shuffles[shuffle], scores[shuffle], threshold, n_links)

    for threshold in np.quantile(scores[shuffles], _QUANTILES):  # noqa: B007, as `by_chance` reads it
        probes = map_items(by_chance, range(_N_PROBES))
        largest_size = np.mean([np.bincount(regions.labels).max(initial=0) for regions in probes])
        if largest_size <= _MAX_CHANCE_SIZE * n_links:
            break
    trials = probes + map_items(by_chance, range(_N_PROBES, len(shuffles)))
    largest_mass = np.mean([regions.masses.max(initial=0) for regions in trials])
    # On tiny inputs that mean is near 0 and says little of the tail, so add the mass of one perfect row.
    return float(threshold), float(_MASS_MARGIN * largest_mass + 1 - threshold)


def grow(labels: Array, links: Links, may_join: Array) -> Array:
    """Give each row that `may_join` the label of the nearest labelled one, by a chain of such rows."""
    seeds = np.flatnonzero(may_join & (labels >= 0))
    if not len(seeds):
        return np.full_like(labels, -1)
    is_short = links.lengths <= MAX_LINK_RATIO * links.longest[links.targets]
    is_edge = (may_join & (labels < 0))[:, None] & is_short
    # Squared lengths favour many short steps over one across a gap.
    graph = _graph(links.targets, links.lengths.astype(float) ** 2, is_edge).T
    _, _, sources = dijkstra(graph, indices=seeds, min_only=True, return_predecessors=True)
    return np.where(sources >= 0, labels[sources.clip(0)], -1)


def _graph(targets: Array, weights: Array, is_edge: Array) -> csr_array:
    starts = np.concatenate([[0], is_edge.sum(axis=1).cumsum()]).astype(np.int32)
    return csr_array((weights[is_edge].astype(float), targets[is_edge], starts), shape=(len(targets),) * 2)
