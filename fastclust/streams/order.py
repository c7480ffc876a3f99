"""Dask collections whose rows come in another order, or are other rows, each time they are computed.

A shuffle on disk or between workers leaves each partition's rows in their order of arrival. Such shuffles are
found in the task graph. Any other cause, such as an unseeded random function, is found by comparing digests
between passes.
"""

import uuid
import zlib
from typing import Any, NoReturn

import dask.array
import numpy as np
from dask._task_spec import Alias, Task, convert_legacy_graph
from dask.delayed import Delayed

from fastclust.runtime.checks import Array

_SHUFFLE_CLASSES = ("DiskShuffle", "P2PShuffle", "HashJoinP2P")  # in a frame's expression
_SHUFFLE_TASKS = ("zpartd-", "shuffle-transfer-", "hash-join-transfer-")  # in an array's graph
_FIXED = "fastclust-fixed-order"
_ROWS_PER_DIGEST = 64

_CAUSE = "Dask orders the rows of a merged, shuffled or sorted frame differently each time it computes them"
_ADVICE = (
    "fix the order first: frame = frame.persist(), or write the frame to Parquet and read it back, "
    "or sort it by a unique key"
)


def unmatched_rows_error(name: str) -> ValueError:
    return ValueError(f"{name} cannot be matched to the rows of X: {_CAUSE}; {_ADVICE}")


def changed_rows_error() -> ValueError:
    return ValueError(
        "the rows, or their weights or labels, change each time Dask computes them, as they do after an "
        "unseeded random step, or a sample or repartition of a shuffled frame; "
        "call persist() on the source first, or write it to disk and read it back"
    )


def digest(rows: Array, tags: Array | None = None) -> tuple[int, int]:
    """A chunk's length, and a checksum of evenly spaced rows. To hash all would cost as much as the pass."""
    step = max(1, len(rows) // _ROWS_PER_DIGEST)
    parts = [np.asarray(part[::step], np.float64) for part in (rows, tags) if part is not None]
    return len(rows), zlib.crc32(b"".join(part.tobytes() for part in parts))


def in_hash_order(rows: Array, tags: Array | None) -> tuple[Array, Array | None]:
    """A chunk in an order that depends only on its values, so that a seed gives one result."""
    import pandas

    hashes = pandas.util.hash_pandas_object(pandas.DataFrame(rows, copy=False), index=False).to_numpy()
    order = np.lexsort([hashes] if tags is None else [tags, hashes])
    return rows[order], None if tags is None else tags[order]


def marked_as_fixed(X: Any) -> Any:
    """The same array, marked so that `unordered_shuffles` ignores it and all that derives from it."""
    return X.map_blocks(np.asarray, token=_FIXED, meta=X._meta)


def checked_for_change(X: Any) -> Any:
    """The same array, marked as fixed. Computing it fails if two computations of its first chunk differ."""
    if is_marked_as_fixed(X):
        return X
    first = X.blocks[0].to_delayed(optimize_graph=False)[0, 0]
    graph = dict(first.dask.cull({first.key}))
    if any("barrier" in str(key) for key in graph):  # a shuffle cannot run twice in one graph
        return marked_as_fixed(X)
    digests = [dask.delayed(digest)(chunk) for chunk in (first, _recomputed(graph, first.key))]
    return X.map_blocks(_unless_different, *digests, token=_FIXED, meta=X._meta)


def _recomputed(graph: dict[Any, Any], key: Any) -> Any:
    """Copy the tasks behind `key` under new keys, so that Dask runs them again. Stored data is shared."""
    nodes = convert_legacy_graph(graph)
    suffix = uuid.uuid4().hex
    names = {old: f"again-{suffix}-{i}" for i, old in enumerate(nodes) if isinstance(nodes[old], Task)}
    names |= {old: f"alias-{suffix}-{i}" for i, old in enumerate(nodes) if _is_alias(old, nodes[old])}
    copies = {new: nodes[old].substitute(names, key=new) for old, new in names.items()}
    return Delayed(names.get(key, key), graph | copies)


def _is_alias(key: Any, node: Any) -> bool:
    return isinstance(node, Alias) and node.target != key


def _unless_different(rows: Array, one: Any, other: Any) -> Array:
    if one != other:
        raise changed_rows_error()
    return rows


def refusal(lengths: tuple[float, ...], dtype: np.dtype) -> Any:
    """A lazy array that raises when computed. It stands for the results of rows that have no fixed order."""
    return dask.array.map_blocks(_refuse, chunks=(lengths,), dtype=dtype, meta=np.empty(0, dtype))


def _refuse() -> NoReturn:
    raise unmatched_rows_error("labels and distances")


def is_marked_as_fixed(X: Any) -> bool:
    return isinstance(X, dask.array.Array) and any(str(name).startswith(_FIXED) for name in X.dask.layers)


def unordered_shuffles(collection: Any) -> set[str]:
    """The names of the shuffles that leave the order of an array, frame or series undetermined."""
    if not dask.is_dask_collection(collection) or is_marked_as_fixed(collection):
        return set()
    if not hasattr(collection, "to_dask_array"):
        names = {str(key[0] if isinstance(key, tuple) else key) for key in collection.__dask_graph__()}
        return {name for name in names if name.startswith(_SHUFFLE_TASKS)}
    shuffles = _shuffles_in(collection.expr)
    # A sort by unique keys fixes the order, whatever shuffles came before it.
    for step in collection.expr.walk():
        if type(step).__name__ in ("SetIndex", "SortValues"):
            earlier = _shuffles_in(step)
            if shuffles & earlier and not _has_ties(step):
                shuffles -= earlier
    return shuffles


def _shuffles_in(expression: Any) -> set[str]:
    steps = expression.lower_completely().walk()
    return {step._name for step in steps if type(step).__name__ in _SHUFFLE_CLASSES}


def _has_ties(sort: Any) -> bool:
    """Whether a sort's keys repeat, which takes one pass. Equal keys are in the same partition."""
    from dask.dataframe.dask_expr import new_collection

    frame = new_collection(sort)
    keys = frame.index if type(sort).__name__ == "SetIndex" else frame[sort.by]
    return bool(keys.map_partitions(_has_duplicates, meta=(None, bool)).compute().any())


def _has_duplicates(keys: Any) -> Any:
    import pandas

    return pandas.Series([keys.duplicated().any()])
