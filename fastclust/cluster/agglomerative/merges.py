"""The record of merges that every method keeps, and its translation to SciPy's linkage matrix.

A cluster is stored at the index of one of its members, called its *slot*. A merge stores the union in the
slot `kept`, and empties the slot `gone`. The *value* of two clusters is the number that a method minimises:
their distance, or an increasing function of it such as its square.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.union_find import find_root
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = range(len(METHODS))


class Merges(NamedTuple):
    """Merges in the order in which they were found, which for most methods is not that of height."""

    pairs: Array  # (n_slots - 1, 2): the slots kept and gone
    values: Array  # (n_slots - 1,)
    n_made: Array  # (1,): the number of merges so far, in an array so that kernels can change it
    sizes: Array  # (n_slots,), float64: 0 for an empty slot


def new_merges(sizes: Array) -> Merges:
    """An empty record, for clusters that start with these `sizes`."""
    n_merges = len(sizes) - 1
    pairs = np.empty((n_merges, 2), np.intp)
    return Merges(pairs, np.empty(n_merges), np.zeros(1, np.intp), sizes.astype(np.float64))


@helper
def record_merge(merges: Merges, kept: int, gone: int, value: float) -> None:
    """Append a merge, and move the size of `gone` to `kept`."""
    step = merges.n_made[0]
    merges.pairs[step, 0] = kept
    merges.pairs[step, 1] = gone
    merges.values[step] = value
    merges.sizes[kept] += merges.sizes[gone]
    merges.sizes[gone] = 0
    merges.n_made[0] = step + 1


def in_order(merges: Merges, method: int) -> tuple[Array, Array]:
    """The pairs and values, in the order in which merging the two nearest clusters would make them."""
    if method in (CENTROID, MEDIAN):
        return merges.pairs, merges.values
    if method != SINGLE:
        _lift_parents(merges, np.zeros(len(merges.sizes)))
    order = merges.values.argsort()
    if not np.diff(merges.values[order]).all():  # only ties need the slower sort
        order = merges.values.argsort(kind="stable")
    return merges.pairs.take(order, axis=0), merges.values[order]


@kernel
def _lift_parents(merges: Merges, highest: Array) -> None:
    """Raise each merge's value to that of its children, so that it sorts after them.

    Only rounding can have left it lower. `highest` is workspace, by slot.
    """
    for step in range(merges.values.shape[0]):
        kept, gone = merges.pairs[step, 0], merges.pairs[step, 1]
        merges.values[step] = highest[kept] = max(merges.values[step], max(highest[kept], highest[gone]))


def as_linkage_matrix(pairs: Array, heights: Array) -> Array:
    """SciPy's linkage matrix, for merges that are each named by any one row from either side."""
    Z = np.empty((len(pairs), 4))
    Z[:, 2] = heights
    number_clusters(pairs, np.arange(2 * len(pairs) + 1), Z)
    return Z


@kernel
def number_clusters(pairs: Array, parents: Array, Z: Array) -> None:
    """Fill in the children and sizes of `Z`. `parents` is a union-find of 2 n - 1 separate nodes."""
    n_leaves = pairs.shape[0] + 1
    for step in range(pairs.shape[0]):
        left, right = find_root(parents, pairs[step, 0]), find_root(parents, pairs[step, 1])
        parents[left] = parents[right] = n_leaves + step
        Z[step, 0] = min(left, right)
        Z[step, 1] = max(left, right)
        Z[step, 3] = Z[left - n_leaves, 3] if left >= n_leaves else 1.0
        Z[step, 3] += Z[right - n_leaves, 3] if right >= n_leaves else 1.0
