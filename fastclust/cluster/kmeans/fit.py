"""k-means: checks the arguments, runs the trials, and keeps the best."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust import streams
from fastclust.cluster.kmeans.lloyd import Run, Step, lloyd
from fastclust.cluster.kmeans.problem import STARTS, InMemoryProblem, Plan, Problem, Start
from fastclust.cluster.kmeans.seeding import trial_seeds
from fastclust.distance.assignment import search_cost
from fastclust.metrics.table import find_metric_with_mean
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.settings import thread_count
from fastclust.runtime.threads import map_items
from fastclust.runtime.too_few_clusters import warn_if_too_few_clusters

_SELECTIONS = ("inertia", "max_diameter", "mean_diameter")
_FEWEST_TRIALS_SIDE_BY_SIDE = 3
# Rough nanoseconds for one iteration.
_MOST_COST_SIDE_BY_SIDE = 10**6  # above it, one trial keeps all threads busy
_MOST_COST_ON_ONE_THREAD = 300_000  # below it, returning to Python costs more than threads save


class KMeansResult(NamedTuple):
    """The trial that was chosen, and every trial's score."""

    centers: Array
    labels: Array
    inertia: float
    n_iter: int
    converged: bool
    trial_scores: Array


class _Trial(NamedTuple):
    score: float
    inertia: float
    centers: Array
    labels: Array
    n_occupied: int
    run: Run


