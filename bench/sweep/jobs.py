"""The sweep's jobs. A peer converts its input as its users must, inside the timer."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import faiss
import fastcluster
import numpy as np
import quitefastmst
from scipy.cluster import hierarchy
from scipy.sparse import csgraph, csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn import cluster, metrics, neighbors, preprocessing

import fastclust as fc
from bench import test_jobs  # noqa: F401, which registers the contenders
from bench.harness import CONTENDERS, fitted
from bench.sweep.inputs import Shape, random_edges, rows, some_rows, strings, variations
from fastclust.runtime.settings import thread_count


class Job(NamedTuple):
    name: str
    cases: dict[str, Callable[[], tuple]]  # each one's arguments, by name
    ours: Callable
    peers: dict[str, Callable]  # which return NotImplemented where they are far behind


def on_rows(name, cost, budget, prepare, ours, peers, *, has_k=True, most_rows=10**6):
    """`cost(n, d, k)` is roughly the peer's nanoseconds, and `prepare(X, k)` gives the arguments."""
    shapes = variations(cost, budget, has_k, most_rows)
    cases = {str(shape): lambda shape=shape: prepare(rows(shape), shape.k) for shape in shapes}
    return Job(name, cases, ours, peers)


def by_size(name, sizes, prepare, ours, peers):
    return Job(name, {f"{size:,}": functools.partial(prepare, size) for size in sizes}, ours, peers)


def registered(job):
    """Ours and the peers, from the tuned benchmarks."""
    peers = {name: entry.run for name, entry in CONTENDERS[job].items() if entry.rival}
    return peers.pop("fastclust"), peers


def floats(X):
    """As scikit-learn and SciPy need them."""
    return X if getattr(X, "dtype", None) != np.uint8 else X.astype(np.float32)


def for_faiss(run):
    """faiss has no float64, so it is no peer there."""

    def converted(*arrays):
        if np.asarray(arrays[0]).dtype == np.float64:
            return NotImplemented
        return run(*(np.ascontiguousarray(a, np.float32) if np.ndim(a) == 2 else a for a in arrays))

    return converted


def narrow_only(run, most=8):
    return lambda X, *others: run(X, *others) if X.shape[1] <= most else NotImplemented


def with_centers(X, k):
    return X, some_rows(X, k)


def with_k(X, k):
    return X, k


def with_labels(X, k):
    return X, np.arange(len(X)) % 2 if k < 3 else fc.assign(X, some_rows(X, k)).labels


def alone(X, k):
    return (X,)


def with_radius(X, k):
    return X, float(np.median(fc.nearest_neighbors(X[:200], X, k=3).distances[:, 2]))


def linear(n, d, k):
    return n * (25 + 2 * d + k * (0.3 + d / 70))


def quadratic(n, d, k):
    return n * n * (3 + d / 40)


def lloyd(module, X, start):
    return module.KMeans(len(start), init=start, n_init=1, max_iter=10, tol=0).fit(X)


def faiss_lloyd(X, start):
    everything = {"max_points_per_centroid": len(X), "min_points_per_centroid": 1}
    model = faiss.Kmeans(X.shape[1], len(start), niter=10, **everything)
    model.train(X, init_centroids=start)
    return model.assign(X)


def linkage_job(method, peers):
    return on_rows(
        f"linkage, {method}", quadratic, 3e7, alone, lambda X: fc.linkage(X, method), peers, has_k=False
    )


def as_graphs(n_nodes):
    source, target, weight = random_edges(n_nodes)
    return fc.graph.Digraph.from_edges(source, target, weight), csr_array((weight, (source, target)))


def on_graphs(name, ours, theirs):
    return by_size(name, SIZES, as_graphs, lambda g, A: ours(g), {"SciPy": lambda g, A: theirs(A)})


