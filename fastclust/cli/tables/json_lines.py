"""JSON lines as a `Table`. Polars' own reader would round large integers and alter mixed types."""

import io
import json
import re
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from fastclust.cli.tables.table import Table, unique_names
from fastclust.cli.tables.vectors import vector_widths

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*("([^"\\\n]|\\.)*"\s*:|\})')
_MOST_CELLS = 10**8  # if most are empty, as where each line has keys of its own


def starts_with_object(content: bytes) -> bool:
    """One in an array counts too, so that such a file is refused, and not read as delimited text."""
    return bool(_OBJECT.match(content))


def read_json_lines(name: str, text: str, skip: int = 0) -> Table:
    """A column for each key that any line has. One that no single type can hold is kept as JSON text."""
    lines = {at: line.strip() for at, line in enumerate(io.StringIO(text, newline=None), 1) if at > skip}
    records = {at: _record(at, line) for at, line in lines.items() if line}
    if not (keys := list(dict.fromkeys(chain.from_iterable(records.values())))):
        raise ValueError("it is empty")
    if len(keys) * len(records) > max(_MOST_CELLS, 100 * sum(map(len, records.values()))):
        raise ValueError(f"its lines have {len(keys):,} different keys. Nest those that are not columns")
    columns, nested = {}, {}
    for key, column in zip(keys, unique_names(keys), strict=True):
        values = [record.get(key) for record in records.values()]
        if (dtype := _dtype(values)) is None:
            _refuse_broken_vectors(key, dict(zip(records, values, strict=True)))
            if not any(isinstance(value, str) for value in values) and set(map(type, values)) & {list, dict}:
                nested[column] = "nested JSON"
            values = [v if isinstance(v, str | None) else json.dumps(v, ensure_ascii=False) for v in values]
        elif dtype == pl.List(pl.Float64):  # NumPy converts a list much faster than Polars does
            values = [None if value is None else pl.Series(np.array(value, float)) for value in values]
        columns[column] = pl.Series(values, dtype=dtype or pl.String)
    table = Table(name, pl.DataFrame(columns), np.array(list(records)), not_features=nested)
    table.widths, table.stored_names = vector_widths(table.cells.lazy()), keys
    table.objects = [lines[at] for at in records]
    return table


def _record(number: int, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise ValueError(f"line {number} is not a JSON object. Each line must hold one whole object")
    return record


def _dtype(values: list[Any], *, may_nest: bool = True) -> Any:
    """The type that holds all of the values exactly, if there is one."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list} and may_nest:
        inner = _dtype(list(chain.from_iterable(filter(None, values))), may_nest=False)
        return inner and pl.List(inner)
    if kinds in ({int}, {int, float}):
        integers = [value for value in values if type(value) is int]
        ranges = {pl.Int64: (-(2**63), 2**63), pl.UInt64: (0, 2**64)}
        fitting = ({pl.Float64: (-(2**53), 2**53)} if float in kinds else ranges).items()
        return next(
            (dtype for dtype, (low, end) in fitting if low <= min(integers) <= max(integers) < end), None
        )
    return (
        None
        if len(kinds) > 1
        else {str: pl.String, float: pl.Float64, bool: pl.Boolean}.get(next(iter(kinds), str))
    )


def _refuse_broken_vectors(key: str, values: dict[int, Any]) -> None:
    """As text, a column of vectors with one flaw would be left out, and other columns clustered instead."""
    present = {line: value for line, value in values.items() if value not in (None, [])}
    dtypes = {line: _dtype([value]) for line, value in present.items()}
    odd = [line for line, dtype in dtypes.items() if dtype not in (pl.List(pl.Float64), pl.List(pl.Int64))]
    if 0 < 2 * len(odd) <= len(present) and pl.List(pl.Float64) in dtypes.values():
        raise ValueError(f"{key!r} holds vectors of numbers, but not in line {odd[0]}. Write null there")
