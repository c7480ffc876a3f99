"""A Parquet file, or a folder of parts, as one table of which any range of rows can be read."""

import glob
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from fastclust.tables.table import Table, listing, unique_names
from fastclust.tables.vectors import vector_widths

PARQUET_SUFFIXES = (".parquet", ".pq")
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


class ParquetTable:
    """The `content` of a file, if it is given, is read in place of the file."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        path = path.absolute()
        self.name, self.parts, self.starts = path.name, list[Path | bytes](), [0]
        schemas, partitions = [], []
        for file in parts_of(path):
            part, name = file if content is None else content, file.relative_to(path.parent)
            with _errors(name):
                schema, n_rows = _scan(part).collect_schema(), _scan(part).select(pl.len()).collect().item()
            if not n_rows:
                continue
            partitions.append({k: v for k, v in _partition(name.parts[1:-1]).items() if k not in schema})
            schemas.append(dict(schema) | dict.fromkeys(partitions[-1], pl.String()))
            if odd := [
                key for key in schemas[0] | schemas[-1] if schemas[0].get(key) != schemas[-1].get(key)
            ]:
                raise ValueError(f"{name} differs from the first part in the columns {listing(odd)}")
            self.parts.append(part)
            self.starts.append(self.starts[-1] + n_rows)
        if not self.parts:
            raise ValueError(f"{self.name} has no rows")
        self.partitions = [_typed(pl.Series(k, [p[k] for p in partitions], pl.String)) for k in partitions[0]]
        self.names = names = dict(zip(schemas[0], unique_names(schemas[0]), strict=True))
        with _errors(self.name):
            index = json.loads(pl.read_parquet_metadata(self.parts[0]).get("pandas", "{}"))
            self.widths: dict[str, int] = {}
            for part in self.parts:
                self.widths |= vector_widths(_scan(part).rename(names, strict=False).drop(list(self.widths)))
        self.index = [
            names[name]
            for name in names
            if name in index.get("index_columns", []) or re.fullmatch(r"__index_level_\d+__", name)
        ]
        self.shape = self.starts[-1], sum(self.widths.get(name, 1) for name in names.values())

    def read(self, start: int, stop: int) -> Table:
        frames = []
        for at in range(np.searchsorted(self.starts, start, "right") - 1, np.searchsorted(self.starts, stop)):
            first = max(start, self.starts[at])
            with _errors(self.name):
                rows = _scan(self.parts[at]).slice(first - self.starts[at], stop - first).collect()
            rows = rows.hstack([values.new_from_index(at, len(rows)) for values in self.partitions])
            frames.append(pl.DataFrame([rows[stored].alias(name) for stored, name in self.names.items()]))
        table = Table(self.name, pl.concat(frames), np.arange(start, stop) + 1, "row", widths=self.widths)
        table.stored_names = list(self.names)
        table.not_features = dict.fromkeys(self.index, "pandas' index")
        return table
