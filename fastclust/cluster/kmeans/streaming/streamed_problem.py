"""k-means over a stream: how a trial starts, when few passes are enough, and where the labels go."""

import hashlib
import math
import os
from contextlib import ExitStack
from typing import Any

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.exploration import LARGE_GAIN, LEAST_SHARE, MOST_REGROUPINGS, explore
from fastclust.cluster.kmeans.lloyd import Run, lloyd
from fastclust.cluster.kmeans.lloyd_kernels import Stopping, meets_tolerance
from fastclust.cluster.kmeans.problem import ROUGH_GAIN_PER_TOL, STARTS, Plan, Problem
from fastclust.cluster.kmeans.regroup import regroup
from fastclust.cluster.kmeans.seeding import greedy_rows
from fastclust.cluster.kmeans.splits import Sample
from fastclust.cluster.kmeans.state import LloydState
from fastclust.cluster.kmeans.streaming.checkpoints import Checkpoint
from fastclust.cluster.kmeans.streaming.streamed_state import StreamedRows, StreamedState
from fastclust.distance.assignment import assign
from fastclust.distance.streamed_assignment import column_in
from fastclust.metrics.table import find_metric
from fastclust.runtime.checks import INT32, Array
from fastclust.runtime.files import is_same_file
from fastclust.runtime.magnitudes import SMALLEST_SAFE_SQUARE
from fastclust.runtime.settings import backend_name
from fastclust.streams.base import Stream

_SAMPLE_SHARE = 0.02
_SAMPLE_BYTES = 2**26
_FEWEST_PER_CLUSTER = 50
_MOST_PER_CLUSTER = 5000
_FEWEST_SAMPLED = 500
_SAMPLE_MAX_ITER = 300
_SAMPLE_TOL = 1e-5
_OVERSAMPLING_ROUNDS = 2  # of k-means||

Path = str | os.PathLike[str]


