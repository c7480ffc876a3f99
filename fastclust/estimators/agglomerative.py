"""The agglomerative estimator."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from fastclust.cluster.agglomerative.cutting import cut
from fastclust.cluster.agglomerative.linkage import linkage
from fastclust.estimators.base import undone_on_error, validated
from fastclust.metrics.table import MetricName, peek_metric
from fastclust.runtime import checks


class AgglomerativeClustering(ClusterMixin, BaseEstimator):
    """`linkage` and `cut` as a scikit-learn estimator. It takes no connectivity constraints.

    Parameters
    ----------
    n_clusters : int or None
    metric : str or compiled function
    linkage : {"ward", "single", "complete", "average", "weighted", "centroid", "median"}
    distance_threshold : float, optional
        With ``n_clusters=None``: make only the merges below this height.
    compute_full_tree, compute_distances
        Have no effect: the whole tree and its heights are always kept.

    Attributes
    ----------
    linkage_matrix_ : array of shape (n_leaves_ - 1, 4)
        The tree in SciPy's format.
    labels_, n_clusters_, n_leaves_, children_, distances_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.AgglomerativeClustering(2).fit_predict([[0], [9], [1]])
    array([0, 1, 0], dtype=int32)
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: MetricName = "euclidean",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_full_tree: bool | str = "auto",
        compute_distances: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_full_tree = compute_full_tree
        self.compute_distances = compute_distances

    @undone_on_error
    def fit(self, X: Any, y: object = None) -> Self:
        """Build the tree of `X`, and cut it."""
        X = validated(self, X, reset=True, metric=self.metric)
        height = self.distance_threshold
        if (self.n_clusters is None) == (height is None):
            raise ValueError("exactly one of n_clusters and distance_threshold must be None")
        if height is None:
            checks.as_cluster_count(self.n_clusters, X.shape[0] if hasattr(X, "shape") else len(X))
        else:
            # `cut` makes the merges at its height too, but scikit-learn only those below the threshold.
            height = math.nextafter(checks.as_real(height, "distance_threshold"), -math.inf)
        self.linkage_matrix_ = tree = linkage(X, self.linkage, self.metric)
        self.labels_ = cut(tree, n_clusters=self.n_clusters, height=height)
        self.children_, self.distances_ = tree[:, :2].astype(np.intp), tree[:, 2].copy()
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.n_leaves_ = len(self.labels_)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = peek_metric(self.metric).items == "matrix"
        tags.input_tags.sparse = peek_metric(self.metric).sparse is not None
        return tags
