"""A table from numbered records of text, which may come from a text file or a spreadsheet."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest

import numpy as np
import polars as pl

from fastclust.runtime.checks import Array
from fastclust.tables.layout import Record, find_layout, is_comment
from fastclust.tables.numbers import is_number, kind_of
from fastclust.tables.table import Table, listing, unique_names

HEAD = 200
_BATCH = 20_000

#: ``shortcut(names, first_rows)`` gives the cells and their lines, or None if the records must be read.
Shortcut = Callable[[list[str], list[Record]], tuple[pl.DataFrame, Array] | None]


def table_of(
    name: str,
    records: Iterator[Record],
    skip: int | None,
    header: bool | None,
    shortcut: Shortcut | None = None,
) -> Table:
    """Leave out titles, comments and blank rows, and pad short rows."""
    records = (record for record in records if record[0] > (skip or 0) and "".join(record[1]).strip())
    if not (head := list(islice(records, HEAD))):
        raise ValueError(f"{name} is empty" + f" after line {skip}" * bool(skip))
    layout = find_layout(head, header, skip is not None)
    titles, rows = head[: layout.start - (layout.header is not None)], head[layout.start :]
    if layout.header is None and header is None and titles and _may_be_short_header(titles[-1], rows):
        raise ValueError(
            f"{name}: line {titles[-1][0]} has fewer fields than the rows below it. If it is a title, give "
            f"--skip {titles[-1][0]}; if the rows have decimal commas, give --delimiter ';'"
        )
    given = layout.header or [""] * layout.width
    if has_row_names := _lacks_first_name(given, rows):
        given = ["", *given]
    names, comments = unique_names(given + [""] * (layout.width - len(given))), list[int]()
    body = _without_comments(chain(rows, records), len(names), comments)
    cells, lines = (shortcut and rows and shortcut(names, rows)) or _gather(name, names, body)
    if not len(lines):
        raise ValueError(f"{name} has a header, but no rows")
    n_named = max((position for position, text in enumerate(given, 1) if text.strip()), default=0)
    while cells.width > n_named and cells[:, -1].null_count() == len(lines):  # a separator ended each line
        cells = cells[:, :-1]
    table = Table(name, cells, lines)
    if n_titles := sum(not fields[0].startswith("#") for _, fields in titles):
        table.notes.append(
            f"Left out {n_titles} title line(s), up to line {titles[-1][0]}; --skip overrides that."
        )
    if layout.header is None:
        table.notes.append("There is no header, so columns go by position; --header overrides that.")
    elif has_row_names:
        table.notes.append("The header lacks one name, so the first column is taken to name the rows.")
    elif header is None and is_number(pl.Series(layout.header)).any():
        line = head[layout.start - 1][0]
        table.notes.append(
            f"Line {line} has a number, but is taken as the header; --no-header overrides that."
        )
    if comments:
        table.notes.append(f"Left out as comments, for starting with #: line {listing(comments, 5)}.")
    return table


def _lacks_first_name(header: list[str], rows: list[Record]) -> bool:
    """R writes no name above its row names, which are distinct."""
    if not rows or any(len(fields) != len(header) + 1 for _, fields in rows):
        return False
    firsts, lasts = (pl.Series([fields[end] for _, fields in rows]) for end in (0, -1))
    if is_number(firsts).all():
        return firsts.to_list() == [str(row + 1) for row in range(len(rows))] and (lasts != "").all()
    return firsts.is_unique().all() and kind_of(lasts) == "numbers"


def _without_comments(records: Iterator[Record], width: int, comments: list[int]) -> Iterator[Record]:
    """The lines of `comments` are noted as they pass."""
    for record in records:
        if is_comment(record[1], width):
            comments.append(record[0])
        else:
            yield record


def _may_be_short_header(title: Record, rows: list[Record]) -> bool:
    line, fields = title
    return (
        bool(rows) and rows[0][0] == line + 1 and len(fields) == len(rows[0][1]) - 1 and fields[0][:1] != "#"
    )


def _gather(name: str, names: list[str], records: Iterator[Record]) -> tuple[pl.DataFrame, Array]:
    width, schema = len(names), dict.fromkeys(names, pl.String)
    frames, lines = [pl.DataFrame(schema=schema)], [np.empty(0, int)]
    while batch := list(islice(records, _BATCH)):
        for line, fields in batch:
            if len(fields) > width and "".join(fields[width:]).strip():
                raise ValueError(
                    f"{name}: line {line} has {len(fields)} fields, but the table has {width} columns. Quote "
                    "the field that holds a separator, or give another --delimiter"
                )
        columns = [*zip_longest(*(fields for _, fields in batch)), *[[None] * len(batch)] * width]
        frames.append(pl.DataFrame(dict(zip(names, columns, strict=False)), schema))
        lines.append(np.array([line for line, _ in batch]))
    return pl.concat(frames).select(pl.all().replace("", None)), np.concatenate(lines)
