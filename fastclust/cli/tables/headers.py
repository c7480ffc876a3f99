"""Whether a first row that could be data is a header, and whether a header lacks its first name."""

import re
from itertools import chain, pairwise

import polars as pl

from fastclust.cli.tables.numbers import is_missing, is_number
from fastclust.cli.tables.records import Records, columns_of, usual_width
from fastclust.cli.tables.table import Ambiguous, Options
from fastclust.runtime.checks import Array

_USUAL_NAME = re.compile(
    r"(?i)(\w+[ _])*(source|src|from|origin|target|dst|to|dest(ination)?|node|id|name|word|text|title|url"
    r"|label|category|type|description|body|content|question|answer|sentence|city|country)s?[ _]?\d?"
)
# What values often have and names lack: a digit, several words, capitals, punctuation, or great length.
_VALUE_TRAITS = [
    re.compile(pattern) for pattern in (r"\d", r"\S\s+\S", r"^[A-Z]", r"^[A-Z\d]+$", r"[./@]", r".{30}")
]


def is_header(rows: list[list[str]], line: int, is_numeric: Array, needs_evidence: bool) -> bool:
    """Whether the first of `rows` is a header.

    A doubtful row is refused, unless a header `needs_evidence`, in which case the row is data.
    """
    top, *below = ([cell.strip() for cell in row] for row in rows)
    cells = pl.Series(top[: len(is_numeric)]).filter(is_numeric[: len(top)])
    cells = cells.filter(~is_missing(cells))
    if cells.is_empty():
        verdict = _judge_text(top, below)
    else:
        cells_below = [cell for row in below for cell, keep in zip(row, is_numeric, strict=False) if keep]
        verdict = _judge_numbers(top, cells, cells_below, below[0] if below else top)
    if verdict is None and not needs_evidence:
        readings = {"--header": "the names of the columns", "--no-header": "the first row"}
        raise Ambiguous(f"line {line}, {str(top)[:80]},", readings)
    return bool(verdict)


def recurs_below(top: list[str], below: list[list[str]]) -> bool:
    """Whether half of a row's cells are in other rows too. Nodes and categories recur, but names do not."""
    seen = set(chain.from_iterable(row for row in below if row != top)) - {""}
    return 2 * sum(cell in seen for cell in top) >= len(top)


def _judge_text(top: list[str], below: list[list[str]]) -> bool | None:
    """Whether `top`, which has no value above a numeric column, is a header. None means doubt.

    Names are common words for columns, or lack a trait that all the values below them have.
    """
    if 2 * sum(bool(_USUAL_NAME.fullmatch(cell)) for cell in top) >= len(top) or not below:
        return True
    if not top[0] and all(top[1:]) and all(row[0].isdecimal() for row in below):  # pandas' index
        return True
    if recurs_below(top[:2], below) or recurs_below(top, below):
        return False
    for name, *column in zip(top, *below, strict=False):
        for trait in _VALUE_TRAITS:
            if name and len(column) >= 3 and not trait.search(name) and all(map(trait.search, column)):
                return True
    return None


def _judge_numbers(
    top: list[str], cells: pl.Series, cells_below: list[str], second: list[str]
) -> bool | None:
    """Whether `top` is a header, given its `cells` in the numeric columns. None means doubt.

    Columns may be named by years, or numbered from 0 as pandas numbers them.
    """
    if _are_years(cells.to_list()) and not _are_years(second):
        return True
    are_numbers = is_number(cells)
    if not are_numbers.all():
        has_one_word = are_numbers[0] and are_numbers.sum() == len(cells) - 1
        is_row_with_typo = has_one_word and cells.str.contains(r"\.\d").any()
        return False if is_row_with_typo else None

    integers = [int(cell) for cell in cells if cell.isdecimal()]
    steps = {after - before for before, after in pairwise(integers)}
    if len(integers) < len(cells) or len(steps) > 1:
        return False

    # Evenly spaced integers stand out as names only if the values below are of another kind.
    is_above_fractions = _are_fractions(cells_below, len(cells))
    counts_from_zero = [cell for cell in top if cell.isdecimal()] == list(map(str, range(len(integers))))
    if not counts_from_zero:
        return None if is_above_fractions and len(set(integers)) > 2 else False
    if len(integers) > 1 and (is_above_fractions or not top[0]):
        return True
    is_doubtful = len(integers) > 2 or is_above_fractions or (len(integers) == 2 and top[0] != "0")
    return None if is_doubtful else False


def _are_fractions(cells: list[str], row_length: int) -> bool:
    """Whether most cells have a decimal mark, and the last row is not all integers."""
    ends_in_integers = all(re.fullmatch(r"-?\d*", cell) for cell in cells[-row_length:])
    n_fractions = sum("." in cell or "," in cell for cell in cells)
    return not ends_in_integers and 2 * n_fractions > len(cells)


def _are_years(cells: list[str]) -> bool:
    """Whether the cells are several years at modest steps, beside at most two other cells."""
    years = [int(cell) for cell in cells if cell.isdecimal() and 1800 <= int(cell) <= 2100]
    steps = {later - year for year, later in pairwise(years)}
    return len(years) > max(1, len(cells) - 3) and all(0 < abs(step) <= 25 for step in steps)


def header_with_row_names(rows: Records, options: Options) -> list[str]:
    """The header, which is the first of `rows`. R writes no name above its row names, so a blank is added."""
    header = rows["fields"][0].to_list()
    body = rows[1:]
    cells = columns_of(body, max(usual_width(body), len(header)))
    unnamed = cells[:, len(header) :]
    if unnamed.select(pl.all().is_null().all()).to_numpy().all():
        return header
    line = rows["line"][0]
    readings = {f"--skip {line}": "a title"}
    if "," in body["text"][0]:
        readings["--delimiter semicolon"] = "a header, if the rows have decimal commas"
    if cells.width == len(header) + 1:
        names = cells[:, 0]
        are_quoted = 2 * body["tokens"].list.first().str.starts_with('"').sum() > len(body)
        are_row_numbers = names.to_list()[:3] == ["1", "2", "3"]
        are_words = names.is_unique().all() and not names.str.contains(r"^\d").any()
        if options.header or are_quoted or (len(header) > 1 and (are_row_numbers or are_words)):
            return ["", *header]
        readings["--header"] = "a header, if the first column names the rows"
    raise Ambiguous(f"line {line}, which has fewer fields than the rows below it,", readings)
