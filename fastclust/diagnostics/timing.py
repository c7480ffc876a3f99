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

_MOST_MATRIX_ROWS, _MOST_DIAMETER_ROWS = 4000, 20_000


class Job(NamedTuple):
    """A call. It takes a backend, and returns something that all backends should agree on."""

    kernel: str
    size: str
    steps: int  # roughly, what plain Python would have to do
    run: Callable[[str], Array]


def kernel_jobs(X: Array, n_centers: int) -> list[Job]:
    """A job for each kernel. The quadratic ones take only the first rows, and the graph grows with `X`."""
    (n_rows, n_features), n_centers = X.shape, min(n_centers, len(X))
    centers, some = X[np.arange(n_centers) * n_rows // n_centers], X[:_MOST_MATRIX_ROWS]
    more = X[:_MOST_DIAMETER_ROWS]
    degrees, pair_steps = distribution(1.3, max(2, math.pow(n_rows, 0.72)), 40), n_features + 10
    return [
        Job(
            "assign",
            f"{n_rows:,} x {n_features}, k={n_centers}",
            n_rows * n_centers * pair_steps,
            lambda backend: assign(X, centers, backend=backend).labels,
        ),
        Job(
            "pairwise_distances",
            f"{len(some):,} x {n_features}",
            len(some) ** 2 * pair_steps,
            lambda backend: pairwise_distances(some, backend=backend)[0],
        ),
        Job(
            "diameter",
            f"{len(more):,} x {n_features}",
            len(more) ** 2 * pair_steps,
            lambda backend: np.array(diameter(more, backend=backend)),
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
    return bool(
        np.array_equal(first, second)
        if first.dtype.kind == "i"
        else np.allclose(first, second, rtol=2e-4, atol=0)
    )


def median_seconds(call: Callable[[], object], budget: float = 0.5) -> float:
    """Time a call that has been warmed up, as often as the `budget` of seconds allows."""
    times: list[float] = []
    while sum(times) < budget and len(times) < 25:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times)
