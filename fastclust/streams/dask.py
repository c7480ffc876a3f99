"""Streams on Dask: the current client's workers, or else its local scheduler.

Tasks are pure, so Dask may repeat those of a worker that dies. Each uses one thread, as Dask expects.
"""

import functools
import math
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import dask
import dask.array
import numpy as np

from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.settings import config
from fastclust.streams.base import Chunk, Result, Stream, check_shape, check_tags
from fastclust.streams.local import LocalStream, spans_of

_FAN_IN = 8


def on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    with config(n_threads=1):
        return function(*arguments)


def lazily(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make calls into tasks. The function, and all that is bound to it, enters the graph only once."""
    shared = dask.delayed(_Opaque(function), traverse=False)
    name = getattr(function, "func", function).__name__.strip("_")
    return lambda *arguments: dask.delayed(_call, name=name, pure=False)(shared, *arguments)


class _Opaque:
    """Keeps Dask from searching or hashing a function's arrays."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def _call(shared: _Opaque, *arguments: Any) -> Any:
    return on_one_thread(shared.function, *arguments)


def as_dask_rows(X: Any) -> Any:
    """A 2-dimensional array whose chunks hold whole rows. Their lengths may be unknown."""
    if hasattr(X, "to_dask_array"):
        if X.ndim == 2 and not all(isinstance(dtype, np.dtype) for dtype in X.dtypes):
            check_shape(
                (1, 1), np.dtype(next((str for dtype in X.dtypes if dtype.kind not in "biuf"), float))
            )
            X = X.astype(FLOAT64)  # pandas' own missing mark becomes NaN
        X = X.to_dask_array()
    dtype = check_shape(tuple(1 if math.isnan(size) else size for size in X.shape), X.dtype)
    X = X.astype(dtype) if X.dtype == object else X
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def _with_known_lengths(X: Any) -> Any:
    return X.copy().compute_chunk_sizes() if math.isnan(X.shape[0]) else X


class DaskStream(Stream):
    """Each of `parts` is a task that gives a chunk's rows and tags."""

    is_local = False

    def __init__(self, X: Any, parts: list[tuple[int, Any, Any]]) -> None:
        self.X, self.parts, (self.n_rows, self.n_features) = X, parts, map(int, X.shape)
        self.dtype = check_shape(X.shape, X.dtype)

    @classmethod
    def of(cls, X: Any, tags: Any, name: str) -> "DaskStream":
        X = _with_known_lengths(as_dask_rows(X))
        lengths, pieces = X.chunks[0], [None] * X.numblocks[0]
        if tags is not None:
            if dask.is_dask_collection(tags):
                tags = _with_known_lengths(tags.to_dask_array() if hasattr(tags, "to_dask_array") else tags)
                check_tags(np.broadcast_to(np.zeros((), tags.dtype), tags.shape), len(X), name)
                tags = dask.array.broadcast_to(tags, (len(X),))
            else:
                tags = check_tags(tags, len(X), name)
            pieces = [
                tags[stop - size : stop] for size, stop in zip(lengths, accumulate(lengths), strict=True)
            ]
        parts = zip(accumulate(lengths, initial=0), X.to_delayed().ravel(), pieces, strict=False)
        return cls(X, [part for part, size in zip(parts, lengths, strict=True) if size])

    @classmethod
    def reading(cls, stream: LocalStream) -> "DaskStream":
        """A file that the workers read for themselves."""
        spans, load = spans_of(stream.n_rows, stream.n_features), lazily(stream.load)
        chunks, dtype = [load(*span) for span in spans], stream.dtype
        blocks = [
            dask.array.from_delayed(chunk.rows, (stop - start, stream.n_features), dtype)
            for chunk, (start, stop) in zip(chunks, spans, strict=True)
        ]
        parts = [(start, chunk.rows, chunk.tags) for chunk, (start, _) in zip(chunks, spans, strict=True)]
        return cls(dask.array.concatenate(blocks), parts)

    def map(self, task: Callable[[Chunk], Any]) -> list[Any]:
        """A lazy result for each chunk that has rows."""
        run = lazily(functools.partial(_on_chunk, task))
        return [run(*part) for part in self.parts]

    def fold(
        self, task: Callable[[Chunk], Result], combine: Callable[[list[Result]], Result], row_cost: float = 0
    ) -> Result:
        results, merge = self.map(task), lazily(combine)
        while len(results) > 1:
            results = [merge(results[start : start + _FAN_IN]) for start in range(0, len(results), _FAN_IN)]
        return results[0].compute()

    def whole(self) -> Any:
        return self.X


def _on_chunk(task: Callable[[Chunk], Result], first: int, rows: Array, tags: Array | None) -> Result:
    return task(Chunk(first, checks.as_numbers(rows, "X"), tags))
