"""One block of a Euclidean distance matrix, to within the promised tolerance.

The tile sums either squared differences or dot products of centred rows. An entry that may have cancelled,
overflowed or underflowed is then measured again in float64. docs/exactness.md derives the test.
"""

from fastclust.kernels.deciding_distance import in_form, is_faithful, lanes_in_form, squared_distance
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.plans import MatrixPlan
from fastclust.simd.access import load, scratch, store, transpose_square
from fastclust.simd.panels import Frame, pack_panel, padded, shift_row
from fastclust.simd.target import OCTET, PANEL_BYTES, ROWS
from fastclust.simd.tile import difference_tile, dot_tile
from fastclust.simd.vector import Vector, bits, lowest_bit, multiply_add

_PANEL_CACHE_BYTES = 2**17


@kernel
def fill_block(
    X: Array, Y: Array, plan: MatrixPlan, top: int, bottom: int, left: int, right: int, out: Array
) -> bool:
    """Write the distances of ``X[top:bottom]`` to ``Y[left:right]``, and return whether all are valid."""
    n_features = X.shape[1]
    width = padded(X.shape[1])
    lanes = PANEL_BYTES // X.itemsize
    n_rows = bottom - top
    rows = scratch(X, n_rows + ROWS, width)
    row_norms = scratch(X, n_rows + ROWS)
    pack_rows(X, top, bottom, plan, rows, row_norms)

    n_panels = max(1, min(_PANEL_CACHE_BYTES // (width * PANEL_BYTES), (right - left) // lanes + 1))
    panels = scratch(X, n_panels, width, lanes)
    norms = scratch(X, n_panels * lanes)
    square = scratch(X, OCTET, OCTET)
    sums = scratch(X, n_panels * ROWS, lanes)
    for start in range(left, right, n_panels * lanes):
        n_packed = min(n_panels, (right - start + lanes - 1) // lanes)
        pack_columns(Y, start, right, n_packed, plan, square, panels, norms)
        for first in range(0, n_rows, ROWS):
            for panel in range(n_packed):
                sum_tile(panels, panel, rows, first, n_features, plan, sums, panel * ROWS)
            for row in range(first, min(first + ROWS, n_rows)):
                offset, lowest = _row_layout(top + row, Y.shape[0], plan.condensed)
                for panel in range(n_packed):
                    j = start + panel * lanes
                    both_norms = load(norms, panel * lanes) + row_norms[row]
                    tile_row = panel * ROWS + row - first
                    squared, trusted = from_sums(load(sums, (tile_row, 0)), both_norms, plan)
                    values = lanes_in_form(squared, plan.form)
                    doubtful = bits(~trusted)
                    if lowest <= j and j + lanes <= right:
                        store(out, offset + j, values)
                    else:
                        # Only some lanes are wanted. This row of `sums` has been read, so it is free.
                        store(sums, (panel * ROWS, 0), values)
                        for column in range(max(j, lowest), min(j + lanes, right)):
                            out[offset + column] = sums[panel * ROWS, column - j]
                    if doubtful and not recheck(
                        X, top + row, Y, j, doubtful, lowest, right, plan.form, out, offset
                    ):
                        return False
    return True


@helper
def pack_rows(X: Array, top: int, bottom: int, plan: MatrixPlan, rows: Array, norms: Array) -> None:
    """Centre ``X[top:bottom]`` into `rows`, with squared lengths. Copies of the last row fill a tile."""
    frame = Frame(plan.origin, 1.0)
    for row in range(bottom - top + ROWS):
        i = min(top + row, bottom - 1)
        shift_row(X, i, frame, rows, row)
        norms[row] = _squared_norm(X, i, plan)


@helper
def pack_columns(
    Y: Array,
    left: int,
    right: int,
    n_panels: int,
    plan: MatrixPlan,
    square: Array,
    panels: Array,
    norms: Array,
) -> None:
    """Centre the first `n_panels` panels of ``Y[left:right]`` into `panels`, with squared lengths."""
    frame = Frame(plan.origin, 1.0)
    lanes = PANEL_BYTES // Y.itemsize
    for panel in range(n_panels):
        pack_panel(Y, None, left + panel * lanes, right, frame, square, panels, panel)
    for column in range(n_panels * lanes):
        norms[column] = _squared_norm(Y, min(left + column, right - 1), plan)


@helper
def sum_tile(
    panels: Array,
    panel: int,
    rows: Array,
    first: int,
    n_features: int,
    plan: MatrixPlan,
    sums: Array,
    at: int,
) -> None:
    """Write one tile's dot products or squared differences, as planned, to `sums` from row `at` on."""
    if plan.by_products:
        dot_tile(panels, panel, rows, first, n_features, sums, at)
    else:
        difference_tile(panels, panel, rows, first, n_features, sums, at)


@subroutine
def _squared_norm(X: Array, i: int, plan: MatrixPlan) -> float:
    """A row's squared length. Rows and columns both use this sum, which keeps the matrix symmetric."""
    return squared_distance(X, i, plan.origin, 0) if plan.by_products else 0.0


@helper
def _row_layout(i: int, n_columns: int, condensed: bool) -> tuple[int, int]:
    """Where row `i`'s column 0 would be in the flat output, and the first column that it really has."""
    if condensed:
        return i * n_columns - (i + 1) * (i + 2) // 2, i + 1
    return i * n_columns, 0


@helper
def from_sums(sums: Vector, norms: Vector, plan: MatrixPlan) -> tuple[Vector, Vector]:
    """Squared distances, and which of them are certainly within tolerance."""
    if not plan.by_products:
        return sums, (sums > plan.floor) & (sums < plan.ceiling)
    squared = multiply_add(sums, -2, norms)
    return squared, (squared > least_trusted(norms, plan)) & (squared < plan.ceiling)


@helper
def least_trusted(norms: Vector, plan: MatrixPlan) -> Vector:
    """The squared distance up to which cancellation or underflow may have spoiled an entry."""
    return multiply_add(norms, plan.cancellation, plan.floor)


@helper
def recheck(
    X: Array, i: int, Y: Array, j: int, lanes: int, left: int, right: int, form: int, out: Array, offset: int
) -> bool:
    """Measure ``X[i]`` in float64 against a mask of the `lanes` of the panel that starts at ``Y[j]``.

    Columns from `left` to `right` are written to ``out[offset + column]``. Returns whether all are valid.
    """
    while lanes:
        column = j + lowest_bit(lanes)
        lanes &= lanes - 1
        if left <= column < right and not _measure_into(X, i, Y, column, form, out, offset):
            return False
    return True


@subroutine
def _measure_into(X: Array, i: int, Y: Array, j: int, form: int, out: Array, offset: int) -> bool:
    squared = squared_distance(X, i, Y, j)
    out[offset + j] = in_form(squared, form)
    return is_faithful(X, i, Y, j, squared, form, out.itemsize)


@kernel
def mirror_block(matrix: Array, top: int, bottom: int, left: int, right: int) -> None:
    """Copy a block above the diagonal to its place below."""
    for j in range(left, right, OCTET):
        for i in range(top, bottom, OCTET):
            if i + OCTET <= bottom and j + OCTET <= right:
                transpose_square(matrix, (i, j), matrix, (j, i))
            else:
                for column in range(j, min(j + OCTET, right)):
                    for row in range(i, min(i + OCTET, bottom)):
                        matrix[column, row] = matrix[row, column]
