"""Lloyd's iteration, and when it stops."""

from collections.abc import Callable
from typing import NamedTuple

from fastclust.runtime.checks import Array
from fastclust.sources.partition import Partition


class Step(NamedTuple):
    """What a callback sees after each iteration. `shift` is the farthest that any centre moved."""

    iteration: int
    centers: Array
    shift: float
    trial: int


class Stopping(NamedTuple):
    """The rules of one fit. `cutoff`, if given, replaces `tolerance`."""

    max_iter: int
    tolerance: float  # on the sum of squared shifts
    cutoff: float | None  # on the largest shift

    def is_met(self, squared_shifts: Array) -> bool:
        if self.cutoff is None:
            return bool(squared_shifts.sum() <= self.tolerance)
        return bool(squared_shifts.max() ** 0.5 < self.cutoff or not squared_shifts.any())


class Run:
    """One trial's count of iterations, which it reports to an observer that may stop it."""

    def __init__(self, stopping: Stopping, observe: Callable[[int, Array, Array], bool]) -> None:
        self.stopping, self.observe = stopping, observe
        self.n_iter, self.converged, self.interrupted = 0, False, False

    @property
    def remaining(self) -> int:
        """How many more iterations are allowed."""
        return 0 if self.interrupted else self.stopping.max_iter - self.n_iter

    def record(self, centers: Array, squared_shifts: Array) -> None:
        """Count an iteration."""
        self.n_iter += 1
        self.interrupted = self.observe(self.n_iter, centers, squared_shifts)


def lloyd(partition: Partition, run: Run) -> None:
    """Alternate means and labels until the centres settle, or the run is over."""
    run.converged = False
    while run.remaining and not run.converged:
        squared_shifts = partition.step()
        run.converged = run.stopping.is_met(squared_shifts)
        run.record(partition.centers, squared_shifts)
