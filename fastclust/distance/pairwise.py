"""The matrix of all distances."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastclust.backends import Backend, backend_for, load_backend
from fastclust.distance.metrics import directions, find_metric
from fastclust.runtime import checks, plans
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array
from fastclust.runtime.memory import require_memory
from fastclust.runtime.plans import MatrixPlan
from fastclust.runtime.threads import CHUNK_COST, INLINE_COST, map_items

_MOST_FEATURES_IN_FLOAT32 = 50_000  # beyond this, float32 sums could miss the promised accuracy
_FEWEST_FEATURES_TO_MIRROR = 24  # below this, computing an entry is cheaper than copying it
_SAMPLE = 64

Block = tuple[int, int, int, int]


def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    condensed: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    backend: str | None = None,
) -> Array:
    """Compute the distance from every row of `X` to every row of `Y`.

    The relative error is at most 1e-4 in float32 and 1e-10 in float64, whatever the data's offset.
    Equal rows are at exactly 0, and the distances within `X` are exactly symmetric.

    Parameters
    ----------
    X : array-like of shape (n, n_features)
        It may be sparse if `Y` is given, and dense.
    Y : array-like of shape (m, n_features), optional
        Defaults to `X`.
    metric : {"euclidean", "sqeuclidean", "cosine"}
    condensed : bool
        Return only the entries above the diagonal, row by row, as SciPy's ``pdist`` does.
    dtype : {float32, float64}, optional
        Defaults to that of `out`; else float32 if both inputs compute as float32; else float64.
    out : array, optional
        A C-contiguous array to fill, which may be a memory map.
    backend : {"numba", "c", "reference"}, optional

    Returns
    -------
    array of shape (n, m), or (n * (n - 1) // 2,) if `condensed`

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.pairwise_distances([[0, 0], [3, 4], [6, 8]], condensed=True)
    array([ 5., 10.,  5.])
    """
    if hasattr(X, "tocsr") and Y is not None and not condensed:
        return _from_sparse(
            checks.as_matrix(X, "X", allow_empty=True), checks.as_rows(Y, "Y"), metric, dtype, out, backend
        )
    entry, kernels = find_metric(metric), load_backend(backend)
    inputs = {"X": checks.as_rows(X, "X", allow_empty=True)}
    if Y is not None:
        if condensed:
            raise ValueError("condensed=True gives the distances within X, so Y must be None")
        inputs["Y"] = checks.as_rows(Y, "Y", allow_empty=True)
        checks.require_same_features(inputs["X"], inputs["Y"], "Y")
    sides = list(inputs.values())
    out = _output(sides, bool(condensed), dtype, out)
    if out.size == 0:
        checks.require_finite(**inputs)
        return out

    narrow = out.dtype == FLOAT32 and sides[0].shape[1] <= _MOST_FEATURES_IN_FLOAT32
    if entry.on_directions:
        units = [directions(side, kernels, FLOAT32 if narrow else FLOAT64) for side in sides]
        sides = [unit.rows for unit in units]
    elif not (narrow and sides[0].dtype == sides[-1].dtype):
        sides = [checks.read_only(side.astype(FLOAT64, copy=False)) for side in sides]
    plan = _plan(sides[0], sides[-1], entry.form, bool(condensed), out.dtype)
    if not _fill(sides[0], sides[-1], plan, out, kernels):
        checks.explain_failure(**inputs)
    if entry.on_directions:
        _separate_zero_rows(units[0].is_zero, units[-1].is_zero, out)
    return out


def _from_sparse(
    X: Any, Y: Array, metric: str, dtype: DTypeLike | None, out: Array | None, backend: str | None
) -> Array:
    from fastclust.distance import sparse  # imports numba

    entry, kernels = find_metric(metric), load_backend(backend_for(X, backend))
    checks.require_same_features(X, Y, "Y")
    checks.require_finite(X=X, Y=Y)
    out = _output([X, Y], False, dtype, out)
    rows, columns = X, Y
    if entry.on_directions:
        (rows, zero_rows), (columns, zero_columns) = sparse.directions(X), directions(Y, kernels)
    distances = entry.report(sparse.squared_distances(rows, columns.astype(FLOAT64)))
    if not sparse.store_faithfully(distances, out, rows.data, columns, entry.on_directions):
        checks.explain_failure(X=X, Y=Y)
    if entry.on_directions:
        _separate_zero_rows(zero_rows, zero_columns, out)
    return out


def _output(sides: list[Any], condensed: bool, dtype: DTypeLike | None, out: Array | None) -> Array:
    n, m = sides[0].shape[0], sides[-1].shape[0]
    shape = (n * (n - 1) // 2,) if condensed else (n, m)
    dtype = (
        checks.float_dtype(out, np.promote_types(sides[0].dtype, sides[-1].dtype))
        if dtype is None
        else np.dtype(dtype)
    )
    if dtype not in (FLOAT32, FLOAT64):
        raise ValueError(f"dtype must be float32 or float64, got {dtype}")
    if out is not None:
        return checks.as_output(out, "out", shape, dtype, *sides)
    alternative = (
        "pass X a slice at a time, give out= a memory map, or use assign or diameter, which hold no matrix"
    )
    require_memory(math.prod(shape) * dtype.itemsize, f"the distances of {n:,} by {m:,} rows", alternative)
    return np.empty(shape, dtype)


def _plan(X: Array, Y: Array, form: int, condensed: bool, dtype: np.dtype) -> MatrixPlan:
    """Use dot products, which take half the arithmetic, unless a sample shows that many would cancel."""
    n_features = X.shape[1]
    origin = np.zeros((1, n_features + -n_features % 8), X.dtype)
    by_products, cancellation = False, plans.cancellation(n_features, X.itemsize, form)
    if n_features > plans.MOST_FEATURES_BY_DIFFERENCES and min(len(X), len(Y)) >= _SAMPLE:
        with np.errstate(all="ignore"):
            rows = X[np.arange(_SAMPLE) * len(X) // _SAMPLE].astype(FLOAT64)
            columns = Y[(np.arange(_SAMPLE) * 27 + 1) % _SAMPLE * len(Y) // _SAMPLE].astype(FLOAT64)
            mean = (rows + columns).mean(axis=0) / 2
            norms = ((rows - mean) ** 2 + (columns - mean) ** 2).sum(axis=1)
            by_products = bool(np.mean(((rows - columns) ** 2).sum(axis=1) > cancellation * norms) > 0.85)
        if by_products:
            origin[0, :n_features] = mean
    return MatrixPlan(
        form, condensed, by_products, origin, cancellation, *plans.trusted_range(dtype.itemsize)
    )


def _fill(X: Array, Y: Array, plan: MatrixPlan, out: Array, backend: Backend) -> bool:
    mirrored = X is Y and not plan.condensed and X.shape[1] >= _FEWEST_FEATURES_TO_MIRROR
    matrix = np.asarray(out)
    flat = matrix.reshape(-1)

    def fill(block: Block) -> bool:
        valid = backend.fill_block(X, Y, plan, *block, flat)
        top, bottom, left, right = block
        if mirrored and bottom < right:
            backend.mirror_block(matrix, top, bottom, max(left, bottom), right)
        return valid

    return all(map_items(fill, _blocks(len(X), len(Y), X[0].nbytes, upper=mirrored or plan.condensed)))


def _blocks(n: int, m: int, row_bytes: int, upper: bool) -> list[Block]:
    """Rectangles that cover the matrix, or its upper triangle. Taller ones repack `Y` less often."""
    entry_cost = 0.5 + row_bytes / 180
    total_cost = (n + 16) * (m + 16) * entry_cost
    if total_cost < 3 * INLINE_COST:
        return [(0, n, 0, m)]
    area = min(2 * CHUNK_COST, total_cost / 8) / entry_cost
    height = 24 * max(1, int(math.sqrt(area) / (48 if upper else 24)))
    height = min(
        n, max(min(height, 96 + row_bytes // 128 * 24, 528), min(int(area / (m + 16)), 2**19 // row_bytes))
    )
    width = 32 * max(4, int(area / (height + 16) / 32))
    return [
        (top, min(top + height, n), left, min(left + width, m))
        for top in range(0, n, height)
        for left in range(top if upper else 0, m, width)
    ]


def _separate_zero_rows(zero_rows: Array, zero_columns: Array, out: Array) -> None:
    if out.ndim == 2:
        out[zero_rows] = ~zero_columns
        out[:, zero_columns] = ~zero_rows[:, None]
    elif zero_rows.any():
        start = 0
        for i, is_zero in enumerate(zero_rows):
            later = zero_rows[i + 1 :]
            out[start : start + len(later)][later != is_zero] = 1
            start += len(later)
