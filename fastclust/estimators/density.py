"""The density-ratio estimator."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin

from fastclust.cluster.density.ratio import DensityRatio, fit_density
from fastclust.cluster.density.storage import as_plain_values, model_from
from fastclust.estimators.base import generator_from, undone_on_error, validated
from fastclust.runtime import checks
from fastclust.runtime.checks import Array


class DensityRatioClustering(ClusterMixin, BaseEstimator):
    """Density-ratio clustering as a scikit-learn estimator, which also scores and labels new rows.

    Parameters
    ----------
    background, threshold
        As in `fastclust.density_ratio`.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    labels_, scores_, n_clusters_, n_features_in_, feature_names_in_
    threshold_ : float
        The score at which regions were connected.

    Examples
    --------
    >>> import fastclust as fc
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(500, noise=0.05, shuffle=False, random_state=0)
    >>> fc.DensityRatioClustering(random_state=0).fit(X).predict([[0, 1], [1, -0.5], [2, 1]])
    array([ 0,  1, -1], dtype=int32)
    """

    def __init__(
        self, *, background: str = "uniform", threshold: float | None = None, random_state: Any = None
    ) -> None:
        self.background = background
        self.threshold = threshold
        self.random_state = random_state

    @undone_on_error
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of `X`."""
        rows = validated(self, X, reset=True)
        rng = generator_from(self.random_state)
        model, result = fit_density(rows, self.background, self.threshold, rng)
        self.labels_, self.scores_ = result
        self._model = as_plain_values(model)
        self.threshold_ = model.threshold
        self.n_clusters_ = int(self.labels_.max()) + 1
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The cluster that each row falls in, or -1."""
        return self._apply(X).labels

    def score_samples(self, X: ArrayLike) -> Array:
        """r / (1 + r) at each row, r being the density of the fitted data over that of the background."""
        return self._apply(X).scores

    def _apply(self, X: ArrayLike) -> DensityRatio:
        rows = checks.as_rows(validated(self, X, reset=False), "X")
        checks.require_finite(X=rows)
        return model_from(self._model).apply(rows)
