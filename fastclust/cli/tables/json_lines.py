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
_MAX_SPARSE_CELLS = 10**8  # for a table that is nearly empty, as when each line has keys of its own
_DTYPES = {str: pl.String, float: pl.Float64, bool: pl.Boolean}
# The half-open range of the integers that each type holds exactly.
_EXACT_RANGES = {pl.Int64: (-(2**63), 2**63), pl.UInt64: (0, 2**64), pl.Float64: (-(2**53), 2**53)}


def starts_with_object(content: bytes) -> bool:
    """Whether it starts with a JSON object, or an array of them, which is then refused as JSON lines."""
    return bool(_OBJECT.match(content))


def read_json_lines(name: str, text: str, skip: int = 0) -> Table:
    """A column for each key that any line has. One that no single type can hold is kept as JSON text."""
    lines = {
        number: line.strip()
        for number, line in enumerate(io.StringIO(text, newline=None), 1)
        if number > skip
    }
    records = {number: _record(number, line) for number, line in lines.items() if line}
    keys = list(dict.fromkeys(chain.from_iterable(records.values())))
    if not keys:
        raise ValueError("it is empty")
    if len(keys) * len(records) > max(_MAX_SPARSE_CELLS, 100 * sum(map(len, records.values()))):
        raise ValueError(f"its lines have {len(keys):,} different keys. Nest those that are not columns")
    columns = {}
    nested = {}
    for key, column in zip(keys, unique_names(keys), strict=True):
        values = [record.get(key) for record in records.values()]
        dtype = _dtype(values)
        if dtype is None:
            _refuse_broken_vectors(key, dict(zip(records, values, strict=True)))
            kinds = set(map(type, values))
            if str not in kinds and kinds & {list, dict}:
                nested[column] = "nested JSON"
            values = [
                value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
                for value in values
            ]
        elif dtype == pl.List(pl.Float64):  # NumPy converts a list much faster than Polars does
            values = [None if value is None else pl.Series(np.array(value, float)) for value in values]
        columns[column] = pl.Series(values, dtype=dtype or pl.String)
    table = Table(name, pl.DataFrame(columns), np.array(list(records)), not_features=nested)
    table.widths = vector_widths(table.cells.lazy())
    table.stored_names = keys
    table.objects = [lines[number] for number in records]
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
        return None if inner is None else pl.List(inner)
    if kinds in ({int}, {int, float}):
        integers = [value for value in values if type(value) is int]
        for dtype in [pl.Float64] if float in kinds else [pl.Int64, pl.UInt64]:
            low, end = _EXACT_RANGES[dtype]
            if low <= min(integers) and max(integers) < end:
                return dtype
        return None
    if not kinds:
        return pl.String
    return _DTYPES.get(kinds.pop()) if len(kinds) == 1 else None


def _refuse_broken_vectors(key: str, values: dict[int, Any]) -> None:
    """As text, a column of vectors with one flaw would be left out, and other columns clustered instead."""
    present = {line: value for line, value in values.items() if value not in (None, [])}
    dtypes = {line: _dtype([value]) for line, value in present.items()}
    flawed = [line for line, dtype in dtypes.items() if dtype not in (pl.List(pl.Float64), pl.List(pl.Int64))]
    if 0 < 2 * len(flawed) <= len(present) and pl.List(pl.Float64) in dtypes.values():
        raise ValueError(f"{key!r} holds vectors of numbers, but not in line {flawed[0]}. Write null there")
