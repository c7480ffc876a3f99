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
from fastclust.cluster.agglomerative.merges import METHODS, as_tree
from fastclust.diagnostics.cases import Case
from fastclust.metrics.inputs import Inputs
from fastclust.reference.hierarchy import is_linkage
from fastclust.runtime.checks import FLOAT64, INT32, Array
from fastclust.streams import as_stream

_N_CLUSTERS = 3


def row_cases(X: Array, name: str) -> Iterator[Case]:
    """Every subject that takes rows. Where many answers are right, an independent check stands for them."""
    X = X.astype(FLOAT64)
    k, distances = min(_N_CLUSTERS, len(np.unique(X, axis=0))), reference.pairwise_distances(X)

    def case(kernel: str, run: Callable[[], tuple[Any, Any]], indices: Any = (), values: Any = ()) -> Case:
        return Case(
            kernel, FLOAT64, name, lambda _: run(), indices, values, slack=1e-12 * (kernel == "silhouette")
        )

    lloyd = reference.kmeans(X, k, init=X[:k], max_iter=5)
    fit = functools.partial(fc.kmeans, X, k, init=X[:k], max_iter=5)
    yield case("kmeans", lambda: fit()[1:3], lloyd.labels, lloyd.inertia)
    yield case(
        "kmeans, streamed",
        lambda: fc.kmeans(as_stream(X), k, init=X[:k], max_iter=5)[1:3],
        lloyd.labels,
        lloyd.inertia,
    )
    for metric in ("manhattan", "hamming", "jaccard"):
        matrix = reference.pairwise_distances(X, metric=metric)
        yield case("other metrics", functools.partial(_matrix, X, metric), (), matrix)
    yield case("other metrics", lambda: _matrix(csr_array(X), "euclidean"), (), distances)
    for method in ("single", "average", "ward", "centroid"):
        yield case("linkage", functools.partial(_replay, X, method), True)
    yield case("kmedoids", lambda: _swap_gain(X, k, distances), True)
    yield case("divisive", lambda: _means_lose_least(X, k), True)
    if k > 1:
        yield case("nearest_neighbors", lambda: fc.nearest_neighbors(X), *reference.nearest_neighbors(X))
        scores = reference.silhouette(X, labels := [row % 2 for row in range(len(X))])
        yield case("silhouette", lambda: ((), 2 + fc.silhouette(X, labels)), (), np.add(2, scores))


def _matrix(items: Any, metric: str) -> tuple[Any, Array]:
    return (), fc.pairwise_distances(items, metric=metric, dtype=FLOAT64)


def _replay(X: Array, method: str) -> tuple[bool, Any]:
    """So few rows are linked directly, so the way that many would take is tried too."""
    if method == "average":
        general = fc.linkage(fc.pairwise_distances(X, dtype=FLOAT64), method, "precomputed")
    else:
        general = as_tree(*merge_rows(Inputs("euclidean", None, X=X), METHODS.index(method)))
    return all(is_linkage(tree.tolist(), X, method) for tree in (fc.linkage(X, method), general)), ()


def _swap_gain(X: Array, k: int, distances: Any) -> tuple[bool, Any]:
    """Whether no swap of a medoid lowers the loss."""
    medoids = fc.kmedoids(X, k, rng=0).medoids.tolist()
    best = reference.medoids.best_swap(distances, medoids)
    return reference.medoids.loss(distances, best) >= reference.medoids.loss(distances, medoids) * (
        1 - 1e-6
    ), ()


def _means_lose_least(X: Array, k: int) -> tuple[bool, Any]:
    """Whether a split leaves each row nearer to its own side's mean."""
    labels = fc.BisectingKMeans(min(k, 2), tol=0, random_state=0).fit_predict(X)
    means = [X[labels == side].mean(axis=0) for side in range(min(k, 2))]
    distances = np.array(reference.pairwise_distances(X, means))
    return bool((distances[np.arange(len(X)), labels] <= distances.min(axis=1) * (1 + 1e-6)).all()), ()


def other_cases(rng: np.random.Generator) -> Iterator[Case]:
    """Strings, sets, graphs, power laws and density."""

    def case(kernel: str, name: str, run: Callable[[], Any], indices: Any) -> Case:
        return Case(kernel, INT32, name, lambda _: (run(), ()), indices, ())

    words = ["".join(rng.choice(list("ab\U0001f600"), length)) for length in (0, 1, 5, 16, 17, 70)]
    edits = reference.pairwise_distances(words, metric="levenshtein")
    yield case("other metrics", "strings", lambda: fc.pairwise_distances(words, metric="levenshtein"), edits)

    sets = [set(rng.integers(12, size=8).tolist()) for _ in range(40)]
    groups = reference.lsh.cluster(sets, 0.6)
    yield case("lsh", "sets", lambda: fc.lsh.cluster(sets, 0.6, recall=1 - 1e-9), groups)

    columns = rng.integers(30, size=(3, 60))
    edges, g = columns.T.tolist(), fc.graph.Digraph.from_edges(*columns, n_nodes=30)
    yield case("graph", "hops", lambda: fc.graph.hops(g, 0), reference.graph.hops(30, edges, 0))
    yield case(
        "graph", "distances", lambda: fc.graph.distances(g, 0), reference.graph.distances(30, edges, 0)
    )
    for kind in ("weak", "strong"):
        find = functools.partial(fc.graph.components, g, connection=kind)
        yield case("graph", f"{kind} components", find, reference.graph.components(30, edges, kind))

    laws, seed = fc.powerlaw, int(rng.integers(2**32))
    counts = reference.powerlaw.matrix(1.3, 12, 5, rng=seed)
    yield case("powerlaw", "matrix", lambda: laws.matrix(1.3, 12, 5, rng=seed).toarray(), counts)
    least = reference.powerlaw.fit(1.3, 60, 130)[0]
    yield case(
        "powerlaw", "fit", lambda: math.isclose(laws.fit(1.3, 60, 130, method="certified").error, least), True
    )
    wanted = laws.distribution(1.3, 40, 9)
    yield case(
        "powerlaw",
        "chunks",
        lambda: laws.degree_distribution(next(laws.edge_chunks(wanted, rng=seed))),
        wanted,
    )
    values = rng.pareto(1.5, 60) + 1
    n_tail = reference.tail.fit_tail(values.tolist(), discrete=False)[3]
    yield case("powerlaw", "tail", lambda: laws.fit_tail(values).n_tail, n_tail)

    blobs = np.random.default_rng(0).standard_normal((200, 2)) + np.repeat([[0, 0], [30, 30]], 100, axis=0)
    is_central = np.abs(blobs - blobs.round(-1)).max(axis=1) < 1
    sides = np.arange(200)[is_central] // 100
    yield case("density_ratio", "two blobs", lambda: fc.density_ratio(blobs, rng=0).labels[is_central], sides)
