"""The table of benchmarks: each case's job, input and goal, and how an answer is checked."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin_min

import fastclust as fc
from bench import datasets
from bench.datasets import mixture, noise, sphere
from fastclust.diagnostics.timing import agree, kernel_jobs

SAMPLE = 500


class Case(NamedTuple):
    job: str
    name: str
    arguments: Callable[[], tuple]
    goal: float  # the fastest peer's time over ours
    is_long: bool = False  # peers take seconds, so every contender gets the fewest rounds


def synthetic(make, n, d, dtype=np.float32):
    """A name and a loader."""
    size = f"{n // 10**6}M" if n >= 10**6 else f"{n // 1000}k"
    return f"{make.__name__} {size} x {d}{' float64' * (dtype == np.float64)}", partial(make, n, d, dtype)


def real(load):
    return load.__name__, load


def with_centers(job, data, k, goal):
    name, load = data
    return Case(
        job, f"{name}, k={k}", lambda: (X := load(), datasets.start(X, k)), goal, job == "lloyd" and k > 1000
    )


def with_count(job, data, k, goal):
    return Case(job, f"{data[0]}, k={k}", lambda: (data[1](), k), goal, job == "seeding")


def backend_case(job, data, k, kernel, goal):
    """One of the jobs that ``fastclust bench`` runs."""
    name = f"{['assign', 'pairwise', 'diameter', 'edges'][kernel]} for {data[0]}"
    return Case(
        f"C beside {'numba' if job == 'c' else job}", name, lambda: (kernel_jobs(data[1](), k)[kernel],), goal
    )


def halves(job, data, goal):
    return Case(job, f"{data[0]}, half to half", lambda: tuple(np.split(data[1](), 2)), goal)


def whole(job, data, goal):
    return Case(job, data[0], lambda: (data[1](),), goal)


# Rows, features, centres, and the goal on data with structure. On noise and in float64 it is 2.
ASSIGN = [
    (10**6, 3, 64, 5),
    (10**6, 7, 104, 4),
    (200_000, 32, 256, 2),
    (200_000, 128, 1024, 3),
    (50_000, 768, 1024, 3),
]
LLOYD = [
    (3000, 14, 100, 4),
    (10**6, 3, 64, 8),
    (10**6, 7, 100, 8),
    (200_000, 32, 256, 4),
    (200_000, 128, 1024, 6),
    (50_000, 768, 1024, 6),
]
REAL = [
    (datasets.photograph, 64),
    (datasets.birch1, 100),
    (datasets.letter, 26),
    (datasets.sift, 256),
    (datasets.mnist, 100),
]

CASES = []
for job, shapes in [("assign", ASSIGN), ("lloyd", LLOYD)]:
    CASES += [with_centers(job, synthetic(mixture, n, d), k, goal) for n, d, k, goal in shapes]
    CASES += [with_centers(job, synthetic(noise, n, d), k, 2) for n, d, k, _ in shapes]
    CASES += [with_centers(job, synthetic(mixture, n, d, np.float64), k, 2) for n, d, k, _ in shapes]
    CASES += [with_centers(job, real(load), k, 2) for load, k in REAL]
CASES += [
    with_count("default", real(datasets.birch1), 100, 2),
    with_count("default", real(datasets.mnist), 100, 2),
    with_count("default", real(datasets.photograph), 64, 2),
    with_count("default", synthetic(mixture, 200_000, 128), 1024, 2),
    with_count("seeding", synthetic(mixture, 200_000, 32), 256, 10),
    with_count("seeding", real(datasets.mnist), 100, 2),
    with_count("trials", synthetic(mixture, 3000, 14), 20, 10),
    with_centers("sparse", real(datasets.news), 8, 2),
    with_centers("sparse", synthetic(datasets.documents, 100_000, 50_000), 50, 2),
    Case("one row", "16 features, k=16, with out=", lambda: (noise(1, 16), mixture(16, 16)), 20),
    Case("first C call", "a new process, beside importing NumPy", tuple, 0),
    Case(
        "jit",
        "assign on one thread, mixture 200k x 32, k=256",
        lambda: (X := mixture(200_000, 32), datasets.start(X, 256)),
        0.95,
    ),
    Case("import", "a new process", tuple, 0.67),
    Case("first fit", "a new process, cache warm", tuple, 1.5),
    with_count("sparse default", real(datasets.news), 8, 2),
    halves("pairwise", synthetic(mixture, 8000, 3), 3),
    halves("pairwise", synthetic(mixture, 8000, 32, np.float64), 3),
    halves("product", synthetic(mixture, 8000, 128), 0.8),
    halves("product", synthetic(mixture, 8000, 768), 0.8),
    halves("product", real(datasets.mnist), 0.8),
    whole("diameter", synthetic(mixture, 20_000, 16, np.float64), 100),
    whole("diameter", synthetic(sphere, 20_000, 16, np.float64), 5),
    whole("diameter", real(datasets.mnist), 2),
    Case("edges", "4.6M edges", lambda: (fc.powerlaw.distribution(1.3, 21_000, 44),), 8),
    Case("edges", "47M edges", lambda: (fc.powerlaw.distribution(1.3, 120_000, 54),), 8),
]

for n, d, k in [(10**6, 3, 64), (200_000, 32, 256), (10_000, 768, 256)]:
    CASES += [
        backend_case("c", synthetic(mixture if d < 99 else noise, n, d), k, kernel, 0.8)
        for kernel in range(4)
    ]
CASES += [
    backend_case("reference", ("mixture 200 x 8", partial(mixture, 200, 8)), 16, kernel, 1)
    for kernel in range(4)
]


def loss(X, centers):
    distances = pairwise_distances_argmin_min(X.astype(float), centers.astype(float), metric="euclidean")[1]
    return np.square(distances).sum()


def check_assign(labels, X, centers, *, exact):
    distances = cdist(X[:SAMPLE], centers, "sqeuclidean")
    assert np.mean(labels[:SAMPLE] == distances.argmin(axis=1)) >= (1 if exact else 0.98)


def check_lloyd(centers, X, start, *, exact):
    assert loss(X[:5000], centers) < loss(X[:5000], start)
    return loss(X, centers)


def check_centers(centers, X, k, *, exact):
    assert centers.shape == (k, X.shape[1])
    final = loss(X, centers)
    assert final < loss(X, datasets.start(X, k)) or not exact
    return final


def check_backend(answer, job, *, exact):
    assert agree(answer, job.run("numba"))


def check_exit_status(process, *, exact):
    process.check_returncode()


def check_pairwise(matrix, X, Y, *, exact):
    np.testing.assert_allclose(matrix[:50], cdist(X[:50], Y), rtol=1e-4, atol=0 if exact else 0.01)


def check_product(matrix, X, Y, *, exact):
    if exact:
        check_pairwise(matrix, X, Y, exact=True)
    else:
        np.testing.assert_allclose(matrix[:50], X[:50].astype(float) @ Y.T, rtol=1e-3, atol=0.01)


def check_diameter(distance, X, *, exact):
    X = X - X.mean(axis=0, dtype=float)
    norms = (X**2).sum(axis=1)
    widest = max(
        (norms[at : at + 999, None] + norms - 2 * X[at : at + 999] @ X.T).max()
        for at in range(0, len(X), 999)
    )
    np.testing.assert_allclose(distance, np.sqrt(widest), rtol=1e-10 if exact else 1e-4)


def check_edges(ends, distribution, *, exact):
    for end in ends:
        np.testing.assert_array_equal(np.unique(np.bincount(end), return_counts=True), distribution)


#: Each raises if an answer is wrong, allowing peers their rounding, and returns its loss if it has one.
CHECKS = {
    "assign": check_assign,
    "lloyd": check_lloyd,
    "one row": check_assign,
    "jit": check_assign,
    "first C call": check_exit_status,
    "import": check_exit_status,
    "first fit": check_exit_status,
    "C beside numba": check_backend,
    "C beside reference": check_backend,
    "default": check_centers,
    "seeding": check_centers,
    "trials": check_centers,
    "sparse": check_lloyd,
    "sparse default": check_centers,
    "pairwise": check_pairwise,
    "product": check_product,
    "diameter": check_diameter,
    "edges": check_edges,
}
