"""Counting the work of a search in a k-d tree."""

import math
from unittest import mock

import numpy as np

from fastclust.neighbors import tree_search as balls
from fastclust.neighbors.candidate_sort import Shortlist


def points_measured(X, row, tree, found):
    """How many points the search for one row's nearest measures.

    The kernel's own walk runs here as Python. NumPy stands in for its two vector routines.
    """
    leaf_sizes = []

    def list_leaf(X, row, tree, node, limit, found, walk, count):
        start, stop = tree.spans[node, :2]
        leaf_sizes.append(stop - start)
        squared = ((tree.points[:, start:stop].T - X[row]) ** 2).sum(axis=1)
        for other, distance in zip(tree.order[start:stop], squared, strict=True):
            if distance <= limit and balls.is_admitted(found, row, other):
                walk.shortlist.indices[count], walk.shortlist.distances[count] = other, distance
                count += 1
        return count

    def sort_nearest(shortlist, start, stop, k):
        indices, distances = shortlist.indices[start:stop], shortlist.distances[start:stop]
        order = np.lexsort((indices, distances))
        indices[:], distances[:] = indices[order], distances[order]

    shortlist = Shortlist(*[None] * len(Shortlist._fields))._replace(
        indices=np.empty(len(X), np.intp), distances=np.empty(len(X))
    )
    walk = balls._Walk(np.empty(64, np.intp), np.empty(64), None, shortlist, room=12)
    with mock.patch.multiple(balls, _list_leaf=list_leaf, sort_nearest=sort_nearest):
        balls._gather(X, X, row, tree, 1, math.inf, found, walk)
    return sum(leaf_sizes)
