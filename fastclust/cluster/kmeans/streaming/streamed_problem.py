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
from fastclust.cluster.kmeans.lloyd_kernels import Stopping, has_settled
from fastclust.cluster.kmeans.problem import ROUGH_GAIN_PER_TOL, STARTS, Plan, Problem
from fastclust.cluster.kmeans.regroup import regroup
from fastclust.cluster.kmeans.seeding import greedy_rows
from fastclust.cluster.kmeans.splits import Sample
from fastclust.cluster.kmeans.state import Division
from fastclust.cluster.kmeans.streaming.checkpoints import Checkpoint
from fastclust.cluster.kmeans.streaming.streamed_state import StreamedPartition, StreamedRows
from fastclust.distance.assignment import assign
from fastclust.distance.streamed_assignment import column_in
from fastclust.metrics.table import find_metric
from fastclust.runtime.checks import INT32, Array
from fastclust.runtime.files import is_same_file
from fastclust.runtime.magnitudes import SMALLEST_SAFE_SQUARE
from fastclust.runtime.settings import backend_name
from fastclust.streams.base import Stream

_SAMPLE_SHARE, _SAMPLE_BYTES = 0.02, 2**26
_FEWEST_PER_CLUSTER, _MOST_PER_CLUSTER = 50, 5000
_OVERSAMPLING_ROUNDS = 2

Path = str | os.PathLike[str]


