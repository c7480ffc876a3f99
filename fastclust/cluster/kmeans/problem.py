"""Turns a user's data, metric and arguments into the least-squares problem that k-means solves."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.backends import backend_for, load_backend
from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.exploration import explore, improve
from fastclust.cluster.kmeans.in_memory_state import InMemoryState, as_data
from fastclust.cluster.kmeans.lloyd import Run
from fastclust.cluster.kmeans.lloyd_kernels import Stopping
from fastclust.cluster.kmeans.rows import Geometry, NoDirections, Rows
from fastclust.cluster.kmeans.seeding import greedy_rows, random_rows
from fastclust.cluster.kmeans.state import LloydState
from fastclust.distance.diameters import cluster_diameters
from fastclust.metrics.directions import directions, weigh_zero_rows
from fastclust.metrics.table import find_metric_with_mean
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.magnitudes import LARGEST_VALUE

Start = str | ArrayLike | Callable[[Array, int, np.random.Generator], ArrayLike]

STARTS = {"k-means++": greedy_rows, "random": random_rows}
# Where scikit-learn's rule stops on the SIPU sets, SIFT and the digits, the next iteration gains less than
# this times `tol`. So from given centres, only a fit that it would end too soon goes further.
ROUGH_GAIN_PER_TOL = 10


class Plan(NamedTuple):
    """A fit's checked arguments."""

    n_clusters: int
    init: Any
    algorithm: str
    max_iter: int
    tol: float
    cutoff: float | None
    select: str
    seeds: Array  # one for each trial
    is_seeded: bool  # by the user

    @property
    def explores(self) -> bool:
        """Whether the fit looks for a good minimum, and not merely for the one nearest its start."""
        return self.algorithm == "auto" and isinstance(self.init, str)

    @property
    def max_gain(self) -> float | None:
        """The share of the loss that one more iteration may gain when the fit ends, if that is limited."""
        if self.algorithm == "lloyd" or self.cutoff is not None:
            return None
        return self.tol if self.explores else ROUGH_GAIN_PER_TOL * self.tol


class Problem(ABC):
    """The data of one fit, and how its trials start and end.

    Under cosine, rows are normalised. Zero rows have no direction, so they get weight 0 in the fit.
    """

    data: Geometry
    metric: str
    backend: str
    zero_weight = 0.0

    @abstractmethod
    def given_rows(self) -> Any:
        """X, as a user's function expects it."""

    @abstractmethod
    def start(self, plan: Plan, run: Run, rng: np.random.Generator) -> LloydState:
        """Where a trial's Lloyd iteration begins."""

    @abstractmethod
    def finish_trial(self, state: Any) -> tuple[int, Any, float]:
        """Fill a finished trial's empty clusters. Returns how many have rows, the labels and the inertia."""

    def final_labels(self, labels: Any, centers: Array) -> Any:
        """The labels of the trial that was chosen."""
        return labels

    def stopping(self, plan: Plan) -> Stopping:
        """The tolerance on the centres' shifts. Shifts of zero always meet it."""
        if plan.cutoff is None:
            return Stopping(plan.tol * float(self.data.variance) if self.data.variance else 0.0, 0.0)
        return Stopping(0.0, plan.cutoff * plan.cutoff)

    def given_start(self, plan: Plan, rng: np.random.Generator) -> Array:
        """Check a user's starting centres, and copy them."""
        init = plan.init(self.given_rows(), plan.n_clusters, rng) if callable(plan.init) else plan.init
        centers = checks.as_rows(init.toarray() if hasattr(init, "toarray") else init, "init")
        self.check_centers(centers, plan.n_clusters, "init")
        return self.data.project(centers).copy()

    def check_centers(self, centers: Array, n_clusters: int, name: str) -> None:
        """Refuse centres from outside the fit that its kernels could not use."""
        data = self.data
        shape = (n_clusters, self.data.n_features)
        if centers.shape != shape:
            raise ValueError(
                f"{name} must have shape (n_clusters, n_features) = {shape}, got {centers.shape}"
            )
        checks.require_finite(**{name: centers})
        if data.spherical:
            has_direction = centers.any(axis=1)
            if not has_direction.all():
                raise ValueError(f"{name} has no direction in row {has_direction.argmin()}, which is zero")
        elif float(np.abs(centers).max()) > min(LARGEST_VALUE, float(np.finfo(data.dtype).max)):
            checks.explain_failure(**{name: centers})

    def inertia(self, state: LloydState) -> float:
        """The loss in the user's metric.

        Cosine distance is half the squared distance of unit rows, and a zero row is at 1 from every
        centre.
        """
        inertia = state.loss() / 2 + self.zero_weight if self.data.spherical else state.loss()
        if not math.isfinite(inertia):
            raise ValueError("the inertia overflows: rescale X or sample_weight")
        return float(inertia)

    def score(self, select: str, labels: Array, inertia: float) -> float:
        """What trials are ranked by."""
        if select == "inertia":
            return inertia
        diameters = cluster_diameters(self.given_rows(), labels, metric=self.metric, backend=self.backend)
        return float(diameters.max() if select == "max_diameter" else math.fsum(diameters) / len(diameters))


class InMemoryProblem(Problem):
    """Rows in memory."""

    data: Rows

    def __init__(
        self, X: ArrayLike, sample_weight: ArrayLike | None, metric: str, backend: str | None
    ) -> None:
        entry = find_metric_with_mean(metric)
        self.metric = entry.name
        self.X = rows = checks.as_matrix(X, "X")
        self.backend = backend_for(rows, backend)
        weights = checks.as_weights(sample_weight, rows.shape[0])
        spherical = entry.on_directions
        self.zero_rows = np.empty(0, np.intp)
        if spherical:
            rows, is_zero = directions(rows, load_backend(self.backend))
            self.zero_rows = np.flatnonzero(is_zero)
        if len(self.zero_rows):
            weights = np.ones(len(is_zero)) if weights is None else weights
            if not weights[~is_zero].any():
                raise NoDirections
            self.zero_weight = weigh_zero_rows(is_zero, weights)
            weights[is_zero] = 0
        self.data = as_data(rows, weights, self.X.dtype, spherical)

    def given_rows(self) -> Any:
        return self.X.to_scipy() if isinstance(self.X, Csr) else self.X

    def start(self, plan: Plan, run: Run, rng: np.random.Generator) -> LloydState:
        data = self.data
        if not isinstance(plan.init, str):
            centers = self.given_start(plan, rng)
        elif plan.explores and isinstance(data, DenseRows):
            return explore(data, plan.n_clusters, STARTS[plan.init], self.backend, run, rng)
        else:
            centers = data.take(STARTS[plan.init](data, plan.n_clusters, rng))
        state = InMemoryState(data, centers, self.backend, plan.max_iter)
        if plan.explores:
            improve(state, run, rng)
        return state

    def finish_trial(self, state: InMemoryState) -> tuple[int, Array, float]:
        return state.fill_empty_clusters(), *self.outcome(state)

    def outcome(self, state: InMemoryState) -> tuple[Array, float]:
        """The labels and the inertia. Of the centres that tie for a zero row, the first wins."""
        inertia = self.inertia(state)
        state.labels[self.zero_rows] = 0
        return state.labels, inertia
