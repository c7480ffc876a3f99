"""Rows that come a chunk at a time: from disk, or from Dask, which is imported only then."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fastclust.runtime.files import open_npy
from fastclust.streams.base import Stream
from fastclust.streams.local import ArrayStream

LEAST_BYTES_TO_STREAM = 2**27


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and hasattr(X, "to_delayed")


def opened(X: Any) -> Any:
    """A .npy file's memory map, given its path. Anything else is returned as it is."""
    is_path = isinstance(X, os.PathLike) or (isinstance(X, str) and X.lower().endswith(".npy"))
    return open_npy(Path(X)) if is_path else X


def should_stream(X: Any) -> bool:
    """Whether to read `X` a chunk at a time. A small memory map is quicker to treat as an array."""
    return (
        isinstance(X, Stream)
        or is_dask(X)
        or (isinstance(X, np.memmap) and X.nbytes >= LEAST_BYTES_TO_STREAM)
    )


def as_stream(X: Any, tags: Any = None, name: str = "sample_weight") -> Stream:
    """Wrap dense rows. `tags` are optional weights or labels, one for each row, which errors call `name`."""
    if isinstance(X, Stream):
        return X
    if is_dask(X):
        return import_module("fastclust.streams.dask").DaskStream.of(X, tags, name)
    return ArrayStream(X, tags, name)