class StreamedProblem(Problem):
    """Rows in a stream. Use it in a ``with`` block: the file of labels is put in place at its end."""

    data: StreamedRows

    def __init__(
        self,
        stream: Stream,
        plan: Plan,
        metric: str,
        backend: str | None,
        labels_out: Path | None,
        checkpoint: Path | None,
    ) -> None:
        if labels_out is not None and not stream.is_local:
            raise ValueError(
                "labels_out is for rows on this machine; on Dask, store the lazy labels yourself"
            )
        if is_same_file(labels_out, checkpoint):
            raise ValueError("labels_out and checkpoint must name two different files")
        self.stream = stream
        self.metric = metric
        self.backend = backend_name(backend)
        self.checkpoint = None if checkpoint is None else Checkpoint(checkpoint)
        if self.checkpoint is not None and not plan.is_seeded:
            plan = plan._replace(seeds=self.checkpoint.seeds_or(plan.seeds))
        self.plan = plan
        self.files = ExitStack()
        self.labels_out = labels_out
        self.labelled: Array | None = None  # the centres whose labels have been written

    def __enter__(self) -> "StreamedProblem":
        stream = self.stream
        plan = self.plan
        with ExitStack() as files:
            if stream.is_local:
                self.column = files.enter_context(column_in(self.labels_out, "labels_out", stream, INT32))
            size = _sample_size(stream, plan)
            is_saved = self.checkpoint is not None
            spherical = find_metric(self.metric).on_directions
            self.data = StreamedRows(stream, spherical, self.backend, size, int(plan.seeds[0]), is_saved)
            if self.checkpoint is not None:
                self.checkpoint.claim(plan.seeds, self._fingerprint(), self.data.checksum)
                self._check_saved_centers(self.checkpoint)
            self.files = files.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self.files.__exit__(*error)

    def _check_saved_centers(self, checkpoint: Checkpoint) -> None:
        for trial in checkpoint.trials:
            if trial.centers.dtype != self.data.dtype:
                raise checkpoint.unreadable(f"centers are {trial.centers.dtype}, not {self.data.dtype}")
            try:
                self.check_centers(trial.centers, self.plan.n_clusters, "centers")
            except ValueError as error:
                raise checkpoint.unreadable(error) from None

    def _fingerprint(self) -> str:
        """A hash of the arguments and the sample. It is part of the checkpoint's format."""
        plan = self.plan
        data = self.data
        init = "a function" if callable(plan.init) else np.asarray(plan.init).tolist()
        max_iter = plan.max_iter if len(plan.seeds) > 1 else 0  # a single trial may be given more
        stopping = (max_iter, plan.tol, plan.cutoff)
        seeds = plan.seeds.tolist()
        arguments = plan.n_clusters, init, plan.explores, *stopping, plan.select, seeds, True
        data_summary = self.metric, data.n_rows, f"{data.variance:.9e}"
        digest = hashlib.sha256(repr((arguments, data_summary)).encode())
        digest.update(data.sample.X.data)
        digest.update(data.sample.weights.data)
        return digest.hexdigest()

    def given_rows(self) -> Any:
        return self.stream.whole()

    def start(self, plan: Plan, run: Run, rng: np.random.Generator) -> LloydState:
        key = int(rng.integers(2**62))
        saved = self.checkpoint.trials if self.checkpoint else []
        if run.trial < len(saved):
            centers, run.n_iter, run.converged = saved[run.trial]
        else:
            centers = self._first_centers(run, key, rng)
        writes_labels = self.stream.is_local and len(plan.seeds) == 1
        state = StreamedState(self.data, centers, self.column.write if writes_labels else None)
        if run.converged and run.max_gain is not None:  # check the checkpoint's claim against the rows
            run.converged = state.gains_at_most(ROUGH_GAIN_PER_TOL * plan.tol)
        checkpoint = self.checkpoint
        if checkpoint is not None:
            run.save_centers = lambda centers: checkpoint.save(run.trial, centers, run.n_iter, run.converged)
            if run.trial == len(saved):
                run.save_centers(centers)
        if plan.explores:
            self._explore(state, run, key + _OVERSAMPLING_ROUNDS)
        return state

    def _first_centers(self, run: Run, key: int, rng: np.random.Generator) -> Array:
        plan = self.plan
        sample = self.data.sample
        if not isinstance(plan.init, str):
            return self.given_start(plan, rng)
        if plan.explores and sample.n_rows >= plan.n_clusters:
            stopping = Stopping(_SAMPLE_TOL * sample.variance, 0.0)
            sample_run = Run(run.trial, _SAMPLE_MAX_ITER, stopping, _SAMPLE_TOL, observer=None, fused=False)
            state = explore(sample, plan.n_clusters, STARTS[plan.init], self.backend, sample_run, rng)
            lloyd(state, sample_run)
            return state.centers
        centers = _seed_centers(sample, plan.n_clusters, STARTS[plan.init], rng)
        n_rounds = _OVERSAMPLING_ROUNDS if plan.init == "k-means++" else 0
        for step in range(n_rounds):
            drawn, sample_weights = StreamedState(self.data, centers).sample_by_cost(key + step)
            if len(sample_weights):
                centers = _seed_centers(
                    self.data.in_memory(drawn, sample_weights), plan.n_clusters, greedy_rows, rng
                )
        return centers

    def _explore(self, state: StreamedState, run: Run, key: int) -> None:
        """Lloyd's iteration, in which each pass also draws costly rows, to find what the sample missed."""
        data = self.data
        plan = self.plan
        drawn_ahead = None
        while run.remaining and not run.converged:
            drawn, sample_weights = drawn_ahead or state.sample_by_cost(key + run.n_iter)
            drawn_ahead = None
            masses = state.weigh().copy()
            loss = state.loss() / data.weight_unit
            exact_centers = state.exact_centers.copy()
            has_loss = loss > max(data.resolution * masses.sum(), SMALLEST_SAFE_SQUARE)
            if len(sample_weights) and plan.n_clusters > 1 and has_loss:
                # Gains are estimates, so late moves must promise more, or they could go on for ever.
                late_share = LARGE_GAIN if run.n_iter >= MOST_REGROUPINGS else 0
                share = max(LEAST_SHARE / len(exact_centers), late_share)
                sample = Sample(np.arange(len(sample_weights)), drawn.labels, sample_weights)
                drawn_data = data.in_memory(drawn, sample_weights)
                if regroup(drawn_data, exact_centers, masses, sample, discount=1, least_gain=share * loss):
                    shifts = state.move_to(data.project(exact_centers))
                    run.record(state.centers, shifts)
                    continue
            shifts = state.step()
            if plan.cutoff is None:
                is_within_tolerance = math.fsum(masses * shifts) <= ROUGH_GAIN_PER_TOL * plan.tol * loss
            else:
                is_within_tolerance = meets_tolerance(shifts, run.stopping)
            if is_within_tolerance and run.max_gain is not None:
                # One pass checks that the fit has ended, and serves the next iteration if it has not.
                drawn_ahead = state.sample_by_cost(key + run.n_iter + 1, may_be_last=True)
            run.end_iteration(state, shifts, is_within_tolerance)

    def finish_trial(self, state: Any) -> tuple[int, Any, float]:
        state.finish()
        n_occupied = state.fill_empty_clusters()
        self.labelled = state.centers if state.write else None
        self.zero_weight = math.fsum(state.totals.zero_weights) * self.data.weight_unit
        labels = None
        if not self.stream.is_local or self.plan.select != "inertia":
            labels = assign(self.given_rows(), state.centers, metric=self.metric, backend=self.backend).labels
        return n_occupied, labels, self.inertia(state)

    def final_labels(self, labels: Any, centers: Array) -> Any:
        if not self.stream.is_local:
            return labels
        if self.labelled is not centers:
            state = StreamedState(self.data, centers, self.column.write)
            state.finish()
            state.weigh()
        self.files.close()
        return self.column.values


def _sample_size(stream: Stream, plan: Plan) -> int:
    """How many rows the first pass keeps in memory. Given centres need only the smallest sample."""
    fewest = max(_FEWEST_PER_CLUSTER * plan.n_clusters, _FEWEST_SAMPLED)
    if not isinstance(plan.init, str):
        return fewest
    wanted = min(
        _SAMPLE_SHARE * stream.n_rows,
        _MOST_PER_CLUSTER * plan.n_clusters,
        _SAMPLE_BYTES / 8 / stream.n_features,
    )
    return max(int(wanted), fewest)


def _seed_centers(data: DenseRows, n_clusters: int, choose: Any, rng: np.random.Generator) -> Array:
    """Rows as centres. If there are too few, they repeat, and empty clusters are filled later."""
    return data.take(np.resize(choose(data, min(n_clusters, data.n_rows), rng), n_clusters))
