"""Cases for the kernels that only numba has: one or two for each subject, small enough for the reference."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import fastclust as fc
from fastclust import reference
from fastclust.cluster.agglomerative.linear_memory import merge_rows
from fastclust.cluster.agglomerative.merges import METHODS, as_linkage_matrix
from fastclust.diagnostics.cases import Case
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.table import METRICS
from fastclust.reference.hierarchy import is_linkage
from fastclust.runtime.checks import FLOAT64, INT32, Array
from fastclust.streams import as_stream

_N_CLUSTERS = 3


def row_cases(X: Array, name: str) -> Iterator[Case]:
    """Cases for every subject that takes rows.

    Where several answers are right, the case checks a property that they all have, and expects True.
    """
    X = X.astype(FLOAT64)
    k = min(_N_CLUSTERS, len(np.unique(X, axis=0)))
    distances = reference.pairwise_distances(X)

    def case(kernel: str, run: Callable[[], tuple[Any, Any]], indices: Any = (), values: Any = ()) -> Case:
        absolute_tolerance = 1e-12 if kernel == "silhouette" else 0
        return Case(kernel, FLOAT64, name, lambda _: run(), indices, values, absolute_tolerance)

    lloyd = reference.kmeans(X, k, init=X[:k], max_iter=5)

    def fit(data: Any) -> tuple[Array, float]:
        result = fc.kmeans(data, k, init=X[:k], max_iter=5)
        return result.labels, result.inertia

    yield case("kmeans", lambda: fit(X), lloyd.labels, lloyd.inertia)
    yield case("kmeans, streamed", lambda: fit(as_stream(X)), lloyd.labels, lloyd.inertia)
    for metric, entry in METRICS.items():
        is_checked_on_every_backend = entry.has_mean and metric == entry.name
        if is_checked_on_every_backend or entry.items not in ("rows", "sets"):
            continue
        matrix = reference.pairwise_distances(X, metric=metric)
        measured = case("other metrics", functools.partial(_matrix, X, metric), (), matrix)
        yield measured._replace(absolute_tolerance=8 * float(np.finfo(FLOAT64).eps) * entry.on_directions)
    yield case("other metrics", lambda: _matrix(csr_array(X), "euclidean"), (), distances)
    for method in ("single", "average", "ward", "centroid"):
        yield case("linkage", functools.partial(_is_valid_linkage, X, method), True)
    yield case("kmedoids", lambda: _is_swap_optimum(X, k, distances), True)
    yield case("divisive", lambda: _is_stable_split(X, k), True)
    if k > 1:
        yield case("nearest_neighbors", lambda: fc.nearest_neighbors(X), *reference.nearest_neighbors(X))
        yield case(
            "Index", lambda: fc.Index(X).query(X, len(X)), *reference.nearest_neighbors(X, X, k=len(X))
        )
        labels = [row % 2 for row in range(len(X))]
        scores = reference.silhouette(X, labels)
        # Scores lie in [-1, 1], and a relative error needs positive values, so 2 is added to both sides.
        yield case("silhouette", lambda: ((), 2 + fc.silhouette(X, labels)), (), np.add(2, scores))


def _matrix(items: Any, metric: str) -> tuple[Any, Array]:
    return (), fc.pairwise_distances(items, metric=metric, dtype=FLOAT64)


def _is_valid_linkage(X: Array, method: str) -> tuple[bool, Any]:
    """Whether each merge joins two nearest clusters.

    `linkage` has a special path for so few rows, so the general path is checked too.
    """
    if method == "average":
        general = fc.linkage(fc.pairwise_distances(X, dtype=FLOAT64), method, "precomputed")
    else:
        general = as_linkage_matrix(*merge_rows(Inputs("euclidean", None, X=X), METHODS.index(method)))
    return all(is_linkage(tree.tolist(), X, method) for tree in (fc.linkage(X, method), general)), ()


def _is_swap_optimum(X: Array, k: int, distances: Any) -> tuple[bool, Any]:
    """Whether no swap of a medoid lowers the loss."""
    medoids = fc.kmedoids(X, k, rng=0).medoids.tolist()
    best = reference.medoids.best_swap(distances, medoids)
    loss = reference.medoids.loss(distances, medoids)
    return reference.medoids.loss(distances, best) >= loss * (1 - 1e-6), ()


def _is_stable_split(X: Array, k: int) -> tuple[bool, Any]:
    """Whether a split leaves each row nearer to its own side's mean."""
    labels = fc.BisectingKMeans(min(k, 2), tol=0, random_state=0).fit_predict(X)
    means = [X[labels == side].mean(axis=0) for side in range(min(k, 2))]
    distances = np.array(reference.pairwise_distances(X, means))
    to_own_mean = distances[np.arange(len(X)), labels]
    return bool((to_own_mean <= distances.min(axis=1) * (1 + 1e-6)).all()), ()


