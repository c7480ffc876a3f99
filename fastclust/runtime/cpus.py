"""How many threads the environment, the machine and threadpoolctl allow."""

import functools
import math
import os
import sys
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from threadpoolctl import LibController

from fastclust.runtime.cgroups import cpu_limit

#: Set by ``threadpoolctl.threadpool_limits``. As in OpenMP, it holds for the thread that set it.
thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def default_thread_count() -> int:
    """``FASTCLUST_NUM_THREADS``, else the user's ``OMP_NUM_THREADS``, else the CPUs that we may use."""
    requested = os.environ.get("FASTCLUST_NUM_THREADS", "").strip()
    if requested:
        if not requested.isdecimal() or int(requested) < 1:
            raise ValueError(f"FASTCLUST_NUM_THREADS must be a positive integer, got {requested!r}")
        return int(requested)
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()  # one count per nesting level
    if outermost.isdecimal() and int(outermost) > 0 and not _is_meant_for_dask_workers():
        return int(outermost)
    n_cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else (os.cpu_count() or 1)
    return math.ceil(min(n_cpus, _cpu_quota()))


_cpu_quota = functools.cache(cpu_limit)


def _is_meant_for_dask_workers() -> bool:
    """Whether a local Dask cluster added ``OMP_NUM_THREADS=1`` here, only for its workers to inherit.

    Dask adds the variables in its setting ``distributed.nanny.pre-spawn-environ`` that are not yet set, and
    ``MALLOC_TRIM_THRESHOLD_`` is the first. `os.environ` keeps its order, so a user's value comes before it.
    """
    if "distributed.nanny" not in sys.modules or os.environ["OMP_NUM_THREADS"] != "1":
        return False
    if sys.modules["multiprocessing"].parent_process() is not None:  # this is a worker
        return False
    with suppress(OSError):
        environment_at_startup = Path("/proc/self/environ").read_bytes().split(b"\0")
        if b"OMP_NUM_THREADS=1" in environment_at_startup:
            return False
    names = list(os.environ)
    return "MALLOC_TRIM_THRESHOLD_" in names[: names.index("OMP_NUM_THREADS")]


class ThreadController(LibController):
    """Lets threadpoolctl read and limit fastclust's thread count."""

    user_api = "openmp"  # so that what limits scikit-learn's threads limits ours
    internal_api = "fastclust"
    # threadpoolctl finds a pool by its shared library. Ours has none, so we name the C library.
    filename_prefixes = ("libc.so", "libc-2.", "libsystem.b.", "kernel32.")

    def get_num_threads(self) -> int:
        return thread_limit.get() or self._unlimited()

    def set_num_threads(self, num_threads: int) -> None:
        # threadpoolctl lifts a limit by setting the count that it read before.
        thread_limit.set(None if num_threads < 1 or num_threads == self._unlimited() else num_threads)

    def get_version(self) -> str:
        return sys.modules["fastclust"].__version__

    def _unlimited(self) -> int:
        try:
            return default_thread_count()
        except ValueError:  # a bad variable must fail our calls, not another library's
            return 1
