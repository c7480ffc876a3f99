"""Lloyd's iteration, and the count of iterations that a trial may spend."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fastclust.cluster.kmeans.lloyd_kernels import Stopping, meets_tolerance
from fastclust.cluster.kmeans.state import LloydState
from fastclust.runtime.checks import Array

_STEPS_AT_ONCE = 50  # Ctrl-C cannot interrupt compiled code, so it must return this often


class Step(NamedTuple):
    """What a callback sees after each iteration. `shift` is the farthest that any centre moved."""

    iteration: int
    centers: Array
    shift: float
    trial: int


class Run:
    """Counts one trial's iterations, and decides when they end.

    An `observer` sees each iteration, and may interrupt the run. If `fused`, many iterations are taken in
    one compiled call. If `max_gain` is given, the run goes on while the next iteration would lower the
    loss by more than that share.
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
        self.trial = trial
        self.max_iter = max_iter
        self.stopping = stopping
        self.observer = observer
        self.fused = fused
        self.n_iter = 0
        self.converged = False
        self.interrupted = False
        self.max_gain = max_gain
        self.save_centers: Callable[[Array], None] | None = None  # saves the centres after each iteration

    @property
    def remaining(self) -> int:
        """How many more iterations are allowed."""
        return 0 if self.interrupted else max(self.max_iter - self.n_iter, 0)

    def accepts(self, state: LloydState) -> bool:
        """Whether the run may end here, now that the centres have all but stopped moving.

        Small shifts are not enough. Their scale is the variance, which one far row can inflate at will.
        """
        return self.max_gain is None or state.gains_at_most(self.max_gain)

    def end_iteration(self, state: LloydState, squared_shifts: Array, is_within_tolerance: bool) -> None:
        """Count an iteration. The run has converged if the centres are still and it `accepts` them."""
        self.converged = is_within_tolerance and self.accepts(state)
        self.record(state.centers, squared_shifts)

    def record(self, centers: Array, squared_shifts: Array) -> None:
        """Count an iteration."""
        self.n_iter += 1
        if self.save_centers is not None:
            self.save_centers(centers)
        if self.observer is not None:
            step = Step(self.n_iter, centers.copy(), math.sqrt(squared_shifts.max()), self.trial)
            self.interrupted = bool(self.observer(step))


def lloyd(state: LloydState, run: Run, max_steps: float = math.inf) -> None:
    """Alternate means and labels until convergence, `max_steps`, or the end of the run."""
    end = run.n_iter + max_steps
    while not run.converged:
        allowed = int(min(run.remaining, end - run.n_iter))
        if not allowed:
            break
        if run.fused:
            n_steps, is_within_tolerance = state.steps(run.stopping, min(allowed, _STEPS_AT_ONCE))
            run.converged = is_within_tolerance and run.accepts(state)
            run.n_iter += n_steps
            if n_steps:
                continue
        squared_shifts = state.step()
        run.end_iteration(state, squared_shifts, meets_tolerance(squared_shifts, run.stopping))
