"""The estimators that search for neighbours."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastclust.estimators.base import undone_on_error, validated
from fastclust.metrics.table import MetricName, find_metric, peek_metric
from fastclust.neighbors.index import Index
from fastclust.neighbors.search import Pairs, nearest_neighbors, pairs_within
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.memory import require_memory

_ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
_MODES = ("connectivity", "distance")
_MINKOWSKI_METRICS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_BYTES_PER_MIRRORED_PAIR = 80  # two entries, each with a row, a column, a distance, a rank and a sorted copy


class _NeighborSearch(BaseEstimator):
    """An index of the fitted items, and scikit-learn's methods for their k nearest."""

    n_neighbors: int
    algorithm: str
    leaf_size: int
    metric: MetricName
    p: float
    metric_params: dict[str, Any] | None

    @undone_on_error
    def fit(self, X: Any, y: object = None) -> Self:
        """Index a copy of the items of `X`."""
        self._check_parameters()
        self.effective_metric_ = self._effective_metric()
        self.effective_metric_params_: dict[str, Any] = {}
        self._build_index(validated(self, _rereadable(X), reset=True, metric=self.effective_metric_))
        self.n_samples_fit_ = len(self._index)
        return self

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and indices of the fitted items that are nearest to each item of `X`, nearest first.

        Without `X`, each fitted item is a query, and is not its own neighbour.
        """
        check_is_fitted(self)
        k = checks.as_count(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors")
        n_candidates = self.n_samples_fit_ - 1 if X is None else self.n_samples_fit_
        if k > n_candidates:
            raise ValueError(
                f"n_neighbors asks for {k} neighbours, but there are {n_candidates} to choose from "
                f"(n_samples_fit = {self.n_samples_fit_})"
            )
        if X is None:
            indices, distances = nearest_neighbors(self._items, k=k, metric=self.effective_metric_)
        else:
            indices, distances = self._index.query(self._queries(X), k)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix of ones or of distances, with a column for each fitted item."""
        checks.as_choice(mode, "mode", _MODES)
        distances, indices = self.kneighbors(X, n_neighbors)
        row_starts = np.arange(0, indices.size + 1, indices.shape[1])
        return self._graph(distances.ravel(), indices.ravel(), row_starts, mode)

    def _graph(self, distances: Array, indices: Array, row_starts: Array, mode: str) -> Any:
        """Each row keeps its order, and a distance of 0 is stored, as scikit-learn's estimators require."""
        weights = distances if mode == "distance" else np.ones(len(indices))
        shape = (len(row_starts) - 1, self.n_samples_fit_)
        graph = scipy.sparse.csr_matrix((weights, indices, row_starts), shape=shape)
        return scipy.sparse.csr_array(graph) if get_config().get("sparse_interface") == "sparray" else graph

    def _check_parameters(self) -> None:
        if self.n_neighbors is not None:
            checks.as_count(self.n_neighbors, "n_neighbors")
        checks.as_choice(self.algorithm, "algorithm", _ALGORITHMS)
        checks.as_count(self.leaf_size, "leaf_size")

    def _effective_metric(self) -> MetricName:
        """The metric that `metric`, `p` and `metric_params` stand for."""
        if not isinstance(self.metric_params, dict | None):
            raise TypeError(f"metric_params must be a dict or None, got {self.metric_params!r}")
        options = dict(self.metric_params or {})
        metric = self.metric
        if metric == "minkowski":
            p = checks.as_real(options.pop("p", self.p), "p")
            if p not in _MINKOWSKI_METRICS:
                raise ValueError(f"p must be 1, 2 or inf, got {p}: for others, pass a numba.njit metric")
            metric = _MINKOWSKI_METRICS[p]
        if unsupported := [name for name, value in options.items() if value is not None]:
            raise ValueError(
                f"metric_params {unsupported} are not supported: scale X, or pass a numba.njit metric"
            )
        if find_metric(metric).items == "matrix":
            raise ValueError(
                "metric='precomputed' is not supported, as distances cannot be indexed: "
                "pass the matrix to fastclust.nearest_neighbors or fastclust.pairs_within"
            )
        return metric

    def _build_index(self, items: Any) -> None:
        self._index = Index(items, metric=self.effective_metric_)
        self._items = self._index.items  # the index's own copy, so that there is only one

    def _queries(self, X: Any) -> Any:
        return validated(self, _rereadable(X), reset=False, metric=self.effective_metric_)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the items without their index, which is built again on loading."""
        return {name: value for name, value in super().__getstate__().items() if name != "_index"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_items" in state:
            self._build_index(state["_items"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric == "minkowski" or peek_metric(self.metric).sparse is not None
        return tags


class NearestNeighbors(_NeighborSearch):
    """Exact searches for neighbours, as a scikit-learn estimator. Ties go to the lowest index.

    Parameters
    ----------
    n_neighbors : int
        The default for `kneighbors`.
    radius : float
        The default for `radius_neighbors`.
    metric : str or compiled function
        "minkowski", or any metric of `fastclust.Index`.
    p : 1, 2 or inf
        The power of "minkowski".
    metric_params : dict, optional
        It may hold only "p", which then replaces `p`.
    algorithm, leaf_size, n_jobs
        They have no effect. The index chooses its method, and `fastclust.config` sets the threads.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import fastclust as fc
    >>> model = fc.NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [9, 9]])
    >>> model.kneighbors([[3, 0]])
    (array([[3., 4.]]), array([[0, 1]]))
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: MetricName = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """The distances and indices of the fitted items within `radius`, as an array for each item of `X`.

        They are in order of index, or of distance if `sort_results`.
        Without `X`, each fitted item is a query, and is not its own neighbour.
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True")
        distances, indices, row_starts = self._within(X, radius, sort_results)
        if return_distance:
            return _split(distances, row_starts), _split(indices, row_starts)
        return _split(indices, row_starts)

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a CSR matrix of ones or of distances, with a column for each fitted item."""
        checks.as_choice(mode, "mode", _MODES)
        return self._graph(*self._within(X, radius, sort_results and mode == "distance"), mode)

    def _within(self, X: Any, radius: float | None, by_distance: bool) -> tuple[Array, Array, Array]:
        """The distances and indices of all queries' neighbours, and where each query's start."""
        check_is_fitted(self)
        radius = self.radius if radius is None else radius
        if X is None:
            n_queries = self.n_samples_fit_
            i, j, distances = _mirrored(pairs_within(self._items, radius, metric=self.effective_metric_))
        else:
            X = self._queries(X)
            n_queries = X.shape[0] if hasattr(X, "shape") else len(X)
            i, j, distances = self._index.within(X, radius)
        if by_distance:
            order = np.lexsort((distances, i))
            j = j[order]
            distances = distances[order]
        return distances, j, i.searchsorted(np.arange(n_queries + 1))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.radius is not None:
            checks.as_real(self.radius, "radius")


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _NeighborSearch):
    """Turn items into the sparse graph of their nearest neighbours, for estimators that take one precomputed.

    Parameters
    ----------
    mode : "distance" or "connectivity"
        Whether the graph holds distances or ones.
    n_neighbors : int
        A fitted item is its own nearest neighbour, so under "distance" each row has one more than this.
    algorithm, leaf_size, metric, p, metric_params, n_jobs
        As in `fastclust.NearestNeighbors`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [3], [4]]).toarray()
    array([[0., 3., 0.],
           [0., 0., 1.],
           [0., 1., 0.]])
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: MetricName = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """Index the items of `X`, and return their graph, in which each is among its own neighbours."""
        X = _rereadable(X)
        return self.fit(X).transform(X)

    def transform(self, X: Any) -> Any:
        """The CSR graph from each item of `X` to its nearest fitted items."""
        k = checks.as_count(self.n_neighbors, "n_neighbors")
        return self.kneighbors_graph(X, k + 1 if self.mode == "distance" else k, self.mode)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        checks.as_choice(self.mode, "mode", _MODES)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_


def _rereadable(X: Any) -> Any:
    """An iterator's items as a list, since it can be neither counted nor read twice."""
    return list(X) if isinstance(X, Iterator) else X


def _mirrored(pairs: Pairs) -> Pairs:
    """Pairs with ``i < j`` in both directions, in order of `i` and then `j`."""
    n_pairs = len(pairs.i)
    require_memory(_BYTES_PER_MIRRORED_PAIR * n_pairs, f"{2 * n_pairs:,} neighbours", "lower the radius")
    # The reversed pairs go first, so that a stable sort by row leaves each row's columns ascending.
    rows = np.concatenate([pairs.j, pairs.i])
    order = rows.argsort(kind="stable")
    return Pairs(rows[order], np.concatenate([pairs.i, pairs.j])[order], np.tile(pairs.distances, 2)[order])


def _split(values: Array, row_starts: Array) -> Array:
    """An array of objects with one array for each row, even if all have the same length."""
    rows = (values[start:stop] for start, stop in itertools.pairwise(row_starts))
    return np.fromiter(rows, object, len(row_starts) - 1)
