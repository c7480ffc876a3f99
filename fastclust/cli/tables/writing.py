"""Writing tables, so that no cell can run as a formula."""

import gzip
import json
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fastclust.cli.tables.numbers import is_missing, is_number
from fastclust.cli.tables.table import Table, unique_names
from fastclust.runtime.checks import Array
from fastclust.runtime.files import replacing
from fastclust.runtime.threads import map_items

_JSON_FORMATS = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
_FORMATS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", *_JSON_FORMATS, ".parquet", ".npy")


def require_writable_format(path: Path) -> None:
    if not path.name.lower().endswith(_FORMATS):
        raise ValueError(f"--output must end in one of {', '.join(_FORMATS)}; got {path.name}")


def require_writable_columns(path: Path | None, table: Table) -> None:
    if path is not None and path.suffix.lower() not in (".parquet", ".npy"):
        for name, dtype in table.cells.schema.items():
            if not has_text_form(dtype):
                raise ValueError(f"column {name!r} cannot be written as text: give --output a .parquet file")


def has_text_form(dtype: Any) -> bool:
    """Whether values can be written as text.

    Bytes cannot. Nor can extension types: pandas stores the period 2020-01 as 600.
    """
    if isinstance(dtype, pl.Struct):
        return all(has_text_form(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return has_text_form(dtype.inner)
    return dtype != pl.Binary and not isinstance(dtype, getattr(pl, "BaseExtension", ()))


def write_labelled(path: Path, table: Table, labels: Array) -> None:
    """Every row and column, and then the labels, with -1 left empty. A .npy file gets the labels alone."""
    if path.suffix.lower() == ".npy":
        return write_array(path, labels)
    cells = with_labels(table, labels)
    if table.objects is None or not path.name.lower().endswith(_JSON_FORMATS):
        return write_frames(path, [cells], table.delimiter, table.metadata)
    # Add the label to each JSON object's own text, so that nothing else in it changes.
    with replacing(path) as draft, _opened(draft) as file:
        for text, label in zip(table.objects, cells[:, -1], strict=True):
            start = text[:-1].rstrip()
            comma = "" if start == "{" else ", "
            file.write(f'{start}{comma}"{cells.columns[-1]}": {json.dumps(label)}}}\n'.encode())


def with_labels(table: Table, labels: Array) -> pl.DataFrame:
    name = unique_names([*table.cells.columns, "cluster"])[-1]
    cells = table.cells.with_columns(pl.Series(name, labels).replace(-1, None))
    cells.columns = [*(table.stored_names or table.cells.columns), name]
    return cells


def _opened(path: Path) -> Any:
    return (gzip.open if path.name.lower().endswith(".gz") else open)(path, "wb")


def write_array(path: Path, array: Array) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.save(file, array)


def write_frames(
    path: Path,
    frames: Iterable[pl.DataFrame],
    delimiter: str | None = None,
    metadata: dict[str, str] | None = None,
) -> None:
    """Write the frames as one table. A .csv file keeps a semicolon `delimiter`, for decimal commas."""
    name = path.name.lower()
    with replacing(path) as draft:
        if name.endswith(".parquet"):
            return _write_parquet(draft, frames, metadata)
        separator = "\t"
        if name.removesuffix(".gz").endswith(".csv"):
            separator = ";" if delimiter == ";" else ","
        with _opened(draft) as file:
            for number, cells in enumerate(frames):
                if name.endswith(_JSON_FORMATS):
                    cells.write_ndjson(file)
                else:
                    _write_text(file, cells, separator, header=number == 0)


def _write_parquet(path: Path, frames: Iterable[pl.DataFrame], metadata: dict[str, str] | None) -> None:
    """Polars cannot append to a file, so the frames wait on disk."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        parts = []
        for number, cells in enumerate(frames):
            parts.append(Path(folder, f"{number}.parquet"))
            cells.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(
            path, metadata=metadata or None
        )


def _write_text(file: Any, cells: pl.DataFrame, delimiter: str, *, header: bool) -> None:
    header_cells = _as_text(pl.Series(cells.columns))
    names = header_cells.to_list() if header_cells.is_unique().all() else unique_names(header_cells)
    columns = dict(zip(names, map_items(_as_text, cells.get_columns()), strict=True))
    pl.DataFrame(columns).write_csv(file, separator=delimiter, include_header=header)


def _as_text(cells: pl.Series) -> pl.Series:
    """A column as it is written. An apostrophe makes a spreadsheet take a would-be formula as text."""
    if cells.dtype.is_nested():
        objects = cells.to_frame("v").to_struct().struct.json_encode()
        return objects.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)
    if cells.dtype == pl.Duration:
        cells = cells.dt.to_string("iso")
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    # Narrow down to the cells that start as a formula does and are not numbers, cheapest test first.
    rows = (cells.cast(pl.Float64, strict=False).is_null() & cells.is_not_null()).arg_true()
    rows = rows.filter(cells.gather(rows).str.contains(r"^\s*[-=+@]")) if len(rows) else rows
    if not len(rows):
        return cells
    suspects = cells.gather(rows)
    rows = rows.filter(~(is_number(suspects) | is_missing(suspects)))
    return cells.scatter(rows, "'" + cells.gather(rows)) if len(rows) else cells
