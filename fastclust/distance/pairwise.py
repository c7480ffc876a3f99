"""The matrix of all distances."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastclust.backends import Backend
from fastclust.metrics.directions import directions, separate_zero_rows
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.strips import fill_matrix
from fastclust.metrics.table import ARC, MetricName
from fastclust.runtime import checks, plans
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array
from fastclust.runtime.magnitudes import trusted_range
from fastclust.runtime.memory import require_memory
from fastclust.runtime.plans import HALF, MatrixPlan
from fastclust.runtime.threads import CHUNK_COST, INLINE_COST, map_items, map_ranges

MOST_FEATURES_IN_FLOAT32 = 50_000  # beyond this, float32 sums could miss the promised accuracy
_FEWEST_FEATURES_TO_MIRROR = 24  # below this, computing an entry is cheaper than copying it
_SAMPLE = 64  # the pairs on which the choice between dot products and differences is made
_LEAST_SHARE_UNCANCELLED = 0.85  # of those pairs, for dot products to be chosen

Block = tuple[int, int, int, int]  # top, bottom, left, right


def pairwise_distances(
    X: Any,
    Y: Any = None,
    *,
    metric: MetricName = "euclidean",
    condensed: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    backend: str | None = None,
) -> Array:
    """Compute the distance from every row of `X` to every row of `Y`.

    The relative error is at most 1e-4 in float32 and 1e-10 in float64, whatever the data's offset.
    Under cosine, a distance near 0 may instead be off by a few units of rounding of 1.
    Equal rows are at exactly 0, and the distances within `X` are exactly symmetric.

    Parameters
    ----------
    X : array-like of shape (n, n_features)
        Or sparse rows, sets or strings, as the metric allows.
    Y : array-like of shape (m, n_features), optional
        Defaults to `X`.
    metric : str or compiled function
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
    if condensed and Y is not None:
        raise ValueError("condensed=True gives the distances within X, so Y must be None")
    inputs = Inputs(metric, backend, X=X, **({} if Y is None else {"Y": Y}))
    return fill_distances(inputs, _output(inputs, bool(condensed), dtype, out))


def fill_distances(inputs: Inputs, out: Array) -> Array:
    """Fill and return a matrix, or a condensed vector, of the right shape."""
    if inputs.screened and out.size == 0:
        checks.require_finite(**inputs.named)
    elif inputs.screened:
        _fill_screened(inputs, np.asarray(out))
    elif out.size:
        fill_matrix(inputs, np.asarray(out))
    return out


def _fill_screened(inputs: Inputs, out: Array) -> None:
    entry = inputs.metric
    kernels = inputs.backend
    sides = [inputs.X, inputs.Y][: len(inputs.named)]
    # Prepared rows stay in float64. They often lie so close together that rounding them to float32 would
    # spoil their distances: the correlations between rows of raw measurements are all near 1.
    in_float32 = out.dtype == FLOAT32 and not entry.prepare and sides[0].shape[1] <= MOST_FEATURES_IN_FLOAT32
    if entry.on_directions:
        units = [directions(side, kernels, FLOAT32 if in_float32 else FLOAT64) for side in sides]
        sides = [unit.rows for unit in units]
    elif not (in_float32 and sides[0].dtype == sides[-1].dtype):
        sides = [checks.read_only(side.astype(FLOAT64, copy=False)) for side in sides]
    plan = plan_for(sides[0], sides[-1], HALF if entry.form == ARC else entry.form, out.ndim == 1, out.dtype)
    if not _fill(sides[0], sides[-1], plan, out, kernels):
        checks.explain_failure(**inputs.named)
    if entry.on_directions:
        separate_zero_rows(units[0].is_zero, units[-1].is_zero, out, apart=1)
    if entry.form == ARC:
        flat = out.reshape(-1)

        def convert_to_arcs(start: int, stop: int) -> None:
            inputs.store(2 * flat[start:stop], flat[start:stop])  # from half the squared chords

        map_ranges(convert_to_arcs, len(flat), item_cost=15)


def _output(inputs: Inputs, condensed: bool, dtype: DTypeLike | None, out: Array | None) -> Array:
    n_rows, n_columns = inputs.shape
    shape = (n_rows * (n_rows - 1) // 2,) if condensed else (n_rows, n_columns)
    dtype = checks.float_dtype(out, inputs.dtype) if dtype is None else np.dtype(dtype)
    if dtype not in (FLOAT32, FLOAT64):
        raise ValueError(f"dtype must be float32 or float64, got {dtype}")
    if out is not None:
        return checks.as_output(out, "out", shape, dtype, *inputs.arrays)
    alternative = (
        "pass X a slice at a time, give out= a memory map, or use assign or diameter, which hold no matrix"
    )
    require_memory(
        math.prod(shape) * dtype.itemsize, f"the distances of {n_rows:,} by {n_columns:,} rows", alternative
    )
    return np.empty(shape, dtype)


def plan_for(X: Array, Y: Array, form: int, condensed: bool, dtype: np.dtype) -> MatrixPlan:
    """Use dot products, which take half the arithmetic, unless a sample shows that many would cancel."""
    n_features = X.shape[1]
    padded_width = (n_features + 7) // 8 * 8
    origin = np.zeros((1, padded_width), X.dtype)
    by_products = False
    cancellation = plans.cancellation(n_features, X.itemsize, form)
    if n_features > plans.MOST_FEATURES_BY_DIFFERENCES and min(len(X), len(Y)) >= _SAMPLE:
        with np.errstate(all="ignore"):
            rows = X[np.arange(_SAMPLE) * len(X) // _SAMPLE].astype(FLOAT64)
            # The columns are permuted, so that no row is paired with itself when Y is X.
            columns = Y[(np.arange(_SAMPLE) * 27 + 1) % _SAMPLE * len(Y) // _SAMPLE].astype(FLOAT64)
            mean = (rows + columns).mean(axis=0) / 2
            norms = ((rows - mean) ** 2 + (columns - mean) ** 2).sum(axis=1)
            squared = ((rows - columns) ** 2).sum(axis=1)
            by_products = bool(np.mean(squared > cancellation * norms) > _LEAST_SHARE_UNCANCELLED)
        if by_products:
            origin[0, :n_features] = mean
    return MatrixPlan(form, condensed, by_products, origin, cancellation, *trusted_range(dtype.itemsize))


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


def _blocks(n_rows: int, n_columns: int, row_bytes: int, upper: bool) -> list[Block]:
    """Rectangles that cover the matrix, or its upper triangle. Taller ones repack `Y` less often."""
    entry_cost = 0.5 + row_bytes / 180  # roughly, in nanoseconds
    total_cost = (n_rows + 16) * (n_columns + 16) * entry_cost
    if total_cost < 3 * INLINE_COST:
        return [(0, n_rows, 0, n_columns)]
    area = min(2 * CHUNK_COST, total_cost / 8) / entry_cost
    square_height = 24 * max(1, int(math.sqrt(area) / (48 if upper else 24)))
    capped_height = min(square_height, 96 + row_bytes // 128 * 24, 528)
    full_width_height = min(int(area / (n_columns + 16)), 2**19 // row_bytes)  # taller, if Y has few rows
    height = min(n_rows, max(capped_height, full_width_height))
    width = 32 * max(4, int(area / (height + 16) / 32))
    return [
        (top, min(top + height, n_rows), left, min(left + width, n_columns))
        for top in range(0, n_rows, height)
        for left in range(top if upper else 0, n_columns, width)
    ]
