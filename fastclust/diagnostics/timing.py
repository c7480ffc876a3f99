"""The four kernels as jobs that can be timed on any backend."""

import math
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclust.distance.assignment import assign
from fastclust.distance.diameters import diameter
from fastclust.distance.pairwise import pairwise_distances
from fastclust.powerlaw import distribution, edges
from fastclust.runtime.checks import Array

_MOST_MATRIX_ROWS = 4000
_MOST_DIAMETER_ROWS = 20_000
_MOST_REPEATS = 25


class Job(NamedTuple):
    """A call to time. `run` takes a backend's name, and returns an array on which backends must agree."""

    kernel: str
    size: str
    steps: int  # a rough count of the operations that the reference backend would need
    run: Callable[[str], Array]


def kernel_jobs(X: Array, n_centers: int) -> list[Job]:
    """A job for each kernel. The quadratic ones take only the first rows, and the graph grows with `X`."""
    n_rows, n_features = X.shape
    n_centers = min(n_centers, n_rows)
    centers = X[np.arange(n_centers) * n_rows // n_centers]
    matrix_rows = X[:_MOST_MATRIX_ROWS]
    diameter_rows = X[:_MOST_DIAMETER_ROWS]
    max_degree = max(2, math.pow(n_rows, 0.72))
    degrees = distribution(1.3, max_degree, 40)
    pair_steps = n_features + 10
    return [
        Job(
            "assign",
            f"{n_rows:,} x {n_features}, k={n_centers}",
            n_rows * n_centers * pair_steps,
            lambda backend: assign(X, centers, backend=backend).labels,
        ),
        Job(
            "pairwise_distances",
            f"{len(matrix_rows):,} x {n_features}",
            len(matrix_rows) ** 2 * pair_steps,
            lambda backend: pairwise_distances(matrix_rows, backend=backend)[0],
        ),
        Job(
            "diameter",
            f"{len(diameter_rows):,} x {n_features}",
            len(diameter_rows) ** 2 * pair_steps,
            lambda backend: np.array(diameter(diameter_rows, backend=backend)),
        ),
        Job(
            "powerlaw.edges",
            f"{degrees.n_edges:,} edges",
            300 * degrees.n_edges,
            lambda backend: edges(degrees, rng=0, backend=backend).source,
        ),
    ]


def agree(first: Array, second: Array) -> bool:
    """Whether two backends' answers to a job match."""
    if first.dtype.kind == "i":
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=2e-4, atol=0)


def median_seconds(call: Callable[[], object], budget: float = 0.5) -> float:
    """Time a call that has been warmed up, as often as the `budget` of seconds allows."""
    times: list[float] = []
    while sum(times) < budget and len(times) < _MOST_REPEATS:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times)
