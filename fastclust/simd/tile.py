"""The register tile: sums over features, such as dot products, between `ROWS` rows and a panel of rows.

This is the micro-kernel of a matrix product, and its running sums stay in registers.
A panel holds one row per lane, feature after feature, so no sum ever crosses lanes. The other `ROWS` rows
stay row-major and their values are broadcast, so they need no packing and need not be consecutive.

Each metric supplies the `step` that adds one feature to the sums. The sums are written to a small array
that stays in cache. A kernel's epilogue, which reduces or stores them, is ordinary vector code.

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

#: Features are summed in segments of this many, and then the segments are added, to limit rounding error.
SEGMENT = 64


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
        builder = code.builder
        vector = code.context.get_value_type(panel_type(panels.type.dtype))
        picked = _picked_rows(code, picks, ROWS)
        end = code.integer(n_features)
        panel_rows = _panel_rows_at(code, panels, [code.integer(panel), INDEX(0)], end)
        out_rows = _panel_rows_at(code, out, [code.integer(first)], INDEX(ROWS))
        out_rows = builder.bitcast(out_rows, vector.as_pointer())
        out_pointers = [builder.gep(out_rows, [INDEX(row)]) for row in range(ROWS)]
        segment = segment_for(panels.type.dtype)
        add = builder.add if isinstance(panels.type.dtype, types.Integer) else builder.fadd

        with cgutils.for_range_slice(builder, INDEX(0), end, INDEX(segment)) as (start, number):
            first_sums = vector(None)
            if starts:
                first_sums = code.load(starts[0], [code.integer(panel), number, INDEX(0)], vector.count)
            stop = code.least(code.offset(start, segment), end)
            segment_sums = _feature_loop(
                code, step, [first_sums] * ROWS, panel_rows, rows, picked, start, stop
            )
            if finish:
                segment_sums = [finish(code, sums) for sums in segment_sums]
            is_first_segment = builder.icmp_signed("==", start, INDEX(0))
            with builder.if_else(is_first_segment) as (first_segment, later_segment):
                with first_segment:
                    for pointer, sums in zip(out_pointers, segment_sums, strict=True):
                        builder.store(sums, pointer, align=1)
                with later_segment:
                    for pointer, sums in zip(out_pointers, segment_sums, strict=True):
                        builder.store(add(sums, builder.load(pointer, align=1)), pointer, align=1)

    return tile


@primitive(lambda starts, *_: starts)
def subtract_products(code: Emitter, *operands: Operand) -> Any:
    """A smaller tile that returns its sums in registers, for epilogues that cost as much as a few features.

    It is called as ``subtract_products(starts, panels, panel, rows, picks, n_features)``. `starts` is a tuple
    with a vector for each picked row, from which that row's dot products with the panel are subtracted.
    """
    starts, panels, panel, rows, picks, n_features = operands
    sums = [start.value for start in code.items(starts)]
    end = code.integer(n_features)
    panel_rows = _panel_rows_at(code, panels, [code.integer(panel), INDEX(0)], end)
    picked = _picked_rows(code, picks, len(sums))
    sums = _feature_loop(code, _subtract_product, sums, panel_rows, rows, picked, INDEX(0), end)
    return cgutils.pack_array(code.builder, sums)


def _feature_loop(
    code: Emitter,
    step: Step,
    sums: list[Any],
    panel_rows: Any,
    rows: Operand,
    picked: list[Any],
    start: Any,
    stop: Any,
) -> list[Any]:
    """Emit the loop that applies `step` for features `start` to `stop`, and return the final sums.

    The condition is tested at the end, so there must be at least one feature.
    """
    builder = code.builder
    entry = builder.block
    body = builder.append_basic_block("features")
    after = builder.append_basic_block("features.end")
    builder.branch(body)
    builder.position_at_end(body)
    phis = [builder.phi(value.type) for value in [start, *sums]]
    feature, *running_sums = phis
    lanes = builder.load(builder.gep(panel_rows, [feature]), align=1)
    next_feature = code.offset(feature, 1)
    next_sums = []
    for row, row_sums in zip(picked, running_sums, strict=True):
        broadcast = code.splat(builder.load(code.address(rows, [row, feature])), lanes.type.count)
        next_sums.append(step(code, row_sums, lanes, broadcast))
    for phi, initial, updated in zip(phis, [start, *sums], [next_feature, *next_sums], strict=True):
        phi.add_incoming(initial, entry)
        phi.add_incoming(updated, builder.block)
    builder.cbranch(builder.icmp_signed("<", next_feature, stop), body, after)
    builder.position_at_end(after)
    return next_sums


def _panel_rows_at(code: Emitter, array: Operand, index: list[Any], count: Any) -> Any:
    """A pointer to `count` consecutive panel rows, whose stride is then a constant."""
    vector = code.context.get_value_type(panel_type(array.type.dtype))
    last_row = code.offset(count, -1)
    if array.type.ndim == 1:  # indexed by item
        last = [code.builder.add(index[0], code.builder.mul(last_row, INDEX(vector.count)))]
    else:
        last = [*index[:-1], code.builder.add(index[-1], last_row), INDEX(0)]
        index = [*index, INDEX(0)]
    code.address(array, last, vector.count)  # only for its bounds check
    return code.builder.bitcast(code.address(array, index), vector.as_pointer())


def _picked_rows(code: Emitter, picks: Operand, count: int) -> list[Any]:
    """The numbers of `count` rows. `picks` is the first of them, or ``(row_numbers, position)``."""
    *optional_numbers, first = code.items(picks)
    positions = [code.offset(code.integer(first), row) for row in range(count)]
    if not optional_numbers:
        return positions
    row_numbers = optional_numbers[0]
    rows = []
    for position in positions:
        number = code.builder.load(code.address(row_numbers, [position]))
        rows.append(code.integer(Operand(row_numbers.type.dtype, number)))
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
