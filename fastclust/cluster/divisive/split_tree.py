"""The tree that top-down clustering grows, whatever splits its clusters."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.progress import ProgressBar

_LIKELY_NEXT = 0.6  # of the top rank; clusters above it are seldom overtaken by the top cluster's halves


@dataclass(slots=True, eq=False)
class Cluster:
    """The rows ``order[start:stop]`` of a `Splitter`."""

    start: int
    stop: int
    inertia: float
    center: Any = None
    plane: Any = None  # between its halves
    halves: "tuple[Cluster, ...] | None" = None  # None until tried; empty if it cannot be split


class Splitter(ABC):
    """A way to halve clusters. The halves depend only on the cluster, never on when it is split."""

    order: Array
    root: Cluster
    splits_in_batches = False  # whether splitting several at once is quicker

    @abstractmethod
    def split(self, clusters: list[Cluster]) -> None:
        """Set the `halves` of each, and reorder its part of `order`."""


class SplitTree:
    """Split the cluster of highest `rank` until there are `n_clusters`, or none can be split.

    Leaves are numbered from left to right.
    """

    def __init__(
        self, splitter: Splitter, n_clusters: int, rank: Callable[[Cluster], float], progress: bool = False
    ) -> None:
        def entry(cluster: Cluster) -> tuple[float, int, Cluster]:
            """A heap entry. The highest rank comes first, and then the leftmost cluster."""
            key = -rank(cluster) if cluster.inertia > 0 else 0.0
            return key, cluster.start, cluster

        self.order = splitter.order
        self.splits: list[Cluster] = []
        self.ranks: list[float] = []
        queue = [entry(splitter.root)]
        unsplittable = []
        with ProgressBar("splits", n_clusters, progress) as bar:
            while queue and len(self.splits) < n_clusters - 1:
                key, _, cluster = heapq.heappop(queue)
                if cluster.halves is None and cluster.inertia > 0:
                    # Split the clusters that are likely to come next in the same batch.
                    n_left = n_clusters - 1 - len(self.splits)
                    next_entries = heapq.nsmallest(n_left - 1, queue) if splitter.splits_in_batches else []
                    likely = [other for other_key, _, other in next_entries if other_key < _LIKELY_NEXT * key]
                    splitter.split([cluster, *(other for other in likely if other.halves is None)])
                if not cluster.halves:
                    unsplittable.append(cluster)
                    continue
                self.splits.append(cluster)
                self.ranks.append(-key)
                for half in cluster.halves:
                    heapq.heappush(queue, entry(half))
                bar.advance()
        self.leaves = sorted(unsplittable + [cluster for *_, cluster in queue], key=lambda leaf: leaf.start)

    def labels(self, n_rows: int) -> Array:
        """Each row's leaf. Rows that are not in `order` get 0."""
        labels = np.zeros(n_rows, np.int32)
        for label, leaf in enumerate(self.leaves):
            labels[self.order[leaf.start : leaf.stop]] = label
        return labels

    def linkage(self) -> Array:
        """The splits as merges, last first. No height is above that of an earlier split."""
        nodes = {leaf: (label, 1) for label, leaf in enumerate(self.leaves)}
        heights = np.minimum.accumulate(self.ranks).tolist()
        merges = []
        for cluster, height in zip(self.splits[::-1], heights[::-1], strict=True):
            (left, n_left), (right, n_right) = (nodes[half] for half in cluster.halves or ())
            nodes[cluster] = len(nodes), n_left + n_right
            merges.append((left, right, height, n_left + n_right))
        return np.array(merges, np.float64).reshape(-1, 4)

    def children(self) -> Array:
        """The halves of each split: the number of another split, or ``~label``."""
        numbers = {cluster: number for number, cluster in enumerate(self.splits)}
        numbers.update((leaf, ~label) for label, leaf in enumerate(self.leaves))
        return np.array([[numbers[half] for half in split.halves or ()] for split in self.splits], np.int64)
