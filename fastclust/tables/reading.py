"""Any file as a `Table`, by its suffix."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from fastclust.runtime import checks
from fastclust.runtime.files import open_npy
from fastclust.runtime.integers import unrounded
from fastclust.tables.records import table_of
from fastclust.tables.table import Table, find_column, unique_names
from fastclust.tables.text import lines_of, read_text

PARQUET_SUFFIXES = (".parquet", ".pq")


def read_table(
    path: Path,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    skip: int | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    verbatim: bool = True,
) -> Table:
    """Read a file, or standard input for "-". Unless `verbatim`, numbers may lose their spelling."""
    if decimal is not None:
        checks.as_choice(decimal, "--decimal", (".", ","))
    name, suffix = name_of(path), Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".npy":
        return array_table(name, open_npy(path))
    if suffix in (".xls", ".ods", ".npz", ".zip"):
        raise ValueError(f"{name}: {suffix} files are not read; save it as .csv, .xlsx, .parquet or .npy")
    content = _content(path)
    if suffix in PARQUET_SUFFIXES:
        table = _read_parquet(name, content)
    elif suffix == ".mtx":
        table = _read_matrix_market(name, content)
    elif suffix in (".xlsx", ".xlsm"):
        table = _read_workbook(name, content, sheet, skip, header, decimal or ".")
    else:
        how = {"delimiter": delimiter, "encoding": encoding, "skip": skip, "header": header}
        table = read_text(name, content, verbatim=verbatim or decimal == ",", **how)  # type: ignore[arg-type]
    table.decimal = decimal
    return table


def read_lines(path: Path, encoding: str) -> Table:
    """One column, "text", with a row for each line."""
    lines = [line.rstrip("\r\n") for line in lines_of(name_of(path), _content(path), encoding)]
    return Table(name_of(path), pl.DataFrame({"text": lines}, {"text": pl.String}), np.arange(len(lines)) + 1)


def name_of(path: Path) -> str:
    return "standard input" if str(path) == "-" else path.name


def array_table(name: str, array: checks.Array) -> Table:
    """Integers that a float would round stay integers, since they may name nodes."""
    given = array[:, None] if array.ndim == 1 else array
    rows = unrounded(given, checks.as_rows(given, name))
    rows = np.ascontiguousarray(rows, rows.dtype.newbyteorder("="))
    cells = pl.from_numpy(rows, unique_names([""] * rows.shape[1]), orient="row")
    return Table(name, cells, np.arange(len(rows)) + 1, unit="row", is_array=True)


def _content(path: Path) -> bytes:
    content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    try:
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{name_of(path)} is a damaged gzip file: {error}") from None


@contextmanager
def parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{name} is not a readable Parquet file: {error}") from None


def _read_parquet(name: str, content: bytes) -> Table:
    with parquet_errors(name):
        cells = pl.read_parquet(content)
    if cells.is_empty():
        raise ValueError(f"{name} has no rows")
    cells.columns = unique_names(cells.columns)
    return Table(name, cells, np.arange(len(cells)) + 1, unit="row")


def _read_matrix_market(name: str, content: bytes) -> Table:
    """A sparse matrix is an edge list, whose nodes count from 1 as in the file. A dense one is rows."""
    from scipy.io import mmread

    try:
        matrix = mmread(io.BytesIO(content))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} is not a readable Matrix Market file: {error}") from None
    if isinstance(matrix, np.ndarray):
        return array_table(name, matrix)
    columns = {
        "source": matrix.row + 1,
        "target": matrix.col + 1,
        "weight": checks.as_numbers(matrix.data, name),
    }
    return Table(name, pl.DataFrame(columns), np.arange(matrix.nnz) + 1, unit="entry")


def _read_workbook(
    name: str, content: bytes, sheet: str | None, skip: int | None, header: bool | None, mark: str
) -> Table:
    """The sheet that was asked for, or else the one with the most cells."""
    from openpyxl import load_workbook

    try:
        workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise ValueError(f"{name} is not an .xlsx workbook") from None
    titles = [page.title for page in workbook.worksheets]
    sheets = {}
    for title in titles if sheet is None else [find_column(titles, sheet, f"--sheet: {name}", kind="sheet")]:
        workbook[title].reset_dimensions()  # which some programs write wrongly
        sheets[title] = [[_spelled(cell, mark) for cell in row] for row in workbook[title].values]
    title = max(sheets, key=lambda title: sum(map(len, sheets[title])))
    width = max(map(len, sheets[title]), default=0)
    records = ((line, row + [""] * (width - len(row))) for line, row in enumerate(sheets[title], 1))
    table = table_of(name, records, skip, header)
    table.unit, table.is_workbook = "row", True
    if len(sheets) > 1:
        table.notes.append(f"Read the largest sheet, {title!r}; --sheet overrides that.")
    return table


def _spelled(cell: object, mark: str) -> str:
    return "" if cell is None else str(cell).replace(".", mark) if isinstance(cell, float) else str(cell)
