"""The ways to keep labels up to date as centres move. All give the same labels."""

from typing import Protocol

from fastclust.runtime.checks import Array
from fastclust.sources.by_groups import Groups
from fastclust.sources.by_margins import Margins
from fastclust.sources.dense import DenseRows
from fastclust.sources.exhaustive import Exhaustive


class Labeller(Protocol):
    """Updates an array of labels in place, over `n_items` pieces of work that threads may share."""

    n_items: int
    item_cost: float

    def follow(self, points: Array, squared_shifts: Array) -> "Labeller":
        """Take new centres. Returns itself, or a successor if it no longer pays."""

    def forget(self, rows: Array) -> None:
        """Drop what is known about these rows, whose labels were changed from outside."""

    def relabel(self, start: int, stop: int) -> tuple[Array, int]:
        """Update some labels. Returns an array of (row, old label, new label), and its length in use."""


def choose_labeller(source: DenseRows, points: Array, labels: Array, backend: str) -> Labeller:
    """The one that is likely to be fastest."""
    if backend != "numba":
        return Exhaustive(source, points, labels, backend)
    if Groups.suits(source, points):
        return Groups(source, points, labels)
    return Margins(source, points, labels)
