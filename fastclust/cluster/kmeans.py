"""k-means: checks the arguments, runs the trials, and keeps the best."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.cluster.lloyd import Run, Step, Stopping, lloyd
from fastclust.cluster.problem import Problem
from fastclust.cluster.seeding import greedy_rows, random_rows, trial_generators
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed
from fastclust.runtime.progress import ProgressBar
from fastclust.runtime.settings import backend_name, thread_count
from fastclust.runtime.threads import map_items
from fastclust.sources.partition import Partition

Start = str | ArrayLike | Callable[[Array, int, np.random.Generator], ArrayLike]

_STARTS = {"k-means++": greedy_rows, "random": random_rows}
_SELECTIONS = ("inertia", "max_diameter", "mean_diameter")
_MOST_WORK_SIDE_BY_SIDE = 2**24  # rows x features x clusters; above it, one trial keeps all threads busy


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
    X: ArrayLike,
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
) -> KMeansResult:
    """Cluster rows around `n_clusters` means.

    The labels always equal ``assign(X, centers).labels``, and one seed gives the same bits on any number
    of threads. No cluster is empty, unless there are too few distinct rows; that gives a warning.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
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
    cutoff : float, optional
        Instead of `tol`: stop when every centre moved less than this distance.
    algorithm : {"auto", "lloyd"}
    metric : {"euclidean", "sqeuclidean", "cosine"}
        The first two mean the same. "cosine" is spherical k-means: centres have length 1, and the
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

    Returns
    -------
    centers : array of shape (n_clusters, n_features)
    labels : int32 array of shape (n_rows,)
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
    max_iter, n_init, tol = (
        checks.as_count(max_iter, "max_iter"),
        checks.as_count(n_init, "n_init"),
        checks.as_real(tol, "tol"),
    )
    cutoff = None if cutoff is None else checks.as_real(cutoff, "cutoff")
    backend = backend_name(backend)
    problem = Problem(X, sample_weight, metric, backend)
    source = problem.source
    n_clusters = checks.as_cluster_count(n_clusters, source.n_rows)
    draw_start = _starter(init, problem, n_clusters)
    generators = trial_generators(rng, n_init if isinstance(init, str) or callable(init) else 1)
    stopping = Stopping(max_iter, tol * source.variance if source.variance else 0, cutoff)

    def observe(trial: int, iteration: int, centers: Array, squared_shifts: Array) -> bool:
        bar.advance()
        return callback is not None and bool(
            callback(Step(iteration, centers.copy(), math.sqrt(squared_shifts.max()), trial))
        )

    def attempt(trial: int) -> _Trial:
        run = Run(stopping, functools.partial(observe, trial))
        partition = Partition(source, draw_start(generators[trial]), backend)
        lloyd(partition, run)
        n_occupied = partition.fill_empty_clusters()
        labels, inertia = problem.outcome(partition)
        bar.advance(max_iter - run.n_iter)
        return _Trial(
            problem.score(select, labels, inertia), inertia, partition.centers, labels, n_occupied, run
        )

    side_by_side = (
        callback is None
        and not callable(init)
        and source.n_rows * source.n_features * n_clusters <= _MOST_WORK_SIDE_BY_SIDE
    )
    with ProgressBar("k-means", len(generators) * max_iter, progress) as bar:
        best, scores = _best_trial(
            attempt, len(generators), batch_size=8 * thread_count() if side_by_side else 1
        )
    if best.n_occupied < n_clusters:
        kind = "directions" if source.spherical else "rows"
        warnings.warn(
            f"only {best.n_occupied} of {n_clusters} clusters exist: X has too few distinct {kind}",
            stacklevel=2,
        )
    return KMeansResult(
        best.centers, best.labels, best.inertia, best.run.n_iter, best.run.converged, np.array(scores)
    )


def _starter(init: Start, problem: Problem, n_clusters: int) -> Callable[[np.random.Generator], Array]:
    """A function from a trial's random stream to its first centres."""
    if isinstance(init, str):
        choose_rows = _STARTS[checks.as_choice(init, "init", _STARTS)]
        return lambda rng: problem.source.take(choose_rows(problem.source, n_clusters, rng))
    return lambda rng: problem.as_start(
        init(problem.X, n_clusters, rng) if callable(init) else init, n_clusters
    )


def _best_trial(
    attempt: Callable[[int], _Trial], n_trials: int, batch_size: int
) -> tuple[_Trial, list[float]]:
    """Run trials a batch at a time, so that few sets of labels are held at once."""
    leaders: list[_Trial] = []
    scores: list[float] = []
    for first in range(0, n_trials, batch_size):
        batch = map_items(attempt, range(first, min(first + batch_size, n_trials)))
        scores += [trial.score for trial in batch]
        leaders = [min(leaders + batch, key=lambda trial: (trial.score, trial.inertia))]
        if batch[-1].run.interrupted:
            break
    return leaders[0], scores