def other_cases(rng: np.random.Generator) -> Iterator[Case]:
    """Cases for the subjects that make their own input."""
    yield from _string_and_set_cases(rng)
    yield from _graph_cases(rng)
    yield from _power_law_cases(rng)
    yield _density_case()


def _exact_case(kernel: str, name: str, run: Callable[[], Any], expected: Any) -> Case:
    return Case(kernel, INT32, name, lambda _: (run(), ()), expected, ())


def _string_and_set_cases(rng: np.random.Generator) -> Iterator[Case]:
    words = ["".join(rng.choice(list("ab\U0001f600"), length)) for length in (0, 1, 5, 16, 17, 70)]
    edits = reference.pairwise_distances(words, metric="levenshtein")
    yield _exact_case(
        "other metrics", "strings", lambda: fc.pairwise_distances(words, metric="levenshtein"), edits
    )

    sets = [set(rng.integers(12, size=8).tolist()) for _ in range(40)]
    groups = reference.lsh.cluster(sets, 0.6)
    yield _exact_case("lsh", "sets", lambda: fc.lsh.cluster(sets, 0.6, recall=1 - 1e-9), groups)


def _graph_cases(rng: np.random.Generator) -> Iterator[Case]:
    n_nodes = 30
    columns = rng.integers(n_nodes, size=(3, 60))  # sources, targets and weights
    edges = columns.T.tolist()
    graph = fc.graph.Digraph.from_edges(*columns, n_nodes=n_nodes)
    hops = reference.graph.hops(n_nodes, edges, 0)
    yield _exact_case("graph", "hops", lambda: fc.graph.hops(graph, 0), hops)
    distances = reference.graph.distances(n_nodes, edges, 0)
    yield _exact_case("graph", "distances", lambda: fc.graph.distances(graph, 0), distances)
    for kind in ("weak", "strong"):
        find = functools.partial(fc.graph.components, graph, connection=kind)
        yield _exact_case(
            "graph", f"{kind} components", find, reference.graph.components(n_nodes, edges, kind)
        )


def _power_law_cases(rng: np.random.Generator) -> Iterator[Case]:
    seed = int(rng.integers(2**32))
    counts = reference.powerlaw.matrix(1.3, 12, 5, rng=seed)
    yield _exact_case(
        "powerlaw", "matrix", lambda: fc.powerlaw.matrix(1.3, 12, 5, rng=seed).toarray(), counts
    )

    least_error = reference.powerlaw.fit(1.3, 60, 130).error

    def fit_is_best() -> bool:
        return math.isclose(fc.powerlaw.fit(1.3, 60, 130, method="certified").error, least_error)

    yield _exact_case("powerlaw", "fit", fit_is_best, True)

    wanted = fc.powerlaw.distribution(1.3, 40, 9)

    def distribution_of_chunk() -> Any:
        return fc.powerlaw.degree_distribution(next(fc.powerlaw.edge_chunks(wanted, rng=seed)))

    yield _exact_case("powerlaw", "chunks", distribution_of_chunk, wanted)

    values = rng.pareto(1.5, 60) + 1
    *_, n_tail = reference.tail.fit_tail(values.tolist(), discrete=False)
    yield _exact_case("powerlaw", "tail", lambda: fc.powerlaw.fit_tail(values).n_tail, n_tail)


def _density_case() -> Case:
    """The rows near the centres of two distant blobs must get their own blob's label."""
    centers = np.repeat([[0, 0], [30, 30]], 100, axis=0)
    blobs = np.random.default_rng(0).standard_normal((200, 2)) + centers
    is_central = np.abs(blobs - centers).max(axis=1) < 1
    expected = np.repeat([0, 1], 100)[is_central]
    return _exact_case(
        "density_ratio", "two blobs", lambda: fc.density_ratio(blobs, rng=0).labels[is_central], expected
    )
