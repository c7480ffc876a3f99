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
    children, heights = _checked(Z)
    n_leaves = len(children) + 1
    if n_clusters is None:
        is_made = heights <= checks.as_real(height, "height", at_least=-math.inf)
    elif checks.as_count(n_clusters, "n_clusters") > n_leaves:
        raise ValueError(f"n_clusters={n_clusters} is more than the tree's {n_leaves} leaves")
    else:
        is_made = np.arange(n_leaves - 1) < n_leaves - n_clusters
    is_whole, labels = np.concatenate([np.ones(n_leaves, bool), is_made]), np.empty(n_leaves, np.int32)
    tops = np.arange(len(is_whole))
    _find_tops(children, is_whole, tops)
    label_by_representative(tops[:n_leaves], len(tops), labels)
    return labels


def _checked(Z: ArrayLike) -> tuple[Array, Array]:
    tree = checks.as_numbers(Z, "Z")
    if tree.ndim != 2 or tree.shape[1] != 4:
        raise ValueError(f"Z must be a linkage matrix, of shape (n_leaves - 1, 4); got {tree.shape}")
    checks.require_finite(Z=tree)
    existing = np.arange(len(tree) + 1, 2 * len(tree) + 1)[:, None]
    children = tree[:, :2].clip(0, existing - 1).astype(np.intp, order="C")
    if (wrong := (children != tree[:, :2]) | (np.bincount(children.ravel())[children] > 1)).any():
        raise ValueError(f"Z merges a cluster that does not exist, or twice, in row {wrong.argmax() // 2}")
    return children, tree[:, 2]


@kernel
def _find_tops(children: Array, is_whole: Array, tops: Array) -> None:
    """For each node, find its highest ancestor below which every merge is made."""
    n_leaves = children.shape[0] + 1
    for step in range(n_leaves - 1):
        is_whole[n_leaves + step] &= is_whole[children[step, 0]] & is_whole[children[step, 1]]
    for step in range(n_leaves - 2, -1, -1):
        if is_whole[n_leaves + step]:
            tops[children[step, 0]] = tops[children[step, 1]] = tops[n_leaves + step]