class StreamedProblem(Problem):
    """Use it in a ``with`` block, at whose end the file of labels takes its place."""

    source: StreamedRows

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
        self.stream, self.metric, self.backend = stream, metric, backend_name(backend)
        self.checkpoint = None if checkpoint is None else Checkpoint(checkpoint)
        if self.checkpoint is not None and not plan.is_seeded:
            plan = plan._replace(seeds=self.checkpoint.seeds_or(plan.seeds))
        self.plan, self.files = plan, ExitStack()
        self.labels_out = labels_out
        self.labelled: Array | None = None  # the centres whose labels have been written

    def __enter__(self) -> "StreamedProblem":
        stream, plan = self.stream, self.plan
        with ExitStack() as files:
            if stream.is_local:
                self.column = files.enter_context(column_in(self.labels_out, "labels_out", stream, INT32))
            wanted = min(
                _SAMPLE_SHARE * stream.n_rows,
                _MOST_PER_CLUSTER * plan.n_clusters,
                _SAMPLE_BYTES / 8 / stream.n_features,
            )
            size = max(int(wanted) * isinstance(plan.init, str), _FEWEST_PER_CLUSTER * plan.n_clusters, 500)
            is_saved, spherical = self.checkpoint is not None, find_metric(self.metric).on_directions
            self.source = StreamedRows(stream, spherical, self.backend, size, int(plan.seeds[0]), is_saved)
            if self.checkpoint is not None:
                self.checkpoint.claim(plan.seeds, self._fingerprint(), self.source.checksum)
                self._check_saved_centers(self.checkpoint)
            self.files = files.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self.files.__exit__(*error)

    def _check_saved_centers(self, checkpoint: Checkpoint) -> None:
        for trial in checkpoint.trials:
            if trial.centers.dtype != self.source.dtype:
                raise checkpoint.unreadable(f"centers are {trial.centers.dtype}, not {self.source.dtype}")
            try:
                self.check_centers(trial.centers, self.plan.n_clusters, "centers")
            except ValueError as error:
                raise checkpoint.unreadable(error) from None

    def _fingerprint(self) -> str:
        """A hash of the arguments and the sample. It is part of the checkpoint's format."""
        plan, source = self.plan, self.source
        init = "a function" if callable(plan.init) else np.asarray(plan.init).tolist()
        max_iter = plan.max_iter if len(plan.seeds) > 1 else 0  # a single trial may be given more
        stopping, seeds = (max_iter, plan.tol, plan.cutoff), plan.seeds.tolist()
        arguments = plan.n_clusters, init, plan.explores, *stopping, plan.select, seeds, True
        data = self.metric, source.n_rows, f"{source.variance:.9e}"
        digest = hashlib.sha256(repr((arguments, data)).encode())
        digest.update(source.sample.X.data)
        digest.update(source.sample.weights.data)
        return digest.hexdigest()

    def given_rows(self) -> Any:
        return self.stream.whole()

    def start(self, plan: Plan, run: Run, rng: np.random.Generator) -> Division:
        key, saved = int(rng.integers(2**62)), self.checkpoint.trials if self.checkpoint else []
        if run.trial < len(saved):
            centers, run.n_iter, run.converged = saved[run.trial]
        else:
            centers = self._first_centers(run, key, rng)
        is_chosen = self.stream.is_local and len(plan.seeds) == 1
        partition = StreamedPartition(self.source, centers, self.column.write if is_chosen else None)
        if run.converged and run.max_gain is not None:  # a file's word is checked against the rows
            run.converged = partition.gains_at_most(ROUGH_GAIN_PER_TOL * plan.tol)
        if (checkpoint := self.checkpoint) is not None:
            run.keeper = lambda centers: checkpoint.save(run.trial, centers, run.n_iter, run.converged)
            if run.trial == len(saved):
                run.keeper(centers)
        if plan.explores:
            self._explore(partition, run, key + _OVERSAMPLING_ROUNDS)
        return partition

    def _first_centers(self, run: Run, key: int, rng: np.random.Generator) -> Array:
        plan, sample = self.plan, self.source.sample
        if not isinstance(plan.init, str):
            return self.given_start(plan, rng)
        if plan.explores and sample.n_rows >= plan.n_clusters:
            trial = Run(run.trial, 300, Stopping(1e-5 * sample.variance, 0.0), 1e-5, None, False)
            return _settled(
                explore(sample, plan.n_clusters, STARTS[plan.init], self.backend, trial, rng), trial
            )
        centers = _chosen(sample, plan.n_clusters, STARTS[plan.init], rng)
        for step in range(_OVERSAMPLING_ROUNDS * (plan.init == "k-means++")):
            drawn, stand_for = StreamedPartition(self.source, centers).draw(key + step)
            if len(stand_for):
                centers = _chosen(self.source.pool(drawn, stand_for), plan.n_clusters, greedy_rows, rng)
        return centers

    def _explore(self, partition: StreamedPartition, run: Run, key: int) -> None:
        """Lloyd's iteration, in which each pass also draws costly rows, to find what the sample missed."""
        source, plan = self.source, self.plan
        drawn_ahead = None
        while run.remaining and not run.converged:
            drawn, stand_for = drawn_ahead or partition.draw(key + run.n_iter)
            drawn_ahead = None
            masses, loss = partition.weigh().copy(), partition.loss() / source.weight_unit
            points = partition.points.copy()
            if (
                len(stand_for)
                and plan.n_clusters > 1
                and loss > max(source.resolution * masses.sum(), SMALLEST_SAFE_SQUARE)
            ):
                # Gains are estimates, so late moves must promise more, or they could go on for ever.
                share = max(LEAST_SHARE / len(points), LARGE_GAIN if run.n_iter >= MOST_REGROUPINGS else 0)
                sample = Sample(np.arange(len(stand_for)), drawn.labels, stand_for)
                if regroup(source.pool(drawn, stand_for), points, masses, sample, 1, share * loss):
                    shifts = partition.move_to(source.project(points))
                    run.record(partition.centers, shifts)
                    continue
            shifts = partition.step()
            if plan.cutoff is None:
                is_still = math.fsum(masses * shifts) <= ROUGH_GAIN_PER_TOL * plan.tol * loss
            else:
                is_still = has_settled(shifts, run.stopping)
            if is_still and run.max_gain is not None:
                # One pass checks that the fit has ended, and serves the next iteration if it has not.
                drawn_ahead = partition.draw(key + run.n_iter + 1, may_be_last=True)
            run.end_iteration(partition, shifts, is_still)

    def conclude(self, partition: Any) -> tuple[int, Any, float]:
        partition.finish()
        n_occupied = partition.fill_empty_clusters()
        self.labelled = partition.centers if partition.write else None
        self.zero_weight = math.fsum(partition.totals.zero_weights) * self.source.weight_unit
        labels = None
        if not self.stream.is_local or self.plan.select != "inertia":
            labels = assign(
                self.given_rows(), partition.centers, metric=self.metric, backend=self.backend
            ).labels
        return n_occupied, labels, self.inertia(partition)

    def deliver(self, labels: Any, centers: Array) -> Any:
        if not self.stream.is_local:
            return labels
        if self.labelled is not centers:
            partition = StreamedPartition(self.source, centers, self.column.write)
            partition.finish()
            partition.weigh()
        self.files.close()
        return self.column.values


def _chosen(source: DenseRows, n_clusters: int, choose: Any, rng: np.random.Generator) -> Array:
    """Rows as centres. If there are too few, they repeat, and empty clusters are filled later."""
    return source.take(np.resize(choose(source, min(n_clusters, source.n_rows), rng), n_clusters))


def _settled(partition: Division, run: Run) -> Array:
    lloyd(partition, run)
    return partition.centers
