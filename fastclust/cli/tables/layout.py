"""Which records of a text file or a sheet are titles, comments, the header and rows."""

import statistics
from typing import NamedTuple

import numpy as np
import polars as pl

from fastclust.cli.tables.headers import is_header, recurs
from fastclust.cli.tables.numbers import is_missing, is_number
from fastclust.cli.tables.records import Records, columns_of
from fastclust.cli.tables.table import Ambiguous, Options, Table, listing, unique_names
from fastclust.runtime.checks import Array

HEAD = 200  # records, by which the layout is judged


def is_marked(texts: pl.Series, options: Options) -> pl.Series:
    """Whether each starts with a mark of comments."""
    marks = "[#%]" if options.comment is None else pl.escape_regex(options.comment)
    return texts.str.contains(f"^ *{marks}").fill_null(False) & (options.comment != "none")


def usual_width(rows: Records) -> int:
    """The first third may be titles."""
    return statistics.median_high(rows["fields"].list.len()[len(rows) // 3 :] if len(rows) else [0])


def _kinds(records: Records, width: int) -> tuple[Array, Array, Array]:
    """Which cells are numbers, which are words, and which are filled. Missing marks are only filled."""
    cells = pl.concat(columns_of(records, width).get_columns())
    kinds = is_number(cells), ~is_number(cells) & ~is_missing(cells), cells.fill_null("").str.contains(r"\S")
    numbers, words, filled = (kind.to_numpy().reshape(width, -1).T for kind in kinds)
    return numbers, words, filled


class Layout(NamedTuple):
    """What the first records show."""

    header: list[str] | None
    first_line: int  # of the rows
    is_numeric: Array  # of each column
    notes: list[str]

    @property
    def width(self) -> int:
        return max(len(self.is_numeric), len(self.header or []))


def find_layout(head: Records, options: Options) -> Layout:
    """Find the first row, and the header among the lines above it."""
    marked = is_marked(head["text"], options)
    plain = (head if marked.all() and options.comment is None else head.filter(~marked)).head(HEAD)
    if plain.is_empty():
        raise ValueError("it is empty" + f" after line {options.skip}" * bool(options.skip))
    width = usual_width(plain)
    numbers, words, _ = _kinds(plain[len(plain) // 3 + (len(plain) == 2) :], width)
    is_numeric = numbers.sum(axis=0) > words.sum(axis=0)
    comments = _are_comments(head, is_numeric, options, first_line=plain["line"][0])
    rows = head.filter(~comments).head(HEAD)
    if rows.is_empty():
        raise ValueError("it has only comments")
    fields, lines = rows["fields"].to_list(), rows["line"].to_list()

    start, is_named = _find_start(rows, is_numeric, options)
    in_comment = _header_in_comment(head.filter(comments & (head["line"] < lines[start])), is_numeric)
    is_adjacent = start > 0 and lines[start - 1] == lines[start] - 1
    has_short_title = is_adjacent and _may_name(fields[start - 1], width)
    if options.header is not None:
        is_named = options.header and (is_named or not (in_comment or has_short_title))
    elif not is_named:
        is_bare = bool(in_comment) or has_short_title or head["text"][0].startswith("% ")
        is_named = is_header(fields[start:], lines[start], is_numeric, is_bare)
    if has_short_title and not is_named and options.header is not False:
        start, is_named = start - 1, True
    elif is_adjacent and not is_named:
        start -= _is_short_row(fields[start - 1], lines[start - 1], width, options)

    notes = []
    if start:
        notes.append(f"Left out {start} title line(s), up to line {lines[start - 1]}; --skip overrides that.")
    if not is_named:
        header = None if options.header is False else in_comment
        if header is None:
            notes.append("There is no header, so columns go by position; --header overrides that.")
        return Layout(header, lines[start], is_numeric, notes)
    if start + 1 == len(rows):
        raise ValueError("it has a header, but no rows")
    header = _with_row_names(rows[start:], options)
    if len(header) > len(fields[start]):
        notes.append("The header lacks a name, so the first column is taken to name the rows.")
    elif options.header is None and is_number(pl.Series(header)).any():
        notes.append(
            f"Line {lines[start]} has a number, but is taken as the header; --no-header overrides that."
        )
    return Layout(header, lines[start + 1], is_numeric, notes)


def _find_start(rows: Records, is_numeric: Array, options: Options) -> tuple[int, bool]:
    """The first record that is no title, and whether its words show that it is the header."""
    numbers, words, filled = _kinds(rows, len(is_numeric))
    n_numbers, n_words, n_filled = numbers[:, is_numeric].sum(1), words[:, is_numeric].sum(1), filled.sum(1)
    is_full = 2 * n_filled > n_filled[len(rows) // 3 :].max()
    names_columns = (n_words > n_numbers) & (is_full | (~filled[:, 0] & filled[:, 1:].all(axis=1)))
    fields = rows["fields"].to_list()
    for at in np.flatnonzero(names_columns[: len(rows) // 2 + 1]):
        names_columns[at] = not recurs(fields[at], fields[at + 1 :])
    if options.skip is not None:
        return 0, bool(names_columns[0])
    is_wide = rows["fields"].list.len().to_numpy() >= len(is_numeric)
    is_typical = is_full & is_wide & (n_numbers >= statistics.median_high(n_numbers[len(rows) // 3 :]))
    start, lines = int(is_typical.argmax()), rows["line"].to_numpy()
    if options.header is not False and len(above := np.flatnonzero(names_columns[:start])):
        # The fullest is the header. Surplus fields, or else a blank line below, mark a title.
        fits = [len(fields[at]) <= len(is_numeric) for at in range(start)]
        adjoins = lines[start] - lines[:start] == start - np.arange(start)
        return int(max(above, key=lambda at: (n_filled[at], fits[at], adjoins[at]))), True
    while start and is_wide[start - 1] and (n_numbers[start - 1] or is_full[start - 1]):
        start -= 1
    return start, False


def _may_name(title: list[str], width: int) -> bool:
    """Whether a line just above the rows could be a header that is too short."""
    return width <= 2 * len(title) < 2 * width and 2 * is_number(pl.Series(title)).sum() < len(title)


def _is_short_row(above: list[str], line: int, width: int, options: Options) -> bool:
    """Whether a line of numbers just above the rows is one of them. Two may count the rows and columns."""
    if (
        2 * is_number(pl.Series(above)).sum() < len(above)
        or above[1:] == [str(width)]
        or 2 * len(above) < width
    ):
        return False
    if len(above) > 2 or options.header is False:
        return True
    raise Ambiguous(f"line {line}", {f"--skip {line}": "a title", "--no-header": "a short row"})


def _with_row_names(rows: Records, options: Options) -> list[str]:
    """The header, which is the first of `rows`. R writes no name above its row names."""
    header, body = rows["fields"][0].to_list(), rows[1:]
    cells = columns_of(body, max(usual_width(body), len(header)))
    if cells[:, len(header) :].select(pl.all().is_null().all()).to_numpy().all():
        return header
    names, line = cells[:, 0], rows["line"][0]
    readings = {f"--skip {line}": "a title"}
    if "," in body["text"][0]:
        readings["--delimiter semicolon"] = "a header, if the rows have decimal commas"
    if cells.width == len(header) + 1:
        are_quoted = 2 * body["tokens"].list.first().str.starts_with('"').sum() > len(body)
        are_counted = len(header) > 1 and names.to_list()[:3] == ["1", "2", "3"]
        are_words = len(header) > 1 and names.is_unique().all() and not names.str.contains(r"^\d").any()
        if options.header or are_quoted or are_counted or are_words:
            return ["", *header]
        readings["--header"] = "a header, if the first column names the rows"
    raise Ambiguous(f"line {line}, which has fewer fields than the rows below it,", readings)


def _header_in_comment(comments: Records, is_numeric: Array) -> list[str] | None:
    """The last comment above the rows may name their columns, as those of SNAP and NumPy do."""
    if comments.is_empty():
        return None
    first, *others = comments["fields"][-1]
    if first in ("#", "%") and len(others) == len(is_numeric):
        names = others if first == "#" else []  # KONECT's comments start with "%", and name no column
    else:
        names = [first if first.startswith(("# of ", "%")) else first.lstrip("# ") or first, *others]
    is_name = len(names) == len(is_numeric) and not is_number(pl.Series(names, dtype=pl.String)).all()
    is_sentence = not others and " " in first.lstrip("# ")
    return names if is_name and first != "%" and not is_sentence else None


def _are_comments(records: Records, is_numeric: Array, options: Options, first_line: int) -> pl.Series:
    """A row may start with a mark too, as "#1 Bank" does. It then agrees with the other rows."""
    marked = is_marked(records["text"], options)
    if options.comment is not None or not marked.any():
        return marked
    suspects = records.filter(marked)
    numbers, words, _ = (kind[:, is_numeric] for kind in _kinds(suspects, len(is_numeric)))
    is_prose = suspects["text"].str.contains("^ *. ").to_numpy()
    is_split_prose = is_prose & suspects["fields"].list.first().is_in(["#", "%"]).to_numpy()
    has_row_width = (suspects["fields"].list.len().to_numpy() == len(is_numeric)) & ~is_split_prose
    is_row = has_row_width & ~words.any(axis=1) & (numbers.any(axis=1) | ~is_prose)
    is_remark = ~has_row_width | (is_prose & words.any(axis=1) & ~numbers.any(axis=1))
    is_doubtful = ~is_row & ~is_remark & (suspects["line"].to_numpy() > first_line)
    if is_doubtful.any():
        line, text = suspects.select("line", "text").row(int(is_doubtful.argmax()))
        readings = {f"--comment '{text.lstrip()[0]}'": "a comment", "--comment none": "a row"}
        raise Ambiguous(f"line {line}, {text.strip()[:60]!r},", readings)
    return marked.scatter(marked.arg_true(), ~is_row)


def table_of(name: str, records: Records, layout: Layout, options: Options) -> Table:
    """Leave out the comments among the rows, and refuse any row that does not fit the layout."""
    body = records.filter(pl.col("line") >= layout.first_line)
    comments = _are_comments(body, layout.is_numeric, options, layout.first_line)
    rows = body.filter(~comments)
    if len(bad := rows.filter(~pl.col("well_formed"))):
        raise ValueError(
            f"a quote in line {bad['line'][0]} is never closed, or has text after it. If quotes are plain "
            "text in this file, give --quoting none"
        )
    if len(bad := rows.filter(pl.col("fields").list.slice(layout.width).list.join("").str.contains(r"\S"))):
        raise ValueError(
            f"line {bad['line'][0]} has {len(bad['fields'][0])} fields, but the table has {layout.width} "
            "columns. Quote the field that holds a separator, or give --delimiter, --quoting or --skip"
        )
    table = named_table(name, columns_of(rows, layout.width), rows["line"].to_numpy(), layout)
    if len(lines := body["line"].filter(comments)):
        table.notes.append(f"Left out as comments: line {listing(lines, 5)}; --comment overrides that.")
    return table


def named_table(name: str, cells: pl.DataFrame, lines: Array, layout: Layout) -> Table:
    """Name the columns. Those at the start that have no name are an index, as pandas and R write one."""
    given = [text.strip() for text in layout.header or []] + [""] * cells.width
    cells.columns = unique_names(given[: cells.width])
    while not given[cells.width - 1] and cells[:, -1].null_count() == len(cells) and cells.width > 1:
        cells = cells[:, :-1]  # a separator ended each line
    n_index = next((at for at, text in enumerate(given) if text), 0)
    index = dict.fromkeys(cells.columns[:n_index], "names the rows")
    stored_names = ["", *cells.columns[1:]] if index else None
    return Table(name, cells, lines, not_features=index, notes=list(layout.notes), stored_names=stored_names)
