"""The bisecting k-means estimator."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastclust.cluster.divisive.by_means import MeansSplitter, Router, stacked
from fastclust.cluster.divisive.divisive import grow
from fastclust.estimators.base import generator_from, undone_on_error, validated
from fastclust.estimators.centers import CenterEstimator
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.simd.target import OCTET

_STRATEGIES = {"biggest_inertia": "inertia", "largest_cluster": "size", "largest_diameter": "diameter"}


class BisectingKMeans(CenterEstimator):
    """`fastclust.divisive` by 2-means, as an estimator. It takes every argument that scikit-learn's does.

    Parameters
    ----------
    n_clusters : int
    init : {"random", "k-means++"} or callable
        How a split draws its starts, of which it tries a few on a sample. A callable is given
        ``(rows, 2, random_state=...)``, and returns the two centres to start from.
    n_init : int
        Each split is the best of this many.
    random_state : int, RandomState or Generator, optional
    max_iter : int
        The most passes over all the rows of a cluster.
    verbose : int
        Anything but 0 shows a progress bar.
    tol : float
        A split ends when a pass saves no more than this share of what the split saves, or of an eighth
        of the cluster's inertia. With 0 it goes on until no row moves.
    copy_x : bool
        Has no effect: `X` is never changed.
    algorithm : {"lloyd", "elkan"}
        Has no effect.
    bisecting_strategy : {"biggest_inertia", "largest_cluster", "largest_diameter"}
    metric : {"euclidean", "l2", "sqeuclidean", "cosine"}

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        The clusters' means. If there are too few distinct rows, the last is repeated.
    linkage_matrix_ : array
        The tree over the clusters, as from `fastclust.divisive`.
    n_iter_ : int
        The number of splits.
    labels_, inertia_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import fastclust as fc
    >>> model = fc.BisectingKMeans(2, random_state=0).fit([[0], [1], [10], [11]])
    >>> model.cluster_centers_[model.predict([[2], [8]])].ravel(), model.inertia_
    (array([ 0.5, 10.5]), 1.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "random",
        n_init: int = 1,
        random_state: Any = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "biggest_inertia",
        metric: str = "euclidean",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.metric = metric

    @undone_on_error
    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`."""
        checks.as_choice(self.algorithm, "algorithm", ("lloyd", "elkan"))
        split = _STRATEGIES[checks.as_choice(self.bisecting_strategy, "bisecting_strategy", _STRATEGIES)]
        X = validated(self, X, reset=True)
        rng = generator_from(self.random_state)
        init = self.init
        if callable(init):
            random_state = np.random.RandomState(rng.integers(2**32))
            init = lambda rows: self.init(rows, 2, random_state=random_state)  # noqa: E731
        options = {"init": init, "n_init": self.n_init, "max_iter": self.max_iter, "tol": self.tol}
        splitter = MeansSplitter(X, self.n_clusters, self.metric, rng, sample_weight, **options)
        tree = grow(splitter, split, self.metric, bool(self.verbose))
        self.labels_ = tree.labels(splitter.n_rows)
        self.linkage_matrix_ = tree.linkage()
        centers = splitter.centers(tree)
        if len(centers) < self.n_clusters:
            centers = centers[np.minimum(np.arange(self.n_clusters), len(centers) - 1)]
        self.cluster_centers_ = centers
        self.n_iter_ = len(tree.splits)
        self.inertia_ = math.fsum(leaf.inertia for leaf in tree.leaves) + splitter.zero_weight
        planes = stacked([cluster.plane for cluster in tree.splits], splitter.problem.X.dtype)
        # These keys are stored in pickles, which must name no class but the estimator's own.
        self._router: dict[str, Any] = {
            "planes": planes,
            "children": tree.children(),
            "spherical": splitter.problem.spherical,
        }
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The leaf that each row reaches from the root. That is not always the nearest centre."""
        rows = validated(self, X, reset=False)
        planes = self._router["planes"]
        n_features = self.cluster_centers_.shape[1]
        if rows.shape[1] != n_features:
            raise ValueError(f"X has {rows.shape[1]} features, but cluster_centers_ has {n_features}")
        if len(planes) and planes.shape[-1] < n_features + OCTET:  # a plane ends with an octet for its offset
            raise ValueError("cluster_centers_ has more features than the tree that was fitted: fit again")
        return Router(**self._router).labels(rows)
