"""Delimited text. DuckDB names the separator. The `csv` module reads rows, and Polars large files."""

import codecs
import contextlib
import csv
import functools
import io
import re
import tempfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from fastclust.runtime.checks import Array
from fastclust.tables.layout import Record
from fastclust.tables.records import HEAD, table_of
from fastclust.tables.table import Table, listing

_LARGE = 2**20  # bytes
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_END = "\0\1"  # a last line, which an unclosed quote would swallow
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"(?<=[;\t]) ?-?[\d. ]*,\d+ ?%?(?=[;\t]|$)|^-?[\d. ]*,\d+ ?%?(?=[;\t])")


def lines_of(name: str, content: bytes, encoding: str) -> Iterator[str]:
    """The lines, with their ends."""
    try:
        encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        yield from io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known text encoding") from None
    except UnicodeError:
        raise ValueError(
            f"{name} is not {encoding.removesuffix('-sig').upper()} text. Give its encoding, such as "
            "--encoding cp1252 (Windows, Latin-1) or --encoding utf-16"
        ) from None


def read_text(
    name: str,
    content: bytes,
    *,
    delimiter: str | None,
    encoding: str,
    skip: int | None,
    header: bool | None,
    verbatim: bool,
) -> Table:
    """Unless cells must stay `verbatim`, a large file's plain numbers are parsed as they are read."""
    if delimiter is None:
        delimiter = _sniff(list(islice(lines_of(name, content, encoding), skip or 0, (skip or 0) + HEAD)))
    if len(delimiter := _NAMED_DELIMITERS.get(delimiter, delimiter)) != 1 or delimiter in '"\r\n':
        raise ValueError(f"--delimiter must be one character, 'tab' or 'space'; got {delimiter!r}")
    is_large = len(content) > _LARGE and codecs.lookup(encoding).name == "utf-8" and delimiter.isascii()
    shortcut = functools.partial(_read_regular, content, delimiter, verbatim) if is_large else None
    table = table_of(
        name, _records(name, lines_of(name, content, encoding), delimiter), skip, header, shortcut
    )
    table.delimiter = delimiter
    if b'"' in content and (lines := _runaway_quotes(table, delimiter)):
        table.notes.append(
            f"A quote runs over several lines that look like rows, and makes them one: from line "
            f"{listing(lines, 5)}."
        )
    return table


def _runaway_quotes(table: Table, delimiter: str) -> list[int]:
    """The lines of rows that have a whole row's separators in one cell, for each line break in it."""
    rows = np.append(np.flatnonzero(np.diff(table.lines) > 1), len(table) - 1)
    is_runaway, n_between = np.zeros(len(rows), bool), max(table.cells.width - 1, 1)
    for cells in table.cells[rows].select(pl.col(pl.String).fill_null("")):
        n_breaks, n_delimiters = (cells.str.count_matches(mark, literal=True) for mark in ("\n", delimiter))
        is_runaway |= ((n_breaks > 0) & (n_delimiters >= n_breaks * n_between)).to_numpy()
    return table.lines[rows[is_runaway]].tolist()


def _sniff(lines: list[str]) -> str:
    lines = [line.strip("\r\n") for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    lines = [_DECIMAL_COMMA.sub("0", line) for line in lines]  # DuckDB would split these
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        (sample := Path(folder, "sample.csv")).write_text("\n".join(lines) + "\n", "utf-8")
        query = "SELECT Delimiter, len(Columns) FROM sniff_csv(?, null_padding = true, strict_mode = false)"
        try:
            ((delimiter, n_columns),) = database.execute(query, [str(sample)]).fetchall()
        except duckdb.Error:
            raise ValueError("the separator of the fields is not clear: give --delimiter") from None
    # DuckDB does not try spaces, which separate the fields of many edge lists and arrays.
    counts = {len(line.split()) for line in lines[len(lines) // 2 :]}
    return " " if n_columns == 1 and len(counts) == 1 and counts != {1} else delimiter


def _records(name: str, lines: Iterator[str], delimiter: str) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader, start = csv.reader(chain(lines, [_END]), delimiter=delimiter, skipinitialspace=True), 1
    for fields in reader:
        if fields and fields[-1].endswith(_END):
            if fields != [_END]:
                raise ValueError(f"{name}: a quote that opens in line {start} is never closed")
            return
        yield start, fields
        start = reader.line_num + 1


def _read_regular(
    content: bytes, delimiter: str, verbatim: bool, names: list[str], first_rows: list[Record]
) -> tuple[pl.DataFrame, Array] | None:
    """The rows of a file that has one to each line, and nothing else that needs care."""
    first_line, cells = first_rows[0][0], pl.DataFrame()
    plain = {
        name: pl.Float64
        for name, *sample in zip(names, *(fields for _, fields in first_rows), strict=False)
        if not verbatim and delimiter != ";" and all(map(_PLAIN_NUMBER.fullmatch, sample))
    }
    for types in [plain, {}] if plain else [{}]:
        schema = dict.fromkeys(names, pl.String) | types
        with contextlib.suppress(pl.exceptions.PolarsError):
            cells = pl.read_csv(
                content, has_header=False, separator=delimiter, skip_lines=first_line - 1, schema=schema
            )
            break
    needs_care = (b'"' in content or b"#" in content) and any(
        found.item() for found in cells.select(pl.col(pl.String).str.contains(r'[\r\n]|^#|^ +"').any())
    )
    is_aligned = delimiter == " " and any(column.has_nulls() for column in cells)
    if cells.is_empty() or needs_care or is_aligned or re.search(rb"\r[^\n]", content[:_LARGE]):
        return None
    blanks = pl.col(pl.String).fill_null("").str.strip_chars() == "", pl.col(pl.Float64).is_null()
    kept, lines = ~cells.select(pl.all_horizontal(blanks)).to_series(), np.arange(len(cells)) + first_line
    return (cells, lines) if kept.all() else (cells.filter(kept), lines[kept.to_numpy()])
