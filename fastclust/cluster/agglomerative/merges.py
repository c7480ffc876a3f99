"""The record of merges that every method keeps, and its translation to SciPy's format.

A cluster lives in the *slot* of one of its members. When two merge, one slot is kept and the other is gone.
"""

from typing import NamedTuple

import numpy as np

from fastclust.kernels.union_find import find_root
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = range(len(METHODS))


class Ledger(NamedTuple):
    """Merges in the order in which they were found, which for most methods is not that of height."""

    pairs: Array  # (n_slots - 1, 2): kept and gone
    values: Array  # what decided each merge, such as a squared distance
    n_made: Array  # in one item
    sizes: Array  # float64, by slot; 0 once gone


def new_ledger(sizes: Array) -> Ledger:
    n_merges = len(sizes) - 1
    pairs = np.empty((n_merges, 2), np.intp)
    return Ledger(pairs, np.empty(n_merges), np.zeros(1, np.intp), sizes.astype(np.float64))


@helper
def record(ledger: Ledger, kept: int, gone: int, value: float) -> None:
    step = ledger.n_made[0]
    ledger.pairs[step, 0], ledger.pairs[step, 1], ledger.values[step] = kept, gone, value
    ledger.sizes[kept] += ledger.sizes[gone]
    ledger.sizes[gone], ledger.n_made[0] = 0, step + 1


def in_order(ledger: Ledger, method: int) -> tuple[Array, Array]:
    """The pairs and values, in the order in which merging the two nearest clusters would make them."""
    if method in (CENTROID, MEDIAN):
        return ledger.pairs, ledger.values
    if method != SINGLE:
        _lift_parents(ledger, np.zeros(len(ledger.sizes)))
    order = ledger.values.argsort()
    if not np.diff(ledger.values[order]).all():  # only ties need the slower sort
        order = ledger.values.argsort(kind="stable")
    return ledger.pairs.take(order, axis=0), ledger.values[order]


@kernel
def _lift_parents(ledger: Ledger, highest: Array) -> None:
    """Rounding may leave a merge a hair below an earlier one inside it, which must still sort first."""
    for step in range(ledger.values.shape[0]):
        kept, gone = ledger.pairs[step, 0], ledger.pairs[step, 1]
        ledger.values[step] = highest[kept] = max(ledger.values[step], max(highest[kept], highest[gone]))


def as_tree(pairs: Array, heights: Array) -> Array:
    """SciPy's linkage matrix, for merges that are each named by any one row from either side."""
    tree = np.empty((len(pairs), 4))
    tree[:, 2] = heights
    number_clusters(pairs, np.arange(2 * len(pairs) + 1), tree)
    return tree


@kernel
def number_clusters(pairs: Array, parents: Array, tree: Array) -> None:
    n_leaves = pairs.shape[0] + 1
    for step in range(pairs.shape[0]):
        a, b = find_root(parents, pairs[step, 0]), find_root(parents, pairs[step, 1])
        parents[a] = parents[b] = n_leaves + step
        tree[step, 0], tree[step, 1] = min(a, b), max(a, b)
        tree[step, 3] = tree[a - n_leaves, 3] if a >= n_leaves else 1.0
        tree[step, 3] += tree[b - n_leaves, 3] if b >= n_leaves else 1.0
