"""Streams that this process reads, on all its threads."""

import threading
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from fastclust.runtime import checks
from fastclust.runtime.threads import map_items
from fastclust.streams.base import Chunk, Result, Stream, check_shape, check_tags

CHUNK_VALUES = 2**22
_MAX_CHUNK_TIME = 2e8  # nanoseconds, so that Ctrl-C gets through


def spans_of(n_rows: int, n_features: int, row_cost: float = 0) -> list[tuple[int, int]]:
    """The start and stop of each chunk."""
    size = max(1, int(min(CHUNK_VALUES / n_features, _MAX_CHUNK_TIME / (row_cost + 1))))
    return [(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


class LocalStream(Stream):
    """A stream that can load any range of rows. Results are combined as they come, to save memory."""

    @abstractmethod
    def load(self, start: int, stop: int) -> Chunk:
        """Read the rows from `start` to `stop`."""

    def fold(
        self, task: Callable[[Chunk], Result], combine: Callable[[list[Result]], Result], row_cost: float = 0
    ) -> Result:
        so_far: list[Result] = []
        lock = threading.Lock()

        def run(span: tuple[int, int]) -> None:
            result = task(self.load(*span))
            with lock:
                so_far[:] = [combine([*so_far, result])]

        map_items(run, spans_of(self.n_rows, self.n_features, row_cost))
        return so_far[0]


class ArrayStream(LocalStream):
    """An array, which is usually a memory map."""

    def __init__(self, X: Any, tags: Any, name: str) -> None:
        self.given = X
        self.X = checks.as_numbers(X, "X")
        self.dtype = check_shape(self.X.shape, self.X.dtype)
        self.n_rows, self.n_features = self.X.shape
        self.tags = None if tags is None else check_tags(tags, self.n_rows, name)

    def load(self, start: int, stop: int) -> Chunk:
        return Chunk(start, self.X[start:stop], None if self.tags is None else self.tags[start:stop])

    def whole(self) -> Any:
        return self.given
