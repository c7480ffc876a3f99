"""What every subject's benchmarks share: cases, and the registry of contenders.

A job is one task, such as "assign". A case is a job with an input and a goal.
A contender is how fastclust or a peer does a job at its best. A peer that is not installed is skipped.

Each file named ``*jobs.py`` in a subject's folder registers its contenders, and defines two names:

- `CASES` lists its cases.
- `CHECKS` has a function for each job. It raises if an answer is wrong, and returns the loss if there is one.
  With ``exact=False`` it allows for a peer's rounding.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from bench import datasets
from fastclust.runtime.settings import thread_count

N_CPUS = thread_count()
CONTENDERS = {}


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


class Contender(NamedTuple):
    run: Callable
    float32_only: bool
    rival: bool  # else only its loss is compared, not its time


def contender(job, name, *, float32_only=False, rival=True):
    def register(run):
        CONTENDERS.setdefault(job, {})[name] = Contender(getattr(run, "run", run), float32_only, rival)
        return run

    return register


def need(module):
    return pytest.importorskip(module, reason=f"{module} is not installed")


def fitted(model_class, centers):
    """A scikit-learn model that predicts with these centres."""
    model = model_class(len(centers))
    model.cluster_centers_, model.n_features_in_, model._n_threads = (
        centers,
        centers.shape[1],
        N_CPUS,
    )
    return model


def cases_for_shapes(job, shapes):
    """A case for each shape on a mixture, on noise and in float64, and one for each public data set.

    A shape is the rows, features and centres, and the goal on the mixture. The other goals are 2.
    """
    return [
        *(with_centers(job, synthetic(datasets.mixture, n, d), k, goal) for n, d, k, goal in shapes),
        *(with_centers(job, synthetic(datasets.noise, n, d), k, 2) for n, d, k, _ in shapes),
        *(with_centers(job, synthetic(datasets.mixture, n, d, np.float64), k, 2) for n, d, k, _ in shapes),
        *(with_centers(job, real(load), k, 2) for load, k in datasets.REAL),
    ]
