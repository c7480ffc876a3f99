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
    calls = [*_on_items(), *_on_graphs(rng), *_on_power_laws()]
    for dtype in (np.float32, np.float64):
        wide, narrow = rng.random((7000, 128)).astype(dtype), rng.random((40_000, 2)).astype(dtype)
        for metric in ("euclidean", "cosine"):
            calls += [*_distances(wide, narrow, metric), *_means(wide, narrow, metric)]
        calls += _other_clusterings(wide, narrow)
    with fc.config(backend="numba"), ProgressBar("compiling", len(calls), progress) as bar:
        for call in calls:
            call()
            bar.advance()


# Between them, the inputs below take every path.


def _sparse(rows: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(rows)


def _distances(wide: Any, narrow: Any, metric: str) -> Iterator[Call]:
    small = wide[:100]
    for rows, centers in [(small[:1], small), (narrow, narrow[:9]), (wide, wide[:200])]:
        yield partial(fc.assign, rows, centers, metric=metric)
    yield partial(fc.nearest_neighbors, small[:5], metric=metric)
    for rows in (narrow[:999], small, wide[:999], _sparse(small)):
        yield partial(fc.nearest_neighbors, rows, metric=metric)
        yield partial(fc.nearest_neighbors, rows, k=50, metric=metric)
        yield partial(fc.pairs_within, rows, 0.01, metric=metric)
    yield partial(fc.pairwise_distances, wide[:600], metric=metric)
    yield partial(fc.diameter, narrow[:2000], metric=metric)
    yield partial(fc.diameter, narrow[:9], metric="haversine")
    for name in (metric, "manhattan", "jaccard"):
        yield partial(fc.pairwise_distances, small, metric=name)
        yield partial(fc.silhouette, small, np.arange(100) % 2, metric=name)


def _means(wide: Any, narrow: Any, metric: str) -> Iterator[Call]:
    small, fit = wide[:100], partial(fc.kmeans, metric=metric, rng=0, max_iter=20)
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


def _other_clusterings(wide: Any, narrow: Any) -> Iterator[Call]:
    few, many = narrow[:40], np.tile(narrow, (5, 4))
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
    for rows, k in [(narrow[:100], 64), (many, 2)]:  # on one thread, and shared
        yield partial(fc.kmeans_plusplus, rows, k)
    for rows in (few[:20], narrow[:400]):
        yield partial(fc.kmedoids, rows, 3, rng=0)
    yield lambda: fc.kmedoids(fc.pairwise_distances(narrow[:400]), 3, metric="precomputed", rng=0)
    for rows in (narrow[:100], wide[:100, :20]):
        yield partial(fc.density_ratio, rows, rng=0)
    yield partial(fc.choose_k, few, [2, 3], rng=0)
    yield partial(fc.summarize, few, np.arange(40) % 2)
    yield partial(fc.profile, few[:, 0], np.arange(40) % 2, rng=0)


def _on_items() -> Iterator[Call]:
    yield partial(fc.diameter, ["a"], metric="levenshtein")
    yield partial(fc.linkage, ["a", "b"] * 200, metric="levenshtein")
    yield partial(fc.lsh.similar_pairs, [{"a"}, {"a"}], 1)
    yield partial(fc.lsh.cluster, [{1}], 1)
    yield partial(fc.lsh.cluster, [[1]], 1, metric="cosine", link="component")


def _on_graphs(rng: np.random.Generator) -> Iterator[Call]:
    walk, graph = rng.integers(2000, size=9001), fc.graph

    def ask(kind: Any, dtype: Any, weight: Any) -> None:
        g = kind.from_edges(walk[:-1].astype(dtype), walk[1:].astype(dtype), weight)
        graph.hops(g, 0), graph.distances(g, 0), graph.euler_walk(g), g.to_scipy()
        for options in ({}, {"weighted": False}, {"max_stops": 1}):
            graph.shortest_path(g, walk[0], walk[2], **options)
        graph.components(g), graph.components(g, connection="strong")
        graph.tour(g, walk[:3]), graph.tour(g, walk[:30], rng=0)

    for how in itertools.product(
        (graph.Digraph, graph.Graph), (np.int32, np.int64), (None, rng.random(9000))
    ):
        yield partial(ask, *how)


def _on_power_laws() -> Iterator[Call]:
    laws = fc.powerlaw
    yield partial(laws.matrix, 1, 4, 2, rng=0)
    yield partial(laws.edges, laws.distribution(1, 2**14, 14), rng=0)
    yield lambda: next(laws.edge_chunks(laws.distribution(1, 4, 2)))
    yield partial(laws.fit, 1.3, 500, 2000, method="certified")
    yield partial(laws.fit_tail, [1, 2, 3, 9], n_bootstrap=1)
    yield partial(laws.fit_tail, np.arange(60_000) + 0.5, xmin=1, n_bootstrap=1)
