"""A Parquet file, or a folder of parts, as one table of which any range of rows can be read."""

import glob
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from fastclust.cli.tables.table import Table, listing, unique_names
from fastclust.cli.tables.vectors import vector_widths

PARQUET_SUFFIXES = (".parquet", ".pq")
_UNNAMED_INDEX = re.compile(r"(__index_level_\d+__)?")
_NOT_DATA = re.compile(r"_[^=]*|.*\.(md|crc)")  # such as _SUCCESS; glob leaves out dot files


def parts_of(path: Path) -> list[Path]:
    """The file, or a folder's files in natural order, in which part-2 comes before part-10."""
    if not path.is_dir():
        return [path]
    if (path / "_delta_log").exists():
        raise ValueError(f"{path} is a Delta table, whose parts may hold deleted rows: export it to Parquet")
    names = sorted(glob.glob("**", root_dir=path, recursive=True))
    names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(40), name))
    names = [name for name in names if not any(map(_NOT_DATA.fullmatch, Path(name).parts))]
    return [path / name for name in names if not (path / name).is_dir()]


@contextmanager
def _errors(name: object) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, json.JSONDecodeError) as error:
        raise ValueError(f"{name} is not a readable Parquet file: {error}") from None


def _scan(part: Path | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(part, glob=False, hive_partitioning=False)


def _partition(folders: tuple[str, ...]) -> dict[str, str | None]:
    """The columns that folders such as year=2020 stand for."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _typed(values: pl.Series) -> pl.Series:
    """Integers, unless that would change how one is spelt. Polars would read the partition 007 as 7."""
    integers = values.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(values) else values


def _merged(schema: dict[str, Any], other: dict[str, Any], part: object) -> dict[str, Any]:
    """pandas stores an index only in some parts, and gives no type to a column that is empty in one."""
    merged, odd = {}, []
    for name in schema | other:
        types = [side[name] for side in (schema, other) if side.get(name, pl.Null) != pl.Null] or [pl.Null()]
        is_absent = not ((name in schema and name in other) or _UNNAMED_INDEX.fullmatch(name))
        merged[name] = types[0]
        if is_absent or types[0] != types[-1]:
            odd.append(name)
    if odd:
        raise ValueError(f"{part} differs from the first part in the columns {listing(odd)}")
    return merged


class ParquetTable:
    """The `content` of a file, if it is given, is read in place of the file."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        path = path.absolute()
        self.name, self.parts, self.starts = path.name, list[Path | bytes](), [0]
        schemas, partitions = [], []
        self.schema: dict[str, Any] = {}
        for file in parts_of(path):
            part, name = file if content is None else content, file.relative_to(path.parent)
            with _errors(name):
                schema, n_rows = _scan(part).collect_schema(), _scan(part).select(pl.len()).collect().item()
            if not n_rows:
                continue
            partitions.append({k: v for k, v in _partition(name.parts[1:-1]).items() if k not in schema})
            schemas.append(dict(schema) | dict.fromkeys(partitions[-1], pl.String()))
            self.schema = _merged(self.schema, schemas[-1], name) if self.parts else schemas[0]
            self.parts.append(part)
            self.starts.append(self.starts[-1] + n_rows)
        if not self.parts:
            raise ValueError(f"{self.name} has no rows")
        self.partitions = [_typed(pl.Series(k, [p[k] for p in partitions], pl.String)) for k in partitions[0]]
        self.schema |= {values.name: values.dtype for values in self.partitions}
        self.names = names = dict(zip(self.schema, unique_names(self.schema), strict=True))
        with _errors(self.name):
            pandas = pl.read_parquet_metadata(self.parts[0]).get("pandas", "{}")
            index = json.loads(pandas)
            self.widths: dict[str, int] = {}
            for part in self.parts:
                self.widths |= vector_widths(_scan(part).rename(names, strict=False).drop(list(self.widths)))
        self.index = [
            names[name]
            for name in names
            if name in index.get("index_columns", []) or _UNNAMED_INDEX.fullmatch(name)
        ]
        self.metadata = {"pandas": pandas} if index and len(self.parts) == 1 else {}
        # Of an evenly spaced index, pandas stores only the start and the step.
        ranges = (
            entry for entry in index.get("index_columns", []) if isinstance(entry, dict) and self.metadata
        )
        self.range = next((entry for entry in ranges if (entry["start"], entry["step"]) != (0, 1)), None)
        self.shape = self.starts[-1], sum(self.widths.get(name, 1) for name in names.values())

    def read(self, start: int, stop: int) -> Table:
        frames = []
        for at in range(np.searchsorted(self.starts, start, "right") - 1, np.searchsorted(self.starts, stop)):
            first = max(start, self.starts[at])
            with _errors(self.name):
                rows = _scan(self.parts[at]).slice(first - self.starts[at], stop - first).collect()
            rows = rows.hstack([values.new_from_index(at, len(rows)) for values in self.partitions])
            absent = pl.Series([None]).new_from_index(0, len(rows))
            columns = {
                name: rows.get_column(stored, default=absent).cast(self.schema[stored])
                for stored, name in self.names.items()
            }
            frames.append(pl.DataFrame(columns))
        table = Table(self.name, pl.concat(frames), np.arange(start, stop) + 1, "row", widths=self.widths)
        table.stored_names, table.metadata = list(self.names), self.metadata
        table.not_features = dict.fromkeys(self.index, "pandas' index")
        if self.range is not None and "__index_level_0__" not in self.names:
            index = self.range["start"] + self.range["step"] * np.arange(start, stop)
            table.cells = table.cells.with_columns(__index_level_0__=index)
            table.stored_names.append("__index_level_0__")
            table.not_features["__index_level_0__"] = "pandas' index"
        return table
