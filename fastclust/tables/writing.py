"""Writing tables, so that no cell can run as a formula."""

import gzip
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fastclust.runtime.checks import Array
from fastclust.runtime.files import replacing
from fastclust.runtime.threads import map_items
from fastclust.tables.numbers import is_missing, is_number
from fastclust.tables.table import Table, unique_names

_FORMATS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", ".npy")


def require_writable_format(path: Path) -> None:
    if not path.name.lower().endswith(_FORMATS):
        raise ValueError(f"--output must end in one of {', '.join(_FORMATS)}; got {path.name}")


def write_labelled(path: Path, table: Table, labels: Array) -> None:
    """Every row and column, and then the labels, with -1 left empty. A .npy file gets the labels alone."""
    if path.suffix.lower() == ".npy":
        return write_array(path, labels)
    write_frames(path, [with_labels(table.cells, labels)], table.delimiter)


def with_labels(cells: pl.DataFrame, labels: Array) -> pl.DataFrame:
    name = unique_names([*cells.columns, "cluster"])[-1]
    return cells.with_columns(pl.Series(name, labels).replace(-1, None))


def write_array(path: Path, array: Array) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.save(file, array)


def write_frames(path: Path, frames: Iterable[pl.DataFrame], delimiter: str | None = None) -> None:
    """Write one after another. A .csv file keeps a semicolon as its `delimiter`, for decimal commas' sake."""
    name = path.name.lower()
    with replacing(path) as draft:
        if name.endswith(".parquet"):
            return _write_parquet(draft, frames)
        separator = (
            "\t" if not name.removesuffix(".gz").endswith(".csv") else ";" if delimiter == ";" else ","
        )
        with (gzip.open if name.endswith(".gz") else open)(draft, "wb") as file:
            for number, cells in enumerate(frames):
                _write_text(file, cells, separator, header=number == 0)


def _write_parquet(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    """Polars cannot append to a file, so the frames wait on disk."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        parts = []
        for number, cells in enumerate(frames):
            parts.append(Path(folder, f"{number}.parquet"))
            cells.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path)


def _write_text(file: Any, cells: pl.DataFrame, delimiter: str, *, header: bool) -> None:
    if nested := [
        name for name, dtype in cells.schema.items() if dtype.is_nested() or dtype in (pl.Binary, pl.Duration)
    ]:
        raise ValueError(f"column {nested[0]!r} cannot be written as text: give --output a .parquet file")
    names = unique_names(_as_text(pl.Series(cells.columns)))
    columns = dict(zip(names, map_items(_as_text, cells.get_columns()), strict=True))
    pl.DataFrame(columns).write_csv(file, separator=delimiter, include_header=header)


def _as_text(cells: pl.Series) -> pl.Series:
    """An apostrophe before a would-be formula makes a spreadsheet take it as text."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    rows = (cells.cast(pl.Float64, strict=False).is_null() & cells.is_not_null()).arg_true()
    rows = rows.filter(cells.gather(rows).str.contains(r"^\s*[-=+@]")) if len(rows) else rows
    if not len(rows):
        return cells
    suspects = cells.gather(rows)
    rows = rows.filter(~(is_number(suspects) | is_missing(suspects)))
    return cells.scatter(rows, "'" + cells.gather(rows)) if len(rows) else cells
