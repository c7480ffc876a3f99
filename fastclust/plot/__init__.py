"""Pictures of clusterings and power-law graphs. Each function takes ``ax=`` and returns the Axes."""

# ruff: noqa: E402
from fastclust.runtime.extras import require_packages

require_packages("fastclust.plot", "matplotlib")

from fastclust.plot.edges import adjacency
from fastclust.plot.powerlaws import degrees, sampled_degrees
from fastclust.plot.region import feasible_region
from fastclust.plot.rows import center_paths, clusters
from fastclust.plot.scores import choose_k, profile, silhouette
from fastclust.plot.tails import tail
from fastclust.plot.trees import dendrogram

__all__ = [
    "adjacency",
    "center_paths",
    "choose_k",
    "clusters",
    "degrees",
    "dendrogram",
    "feasible_region",
    "profile",
    "sampled_degrees",
    "silhouette",
    "tail",
]
