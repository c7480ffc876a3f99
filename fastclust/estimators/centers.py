"""What the estimators that fit means have in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from fastclust.distance.assignment import assign
from fastclust.distance.pairwise import pairwise_distances
from fastclust.estimators.base import validated
from fastclust.metrics.table import find_metric_with_mean
from fastclust.runtime import checks
from fastclust.runtime.checks import Array


class CenterEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """The base of estimators whose `transform` and `score` use the distances to `cluster_centers_`."""

    cluster_centers_: Array
    metric: str
    backend: str | None = None

    def transform(self, X: ArrayLike) -> Array:
        """The distance from each row to each centre."""
        rows = validated(self, X, reset=False)
        centers = self.cluster_centers_
        dtype = checks.compute_dtype(rows.dtype)
        return pairwise_distances(rows, centers, metric=self.metric, dtype=dtype, backend=self.backend)

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the nearest centres."""
        rows = validated(self, X, reset=False)
        metric = self._inertia_metric
        weights = checks.as_weights(sample_weight, rows.shape[0])
        losses = np.empty(rows.shape[0])
        out = np.empty(len(losses), np.int32), losses
        assign(rows, self.cluster_centers_, metric=metric, out=out, backend=self.backend)
        return -float(np.sum(losses if weights is None else losses * weights))

    @property
    def _inertia_metric(self) -> str:
        return str(find_metric_with_mean(self.metric).inertia)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags
