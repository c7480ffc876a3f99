"""`assign` a chunk at a time: into arrays or files, or lazily on Dask."""

import functools
import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastclust.runtime import checks
from fastclust.runtime.checks import INT32, Array
from fastclust.runtime.files import NpyWriter, is_same_file, mapped_file, open_npy, replacing
from fastclust.runtime.memory import require_memory
from fastclust.streams.base import Chunk, Stream, bad_value
from fastclust.streams.local import ArrayStream

Assign = Callable[..., tuple[Array, Array]]


class Column:
    """One value for each row, written a piece at a time. `values` is set when `column_in` exits."""

    values: Array

    def __init__(self, write: Callable[[int, Array], None], dtype: np.dtype) -> None:
        self.write, self.dtype = write, dtype


@contextmanager
def column_in(target: Any, name: str, stream: Stream, dtype: np.dtype) -> Iterator[Column]:
    """Open a column that writes to `target`: a .npy file's path, an array, or None for a new array."""
    shape = (stream.n_rows,)
    inputs = [stream.X] if isinstance(stream, ArrayStream) else []
    if isinstance(target, str | os.PathLike):
        for held, array in {"X": stream.whole(), "sample_weight": getattr(stream, "tags", None)}.items():
            if is_same_file(target, mapped_file(array)):
                raise ValueError(f"{name} must not be the file that holds {held}")
        with replacing(Path(target)) as draft:
            column = Column(NpyWriter(draft, shape, dtype).write, dtype)
            yield column
        column.values = open_npy(Path(target))
        return
    if target is None:
        require_memory(shape[0] * dtype.itemsize, f"{shape[0]:,} results", f"give {name} a file's path")
        target = np.empty(shape, dtype)
    values = checks.as_output(
        target, name, shape, dtype if dtype == INT32 else checks.float_dtype(target, dtype), *inputs
    )

    def write(first: int, piece: Array) -> None:
        np.copyto(values[first : first + len(piece)], piece)

    column = Column(write, values.dtype)
    yield column
    column.values = values


def assign_chunks(stream: Stream, assign: Assign, out: Any, row_cost: float) -> tuple[Array, Array]:
    """Assign a stream's rows. Each of the two parts of `out` may be an array, a path or None."""
    out = out or (None, None)
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError("out must be a pair of arrays or paths: (labels, distances)")
    if is_same_file(*out):
        raise ValueError("out must name two different files")
    dtypes = [found.dtype for found in assign(np.zeros((0, stream.n_features), stream.dtype))]
    with ExitStack() as stack:
        columns = [stack.enter_context(column_in(out[at], f"out[{at}]", stream, dtypes[at])) for at in (0, 1)]

        def task(chunk: Chunk) -> float:
            """Returns the first row that is not finite, or infinity if all are."""
            try:
                pieces = tuple(np.empty(len(chunk.rows), column.dtype) for column in columns)
                for column, found in zip(columns, assign(chunk.rows, out=pieces), strict=True):
                    column.write(chunk.first, found)
            except ValueError:
                row = chunk.first_bad_row()
                if row is None:
                    raise
                return row
            return math.inf

        bad_row = stream.fold(task, _least, row_cost)
        if bad_row < math.inf:
            raise bad_value("X", int(bad_row))
    return columns[0].values, columns[1].values


def _least(rows: list[float]) -> float:
    return min(rows)


def assign_lazily(X: Any, assign: Assign) -> tuple[Any, Any]:
    """The labels and distances as lazy Dask arrays. A bad value is found when they are computed.

    If the rows have no fixed order, computing them is refused. `kmeans` can then still give its centres.
    """
    from fastclust.streams import order
    from fastclust.streams.dask import as_dask_rows

    is_unordered = bool(order.unordered_shuffles(X))
    X = as_dask_rows(X)
    labels, distances = assign(np.zeros((0, X.shape[1]), X.dtype))
    fields = np.dtype([("label", labels.dtype), ("distance", distances.dtype)])
    if is_unordered:
        both = order.refusal(X.chunks[0], fields)
    else:
        task = functools.partial(_assign_block, assign, fields, np.cumsum([0, *X.chunks[0]]))
        both = order.checked_for_change(X).map_blocks(task, drop_axis=1, meta=np.empty(0, fields))
    return both["label"], both["distance"]


def _assign_block(
    assign: Assign, fields: np.dtype, firsts: Array, rows: Array, block_id: Any = None
) -> Array:
    from fastclust.streams.dask import on_one_thread

    both = np.empty(len(rows), fields)
    first = firsts[block_id[0]]  # NaN if the sizes of the chunks are unknown
    try:
        both["label"], both["distance"] = on_one_thread(assign, rows)
    except ValueError as error:
        row = None if math.isnan(first) else Chunk(int(first), rows, None).first_bad_row()
        if row is None:
            raise ValueError(f"in chunk {block_id[0]}, {error}") from None
        raise bad_value("X", row) from None
    return both
