"""Lloyd's iteration, and the count of iterations that a trial may spend."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fastclust.cluster.kmeans.lloyd_kernels import Stopping, has_settled
from fastclust.cluster.kmeans.state import Division
from fastclust.runtime.checks import Array

_STEPS_AT_ONCE = 50  # in compiled code, which Ctrl-C cannot reach


class Step(NamedTuple):
    """What a callback sees after each iteration. `shift` is the farthest that any centre moved."""

    iteration: int
    centers: Array
    shift: float
    trial: int


class Run:
    """One trial's iterations.

    An `observer` sees each, and may end the run; without one they may be `fused`.
    It goes on while the next iteration would gain more than a share `max_gain` of the loss, if that is given.
    """

    def __init__(
        self,
        trial: int,
        max_iter: int,
        stopping: Stopping,
        max_gain: float | None,
        observer: Callable[[Step], object] | None,
        fused: bool,
    ) -> None:
        self.trial, self.max_iter, self.stopping, self.observer = trial, max_iter, stopping, observer
        self.fused, self.n_iter, self.converged, self.interrupted = fused, 0, False, False
        self.max_gain = max_gain
        self.keeper: Callable[[Array], None] | None = None  # saves the centres after each iteration

    @property
    def remaining(self) -> int:
        """How many more iterations are allowed."""
        return 0 if self.interrupted else max(self.max_iter - self.n_iter, 0)

    def accepts(self, partition: Division) -> bool:
        """Whether the run may end here, now that the centres have all but stopped moving.

        Small shifts are not enough. Their scale is the variance, which one far row can inflate at will.
        """
        return self.max_gain is None or partition.gains_at_most(self.max_gain)

    def end_iteration(self, partition: Division, squared_shifts: Array, is_still: bool) -> None:
        """Count an iteration. The run has converged if the centres are still and it `accepts` them."""
        self.converged = is_still and self.accepts(partition)
        self.record(partition.centers, squared_shifts)

    def record(self, centers: Array, squared_shifts: Array) -> None:
        """Count an iteration."""
        self.n_iter += 1
        if self.keeper is not None:
            self.keeper(centers)
        if self.observer is not None:
            step = Step(self.n_iter, centers.copy(), math.sqrt(squared_shifts.max()), self.trial)
            self.interrupted = bool(self.observer(step))


def lloyd(partition: Division, run: Run, max_steps: float = math.inf) -> None:
    """Alternate means and labels until the centres settle, or the steps or the run are over."""
    end = run.n_iter + max_steps
    while not run.converged and (allowed := int(min(run.remaining, end - run.n_iter))):
        if run.fused:
            n_steps, is_still = partition.steps(run.stopping, min(allowed, _STEPS_AT_ONCE))
            run.converged = is_still and run.accepts(partition)
            run.n_iter += n_steps
            if n_steps:
                continue
        squared_shifts = partition.step()
        run.end_iteration(partition, squared_shifts, has_settled(squared_shifts, run.stopping))