SIZES = (10, 1000, 300_000)
JOBS = [
    on_rows(
        "assign",
        linear,
        3e7,
        with_centers,
        fc.assign,
        {
            "scikit-learn": lambda X, C: fitted(cluster.KMeans, C).predict(floats(X)),
            "faiss": for_faiss(lambda X, C: faiss.knn(X, C, 1)),
        },
    ),
    on_rows(
        "KMeans, 10 Lloyd iterations",
        linear,
        1.2e7,
        with_centers,
        functools.partial(lloyd, fc),
        {"scikit-learn": lambda X, C: lloyd(cluster, floats(X), C), "faiss": for_faiss(faiss_lloyd)},
    ),
    on_rows(
        "kmeans",
        linear,
        3e6,
        with_k,
        lambda X, k: fc.kmeans(X, k, rng=0),
        {
            "scikit-learn": lambda X, k: cluster.KMeans(k, random_state=0).fit(floats(X)),
            "e-means": for_faiss(CONTENDERS["default"]["e-means"].run),
        },
    ),
    on_rows(
        "kmeans_plusplus",
        lambda n, d, k: n * k * (30 + 2 * d),
        6e7,
        with_k,
        fc.kmeans_plusplus,
        {"scikit-learn": lambda X, k: cluster.kmeans_plusplus(floats(X), k)},
    ),
    on_rows(
        "BisectingKMeans",
        lambda n, d, k: n * (30 + 3 * d) * np.log2(k + 1) + 1e4 * k,
        1.2e7,
        with_k,
        lambda X, k: fc.BisectingKMeans(k, random_state=0).fit(X),
        {"scikit-learn": lambda X, k: cluster.BisectingKMeans(k, random_state=0).fit(floats(X))},
    ),
    on_rows(
        "pairwise_distances",
        quadratic,
        3e7,
        alone,
        fc.pairwise_distances,
        {
            "scikit-learn": lambda X: metrics.pairwise_distances(floats(X)),
            "SciPy": narrow_only(lambda X: cdist(X, X), 17),
            "faiss": for_faiss(lambda X: np.sqrt(D := faiss.pairwise_distances(X, X), out=D)),
        },
        has_k=False,
    ),
    on_rows(
        "diameter",
        quadratic,
        5e7,
        alone,
        fc.diameter,
        {"scikit-learn": lambda X: max(part.max() for part in metrics.pairwise_distances_chunked(floats(X)))},
        has_k=False,
    ),
    on_rows(
        "cluster_diameters",
        lambda n, d, k: quadratic(n, d, k) / k + 1e5 * k,
        4e7,
        with_labels,
        fc.cluster_diameters,
        {"scikit-learn": lambda X, y: [metrics.pairwise_distances(floats(X)[y == c]).max() for c in set(y)]},
    ),
    on_rows(
        "nearest_neighbors",
        lambda n, d, k: n * n * (1 + d / 70) + 300 * n * k,
        9e7,
        with_k,
        lambda X, k: fc.nearest_neighbors(X, X, k=k),
        {
            "SciPy": narrow_only(lambda X, k: KDTree(X).query(X, k, workers=thread_count())),
            "faiss": for_faiss(lambda X, k: faiss.knn(X, X, k)),
            "scikit-learn": lambda X, k: (
                neighbors.NearestNeighbors(n_neighbors=k).fit(floats(X)).kneighbors(floats(X))
            ),
        },
    ),
    on_rows(
        "pairs_within",
        quadratic,
        1.5e8,
        with_radius,
        fc.pairs_within,
        {
            "SciPy": narrow_only(lambda X, r: KDTree(X).query_pairs(r, output_type="ndarray")),
            "scikit-learn": lambda X, r: neighbors.radius_neighbors_graph(floats(X), r, mode="distance"),
        },
        has_k=False,
    ),
    linkage_job(
        "single",
        {
            "quitefastmst": lambda X: quitefastmst.mst_euclid(np.asarray(floats(X))),
            "fastcluster": lambda X: fastcluster.linkage_vector(X, "single"),
        },
    ),
    linkage_job("ward", {"fastcluster": lambda X: fastcluster.linkage(X, "ward")}),
    linkage_job("average", {"fastcluster": lambda X: fastcluster.linkage(X, "average")}),
    on_rows(
        "kmedoids",
        quadratic,
        2e7,
        lambda X, k: (X, k, "euclidean"),
        registered("kmedoids")[0],
        {"kmedoids": lambda X, *others: registered("kmedoids")[1]["kmedoids"](np.asarray(X), *others)},
    ),
    on_rows(
        "density_ratio",
        lambda n, d, k: n * n * (10 + 2 * d),
        1.5e8,
        alone,
        lambda X: fc.density_ratio(X, rng=0),
        {"scikit-learn": lambda X: cluster.HDBSCAN(copy=True).fit(X)},
        has_k=False,
    ),
    on_rows(
        "silhouette",
        quadratic,
        3e7,
        with_labels,
        fc.silhouette,
        {"scikit-learn": lambda X, labels: metrics.silhouette_samples(floats(X), labels)},
    ),
    on_rows(
        "FeatureScaler",
        lambda n, d, k: 8 * n * d,
        2e7,
        alone,
        lambda X: fc.FeatureScaler().fit_transform(X),
        {"scikit-learn": lambda X: preprocessing.StandardScaler().fit_transform(X)},
        has_k=False,
    ),
    by_size(
        "cut",
        SIZES,
        lambda n: (fc.linkage(np.random.default_rng(0).random((n, 2))),),
        lambda Z: fc.cut(Z, n_clusters=5),
        {"SciPy": lambda Z: hierarchy.fcluster(Z, 5, "maxclust")},
    ),
    by_size(
        "choose_k",
        (100, 20_000),
        lambda n: (rows(Shape(n)), range(2, 9), None),
        registered("choose_k")[0],
        {"scikit-learn": registered("choose_k")[1]["scikit-learn"]},
    ),
    by_size("stability", (100, 20_000), lambda n: (rows(Shape(n)), 6), *registered("stability")),
    by_size(
        "edit distances",
        (10, 100, 1500),
        lambda n: (strings(n, 40),) * 2 + ("levenshtein",),
        *registered("edits"),
    ),
    by_size(
        "minhash",
        (10, 1000, 20_000),
        lambda n: ([set(text.split()) for text in strings(n, 300)],),
        *registered("minhash"),
    ),
    by_size(
        "edges, by dmax",
        (5, 300, 9000),
        lambda dmax: (fc.powerlaw.distribution(1.5, dmax, 20),),
        *registered("edges"),
    ),
    by_size("matrix, by dmax", (5, 300, 9000), lambda dmax: (1.5, dmax, 20), *registered("power-law matrix")),
    by_size(
        "fit_tail",
        (30, 1000, 300_000),
        lambda n: (np.random.default_rng(0).zipf(2.2, n), 0),
        *registered("tail"),
    ),
    by_size(
        "graph, build",
        SIZES,
        random_edges,
        fc.graph.Digraph.from_edges,
        {"SciPy": lambda source, target, weight: csr_array((weight, (source, target)))},
    ),
    on_graphs("hops", lambda g: fc.graph.hops(g, 0), lambda A: csgraph.breadth_first_order(A, 0)),
    on_graphs("distances", lambda g: fc.graph.distances(g, 0), lambda A: csgraph.dijkstra(A, indices=0)),
    on_graphs("components", fc.graph.components, csgraph.connected_components),
]
