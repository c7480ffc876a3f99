"""Graphs with an exactly known power-law degree distribution, after Jeremy Kepner's "perfect power law"."""

from fastclust.powerlaw.generation import Edges, edges
from fastclust.powerlaw.model import Distribution, distribution

__all__ = ["Distribution", "Edges", "distribution", "edges"]
