"""Any file as a `Table`, by its suffix."""

import gzip
import io
import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fastclust.cli.tables.dialects import DELIMITERS
from fastclust.cli.tables.json_lines import JSON_SUFFIXES, read_json_lines, starts_with_object
from fastclust.cli.tables.matrix_market import read_matrix, sparse_table
from fastclust.cli.tables.parquet import PARQUET_SUFFIXES, ParquetTable
from fastclust.cli.tables.table import Options, Table, positional_names, prefixed_errors
from fastclust.cli.tables.text import decoded, read_text
from fastclust.runtime import checks
from fastclust.runtime.files import open_npy
from fastclust.runtime.memory import require_memory

_GZIP_MAGIC = b"\x1f\x8b"


def read_table(path: Path, *, verbatim: bool = True, **given: Any) -> Table:
    """Read a file, a folder, or standard input for "-". Only `verbatim` keeps numbers as spelt."""
    options = _checked(Options(**given))
    name = _name_of(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".npy":
        return array_table(name, open_npy(path))
    if suffix in (".xls", ".ods", ".npz", ".zip"):
        raise ValueError(f"{name}: {suffix} files are not read; save it as .csv, .xlsx, .parquet or .npy")
    content = b"" if path.is_dir() else _content(path)
    if path.is_dir() or suffix in PARQUET_SUFFIXES:
        parquet = ParquetTable(path, content or None)
        table = parquet.read(0, parquet.shape[0])
    elif suffix in JSON_SUFFIXES or (starts_with_object(content) and options.delimiter is None):
        with prefixed_errors(name, ValueError):
            table = read_json_lines(name, decoded(content, options.encoding), options.skip or 0)
    elif suffix == ".mtx":
        matrix = read_matrix(name, content)
        table = array_table(name, matrix) if isinstance(matrix, np.ndarray) else sparse_table(name, matrix)
    elif suffix in (".xlsx", ".xlsm"):
        from fastclust.cli.tables.workbooks import read_workbook

        with prefixed_errors(name, ValueError):
            table = read_workbook(name, content, options)
    else:
        with prefixed_errors(name, ValueError):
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


def read_lines(path: Path, encoding: str) -> Table:
    """One column, "text", with a row for each line; or the records, if the lines are JSON."""
    content = _content(path)
    name = _name_of(path)
    with prefixed_errors(name, ValueError):
        if starts_with_object(content):
            return read_json_lines(name, decoded(content, encoding))
        lines = [line.rstrip("\n") for line in io.StringIO(decoded(content, encoding), newline=None)]
    return Table(name, pl.DataFrame({"text": lines}, {"text": pl.String}), np.arange(len(lines)) + 1)


def _name_of(path: Path) -> str:
    return "standard input" if str(path) == "-" else path.name


def array_table(name: str, array: checks.Array) -> Table:
    """An array as a table. Integers stay integers, since they may name nodes."""
    given = array[:, None] if array.ndim == 1 else array
    checked = checks.as_rows(given, name)
    rows = given if given.dtype.kind in "iu" else checked
    rows = np.ascontiguousarray(rows, rows.dtype.newbyteorder("="))
    cells = pl.from_numpy(rows, positional_names(rows.shape[1]), orient="row")
    return Table(name, cells, np.arange(len(rows)) + 1, unit="row", is_array=True)


def dense_table(table: Table) -> Table:
    """Turn a table of a sparse matrix's entries into one of its rows. Return any other table unchanged."""
    if table.matrix is None:
        return table
    n_rows, n_columns = table.matrix.shape
    require_memory(
        (32 * n_rows + 2000) * n_columns,  # four copies, and what Polars and the names take for each column
        f"the {n_rows:,} x {n_columns:,} matrix in {table.name}, made dense,",
        "kmeans keeps it sparse, unless it must scale, choose, profile or plot columns",
    )
    return array_table(table.name, table.matrix.toarray())


def _content(path: Path) -> bytes:
    content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    with prefixed_errors(f"{_name_of(path)} is a damaged gzip file", EOFError, zlib.error, gzip.BadGzipFile):
        return gzip.decompress(content) if content.startswith(_GZIP_MAGIC) else content
