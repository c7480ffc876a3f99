"""Relabelling each row against only the groups of centres that might have come nearer."""

from typing import Self

import numpy as np

from fastclust.kernels.bytes import coded_centers, encode_centers
from fastclust.kernels.finder import Costs
from fastclust.kernels.groups import Bounds, relabel_by_groups
from fastclust.kernels.nearest import centers_of, shift_centers
from fastclust.kernels.panels import UP
from fastclust.kernels.target import LANES, OCTET
from fastclust.runtime.checks import Array
from fastclust.sources.by_margins import Margins
from fastclust.sources.dense import DenseRows


class Groups:
    """Bounds by row and group, and the byte screen: for many features and many centres."""

    @staticmethod
    def suits(source: DenseRows, points: Array) -> bool:
        in_range = max(source.largest, np.abs(points).max()) * source.frame.scale < 1e11
        return in_range and Costs(*points.shape).patience > 0 and _affordable_groups(source) > 0

    def __init__(self, source: DenseRows, points: Array, labels: Array) -> None:
        self.source, self.labels, self.costs = source, labels, Costs(*points.shape)
        self.n_items, self.item_cost = source.n_rows, self.costs.by_bytes / 4
        self.centers, self.codes = centers_of(points.copy(), source.frame), source.codes
        n_panels = self.costs.n_panels
        n_groups = min(_affordable_groups(source), n_panels + -n_panels % OCTET)
        members = _arrange(self.centers.shifted[:-1], n_panels, n_groups)
        self.coded = coded_centers(members, source.n_features)
        encode_centers(self.centers, self.coded)

        slots = np.argsort(members, kind="stable")[: len(points)]
        self.homes, self.no_drifts = (
            slots // LANES % n_groups,
            np.where(np.arange(n_groups) < n_panels, 0, -np.inf),
        )
        self.known = Bounds(
            reaches=np.full(source.n_rows, np.inf, np.float32),
            others=np.zeros((source.n_rows, n_groups), np.float32),
            drifts=np.zeros(len(points), np.float32),
            group_drifts=self.no_drifts.astype(np.float32),  # an unused group is always infinitely far
            slots=slots,
        )
        self.spent: list[float] = []

    def follow(self, points: Array, squared_shifts: Array) -> Self | Margins:
        cycles_per_row = sum(self.spent) / self.n_items
        if cycles_per_row > self.costs.by_floats:
            return Margins(self.source, points, self.labels)
        self.spent, self.item_cost = [], 5 + cycles_per_row / 3
        self.centers.exact[:] = points
        shift_centers(self.centers)
        encode_centers(self.centers, self.coded)
        self.known.drifts[:] = np.sqrt(squared_shifts / 2) * (self.source.frame.scale * UP) + 1e-30
        self.known.group_drifts[:] = self.no_drifts
        np.maximum.at(self.known.group_drifts, self.homes, self.known.drifts)
        return self

    def forget(self, rows: Array) -> None:
        self.known.reaches[rows], self.known.others[rows] = np.inf, 0

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        moves = np.empty((stop - start + 1, 3), np.intp)
        n_moves, n_screened, n_measured = relabel_by_groups(
            self.source.X, self.codes, self.centers, self.coded, self.known, self.labels, start, stop, moves
        )
        self.spent.append(n_screened * self.costs.per_panel + n_measured * self.costs.per_measurement)
        return moves, n_moves


def _affordable_groups(source: DenseRows) -> int:
    """As many whole octets of bounds as fit in memory beside the codes."""
    per_row = source.spare_bytes / source.n_rows - (source.n_features + LANES + 24)
    return int(per_row / 4) // OCTET * OCTET


def _arrange(centers: Array, n_panels: int, n_groups: int) -> Array:
    """The centre for each slot, such that those in a panel, and those in a group, are near each other."""
    order, pending = np.arange(len(centers)), [(0, n_panels)]
    while pending:
        first, last = pending.pop()
        if last - first > 1:
            part = order[first * LANES : last * LANES]
            part[:] = part[_along_main_axis(centers[part]).argsort()]
            pending += [(first, (first + last) // 2), ((first + last) // 2, last)]
    members = np.full((n_panels, LANES), len(centers))
    in_order = np.append(order, [len(centers)] * (n_panels * LANES - len(centers))).reshape(-1, LANES)
    members[np.argsort(np.arange(n_panels) % n_groups, kind="stable")] = in_order
    return members.ravel()


def _along_main_axis(points: Array) -> Array:
    """A few rounds of power iteration. `einsum` does not wake the BLAS's threads, which would then spin."""
    points = points - points.mean(axis=0)
    positions = points[:, 0] + 1e-3 * points[:, -1]
    for _ in range(3):
        positions = np.einsum(
            "ij,j->i", points, np.einsum("ij,i->j", points, positions / (np.abs(positions).max() + 1e-30))
        )
    return positions
