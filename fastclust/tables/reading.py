"""Any file as a `Table`, by its suffix."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fastclust.runtime import checks
from fastclust.runtime.files import open_npy
from fastclust.runtime.integers import unrounded
from fastclust.tables.dialects import DELIMITERS
from fastclust.tables.matrix_market import read_matrix, sparse_table
from fastclust.tables.table import Options, Table, unique_names
from fastclust.tables.text import decoded, read_text
from fastclust.tables.workbooks import read_workbook

PARQUET_SUFFIXES = (".parquet", ".pq")


def read_table(path: Path, *, verbatim: bool = True, **given: Any) -> Table:
    """Read a file, or standard input for "-". Unless `verbatim`, numbers may lose their spelling."""
    options = _checked(Options(**given))
    name, suffix = name_of(path), Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".npy":
        return array_table(name, open_npy(path))
    if suffix in (".xls", ".ods", ".npz", ".zip"):
        raise ValueError(f"{name}: {suffix} files are not read; save it as .csv, .xlsx, .parquet or .npy")
    content = _content(path)
    if suffix in PARQUET_SUFFIXES:
        table = _read_parquet(name, content)
    elif suffix == ".mtx":
        matrix = read_matrix(name, content)
        table = array_table(name, matrix) if isinstance(matrix, np.ndarray) else sparse_table(name, matrix)
    elif suffix in (".xlsx", ".xlsm"):
        with _naming(name):
            table = read_workbook(name, content, options)
    else:
        with _naming(name):
            table = read_text(name, suffix, content, options, verbatim)
    table.decimal = options.decimal
    return table


def _checked(options: Options) -> Options:
    checks.as_choice(options.decimal or ".", "--decimal", (".", ","))
    checks.as_choice(options.quoting or "none", "--quoting", ("double", "backslash", "none"))
    if options.delimiter is None:
        return options
    delimiter = {**DELIMITERS, "\\t": "\t"}.get(options.delimiter, options.delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"--delimiter must be one character, 'tab' or 'space'; got {delimiter!r}")
    return options._replace(delimiter=delimiter)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def read_lines(path: Path, encoding: str) -> Table:
    """One column, "text", with a row for each line."""
    with _naming(name_of(path)):
        lines = [line.rstrip("\n") for line in io.StringIO(decoded(_content(path), encoding), newline=None)]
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
