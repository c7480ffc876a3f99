"""The register tile: `ROWS` vectors against a panel of them, summed over features without leaving registers.

A panel holds one vector per lane, feature after feature, so no sum ever crosses lanes. The other side
stays row-major and is broadcast, so any rows can be picked for free. What varies by metric is one
`step`. The sums land in a small array that stays in cache, and a kernel's ending (maximum,
store) is ordinary vector code over them.

The Python loops here run while numba compiles, and unroll the tile.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from fastclust.simd.emitter import INDEX, Emitter, Operand, primitive
from fastclust.simd.target import ROWS
from fastclust.simd.vector import panel_type

Step = Callable[[Emitter, Any, Any, Any], Any]
Finish = Callable[[Emitter, Any], Any]

SEGMENT = 64  # features summed in registers at a stretch, so that rounding error grows slowly


def tile_of(
    step: Step, segment_for: Callable[[Any], int] = lambda dtype: SEGMENT, finish: Finish | None = None
) -> Callable[..., Any]:
    """Define a tile in which ``sums = step(emitter, sums, lanes, broadcast)`` for each feature.

    It is called as ``tile(panels, panel, rows, picks, n_features, out, first[, starts])``:

    - `panels` has shape (n_panels, n_features or more, lanes), and `panel` indexes it;
    - `picks` is the first of `ROWS` consecutive `rows`, or ``(row_numbers, position)``;
    - each segment's sums begin at ``starts[panel, segment]``, or at 0, and pass through `finish`;
    - their total is written to ``out[first : first + ROWS]``.
    """

    @primitive(lambda *_: types.none)
    def tile(code: Emitter, *operands: Operand) -> None:
        panels, panel, rows, picks, n_features, out, first, *starts = operands
        builder, vector = code.builder, code.context.get_value_type(panel_type(panels.type.dtype))
        picked, end = _picked_rows(code, picks, ROWS), code.integer(n_features)
        panel_rows = _vectors(code, panels, [code.integer(panel), INDEX(0)], end)
        out_rows = builder.bitcast(
            _vectors(code, out, [code.integer(first)], INDEX(ROWS)), vector.as_pointer()
        )
        places = [builder.gep(out_rows, [INDEX(row)]) for row in range(ROWS)]
        segment = segment_for(panels.type.dtype)
        add = builder.add if isinstance(panels.type.dtype, types.Integer) else builder.fadd

        with cgutils.for_range_slice(builder, INDEX(0), end, INDEX(segment)) as (start, number):
            first_sums = vector(None)
            for table in starts:
                first_sums = code.load(table, [code.integer(panel), number, INDEX(0)], vector.count)
            stop = code.least(code.offset(start, segment), end)
            swept = _sweep(code, step, [first_sums] * ROWS, panel_rows, rows, picked, start, stop)
            swept = [finish(code, sums) for sums in swept] if finish else swept
            with builder.if_else(builder.icmp_signed("==", start, INDEX(0))) as branches:
                for is_later, branch in enumerate(branches):
                    with branch:
                        for place, sums in zip(places, swept, strict=True):
                            builder.store(
                                add(sums, builder.load(place, align=1)) if is_later else sums, place, align=1
                            )

    return tile


@primitive(lambda starts, *_: starts)
def subtract_products(code: Emitter, *operands: Operand) -> Any:
    """A smaller tile that stays in registers, for endings that cost as much as a few features do.

    ``subtract_products(starts, panels, panel, rows, picks, n_features)`` takes one row's dot products from
    each vector in the tuple `starts`.
    """
    starts, panels, panel, rows, picks, n_features = operands
    sums, end = [start.value for start in code.items(starts)], code.integer(n_features)
    panel_rows = _vectors(code, panels, [code.integer(panel), INDEX(0)], end)
    picked = _picked_rows(code, picks, len(sums))
    return cgutils.pack_array(
        code.builder, _sweep(code, _subtract_product, sums, panel_rows, rows, picked, INDEX(0), end)
    )


def _sweep(
    code: Emitter,
    step: Step,
    sums: list[Any],
    panel_rows: Any,
    rows: Operand,
    picked: list[Any],
    start: Any,
    stop: Any,
) -> list[Any]:
    """The inner loop, over at least one feature."""
    builder, entry = code.builder, code.builder.block
    body, after = builder.append_basic_block("sweep"), builder.append_basic_block("swept")
    builder.branch(body)
    builder.position_at_end(body)
    feature, *running = carried = [builder.phi(value.type) for value in [start, *sums]]
    lanes = builder.load(builder.gep(panel_rows, [feature]), align=1)
    broadcasts = (
        code.splat(builder.load(code.address(rows, [row, feature])), lanes.type.count) for row in picked
    )
    following = [
        code.offset(feature, 1),
        *(step(code, old, lanes, new) for old, new in zip(running, broadcasts, strict=True)),
    ]
    for phi, first, later in zip(carried, [start, *sums], following, strict=True):
        phi.add_incoming(first, entry)
        phi.add_incoming(later, builder.block)
    builder.cbranch(builder.icmp_signed("<", following[0], stop), body, after)
    builder.position_at_end(after)
    return following[1:]


def _vectors(code: Emitter, array: Operand, index: list[Any], count: Any) -> Any:
    """A pointer to `count` consecutive panel rows, whose stride is then a constant."""
    vector = code.context.get_value_type(panel_type(array.type.dtype))
    last_row = code.offset(count, -1)
    if array.type.ndim == 1:  # indexed by item
        last = [code.builder.add(index[0], code.builder.mul(last_row, INDEX(vector.count)))]
    else:
        index, last = [*index, INDEX(0)], [*index[:-1], code.builder.add(index[-1], last_row), INDEX(0)]
    code.address(array, last, vector.count)  # only for its bounds check
    return code.builder.bitcast(code.address(array, index), vector.as_pointer())


def _picked_rows(code: Emitter, picks: Operand, count: int) -> list[Any]:
    *listed, position = code.items(picks)
    rows = [code.offset(code.integer(position), row) for row in range(count)]
    for numbers in listed:
        rows = [
            code.integer(Operand(numbers.type.dtype, code.builder.load(code.address(numbers, [row]))))
            for row in rows
        ]
    return rows


def _add_product(code: Emitter, sums: Any, lanes: Any, broadcast: Any) -> Any:
    return code.lanewise("fmuladd", lanes, broadcast, sums)


def _subtract_product(code: Emitter, sums: Any, lanes: Any, broadcast: Any) -> Any:
    return _add_product(code, sums, code.builder.fneg(lanes), broadcast)


def _add_squared_difference(code: Emitter, sums: Any, lanes: Any, broadcast: Any) -> Any:
    difference = code.builder.fsub(lanes, broadcast)
    return code.lanewise("fmuladd", difference, difference, sums)


dot_tile = tile_of(_add_product)
difference_tile = tile_of(_add_squared_difference)
