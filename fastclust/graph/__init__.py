"""Weighted multigraphs with named nodes, and the questions to ask of them."""

from fastclust.graph.digraph import Digraph, Graph, Path

__all__ = ["Digraph", "Graph", "Path"]
