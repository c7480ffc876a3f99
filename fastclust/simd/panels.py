"""Getting rows ready for the tile: shifted near the origin, rounded, and transposed into panels."""

from typing import NamedTuple

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper
from fastclust.simd.access import load, load_octet, prefetch, store, transpose_square
from fastclust.simd.target import OCTET
from fastclust.simd.vector import Vector, convert_like, multiply_add, splat, total, zero_octet


class Frame(NamedTuple):
    """The shift and scale that screens apply to a row: ``(row - origin) * scale``.

    A poor frame loosens the screens' bounds, which costs time but never changes a result.
    """

    origin: Array  # in the rows' dtype, shape (1, padded(n_features))
    scale: float  # a power of two


@helper
def padded(n_features: int) -> int:
    """`n_features`, rounded up to a multiple of 8."""
    return (n_features + OCTET - 1) & -OCTET


@helper
def shift_row(X: Array, i: int, frame: Frame, out: Array, row: int) -> float:
    """Write ``X[i]`` in the frame to ``out[row]``, padded with zeros, and return its squared length."""
    n_in_full_octets = X.shape[1] & -OCTET
    squares = convert_like(zero_octet(), X)
    feature = 0
    while feature < out.shape[1]:
        if feature < n_in_full_octets:
            values = load_octet(X, (i, feature)) - convert_like(load_octet(frame.origin, (0, feature)), X)
        elif feature < X.shape[1]:
            values = load_octet(X, (i, feature), X.shape[1] - feature)
            values -= convert_like(load_octet(frame.origin, (0, feature)), X)
        else:
            values = convert_like(zero_octet(), X)
        values *= frame.scale
        store(out, (row, feature), values)
        squares = multiply_add(values, values, squares)
        feature += OCTET
    return total(squares)


@helper
def pick(rows: Array | None, position: int) -> int:
    """The row number ``rows[position]``, or `position` itself if `rows` is None."""
    if rows is None:
        return position
    return rows[position]


@helper
def pack_panel(
    X: Array,
    rows: Array | None,
    start: int,
    stop: int,
    frame: Frame,
    square: Array,
    panels: Array,
    panel: int,
) -> Vector:
    """Pack ``X[rows[start:stop]]`` in the frame, and return their squared lengths.

    `panels` has shape (n_panels, padded(n_features), lanes), and each row becomes a lane of
    ``panels[panel]``. Unused lanes repeat the last row. `square` is an 8 x 8 scratch array.
    """
    n_features = X.shape[1]
    for lane in range(0, panels.shape[2], OCTET):
        for feature in range(0, n_features, OCTET):
            origin = load_octet(frame.origin, (0, feature))
            for row in range(OCTET):
                i = pick(rows, min(start + lane + row, stop - 1))
                values = load_octet(X, (i, feature), n_features - feature)
                store(square, (row, 0), (values - origin) * frame.scale)
                if rows is None:  # the hardware prefetcher does not predict reads that alternate among rows
                    prefetch(X, (start + lane + row + 2 * OCTET, feature))
            transpose_square(square, (0, 0), panels, (panel, feature, lane))
    norms = splat(panels.dtype.type(0))
    for feature in range(n_features):
        values = load(panels, (panel, feature, 0))
        norms = multiply_add(values, values, norms)
    return norms
