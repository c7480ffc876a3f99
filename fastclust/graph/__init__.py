"""Weighted multigraphs with named nodes, and the questions to ask of them."""

from fastclust.graph.connectivity import components
from fastclust.graph.digraph import Digraph, Graph, Path
from fastclust.graph.paths import distances, hops, shortest_path

__all__ = ["Digraph", "Graph", "Path", "components", "distances", "hops", "shortest_path"]
