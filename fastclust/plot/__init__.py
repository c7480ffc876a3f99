"""Pictures of clusterings and power-law graphs. Each function takes ``ax=`` and returns the Axes."""

try:
    import matplotlib as _matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        'fastclust.plot needs matplotlib, from the "plot" extra: pip install "fastclust[plot]"'
    ) from error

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
