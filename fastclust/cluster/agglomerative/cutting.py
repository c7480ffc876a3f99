"""Flat clusters from a tree."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastclust.kernels.union_find import label_by_representative
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel


def cut(Z: ArrayLike, *, n_clusters: int | None = None, height: float | None = None) -> Array:
    """Cut a tree into flat clusters, by their number or by height.

    Parameters
    ----------
    Z : array of shape (n_leaves - 1, 4)
        A linkage matrix, from `linkage`, `divisive` or SciPy.
    n_clusters : int, optional
        Undo the last ``n_clusters - 1`` merges. That gives exactly so many, even where heights tie or fall.
    height : float, optional
        Instead, keep the largest subtrees in which no merge is higher than this.

    Returns
    -------
    labels : int32 array of shape (n_leaves,)
        Numbered from 0, in order of each cluster's first leaf.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.cut(fc.linkage([[0], [9], [1], [20]]), n_clusters=3)
    array([0, 1, 0, 2], dtype=int32)
    """
    if (n_clusters is None) == (height is None):
        raise ValueError("give either n_clusters or height")
    children, heights = _children_and_heights(Z)
    n_leaves = len(children) + 1
    if n_clusters is None:
        is_made = heights <= checks.as_real(height, "height", at_least=-math.inf)
    elif checks.as_count(n_clusters, "n_clusters") > n_leaves:
        raise ValueError(f"n_clusters={n_clusters} is more than the tree's {n_leaves} leaves")
    else:
        is_made = np.arange(n_leaves - 1) < n_leaves - n_clusters
    is_uncut = np.concatenate([np.ones(n_leaves, bool), is_made])
    labels = np.empty(n_leaves, np.int32)
    roots = np.arange(len(is_uncut))
    _find_roots(children, is_uncut, roots)
    label_by_representative(roots[:n_leaves], len(roots), labels)
    return labels


def _children_and_heights(Z: ArrayLike) -> tuple[Array, Array]:
    """Check a linkage matrix, and return its first two columns as integers, and its third."""
    tree = checks.as_numbers(Z, "Z")
    if tree.ndim != 2 or tree.shape[1] != 4:
        raise ValueError(f"Z must be a linkage matrix, of shape (n_leaves - 1, 4); got {tree.shape}")
    checks.require_finite(Z=tree)
    n_existing = np.arange(len(tree) + 1, 2 * len(tree) + 1)[:, None]
    children = tree[:, :2].clip(0, n_existing - 1).astype(np.intp, order="C")
    is_unknown = children != tree[:, :2]
    is_repeated = np.bincount(children.ravel())[children] > 1
    wrong = is_unknown | is_repeated
    if wrong.any():
        raise ValueError(f"Z merges a cluster that does not exist, or twice, in row {wrong.argmax() // 2}")
    return children, tree[:, 2]


@kernel
def _find_roots(children: Array, is_uncut: Array, roots: Array) -> None:
    """For each node, find its highest ancestor below which every merge is made."""
    n_leaves = children.shape[0] + 1
    for step in range(n_leaves - 1):
        is_uncut[n_leaves + step] &= is_uncut[children[step, 0]] & is_uncut[children[step, 1]]
    for step in range(n_leaves - 2, -1, -1):
        if is_uncut[n_leaves + step]:
            roots[children[step, 0]] = roots[children[step, 1]] = roots[n_leaves + step]
