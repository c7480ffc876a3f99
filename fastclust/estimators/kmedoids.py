"""The k-medoids estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from fastclust.cluster.kmedoids.kmedoids import MAX_MATRIX_BYTES, kmedoids
from fastclust.distance.assignment import assign
from fastclust.distance.pairwise import pairwise_distances
from fastclust.estimators.base import generator_from, undone_on_error, validated
from fastclust.metrics.precomputed import as_distances
from fastclust.metrics.subsets import take
from fastclust.metrics.table import MetricName, peek_metric
from fastclust.runtime import checks, items
from fastclust.runtime.checks import INT32, Array


class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-medoids as a scikit-learn estimator.

    Under ``metric="precomputed"``, the methods that follow `fit` take the distances from new items, by row,
    to all the fitted items.

    Parameters
    ----------
    n_clusters, metric, n_candidates, max_matrix_bytes, progress
        As in `fastclust.kmedoids`.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    cluster_centers_
        The medoids themselves: rows, sets or strings. None under "precomputed".
    medoid_indices_, labels_, inertia_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import fastclust as fc
    >>> words = ["cat", "cart", "carts", "mouse", "house", "horse"]
    >>> model = fc.KMedoids(2, metric="levenshtein", random_state=0).fit(words)
    >>> model.cluster_centers_, model.predict(["hose"])
    (['cart', 'house'], array([1], dtype=int32))
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: MetricName = "euclidean",
        n_candidates: int | None = None,
        max_matrix_bytes: float = MAX_MATRIX_BYTES,
        random_state: Any = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.n_candidates = n_candidates
        self.max_matrix_bytes = max_matrix_bytes
        self.random_state = random_state
        self.progress = progress

    @undone_on_error
    def fit(self, X: Any, y: object = None) -> Self:
        """Choose medoids among the items of `X`."""
        X = self._items(X, reset=True)
        self.medoid_indices_, self.labels_, self.inertia_ = kmedoids(
            X,
            self.n_clusters,
            metric=self.metric,
            n_candidates=self.n_candidates,
            max_matrix_bytes=self.max_matrix_bytes,
            rng=generator_from(self.random_state),
            progress=self.progress,
        )
        self.cluster_centers_ = None if self._takes_distances else take(X, self.medoid_indices_)
        return self

    def predict(self, X: Any) -> Array:
        """The nearest medoid to each item."""
        if self._takes_distances:
            return self._distances(X).argmin(axis=1).astype(INT32)
        return assign(self._items(X, reset=False), self.cluster_centers_, metric=self.metric).labels

    def transform(self, X: Any) -> Array:
        """The distance from each item to each medoid."""
        return self._distances(X)

    def score(self, X: Any, y: object = None) -> float:
        """Minus the sum of the distances from the items of `X` to their nearest medoids."""
        return -float(self._distances(X, checks.FLOAT64).min(axis=1).sum(dtype=checks.FLOAT64))

    def _distances(self, X: Any, dtype: np.dtype | None = None) -> Array:
        X = self._items(X, reset=False)
        if not self._takes_distances:
            return pairwise_distances(X, self.cluster_centers_, metric=self.metric, dtype=dtype)
        return as_distances(X)[:, self.medoid_indices_]

    def _items(self, X: Any, *, reset: bool) -> Any:
        """`X` in a form that can be indexed by position."""
        X = validated(self, X, reset=reset, metric=self.metric)
        if hasattr(X, "tocsr"):
            return X.tocsr()
        if peek_metric(self.metric).items == "strings":
            return items.as_strings(X, "X")
        return X if isinstance(X, np.ndarray) and X.ndim == 2 else items.as_list(X, "X", "sets")

    @property
    def _takes_distances(self) -> bool:
        return peek_metric(self.metric).items == "matrix"

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._takes_distances
        tags.input_tags.sparse = peek_metric(self.metric).sparse is not None
        return tags