def kmeans(
    X: Any,
    n_clusters: int,
    *,
    init: Start = "k-means++",
    n_init: int = 1,
    select: str = "inertia",
    max_iter: int = 300,
    tol: float = 1e-4,
    cutoff: float | None = None,
    algorithm: str = "auto",
    metric: str = "euclidean",
    sample_weight: ArrayLike | None = None,
    rng: Seed = None,
    callback: Callable[[Step], bool | None] | None = None,
    progress: bool = False,
    backend: str | None = None,
    labels_out: str | os.PathLike[str] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> KMeansResult:
    """Cluster rows around `n_clusters` means.

    The labels always equal ``assign(X, centers).labels``, and one seed gives the same bits on any number
    of threads. No cluster is empty, unless there are too few distinct rows; that gives a warning.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
        Or a .npy file's path, a memory map, or a Dask array or frame, which are read a chunk at a time.
    n_clusters : int
    init : {"k-means++", "random"}, array-like of shape (n_clusters, n_features), or callable
        A callable is given ``(X, n_clusters, rng)`` for each trial, and returns centres.
    n_init : int
        The number of trials. Given centres make one.
    select : {"inertia", "max_diameter", "mean_diameter"}
        The score by which the best trial is chosen. Ties go to the lower inertia.
    max_iter : int
    tol : float
        Stop when the centres' squared shifts sum to no more than `tol` times the features' mean variance.
        "auto" also goes on until another iteration would gain almost none of the loss.
    cutoff : float, optional
        Instead of `tol`: stop when every centre moved less than this distance.
    algorithm : {"auto", "lloyd"}
        "lloyd" returns what the textbook iteration does. "auto" also explores, with mini-batches and by
        moving centres between regions, and so ends lower. From given centres it does not explore.
    metric : {"euclidean", "l2", "sqeuclidean", "cosine"}
        The first three mean the same. "cosine" is spherical k-means: centres have length 1, and the
        inertia is the sum of cosine distances.
    sample_weight : array-like of shape (n_rows,), optional
    rng : int or numpy.random.Generator, optional
    callback : callable, optional
        Called after each iteration with its `iteration` (from 1), `centers`, `shift` (the farthest that a
        centre moved) and `trial`. Returning True ends the fit.
    progress : bool
        Show a progress bar on standard error.
    backend : {"numba", "c", "reference"}, optional
        Which backend finds the nearest centres.
    labels_out : path, optional
        Write the labels to this .npy file, and return its memory map.
    checkpoint : path, optional
        Save progress here after each iteration. If the file exists, go on from it.

    Returns
    -------
    centers : array of shape (n_clusters, n_features)
    labels : int32 array of shape (n_rows,)
        A lazy Dask array if `X` is on Dask.
    inertia : float
        The weighted sum of squared distances to the centres, in float64.
    n_iter : int
    converged : bool
    trial_scores : array
        Each trial's value of `select`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fit = fc.kmeans([[0], [1], [10], [11]], 2, rng=0)
    >>> sorted(fit.centers.ravel().tolist()), fit.inertia
    ([0.5, 10.5], 1.0)
    """
    checks.as_choice(algorithm, "algorithm", ("auto", "lloyd"))
    checks.as_choice(select, "select", _SELECTIONS)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, got {callback!r}")
    metric = find_metric_with_mean(metric).name
    n_init = checks.as_count(n_init, "n_init")
    is_named_init = isinstance(init, str)
    plan = Plan(
        n_clusters=checks.as_count(n_clusters, "n_clusters"),
        init=checks.as_choice(init, "init", STARTS) if is_named_init else init,
        algorithm=algorithm,
        max_iter=checks.as_count(max_iter, "max_iter"),
        tol=checks.as_real(tol, "tol"),
        cutoff=None if cutoff is None else checks.as_real(cutoff, "cutoff"),
        select=select,
        seeds=trial_seeds(rng, n_init if is_named_init or callable(init) else 1),
        is_seeded=rng is not None,
    )
    X = streams.opened(X)
    if not (streams.should_stream(X) or labels_out is not None or checkpoint is not None):
        return _solve(InMemoryProblem(X, sample_weight, metric, backend), plan, callback, progress)
    from fastclust.cluster.kmeans.streaming.streamed_problem import StreamedProblem

    stream = streams.as_stream(X, sample_weight)
    checks.as_cluster_count(n_clusters, stream.n_rows)
    with StreamedProblem(stream, plan, metric, backend, labels_out, checkpoint) as problem:
        return _solve(problem, problem.plan, callback, progress)


def _solve(
    problem: Problem, plan: Plan, callback: Callable[[Step], object] | None, progress: bool
) -> KMeansResult:
    """Run the trials, several at once if each is too small to use all threads, and return the best."""
    data = problem.data
    stopping = problem.stopping(plan)
    n_trials = len(plan.seeds)
    n_clusters = checks.as_cluster_count(plan.n_clusters, data.n_rows)
    max_iter = plan.max_iter
    data.require_room_for(n_clusters)
    step_cost = data.n_rows * search_cost(n_clusters, data.n_features)
    is_small = isinstance(problem, InMemoryProblem) and step_cost <= _MOST_COST_SIDE_BY_SIDE
    is_tiny = is_small and step_cost <= _MOST_COST_ON_ONE_THREAD
    side_by_side = (
        is_small
        and isinstance(plan.init, str)
        and n_trials >= _FEWEST_TRIALS_SIDE_BY_SIDE
        and callback is None
    )

    def observe(step: Step) -> object:
        bar.advance()
        return callback is not None and callback(step)

    def run_trial(trial: int) -> _Trial:
        watched = not side_by_side and (progress or callback is not None)
        fused = side_by_side or (is_tiny and not watched and not plan.explores)
        run = Run(trial, max_iter, stopping, plan.max_gain, observe if watched else None, fused)
        state = problem.start(plan, run, np.random.default_rng(plan.seeds[trial]))
        lloyd(state, run)
        n_occupied, labels, inertia = problem.finish_trial(state)
        n_reported = run.n_iter if watched else 0
        bar.advance(max_iter - n_reported)
        score = problem.score(plan.select, labels, inertia)
        return _Trial(score, inertia, state.centers, labels, n_occupied, run)

    with ProgressBar("k-means", n_trials * max_iter, progress) as bar:
        best, scores = _best_trial(run_trial, n_trials, 16 * thread_count() if side_by_side else 1)
    kind = "directions" if data.spherical else "rows"
    warn_if_too_few_clusters(best.n_occupied, n_clusters, f"X has too few distinct {kind}", stacklevel=3)
    return KMeansResult(
        best.centers,
        problem.final_labels(best.labels, best.centers),
        best.inertia,
        best.run.n_iter,
        best.run.converged,
        np.array(scores),
    )


def _best_trial(
    run_trial: Callable[[int], _Trial], n_trials: int, batch_size: int
) -> tuple[_Trial, list[float]]:
    """Run trials a batch at a time, so that few sets of labels are held at once."""
    leaders: list[_Trial] = []
    scores: list[float] = []
    for first in range(0, n_trials, batch_size):
        batch = map_items(run_trial, range(first, min(first + batch_size, n_trials)))
        scores += [trial.score for trial in batch]
        leaders = [min(leaders + batch, key=lambda trial: (trial.score, trial.inertia))]
        if batch[-1].run.interrupted:
            break
    return leaders[0], scores
