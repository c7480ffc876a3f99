"""What each function means, in plain Python: lists, loops and `math`.

Nothing here is imported from the rest of fastclust, checks its input, or is fast.
"""

from fastclust.reference import evaluation, graph, lsh, medoids, powerlaw, tail
from fastclust.reference.clustering import kmeans, kmeans_plusplus
from fastclust.reference.density import density_ratio
from fastclust.reference.distances import (
    assign,
    cluster_diameters,
    diameter,
    nearest_neighbors,
    pairs_within,
    pairwise_distances,
)
from fastclust.reference.evaluation import silhouette
from fastclust.reference.hierarchy import cut, linkage

__all__ = [
    "assign",
    "cluster_diameters",
    "cut",
    "density_ratio",
    "diameter",
    "evaluation",
    "graph",
    "kmeans",
    "kmeans_plusplus",
    "linkage",
    "lsh",
    "medoids",
    "nearest_neighbors",
    "pairs_within",
    "pairwise_distances",
    "powerlaw",
    "silhouette",
    "tail",
]
