"""The backends: numba, C and plain Python versions of the same serial functions.

Each function does one range of the work of `assign`, `pairwise_distances`, `diameter` or `powerlaw.edges`.
The drivers check the input and divide the work among threads, and are the same for every backend.
"""

import functools
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Protocol, cast

import numpy as np

from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.plans import MatrixPlan, Stubs
from fastclust.runtime.settings import BACKENDS, backend_name

#: ``search(X, labels, distances)`` fills the outputs, and returns whether every distance is valid.
Search = Callable[[Array, Array, Array], bool]


class Backend(Protocol):
    """What a backend's module provides. Arrays are contiguous, inputs are read-only, and calls are serial."""

    def unit_rows(self, X: Array, out: Array, is_zero: Array) -> None:
        """Normalise rows in float64. Zero rows stay zero, and rows with a bad value get a NaN."""

    def nearest(self, centers: Array, dtype: np.dtype, form: int, limit: float, n_rows: int) -> Search:
        """Prepare to search float64 `centers` for `n_rows` of `dtype`. `limit` is a squared distance."""

    def fill_block(
        self, X: Array, Y: Array, plan: MatrixPlan, top: int, bottom: int, left: int, right: int, out: Array
    ) -> bool:
        """Write entries ``[top:bottom, left:right]`` of the flat `out`, and return whether all are valid."""

    def mirror_block(self, matrix: Array, top: int, bottom: int, left: int, right: int) -> None:
        """Copy a block above the diagonal to its place below."""

    def farthest_pairs(self, X: Array, rows: Array, blocks: Array, records: Array, pairs: Array) -> None:
        """Update each block's farthest pair so far, in `pairs`, and its squared distance, in `records`.

        A block ``(start, stop, begin, end)`` pairs ``rows[start:stop]`` with ``rows[begin:end]``.
        """

    def count_buckets(self, key: int, start: int, stop: int, counts: Array) -> None:
        """Add to `counts` how many of the positions `start` to `stop` the `key` sends to each bucket."""

    def scatter_stubs(
        self, stubs: Stubs, names: Array, key: int, start: int, stop: int, cursors: Array, out: Array
    ) -> None:
        """Write each stub's vertex at its bucket's cursor in `out`, and advance the cursor.

        Unless `names` is empty, ``names[vertex]`` is written instead.
        """

    def shuffle_buckets(self, key: int, offsets: Array, start: int, stop: int, out: Array) -> None:
        """Shuffle each bucket in place."""


def backend_for(X: Array | Csr, requested: str | None) -> str:
    """The name of the backend that serves `X`. Only numba covers sparse input."""
    if not isinstance(X, Csr):
        return backend_name(requested)
    if requested is not None and backend_name(requested) != "numba":
        raise ValueError(f"backend {requested!r} covers only dense rows")
    return "numba"


def load_backend(requested: str | None) -> Backend:
    """The backend that a call asked for, else the configured one."""
    return cast(Backend, _cached_import(f"fastclust.backends.{backend_name(requested)}"))


_cached_import = functools.cache(import_module)


def available_backends() -> list[str]:
    """The backends that this installation has. "c" is there only if it was compiled at installation.

    Examples
    --------
    >>> import fastclust as fc
    >>> "numba" in fc.available_backends()
    True
    """
    return [name for name in BACKENDS if name != "c" or find_spec("fastclust.backends._c")]
