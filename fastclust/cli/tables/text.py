"""Delimited text as a `Table`. Polars parses it at every size."""

import codecs
import re
from contextlib import suppress

import numpy as np
import polars as pl

from fastclust.cli.tables.assembly import named_table, table_of
from fastclust.cli.tables.comments import has_comment_mark
from fastclust.cli.tables.dialects import (
    Parse,
    best_parse,
    find_delimiter,
    has_escapes,
    require_one_quoting,
)
from fastclust.cli.tables.layout import Layout, find_layout
from fastclust.cli.tables.numbers import are_mostly_numbers
from fastclust.cli.tables.records import ALIGNED, Dialect, columns_of
from fastclust.cli.tables.table import Options, Table
from fastclust.cli.tables.vectors import with_vectors_decoded

_LINE = rb"(?:[^\r\n]*+(?:\r\n?|\n|\Z))"
# The sample that shows the dialect: the comments at the top, 30 lines, and up to 220 more short lines.
_HEAD = re.compile(
    rb"(?:(?=[#%])" + _LINE + rb"){,5000}" + _LINE + rb"{,30}(?:[^\r\n]{,2000}+(?:\r\n?|\n)){,220}"
)
_UNDIRECTED = re.compile(r"(?i)% *(sym|bip)\b|(#.*\n)*# *undirected graph")  # as KONECT and SNAP say it
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?(e[-+]?\d+)?$"


def decoded(content: bytes, encoding: str) -> str:
    """The text, without a byte order mark."""
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known text encoding") from None
    except UnicodeError:
        raise ValueError(
            f"it is not {encoding.upper()} text. Give its encoding, such as --encoding cp1252 "
            "(Windows, Latin-1) or --encoding utf-16"
        ) from None


def read_text(name: str, suffix: str, content: bytes, options: Options, verbatim: bool) -> Table:
    """Find the dialect and the layout from the first lines, and require every line to agree with them."""
    if options.encoding.lower() not in ("utf-8", "utf8"):
        content = decoded(content, options.encoding).encode()
    content = content.removeprefix(codecs.BOM_UTF8)
    if stated := re.match(rb'"?sep=(.)"?[\r\n]', content):  # as Excel writes and reads it
        options = options._replace(delimiter=options.delimiter or stated[1].decode(), skip=options.skip or 1)
    start = _line_start(content, (options.skip or 0) + 1)
    stop = _end_of(_HEAD, content, start)
    head = decoded(content[start:stop], "utf-8")
    is_whole = stop == len(content)
    if not is_whole and head.count('"') % 2:  # the sample ends inside a quoted field
        head = head.rstrip() + '"'
    parse = find_delimiter(head, suffix, options)
    layout = find_layout(parse.records, options)

    cells = None
    if _is_standard(content, _line_start(content, layout.first_line), parse.dialect):
        cells = _read_standard(content, parse, layout, options, verbatim)
    if cells is not None:
        is_row = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        lines = np.flatnonzero(is_row.to_numpy()) + layout.first_line
        table = named_table(name, cells if is_row.all() else cells.filter(is_row), lines, layout)
    else:
        text = head
        if not is_whole:
            text = decoded(content[start:], "utf-8")
            parse = best_parse(text, parse.dialect.delimiter, options)
        require_one_quoting(text, parse, options)
        table = table_of(name, parse.records, layout, options)
        if parse.dialect.delimiter == ALIGNED:
            _refuse_gaps_in_aligned_rows(parse, layout)
    table.delimiter = parse.dialect.delimiter
    table.is_undirected = bool(_UNDIRECTED.match(head))
    return with_vectors_decoded(table)


def _line_start(content: bytes, line: int) -> int:
    """The offset of a line, counting lines from 1."""
    return _end_of(re.compile(_LINE + b"{,%d}" % min(line - 1, len(content))), content, 0)


def _end_of(pattern: re.Pattern[bytes], content: bytes, start: int) -> int:
    return match.end() if (match := pattern.match(content, start)) else start


