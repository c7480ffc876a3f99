"""A Parquet file, or a folder of parts, as one table of which any range of rows can be read."""

import glob
import json
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from fastclust.cli.tables.table import Table, listing, prefixed_errors, unique_names
from fastclust.cli.tables.vectors import vector_widths

PARQUET_SUFFIXES = (".parquet", ".pq")
_UNNAMED_INDEX = re.compile(r"(__index_level_\d+__)?")
_RANGE_INDEX = "__index_level_0__"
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


def _read_errors(name: object) -> AbstractContextManager[None]:
    prefix = f"{name} is not a readable Parquet file"
    return prefixed_errors(prefix, pl.exceptions.PolarsError, json.JSONDecodeError)


def _scan(part: Path | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(part, glob=False, hive_partitioning=False)


def _partition(folders: tuple[str, ...]) -> dict[str, str | None]:
    """The columns that folders such as year=2020 stand for."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _as_integers_if_exact(values: pl.Series) -> pl.Series:
    """Integers, unless that would change how one is spelt. Polars would read the partition 007 as 7."""
    integers = values.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(values) else values


def _merged_schema(schema: dict[str, Any], other: dict[str, Any], part: object) -> dict[str, Any]:
    """The schema of two parts together, which must agree.

    They may differ in two ways: pandas stores an index only in some parts, and gives no type to a column
    that is empty in one.
    """
    merged = {}
    differing = []
    for name in schema | other:
        types = [side[name] for side in (schema, other) if side.get(name, pl.Null) != pl.Null] or [pl.Null()]
        is_absent = not ((name in schema and name in other) or _UNNAMED_INDEX.fullmatch(name))
        merged[name] = types[0]
        if is_absent or types[0] != types[-1]:
            differing.append(name)
    if differing:
        raise ValueError(f"{part} differs from the first part in the columns {listing(differing)}")
    return merged


class ParquetTable:
    """The schema and the parts, without the rows. A given `content` is read in place of the file."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        path = path.absolute()
        self.name = path.name
        self.parts: list[Path | bytes] = []
        self.starts = [0]  # the first row of each part, and then the number of rows
        self.schema: dict[str, Any] = {}
        self._scan_parts(path, content)
        self.names = dict(zip(self.schema, unique_names(self.schema), strict=True))  # by stored name
        self.widths: dict[str, int] = {}
        with _read_errors(self.name):
            self._read_pandas_index()
            for part in self.parts:
                unmeasured = _scan(part).rename(self.names, strict=False).drop(list(self.widths))
                self.widths |= vector_widths(unmeasured)
        self.shape = self.starts[-1], sum(self.widths.get(name, 1) for name in self.names.values())

    def _scan_parts(self, path: Path, content: bytes | None) -> None:
        """Find the parts that have rows, their common schema, and each one's values of the partition keys."""
        partitions = []
        for file in parts_of(path):
            part = file if content is None else content
            name = file.relative_to(path.parent)
            with _read_errors(name):
                stored = _scan(part).collect_schema()
                n_rows = _scan(part).select(pl.len()).collect().item()
            if not n_rows:
                continue
            partition = {
                key: value for key, value in _partition(name.parts[1:-1]).items() if key not in stored
            }
            schema = dict(stored) | dict.fromkeys(partition, pl.String())
            self.schema = _merged_schema(self.schema, schema, name) if self.parts else schema
            partitions.append(partition)
            self.parts.append(part)
            self.starts.append(self.starts[-1] + n_rows)
        if not self.parts:
            raise ValueError(f"{self.name} has no rows")
        self.partitions = [
            _as_integers_if_exact(pl.Series(key, [partition[key] for partition in partitions], pl.String))
            for key in partitions[0]
        ]
        self.schema |= {values.name: values.dtype for values in self.partitions}

    def _read_pandas_index(self) -> None:
        """Find the columns that hold pandas' index, and the metadata that an output should keep."""
        text = pl.read_parquet_metadata(self.parts[0]).get("pandas", "{}")
        pandas = json.loads(text)
        entries = pandas.get("index_columns", [])
        self.index = [
            name
            for stored, name in self.names.items()
            if stored in entries or _UNNAMED_INDEX.fullmatch(stored)
        ]
        self.metadata = {"pandas": text} if pandas and len(self.parts) == 1 else {}
        # Of an evenly spaced index, pandas stores only the start and the step.
        ranges = [entry for entry in entries if isinstance(entry, dict)] if self.metadata else []
        self.range = next((entry for entry in ranges if (entry["start"], entry["step"]) != (0, 1)), None)

    def read(self, start: int, stop: int) -> Table:
        frames = []
        first_part = np.searchsorted(self.starts, start, "right") - 1
        for i in range(first_part, np.searchsorted(self.starts, stop)):
            first = max(start, self.starts[i])
            with _read_errors(self.name):
                rows = _scan(self.parts[i]).slice(first - self.starts[i], stop - first).collect()
            rows = rows.hstack([values.new_from_index(i, len(rows)) for values in self.partitions])
            absent = pl.Series([None]).new_from_index(0, len(rows))
            columns = {
                name: rows.get_column(stored, default=absent).cast(self.schema[stored])
                for stored, name in self.names.items()
            }
            frames.append(pl.DataFrame(columns))
        table = Table(self.name, pl.concat(frames), np.arange(start, stop) + 1, "row", widths=self.widths)
        table.stored_names = list(self.names)
        table.metadata = self.metadata
        table.not_features = dict.fromkeys(self.index, "pandas' index")
        if self.range is not None and _RANGE_INDEX not in self.names:
            index = self.range["start"] + self.range["step"] * np.arange(start, stop)
            table.cells = table.cells.with_columns(pl.Series(_RANGE_INDEX, index))
            table.stored_names.append(_RANGE_INDEX)
            table.not_features[_RANGE_INDEX] = "pandas' index"
        return table
