"""Weighted multigraphs with named nodes, and the questions to ask of them."""

from fastclust.graph.connectivity import components
from fastclust.graph.digraph import Digraph, Graph, Path
from fastclust.graph.euler import euler_walk
from fastclust.graph.paths import distances, hops, shortest_path
from fastclust.graph.tours import Tour, tour

__all__ = [
    "Digraph",
    "Graph",
    "Path",
    "Tour",
    "components",
    "distances",
    "euler_walk",
    "hops",
    "shortest_path",
    "tour",
]
