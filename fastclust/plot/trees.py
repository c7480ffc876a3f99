"""The dendrogram."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from fastclust.cluster.agglomerative.cutting import cut
from fastclust.plot.canvas import (
    PLAIN,
    POINTS_PER_INCH,
    add_note,
    as_axes,
    as_names,
    colors_of,
    height_in_points,
    shortened,
)
from fastclust.runtime import checks
from fastclust.runtime.checks import Array

# A tip is where a drawn branch ends: a leaf, or a subtree that is collapsed.
_MOST_TIPS = 150
_TIPS_OF_A_LARGE_TREE = 40
# The distance from one name to the next, in points.
_LINE_HEIGHT = 10
_LEAST_LINE_HEIGHT = 6
_COLOR_ABOVE_CUT = (0.3, 0.3, 0.3)


def dendrogram(
    Z: ArrayLike,
    *,
    labels: Iterable[Any] | None = None,
    n_clusters: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree on its side, so that its leaves' names can be read.

    A new figure grows to name up to 150 leaves, and given axes name as many as fit. Of a larger tree the
    last merges are drawn, and each tip says how many leaves it stands for.

    Parameters
    ----------
    Z : array of shape (n_leaves - 1, 4)
        A linkage matrix, from `linkage`, `divisive` or SciPy.
    labels : sequence of str, optional
        The leaves' names. The default is their numbers.
    n_clusters : int, optional
        Colour the clusters of ``cut(Z, n_clusters=n_clusters)``.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> ax = fc.plot.dendrogram(fc.linkage([[0], [9], [1]]), labels=["cat", "cow", "dog"])
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['cow', 'cat', 'dog']
    """
    n_groups = 1 if n_clusters is None else n_clusters
    groups = cut(Z, n_clusters=n_groups)  # this also checks Z and n_clusters
    tree = checks.as_numbers(Z, "Z").astype(np.float64)
    n_leaves = len(groups)
    names = range(n_leaves) if labels is None else as_names(labels, "labels", n_leaves, "leaves")
    n_tips = n_leaves if n_leaves <= _MOST_TIPS else min(max(_TIPS_OF_A_LARGE_TREE, n_groups), _MOST_TIPS)
    ax = as_axes(ax, height=1 + n_tips * _LINE_HEIGHT / POINTS_PER_INCH)
    n_tips = min(n_tips, max(2, int(height_in_points(ax) / _LEAST_LINE_HEIGHT)))

    children = tree[:, :2].astype(np.intp)
    first_drawn = n_leaves - n_tips
    tips = _tips(children, first_drawn)
    first_leaves = _first_leaves(children)
    ends = {node: (0.0, float(place)) for place, node in enumerate(tips)}
    branches, colors = [], []
    for step in range(first_drawn, n_leaves - 1):
        height, pair = tree[step, 2], children[step]
        for child in pair:
            is_below_cut = child < 2 * n_leaves - n_groups
            colors.append(colors_of(groups[[first_leaves[child]]])[0] if is_below_cut else _COLOR_ABOVE_CUT)
        fork = height, (ends[pair[0]][1] + ends[pair[1]][1]) / 2
        ends[n_leaves + step] = fork
        branches += [[ends[child], (height, ends[child][1]), fork] for child in pair]
    ax.add_collection(LineCollection(branches, colors=colors, linewidths=1.2, clip_on=False))

    sizes = [1 if node < n_leaves else int(tree[node - n_leaves, 3]) for node in tips]
    is_named = labels is not None
    texts = [
        _tip_name(names[leaf], size, is_named) for leaf, size in zip(first_leaves[tips], sizes, strict=True)
    ]
    ax.set_yticks(range(n_tips), texts, size=min(10, 0.9 * height_in_points(ax) / n_tips), **PLAIN)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    ax.set(xlabel="height of merge", ylim=(n_tips - 0.5, -0.5))
    ax.set_xlim(tree[:, 2].min(initial=0), 1.02 * tree[:, 2].max(initial=0) or 1)
    if n_tips < n_leaves:
        add_note(ax, f"the last {n_tips - 1:,} merges of {n_leaves:,} leaves")
    return ax


def _tips(children: Array, first_drawn: int) -> list[int]:
    """The nodes that the drawn merges start from, in SciPy's order."""
    n_leaves = len(children) + 1
    tips = []
    pending = [2 * n_leaves - 2]  # the root
    while pending:
        node = pending.pop()
        if node < n_leaves + first_drawn:
            tips.append(node)
        else:
            pending += children[node - n_leaves, ::-1].tolist()
    return tips


def _first_leaves(children: Array) -> Array:
    """One leaf under each node, by pointer jumping, which takes few passes even if the tree is a chain."""
    first_leaves = np.concatenate([np.arange(len(children) + 1), children[:, 0]])
    while first_leaves.max() > len(children):
        first_leaves = first_leaves[first_leaves]
    return first_leaves


def _tip_name(name: object, size: int, is_named: bool) -> str:
    if size == 1:
        return shortened(name)
    return f"{shortened(name)} and {size - 1:,} more" if is_named else f"({size:,} leaves)"
