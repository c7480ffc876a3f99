"""One pool of threads for kernels that release the GIL.

The caller always works too, so a call finishes even when every pooled thread is serving another
caller, and Ctrl-C reaches it between chunks.
"""

import contextvars
import os
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from fastclust.runtime.settings import config, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

# Costs are rough nanoseconds on one core. They set the size of chunks, and never affect a result.
INLINE_COST = 60_000  # cheaper work runs on the calling thread alone
CHUNK_COST = 5_000_000  # long work is cut into chunks of about this cost, so that Ctrl-C is noticed
CHUNKS_PER_THREAD = 4  # several chunks for each thread balance the load


def map_ranges(
    task: Callable[[int, int], Result], n_items: int, item_cost: float, *, multiple: int = 1
) -> list[Result]:
    """Call ``task(start, stop)`` on chunks of ``range(n_items)`` that start at multiples of `multiple`."""
    cost = n_items * item_cost
    if cost < INLINE_COST:
        return [task(0, n_items)]
    n_threads = min(thread_count(), int(2 * cost // INLINE_COST))
    chunks_per_thread = 1.0
    if n_threads > 1:
        chunks_per_thread = min(CHUNKS_PER_THREAD, max(1, cost // (2 * INLINE_COST * n_threads)))
    n_chunks = int(max(cost // CHUNK_COST, chunks_per_thread * n_threads))
    size = multiple * -(-n_items // (n_chunks * multiple))  # the division rounds up
    return map_items(lambda start: task(start, min(start + size, n_items)), range(0, n_items, size))


def map_blocks(task: Callable[[int, int], Result], n_items: int, item_cost: float) -> list[Result]:
    """Like `map_ranges`, but on chunks that never depend on the threads, for results that will be summed."""
    size = max(1, int(CHUNK_COST / 10 / item_cost))
    return map_items(lambda start: task(start, min(start + size, n_items)), range(0, n_items, size))


def map_items(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``[task(item) for item in items]`` on all threads. Calls made inside `task` use one thread."""
    n_workers = min(thread_count(), len(items)) - 1
    if n_workers < 1:
        return [task(item) for item in items]
    with config(n_threads=1):
        job = _Job(task, items)
        try:
            _pool.submit(job.work_in_pool, n_workers)
            job.work()
        finally:
            job.close()
    if job.error is not None:
        raise job.error
    return job.results


class _Job(Generic[Item, Result]):
    """Items that any thread may take, until they run out or one fails."""

    def __init__(self, task: Callable[[Item], Result], items: Sequence[Item]) -> None:
        self.task: Callable[[Item], Result] | None = task
        self.pending = list(enumerate(items))[::-1]
        self.results: list[Any] = [None] * len(items)
        self.error: BaseException | None = None
        self.context = contextvars.copy_context()
        self.worker_locks: list[threading.Lock] = []  # each is held while its worker is busy

    def work(self) -> None:
        """Process items until none is left, or the job is closed."""
        while task := self.task:
            try:
                index, item = self.pending.pop()
            except IndexError:
                return
            self.results[index] = task(item)

    def work_in_pool(self) -> None:
        """`work` on a pooled thread, with the caller's settings. An error is kept for the caller to raise."""
        busy = threading.Lock()
        with busy:
            self.worker_locks.append(busy)
            try:
                self.context.copy().run(self.work)
            except BaseException as error:
                self.error = error
                self.task = None

    def close(self) -> None:
        """Stop workers from taking more items, and wait for those that are processing one."""
        self.task = None
        for busy in self.worker_locks:
            with busy:
                pass


class _ThreadPool:
    """Daemon threads, started on demand. `concurrent.futures` would refuse work once the main thread ends."""

    def __init__(self) -> None:
        self.calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.size_lock = threading.Lock()
        self.size = 0

    def submit(self, call: Callable[[], None], n_threads: int) -> None:
        """Queue `call` once for each of `n_threads`, and grow the pool to that size."""
        with self.size_lock:
            while self.size < n_threads:
                threading.Thread(target=self.serve, name="fastclust", daemon=True).start()
                self.size += 1
        for _ in range(n_threads):
            self.calls.put(call)

    def serve(self) -> None:
        while True:
            self.calls.get()()  # not kept in a variable, which would keep a finished job's results alive


def _replace_pool() -> None:
    global _pool
    _pool = _ThreadPool()


_pool = _ThreadPool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_pool)  # a child inherits none of the threads
