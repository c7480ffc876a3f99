"""Compiling every kernel ahead of time."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import fastclust as fc
from fastclust.cluster.kmeans.streaming.checksums import checksum_of
from fastclust.runtime.progress import ProgressBar
from fastclust.streams import as_stream

Call = Callable[[], Any]


def warmup(*, progress: bool = False) -> None:
    """Compile the numba kernels now, or load them from the disk cache, so that no later call waits for that.

    Run it when you build an image, or when a server starts. From an empty cache it takes a few minutes.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.warmup()  # doctest: +SKIP
    """
    rng = np.random.default_rng(0)
    calls = [*_string_and_set_calls(), *_graph_calls(rng), *_power_law_calls()]
    for dtype in (np.float32, np.float64):
        wide = rng.random((7000, 128)).astype(dtype)
        narrow = rng.random((40_000, 2)).astype(dtype)
        for metric in ("euclidean", "cosine"):
            calls += [*_distance_calls(wide, narrow, metric), *_kmeans_calls(wide, narrow, metric)]
        calls += _other_clustering_calls(wide, narrow)
    with fc.config(backend="numba"), ProgressBar("compiling", len(calls), progress) as bar:
        for call in calls:
            call()
            bar.advance()


# The sizes below are chosen so that, together, the calls reach every kernel.


def _sparse(rows: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(rows)


def _distance_calls(wide: Any, narrow: Any, metric: str) -> Iterator[Call]:
    small = wide[:100]
    for rows, centers in [(small[:1], small), (narrow, narrow[:9]), (wide, wide[:200])]:
        yield partial(fc.assign, rows, centers, metric=metric)
    yield partial(fc.nearest_neighbors, small[:5], metric=metric)
    yield lambda: fc.Index(wide[:999], metric=metric).query(small[:1])
    for rows in (narrow[:999], small, wide[:999], _sparse(small)):
        yield partial(fc.nearest_neighbors, rows, metric=metric)
        yield partial(fc.nearest_neighbors, rows, k=50, metric=metric)
        yield partial(fc.pairs_within, rows, 0.01, metric=metric)
    yield partial(fc.pairwise_distances, wide[:600], metric=metric)
    yield partial(fc.diameter, narrow[:2000], metric=metric)
    yield partial(fc.diameter, narrow[:9], metric="haversine")
    yield partial(fc.diameter, narrow[:9], metric="correlation")
    for name in (metric, "manhattan", "jaccard"):
        yield partial(fc.pairwise_distances, small, metric=name)
        yield partial(fc.silhouette, small, np.arange(100) % 2, metric=name)


def _kmeans_calls(wide: Any, narrow: Any, metric: str) -> Iterator[Call]:
    small = wide[:100]
    fit = partial(fc.kmeans, metric=metric, rng=0, max_iter=20)
    for rows, k in [
        (narrow[:100], 3),
        (narrow, 200),
        (narrow[:10_000], 200),
        (wide, 170),
        (_sparse(small), 2),
    ]:
        yield partial(fit, rows, k)
    yield partial(fit, small, 20, n_init=4)
    yield partial(fit, small, 2, init=small[[0, 0]])
    yield partial(fit, wide, 170, algorithm="lloyd")
    yield partial(fit, as_stream(narrow[:999]), 3)
    yield partial(fit, as_stream(small), 2, init=small[[0, 0]])
    yield partial(checksum_of, 0, small, None)


def _other_clustering_calls(wide: Any, narrow: Any) -> Iterator[Call]:
    few = narrow[:40]
    many = np.tile(narrow, (5, 4))
    many[::2] += 100  # the first split is clear, and the others are not
    condensed = partial(fc.pairwise_distances, few, condensed=True)
    for method in ("single", "average", "ward", "centroid"):
        yield partial(fc.linkage, few, method)
        yield partial(fc.linkage, narrow[:700], method)
        yield lambda method=method: fc.cut(fc.linkage(condensed(), method), n_clusters=2)  # type: ignore[misc]
    yield partial(fc.linkage, narrow[:700], metric="manhattan")
    for rows in (many, _sparse(many), few):
        yield lambda rows=rows: fc.BisectingKMeans(9, random_state=0).fit(rows).predict(rows[:2])  # type: ignore[misc]
    yield partial(fc.divisive, few, 3, metric="manhattan", rng=0)
    for rows, k in [(narrow[:100], 64), (many, 2)]:  # the serial kernel, and the threaded ones
        yield partial(fc.kmeans_plusplus, rows, k)
    for rows in (few[:20], narrow[:400]):
        yield partial(fc.kmedoids, rows, 3, rng=0)
    yield lambda: fc.kmedoids(fc.pairwise_distances(narrow[:400]), 3, metric="precomputed", rng=0)
    for rows in (narrow[:100], wide[:100, :20]):
        yield partial(fc.density_ratio, rows, rng=0)
    yield partial(fc.choose_k, few, [2, 3], rng=0)
    yield partial(fc.summarize, few, np.arange(40) % 2)
    yield partial(fc.profile, few[:, 0], np.arange(40) % 2, rng=0)


def _string_and_set_calls() -> Iterator[Call]:
    yield partial(fc.diameter, ["a"], metric="levenshtein")
    yield partial(fc.linkage, ["a", "b"] * 200, metric="levenshtein")
    yield partial(fc.lsh.similar_pairs, [{"a"}, {"a"}], 1)
    yield partial(fc.lsh.cluster, [{1}], 1)
    yield partial(fc.lsh.cluster, [[1]], 1, metric="cosine", link="component")


def _graph_calls(rng: np.random.Generator) -> Iterator[Call]:
    walk = rng.integers(2000, size=9001)

    def run_queries(graph_class: Any, dtype: Any, weight: Any) -> None:
        graph = graph_class.from_edges(walk[:-1].astype(dtype), walk[1:].astype(dtype), weight)
        fc.graph.hops(graph, 0)
        fc.graph.distances(graph, 0)
        fc.graph.euler_walk(graph)
        graph.to_scipy()
        variants: list[dict[str, Any]] = [{}, {"weighted": False}, {"max_stops": 1}]
        for options in variants:
            fc.graph.shortest_path(graph, walk[0], walk[2], **options)
        fc.graph.components(graph)
        fc.graph.components(graph, connection="strong")
        fc.graph.tour(graph, walk[:3])
        fc.graph.tour(graph, walk[:30], rng=0)

    classes = fc.graph.Digraph, fc.graph.Graph
    weights = None, rng.random(9000)
    for graph_class, dtype, weight in itertools.product(classes, (np.int32, np.int64), weights):
        yield partial(run_queries, graph_class, dtype, weight)


def _power_law_calls() -> Iterator[Call]:
    yield partial(fc.powerlaw.matrix, 1, 4, 2, rng=0)
    yield partial(fc.powerlaw.edges, fc.powerlaw.distribution(1, 2**14, 14), rng=0)
    yield lambda: next(fc.powerlaw.edge_chunks(fc.powerlaw.distribution(1, 4, 2)))
    yield partial(fc.powerlaw.fit, 1.3, 500, 2000, method="certified")
    yield partial(fc.powerlaw.fit_tail, [1, 2, 3, 9], n_bootstrap=1)
    yield partial(fc.powerlaw.fit_tail, np.arange(60_000) + 0.5, xmin=1, n_bootstrap=1)
