"""Rows under hamming, whose values may be identifiers or hashes that float64 cannot tell apart."""

from typing import Any

import numpy as np

from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array, Csr, read_only
from fastclust.runtime.integers import exceeds_float64, unrounded
from fastclust.runtime.threads import map_ranges


def as_exact_matrix(data: Any, name: str, *, allow_empty: bool = False) -> Array | Csr:
    """As `checks.as_matrix`, but whole numbers that it would round stay integers."""
    matrix = checks.as_matrix(data, name, allow_empty=allow_empty)
    if isinstance(matrix, Csr):
        if data.dtype.kind not in "iu" or not exceeds_float64(matrix.data):
            return matrix
        exact = data.tocsr(copy=True)
        exact.sum_duplicates()
        return checks.as_csr(exact, name)._replace(data=read_only(exact.data))
    exact = unrounded(data, matrix)
    if exact is not matrix:
        checks.require_finite(**{name: matrix})
    return exact


def are_rounded_as_floats(*sides: Array | Csr) -> bool:
    """Whether any of these holds integers that `as_exact_matrix` kept, because floats would round them."""
    return any(side.dtype.kind in "iuO" for side in sides)


def as_ranks(X: Any, Y: Any) -> tuple[Any, Any]:
    """Replace values by their ranks over both matrices: floats that are equal exactly where they are."""
    sides = [X] if Y is X else [X, Y]
    if any(isinstance(side, Csr) for side in sides):
        sides = [side if isinstance(side, Csr) else _as_sparse(side) for side in sides]
        ranks = _ranks([side.data for side in sides])
        # A zero must stay equal to the entries that are not stored, so other ranks start from 1.
        ranked: list[Any] = [
            side._replace(data=read_only(np.where(side.data == 0, 0.0, part + 1)))
            for side, part in zip(sides, ranks, strict=True)
        ]
        return ranked[0], ranked[-1]
    ranked = [np.empty(side.shape, FLOAT64) for side in sides]

    def rank_columns(start: int, stop: int) -> None:
        for column in range(start, stop):
            for out, part in zip(ranked, _ranks([side[:, column] for side in sides]), strict=True):
                out[:, column] = part

    map_ranges(rank_columns, X.shape[1], 50 * sum(map(len, sides)))
    return ranked[0], ranked[-1]


def _as_sparse(rows: Array) -> Csr:
    is_stored = rows != 0
    return checks.as_csr(is_stored, "X")._replace(data=rows[is_stored])


def _ranks(parts: list[Array]) -> list[Array]:
    # NumPy would join int64 and uint64 as floats. Python compares any two numbers exactly.
    dtype = parts[0].dtype if parts[0].dtype == parts[-1].dtype else object
    ranks = np.unique(np.concatenate(parts, dtype=dtype), return_inverse=True)[1]
    return np.split(ranks, [len(parts[0])])[: len(parts)]
