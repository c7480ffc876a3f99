"""The k-means estimator."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from fastclust import streams
from fastclust.cluster.kmeans.fit import kmeans
from fastclust.cluster.kmeans.lloyd import Step
from fastclust.cluster.kmeans.online import absorb
from fastclust.cluster.kmeans.problem import InMemoryProblem
from fastclust.cluster.kmeans.rows import NoDirections
from fastclust.distance.assignment import assign, search_cost
from fastclust.estimators.base import generator_from, undone_on_error, validated
from fastclust.estimators.centers import CenterEstimator
from fastclust.metrics.table import find_metric
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.streams.base import Chunk, bad_value


class KMeans(CenterEstimator):
    """k-means as a scikit-learn estimator. It takes every argument that scikit-learn's does.

    Parameters
    ----------
    n_clusters, max_iter, tol, cutoff, select, metric, callback, progress, backend, labels_out, checkpoint
        As in `fastclust.kmeans`.
    init : {"k-means++", "random"}, array-like or callable
        A callable is given ``(X, n_clusters, random_state=...)``, and returns centres.
    n_init : int or "auto"
        "auto" is 10 trials for "random" and for a callable, else 1.
    verbose : int
        Anything but 0 shows the progress bar.
    random_state : int, RandomState or Generator, optional
    copy_x : bool
        Has no effect: `X` is never changed.
    algorithm : {"auto", "lloyd", "elkan"}
        "elkan" means "lloyd", whose result it shares.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, converged_, trial_scores_
    cluster_weights_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import fastclust as fc
    >>> model = fc.KMeans(2, init=[[0], [9]]).fit([[0], [1], [10], [11]])
    >>> model.predict([[2], [8]])
    array([0, 1], dtype=int32)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        select: str = "inertia",
        cutoff: float | None = None,
        metric: str = "euclidean",
        callback: Callable[[Step], bool | None] | None = None,
        progress: bool = False,
        backend: str | None = None,
        labels_out: Any = None,
        checkpoint: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.select = select
        self.cutoff = cutoff
        self.metric = metric
        self.callback = callback
        self.progress = progress
        self.backend = backend
        self.labels_out = labels_out
        self.checkpoint = checkpoint

    @undone_on_error
    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`."""
        X = self._rows(X, reset=True)
        rng = generator_from(self.random_state)
        init, n_init = self.init, self.n_init
        if n_init == "auto":
            n_init = 10 if callable(init) or (isinstance(init, str) and init == "random") else 1
        if callable(init):
            random_state = np.random.RandomState(rng.integers(2**32))
            init = lambda X, n_clusters, _: self.init(X, n_clusters, random_state=random_state)  # noqa: E731
        elif not isinstance(init, str) and n_init != 1:
            warnings.warn(
                f"init gives the centres, so there is one trial, not {n_init}", RuntimeWarning, stacklevel=3
            )
        fit = kmeans(
            X,
            self.n_clusters,
            init=init,
            n_init=n_init,
            select=self.select,
            max_iter=self.max_iter,
            tol=self.tol,
            cutoff=self.cutoff,
            algorithm="lloyd" if self.algorithm == "elkan" else self.algorithm,
            metric=self.metric,
            sample_weight=sample_weight,
            rng=None if self.random_state is None and self.checkpoint is not None else rng,
            callback=self.callback,
            progress=bool(self.progress or self.verbose),
            backend=self.backend,
            labels_out=self.labels_out,
            checkpoint=self.checkpoint,
        )
        self.cluster_centers_ = fit.centers
        self.labels_ = fit.labels
        self.inertia_ = fit.inertia
        self.n_iter_ = fit.n_iter
        self.converged_ = fit.converged
        self.trial_scores_ = fit.trial_scores
        self.cluster_weights_ = self._cluster_weights(X, sample_weight)
        self._means: Array | None = None
        return self

    def _cluster_weights(self, X: Any, sample_weight: ArrayLike | None) -> Array:
        """The total weight of each fitted cluster, summed in the order of the chunks."""
        if streams.is_dask(X):  # rows and weights are read together, because their order may not be fixed
            count = functools.partial(
                _weights_by_nearest_center, self.cluster_centers_, self.metric, self.backend
            )
            by_chunk = streams.as_stream(X, sample_weight).fold(count, _merged)
        else:
            count = functools.partial(_weights_by_label, len(self.cluster_centers_))
            by_chunk = streams.as_stream(self.labels_[:, None], sample_weight).fold(count, _merged)
        return np.sum([by_chunk[first] for first in sorted(by_chunk)], axis=0, dtype=float)

    def partial_fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from one more batch of rows.

        The first batch is fitted in full, so it needs `n_clusters` rows. After that each centre is the
        running mean of the rows given to it. `labels_` and `inertia_` describe the latest batch.
        """
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, sample_weight=sample_weight)
        try:
            problem = InMemoryProblem(
                validated(self, X, reset=False), sample_weight, self.metric, self.backend
            )
        except NoDirections:
            self.labels_ = self.predict(X)
            self.inertia_ = -self.score(X, sample_weight=sample_weight)
            return self
        update = absorb(problem, *self._running_state(problem.data.n_features))
        self.cluster_centers_, self._means, self.cluster_weights_, self.labels_, self.inertia_ = update
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The nearest centre to each row."""
        rows = self._rows(X, reset=False)
        return assign(rows, self.cluster_centers_, metric=self.metric, backend=self.backend).labels

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the nearest centres. Files and Dask collections are streamed."""
        X = streams.opened(X)
        if not streams.should_stream(X):
            return super().score(X, sample_weight=sample_weight)
        stream = streams.as_stream(self._rows(X, reset=False), sample_weight)
        measure = functools.partial(_chunk_loss, self.cluster_centers_, self._inertia_metric, self.backend)
        losses = stream.fold(measure, _merged, search_cost(*self.cluster_centers_.shape))
        return -math.fsum(losses.values())

    def _running_state(self, n_features: int) -> tuple[Array, Array | None, Array]:
        """The centres, means and weights that `partial_fit` goes on from. A user may have set them."""
        centers = checks.as_rows(self.cluster_centers_, "cluster_centers_")
        if centers.shape[1] != n_features:
            raise ValueError(f"X has {n_features} features, but cluster_centers_ has {centers.shape[1]}")
        checks.require_finite(cluster_centers_=centers)
        weights = checks.as_numbers(getattr(self, "cluster_weights_", []), "cluster_weights_")
        if weights.shape != (len(centers),) or not ((weights >= 0) & (weights < np.inf)).all():
            raise ValueError(
                f"cluster_weights_ must be {len(centers)} finite numbers, 0 or more: one for each centre"
            )
        means = getattr(self, "_means", None)
        if means is not None and not _means_match_centers(means, centers, self.metric):
            means = None  # the centres were replaced since the last batch
        return centers, means, weights

    def __getstate__(self) -> dict[str, Any]:
        """Lazy labels are left out. Their tasks hold our private functions, and may hold all the rows."""
        state = dict(super().__getstate__())
        if streams.is_dask(state.get("labels_")):
            del state["labels_"]
        return state

    def _rows(self, X: Any, *, reset: bool) -> Any:
        """Validate `X`. If it will be streamed, check only its features, on a stand-in that reads no rows."""
        X = streams.opened(X)
        if not streams.should_stream(X):
            return validated(self, X, reset=reset)
        stand_in = X._meta_nonempty.fillna(0) if hasattr(X, "columns") else np.zeros((1, *X.shape[1:]))
        validated(self, stand_in, reset=reset)
        return X


def _means_match_centers(means: Array, centers: Array, metric: str) -> bool:
    """Whether `centers` are these running means, apart from rounding and, under cosine, their length."""
    if means.shape != centers.shape:
        return False
    on_directions = find_metric(metric).on_directions
    scaled = centers * np.linalg.norm(means, axis=1, keepdims=True) if on_directions else centers
    return bool((np.abs(scaled - means) <= 4 * np.finfo(centers.dtype).eps * np.abs(means)).all())


def _weights_by_label(n_clusters: int, chunk: Chunk) -> dict[int, Array]:
    return {chunk.first: np.bincount(chunk.rows[:, 0], chunk.tags, n_clusters)}


def _weights_by_nearest_center(
    centers: Array, metric: str, backend: str | None, chunk: Chunk
) -> dict[int, Array]:
    labels = assign(chunk.rows, centers, metric=metric, backend=backend).labels
    return _weights_by_label(len(centers), chunk._replace(rows=labels[:, None]))


def _chunk_loss(centers: Array, metric: str, backend: str | None, chunk: Chunk) -> dict[int, float]:
    if (row := chunk.first_bad_row()) is not None:
        raise bad_value("X", row)
    weights = np.ones(len(chunk.rows)) if chunk.tags is None else chunk.tags
    is_valid = (weights >= 0) & (weights < np.inf)
    if not is_valid.all():
        row = chunk.first + int(is_valid.argmin())
        raise ValueError(f"sample_weight is negative, infinite or NaN in row {row}")
    out = np.empty(len(weights), np.int32), np.empty(len(weights))
    losses = assign(chunk.rows, centers, metric=metric, out=out, backend=backend).distances
    return {chunk.first: float(np.sum(losses * weights))}


def _merged(parts: list[dict[int, Any]]) -> dict[int, Any]:
    """Join the chunks' results, which are keyed by each chunk's first row."""
    return {first: found for part in parts for first, found in part.items()}
