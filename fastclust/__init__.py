"""Exact clustering, distances and power-law graphs on vectorised kernels.

Every public name is imported on first use, so ``import fastclust`` loads neither NumPy nor numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastclust.runtime import startup as _startup  # noqa: F401

__version__ = "0.1.0"

if TYPE_CHECKING:
    from fastclust import graph as graph
    from fastclust import jit as jit
    from fastclust import lsh as lsh
    from fastclust import plot as plot
    from fastclust import powerlaw as powerlaw
    from fastclust import reference as reference
    from fastclust.backends import available_backends as available_backends
    from fastclust.cluster.agglomerative.cutting import cut as cut
    from fastclust.cluster.agglomerative.linkage import linkage as linkage
    from fastclust.cluster.density.ratio import density_ratio as density_ratio
    from fastclust.cluster.divisive.divisive import divisive as divisive
    from fastclust.cluster.kmeans.fit import kmeans as kmeans
    from fastclust.cluster.kmeans.seeding import kmeans_plusplus as kmeans_plusplus
    from fastclust.cluster.kmedoids.kmedoids import kmedoids as kmedoids
    from fastclust.diagnostics.installation import get_include as get_include
    from fastclust.diagnostics.installation import show_config as show_config
    from fastclust.diagnostics.verification import verify as verify
    from fastclust.diagnostics.warming import warmup as warmup
    from fastclust.distance.assignment import assign as assign
    from fastclust.distance.diameters import cluster_diameters as cluster_diameters
    from fastclust.distance.diameters import diameter as diameter
    from fastclust.distance.pairwise import pairwise_distances as pairwise_distances
    from fastclust.estimators.agglomerative import AgglomerativeClustering as AgglomerativeClustering
    from fastclust.estimators.bisecting import BisectingKMeans as BisectingKMeans
    from fastclust.estimators.density import DensityRatioClustering as DensityRatioClustering
    from fastclust.estimators.kmeans import KMeans as KMeans
    from fastclust.estimators.kmedoids import KMedoids as KMedoids
    from fastclust.estimators.neighbors import KNeighborsTransformer as KNeighborsTransformer
    from fastclust.estimators.neighbors import NearestNeighbors as NearestNeighbors
    from fastclust.estimators.scaler import FeatureScaler as FeatureScaler
    from fastclust.evaluate.choose_k.choice import choose_k as choose_k
    from fastclust.evaluate.profile import profile as profile
    from fastclust.evaluate.silhouette.scores import silhouette as silhouette
    from fastclust.evaluate.stability import stability as stability
    from fastclust.evaluate.summary import summarize as summarize
    from fastclust.migration import reading_old_pickles as reading_old_pickles
    from fastclust.neighbors.index import Index as Index
    from fastclust.neighbors.search import nearest_neighbors as nearest_neighbors
    from fastclust.neighbors.search import pairs_within as pairs_within
    from fastclust.runtime.settings import config as config

_SUBPACKAGES = ("graph", "jit", "lsh", "plot", "powerlaw", "reference")
_HOMES = {
    "AgglomerativeClustering": "estimators.agglomerative",
    "BisectingKMeans": "estimators.bisecting",
    "DensityRatioClustering": "estimators.density",
    "FeatureScaler": "estimators.scaler",
    "Index": "neighbors.index",
    "KMeans": "estimators.kmeans",
    "KMedoids": "estimators.kmedoids",
    "KNeighborsTransformer": "estimators.neighbors",
    "NearestNeighbors": "estimators.neighbors",
    "assign": "distance.assignment",
    "available_backends": "backends",
    "choose_k": "evaluate.choose_k.choice",
    "cluster_diameters": "distance.diameters",
    "config": "runtime.settings",
    "cut": "cluster.agglomerative.cutting",
    "density_ratio": "cluster.density.ratio",
    "diameter": "distance.diameters",
    "divisive": "cluster.divisive.divisive",
    "get_include": "diagnostics.installation",
    "kmeans": "cluster.kmeans.fit",
    "kmeans_plusplus": "cluster.kmeans.seeding",
    "kmedoids": "cluster.kmedoids.kmedoids",
    "linkage": "cluster.agglomerative.linkage",
    "nearest_neighbors": "neighbors.search",
    "pairs_within": "neighbors.search",
    "pairwise_distances": "distance.pairwise",
    "profile": "evaluate.profile",
    "reading_old_pickles": "migration",
    "show_config": "diagnostics.installation",
    "silhouette": "evaluate.silhouette.scores",
    "stability": "evaluate.stability",
    "summarize": "evaluate.summary",
    "verify": "diagnostics.verification",
    "warmup": "diagnostics.warming",
}
__all__ = [*_HOMES, *(name for name in _SUBPACKAGES if name != "plot")]  # which needs an extra


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"fastclust.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastclust' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"fastclust.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