def _refuse_gaps_in_aligned_rows(parse: Parse, layout: Layout) -> None:
    """Refuse a short row of numbers, unless its alignment shows that the missing cells are its last."""
    rows = parse.rows.filter(pl.col("line") >= layout.first_line)
    short = rows.filter(pl.col("fields").list.len() < layout.width, pl.col("text").str.contains(r"\S\s\s+\S"))
    column_ends = [word.end() for word in re.finditer(r"\S+", rows["text"][0])]
    for line, text, cells in short.select("line", "text", "fields").iter_rows():
        lines_up = column_ends[len(cells) - 1 : len(cells)] == [len(text.rstrip())]
        if not lines_up and are_mostly_numbers(pl.Series(cells)):
            raise ValueError(
                f"line {line} has {len(cells)} fields, but the table has {layout.width} columns, and "
                "spaces do not show which is empty. Write NA there, or give another --delimiter"
            )


def _is_standard(content: bytes, start: int, dialect: Dialect) -> bool:
    """Whether the text from `start` on has only the quotes and line ends of RFC 4180."""
    delimiter, quoting = dialect
    if quoting != "double" or not delimiter.isascii() or has_escapes(content, delimiter):
        return False
    ordinary = rb'[^%b"\r\n]' % re.escape(delimiter.encode())
    irregular = {
        b"\r": rb"\r[^\n]",  # a carriage return alone
        b'"': rb'"(?<=%b")%b' % (ordinary, ordinary),  # a quote in the middle of a field
    }
    if delimiter == ALIGNED:
        irregular[b"\t"] = b"\t"
    # `find` is ten times as fast as `search`, and most files have none of these marks.
    present = (pattern for mark, pattern in irregular.items() if content.find(mark, start) >= 0)
    return not any(re.compile(pattern).search(content, start) for pattern in present)


def _read_standard(
    content: bytes, head: Parse, layout: Layout, options: Options, verbatim: bool
) -> pl.DataFrame | None:
    """One row for each line, from Polars' CSV reader.

    Returns None if some lines need `Dialect.split`, which takes eight times as long.
    """
    delimiter = head.dialect.delimiter
    sample = columns_of(head.rows.filter(pl.col("line") >= layout.first_line), layout.width)
    numeric = [sample.columns[i] for i in np.flatnonzero(layout.is_numeric)]
    may_convert = not verbatim and options.decimal != "," and delimiter != ";"
    attempts: list[list[str]] = [[]]  # the columns to read as floats; the last resort is to read all as text
    if may_convert and numeric and all(sample[name].str.contains(_PLAIN_NUMBER).all() for name in numeric):
        attempts.insert(0, numeric)
    # Searching the cells for padding and line ends adds a fifth to the time.
    # It is needed only if the rows have a space, a tab or a quote.
    body_start = _line_start(content, layout.first_line)
    needs_search = any(
        content.find(mark.encode(), body_start) >= 0 for mark in ' \t"' if mark not in delimiter
    )
    for float_columns in attempts:
        schema = dict.fromkeys(sample.columns, pl.String) | dict.fromkeys(float_columns, pl.Float64)
        with suppress(pl.exceptions.PolarsError, OSError):
            cells = pl.read_csv(
                content,
                has_header=False,
                separator=delimiter[0],
                skip_lines=layout.first_line - 1,
                schema=schema,
                null_values="" if needs_search else None,
            )
            texts = cells.select(pl.col(pl.String)) if needs_search else pl.DataFrame()
            is_padded_or_joined = any(column.str.contains(r"^[ \t]|[\r\n]").any() for column in texts)
            has_comments = cells.dtypes[0] == pl.String and has_comment_mark(cells[:, 0], options).any()
            has_gaps = delimiter == ALIGNED and any(column.has_nulls() for column in cells)
            return None if is_padded_or_joined or has_comments or has_gaps else cells
    return None
