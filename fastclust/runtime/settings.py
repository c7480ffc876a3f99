"""The backend and thread count in force, local to the thread or asyncio task."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fastclust.runtime.checks import as_choice, as_count
from fastclust.runtime.cpus import default_thread_count, thread_limit

BACKENDS = ("numba", "c", "reference")

_backend: ContextVar[str | None] = ContextVar("backend", default=None)
_n_threads: ContextVar[int | None] = ContextVar("n_threads", default=None)


@contextmanager
def config(*, backend: str | None = None, n_threads: int | None = None) -> Iterator[None]:
    """Choose the backend or the number of threads inside a ``with`` block.

    The choice is local to the calling thread or asyncio task. Results never depend on `n_threads`.

    Parameters
    ----------
    backend : {"numba", "c", "reference"}, optional
        Runs the calls that it covers; the rest run on numba. Defaults to ``FASTCLUST_BACKEND``, else numba.
    n_threads : int, optional
        Defaults to ``FASTCLUST_NUM_THREADS``, else ``OMP_NUM_THREADS``, else the CPUs that the
        process may use. The environment is read once, on first use.

    Examples
    --------
    >>> import fastclust as fc
    >>> with fc.config(n_threads=1):
    ...     fc.diameter([[0, 0], [3, 4]]).distance
    5.0
    """
    backend = _backend.get() if backend is None else as_choice(backend, "backend", BACKENDS)
    n_threads = _n_threads.get() if n_threads is None else as_count(n_threads, "n_threads")
    backend_token = _backend.set(backend)
    threads_token = _n_threads.set(n_threads)
    try:
        yield
    finally:
        _backend.reset(backend_token)
        _n_threads.reset(threads_token)


def backend_name(requested: str | None = None) -> str:
    """The backend that a call asked for, else the configured one."""
    if requested is not None:
        return as_choice(requested, "backend", BACKENDS)
    return _backend.get() or _default_backend()


def thread_count() -> int:
    """How many threads a call may use."""
    wanted = _n_threads.get() or _default_thread_count()
    limit = thread_limit.get()
    return wanted if limit is None else min(wanted, limit)


@functools.cache
def _default_backend() -> str:
    return as_choice(os.environ.get("FASTCLUST_BACKEND") or "numba", "FASTCLUST_BACKEND", BACKENDS)


_default_thread_count = functools.cache(default_thread_count)
