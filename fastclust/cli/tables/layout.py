"""Where the titles of a text file or a sheet end, which record is its header, and where its rows start."""

import statistics
from typing import NamedTuple

import numpy as np
import polars as pl

from fastclust.cli.tables.comments import are_comments, has_comment_mark, header_in_comment
from fastclust.cli.tables.headers import header_with_row_names, is_header, recurs_below
from fastclust.cli.tables.numbers import are_mostly_numbers, is_number
from fastclust.cli.tables.records import Records, cell_kinds, past_titles, usual_width
from fastclust.cli.tables.table import Ambiguous, Options
from fastclust.runtime.checks import Array

_MAX_RECORDS_JUDGED = 200


class Layout(NamedTuple):
    """What the first records show."""

    header: list[str] | None
    first_line: int  # where the first row starts
    is_numeric: Array  # (n_columns,)
    notes: list[str]

    @property
    def width(self) -> int:
        return max(len(self.is_numeric), len(self.header or []))


def find_layout(head: Records, options: Options) -> Layout:
    """Find the first row, and the header among the lines above it."""
    is_marked = has_comment_mark(head["text"], options)
    may_all_be_rows = is_marked.all() and options.comment is None
    sample = (head if may_all_be_rows else head.filter(~is_marked)).head(_MAX_RECORDS_JUDGED)
    if sample.is_empty():
        raise ValueError(f"it is empty after line {options.skip}" if options.skip else "it is empty")
    is_numeric = _numeric_columns(sample)
    is_comment = are_comments(head, is_numeric, options, first_line=sample["line"][0])
    rows = head.filter(~is_comment).head(_MAX_RECORDS_JUDGED)
    if rows.is_empty():
        raise ValueError("it has only comments")

    start, has_header = _skip_titles(rows, is_numeric, options)
    comments_above = head.filter(is_comment & (head["line"] < rows["line"][start]))
    comment_header = header_in_comment(comments_above, is_numeric)
    fields = rows["fields"].to_list()
    lines = rows["line"].to_list()
    width = len(is_numeric)
    is_adjacent = start > 0 and lines[start - 1] == lines[start] - 1
    has_short_header = is_adjacent and _may_be_short_header(fields[start - 1], width)
    is_named_above = bool(comment_header) or has_short_header
    if options.header is not None:
        has_header = options.header and (has_header or not is_named_above)
    elif not has_header:
        is_konect = head["text"][0].startswith("% ")  # KONECT's edge lists have no header
        needs_evidence = is_named_above or is_konect
        has_header = is_header(fields[start:], lines[start], is_numeric, needs_evidence)

    # The last of the titles may really be a header or a row that lacks some fields.
    if is_adjacent and not has_header:
        if has_short_header and options.header is not False:
            start -= 1
            has_header = True
        elif _is_short_row(fields[start - 1], lines[start - 1], width, options):
            start -= 1

    notes = []
    if start:
        notes.append(f"Left out {start} title line(s), up to line {lines[start - 1]}; --skip overrides that.")
    if has_header:
        return _layout_with_header(rows[start:], is_numeric, notes, options)
    header = None if options.header is False else comment_header
    if header is None:
        notes.append("There is no header, so columns go by position; --header overrides that.")
    return Layout(header, lines[start], is_numeric, notes)


def _numeric_columns(sample: Records) -> Array:
    """Which columns hold more numbers than words, below any titles and header."""
    body = sample[1:] if len(sample) == 2 else past_titles(sample)
    numbers, words, _ = cell_kinds(body, usual_width(sample))
    return numbers.sum(axis=0) > words.sum(axis=0)


def _layout_with_header(rows: Records, is_numeric: Array, notes: list[str], options: Options) -> Layout:
    """The layout in which the first of `rows` is the header."""
    if len(rows) == 1:
        raise ValueError("it has a header, but no rows")
    header = header_with_row_names(rows, options)
    if len(header) > len(rows["fields"][0]):
        notes.append("The header lacks a name, so the first column is taken to name the rows.")
    elif options.header is None and is_number(pl.Series(header)).any():
        line = rows["line"][0]
        notes.append(f"Line {line} has a number, but is taken as the header; --no-header overrides that.")
    return Layout(header, rows["line"][1], is_numeric, notes)


def _skip_titles(rows: Records, is_numeric: Array, options: Options) -> tuple[int, bool]:
    """The position of the first record that is not a title, and whether its words show it to be a header."""
    width = len(is_numeric)
    fields = rows["fields"].to_list()
    numbers, words, filled = cell_kinds(rows, width)
    n_numbers = numbers[:, is_numeric].sum(axis=1)
    n_words = words[:, is_numeric].sum(axis=1)
    n_filled = filled.sum(axis=1)
    is_mostly_filled = 2 * n_filled > past_titles(n_filled).max()

    # A header has words above the numeric columns, and they do not occur again.
    lacks_only_first = ~filled[:, 0] & filled[:, 1:].all(axis=1)
    is_like_header = (n_words > n_numbers) & (is_mostly_filled | lacks_only_first)
    for i in np.flatnonzero(is_like_header[: len(rows) // 2 + 1]):
        is_like_header[i] = not recurs_below(fields[i], fields[i + 1 :])
    if options.skip is not None:
        return 0, bool(is_like_header[0])

    is_wide = rows["fields"].list.len().to_numpy() >= width
    is_typical = is_mostly_filled & is_wide & (n_numbers >= statistics.median_high(past_titles(n_numbers)))
    start = int(is_typical.argmax())
    candidates = np.flatnonzero(is_like_header[:start])
    if options.header is not False and len(candidates):
        # The fullest is the header. In a tie, surplus fields or else a blank line below mark a title.
        lines = rows["line"].to_numpy()
        fits = [len(record) <= width for record in fields[:start]]
        adjoins_rows = lines[start] - lines[:start] == start - np.arange(start)
        return int(max(candidates, key=lambda i: (n_filled[i], fits[i], adjoins_rows[i]))), True

    # Rows with gaps may come before the first typical one.
    while start and is_wide[start - 1] and (n_numbers[start - 1] or is_mostly_filled[start - 1]):
        start -= 1
    return start, False


def _may_be_short_header(fields: list[str], width: int) -> bool:
    """Whether a line just above the rows could name at least half of their columns, but not all."""
    return width / 2 <= len(fields) < width and not are_mostly_numbers(pl.Series(fields))


def _is_short_row(above: list[str], line: int, width: int, options: Options) -> bool:
    """Whether a short line of numbers just above the rows is one of them."""
    states_shape = above[1:] == [str(width)]  # the numbers of rows and columns
    if not are_mostly_numbers(pl.Series(above)) or states_shape or len(above) < width / 2:
        return False
    if len(above) > 2 or options.header is False:
        return True
    raise Ambiguous(f"line {line}", {f"--skip {line}": "a title", "--no-header": "a short row"})
