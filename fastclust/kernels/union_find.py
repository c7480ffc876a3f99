"""Disjoint sets, as a forest of parents."""

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper


@helper
def find_root(parents: Array, node: int) -> int:
    """Union-find's search, which halves the path as it goes."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
