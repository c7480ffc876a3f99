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
from fastclust.streams import order
from fastclust.streams.base import Chunk, Result, Stream, check_shape, check_tags
from fastclust.streams.local import LocalStream, spans_of

_FAN_IN = 8  # results that one task combines


def on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    with config(n_threads=1):
        return function(*arguments)


def lazily(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make each call a Dask task. The function and its bound arguments enter the graph only once."""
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
    if _is_frame(X):
        X = _with_numpy_dtypes(X).to_dask_array()
    dtype = check_shape(tuple(1 if math.isnan(size) else size for size in X.shape), X.dtype)
    X = X.astype(dtype) if X.dtype == object else X
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def _is_frame(X: Any) -> bool:
    return hasattr(X, "to_dask_array")


def _with_numpy_dtypes(frame: Any) -> Any:
    if frame.ndim != 2 or all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return frame
    is_numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    check_shape((1, 1), np.dtype(float if is_numeric else str))  # refuses text as it would in an array
    return frame.astype(FLOAT64)  # pandas' own missing mark becomes NaN


def _with_known_lengths(X: Any) -> Any:
    return X.copy().compute_chunk_sizes() if math.isnan(X.shape[0]) else X


def _by_position(X: Any, tags: Any, name: str) -> tuple[Any, Any, Any]:
    """The rows as an array, their chunks, and the tags that match each chunk by row number."""
    X = _with_known_lengths(as_dask_rows(X))
    lengths = X.chunks[0]
    chunks = X.to_delayed().ravel()
    if tags is None:
        return X, chunks, [None] * len(lengths)
    if dask.is_dask_collection(tags):
        tags = _with_known_lengths(tags.to_dask_array() if _is_frame(tags) else tags)
        check_tags(np.broadcast_to(np.zeros((), tags.dtype), tags.shape), len(X), name)
        tags = dask.array.broadcast_to(tags, (len(X),))
    else:
        tags = check_tags(tags, len(X), name)
    tag_chunks = [tags[stop - size : stop] for size, stop in zip(lengths, accumulate(lengths), strict=True)]
    return X, chunks, tag_chunks


def _by_partition(X: Any, tags: Any, name: str) -> tuple[Any, Any, Any]:
    """Like `_by_position`, for rows and tags that come from the same shuffles.

    The graphs are not optimised, because that would give each a shuffle of its own columns.
    """
    rows = as_dask_rows(X)
    if _is_frame(X):
        chunks = list(_with_numpy_dtypes(X).to_delayed(optimize_graph=False))
    else:
        chunks = [chunk for (chunk,) in rows.to_delayed(optimize_graph=False)]
    tag_chunks = list(tags.to_delayed(optimize_graph=False))
    if tags.ndim != 1:
        raise ValueError(f"{name} must have one number for each row, but it has {tags.ndim} dimensions")
    if len(tag_chunks) != len(chunks):
        raise order.unmatched_rows_error(name)
    lengths = dask.compute(*map(lazily(functools.partial(_common_length, name)), chunks, tag_chunks))
    blocks = [
        dask.array.from_delayed(dask.delayed(np.asarray)(chunk), (length, rows.shape[1]), rows.dtype)
        for chunk, length in zip(chunks, lengths, strict=True)
    ]
    return dask.array.concatenate(blocks), chunks, tag_chunks


def _common_length(name: str, rows: Any, tags: Any) -> int:
    if len(rows) != len(tags):
        raise order.unmatched_rows_error(name)
    return len(rows)


class DaskStream(Stream):
    """The chunks of a Dask collection.

    Each of `parts` holds the number of a chunk's first row, and the tasks that give its rows and its tags.
    If `is_ordered` is false, a chunk has the same rows in each pass, but they arrive in any order.
    """

    is_local = False

    def __init__(self, X: Any, parts: list[tuple[int, Any, Any]], is_ordered: bool = True) -> None:
        self.X = X
        self.parts = parts
        self.is_ordered = is_ordered
        self.n_rows, self.n_features = map(int, X.shape)
        self.dtype = check_shape(X.shape, X.dtype)
        self.digests: dict[int, tuple[int, int]] = {}  # from the first pass, by each chunk's first row

    @classmethod
    def of(cls, X: Any, tags: Any, name: str) -> "DaskStream":
        """The stream of a Dask array or frame. Tags that were not shuffled along with it are refused."""
        shuffles = order.unordered_shuffles(X)
        is_for_each_row = tags is not None and (tags.ndim if hasattr(tags, "ndim") else np.ndim(tags)) > 0
        if is_for_each_row and order.unordered_shuffles(tags) != shuffles:
            raise order.unmatched_rows_error(name)
        split = _by_partition if shuffles and is_for_each_row else _by_position
        X, chunks, tag_chunks = split(X, tags, name)
        lengths = X.chunks[0]
        parts = zip(accumulate(lengths, initial=0), chunks, tag_chunks, strict=False)
        nonempty = [part for part, size in zip(parts, lengths, strict=True) if size]
        return cls(X, nonempty, is_ordered=not shuffles)

    @classmethod
    def reading(cls, stream: LocalStream) -> "DaskStream":
        """The stream of a file, whose chunks the workers read for themselves."""
        spans = spans_of(stream.n_rows, stream.n_features)
        load = lazily(stream.load)
        chunks = [load(*span) for span in spans]
        blocks = [
            dask.array.from_delayed(chunk.rows, (stop - start, stream.n_features), stream.dtype)
            for chunk, (start, stop) in zip(chunks, spans, strict=True)
        ]
        parts = [(start, chunk.rows, chunk.tags) for chunk, (start, _) in zip(chunks, spans, strict=True)]
        return cls(dask.array.concatenate(blocks), parts)

    def map(self, task: Callable[[Chunk], Any]) -> list[Any]:
        """A lazy result for each chunk that has rows."""
        return self._on_chunks(functools.partial(_without_digest, task))

    def fold(
        self, task: Callable[[Chunk], Result], combine: Callable[[list[Result]], Result], row_cost: float = 0
    ) -> Result:
        results = self._on_chunks(functools.partial(_with_digest, task))
        merge = lazily(functools.partial(_combine, combine))
        while len(results) > 1:
            results = [merge(results[start : start + _FAN_IN]) for start in range(0, len(results), _FAN_IN)]
        result, self.digests = results[0].compute()
        return result

    def whole(self) -> Any:
        return order.marked_as_fixed(self.X) if self.is_ordered else self.X

    def _on_chunks(self, task: Callable[[Chunk, Any], Any]) -> list[Any]:
        firsts = [first for first, *_ in self.parts]
        lengths = dict(zip(firsts, np.diff([*firsts, self.n_rows]).tolist(), strict=True))
        run = lazily(functools.partial(_on_chunk, task, self.is_ordered, lengths, self.digests))
        return [run(*part) for part in self.parts]


def _on_chunk(
    task: Callable[[Chunk, Any], Result],
    is_ordered: bool,
    lengths: dict[int, int],
    digests: dict[int, Any],
    first: int,
    rows: Array,
    tags: Array | None,
) -> Result:
    """Run `task` on a chunk and its digest, unless the chunk differs from what an earlier pass saw."""
    if len(rows) != lengths[first] or (tags is not None and len(tags) != len(rows)):
        raise order.changed_rows_error()
    rows = checks.as_numbers(rows, "X")
    if tags is not None:
        tags = checks.as_numbers(tags, "sample_weight or labels")
    if not is_ordered:
        rows, tags = order.in_hash_order(rows, tags)
    digest = order.digest(rows, tags)
    if digest != digests.get(first, digest):
        raise order.changed_rows_error()
    return task(Chunk(first, rows, tags), digest)


def _without_digest(task: Callable[[Chunk], Result], chunk: Chunk, digest: Any) -> Result:
    return task(chunk)


def _with_digest(task: Callable[[Chunk], Result], chunk: Chunk, digest: Any) -> tuple[Result, dict[int, Any]]:
    return task(chunk), {chunk.first: digest}


def _combine(combine: Callable[[list[Result]], Result], parts: list[Any]) -> tuple[Result, dict[int, Any]]:
    results, digests = zip(*parts, strict=True)
    return combine(list(results)), {first: digest for part in digests for first, digest in part.items()}
