"""The interface of a stream. A pass applies a pure function to each chunk, and combines the results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastclust.runtime import checks
from fastclust.runtime.checks import Array

Result = TypeVar("Result")

_BLOCK_VALUES = 2**18


class Chunk(NamedTuple):
    """Consecutive rows, starting at row `first` of the stream. `tags` are their weights or labels."""

    first: int
    rows: Array
    tags: Array | None

    def blocks(self, dtype: np.dtype) -> Iterator["Chunk"]:
        """Contiguous pieces in `dtype`, which stay in cache."""
        step = max(192, _BLOCK_VALUES // self.rows.shape[1])
        for start in range(0, len(self.rows), step):
            part = slice(start, start + step)
            rows = checks.as_rows(self.rows[part].astype(dtype, copy=False), "X")
            yield Chunk(self.first + start, rows, None if self.tags is None else self.tags[part])

    def first_bad_row(self) -> int | None:
        """The number in the stream of this chunk's first row that holds NaN or infinity, if there is one."""
        is_bad = ~np.isfinite(self.rows).all(axis=1)
        return self.first + int(is_bad.argmax()) if is_bad.any() else None


def bad_value(name: str, row: int) -> ValueError:
    return ValueError(f"{name} contains NaN, infinity or a missing value in row {row}")


class Stream(ABC):
    """Chunks that can be read any number of times, and are the same each time."""

    n_rows: int
    n_features: int
    dtype: np.dtype  # the one to compute in, which need not be the stored one
    is_local = True  # if not, tasks run elsewhere, and cannot write to the caller's memory or files

    @abstractmethod
    def fold(
        self, task: Callable[[Chunk], Result], combine: Callable[[list[Result]], Result], row_cost: float = 0
    ) -> Result:
        """Run `task` on every chunk that has rows, and combine the results in any order.

        `row_cost` estimates the task's nanoseconds for each row, so that slow tasks can get smaller chunks.
        """

    @abstractmethod
    def whole(self) -> Any:
        """All the rows, as the user gave them."""


def check_shape(shape: tuple[int, ...], dtype: np.dtype) -> np.dtype:
    """Refuse what `as_rows` would, without reading a row. Returns the dtype to compute in."""
    return checks.as_rows(np.zeros([min(size, 1) for size in shape], dtype), "X").dtype


def check_tags(tags: Any, n_rows: int, name: str) -> Any:
    """Check that there is one number for each row, without copying. A single number stands for all rows."""
    tags = checks.as_numbers(tags, name)
    if tags.shape not in ((), (n_rows,)):
        raise ValueError(f"{name} must have shape ({n_rows},), got {tags.shape}")
    return np.broadcast_to(tags, n_rows)
