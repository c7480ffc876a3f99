"""Whether a first row that could be data names the columns."""

import re
from itertools import chain, pairwise

import polars as pl

from fastclust.cli.tables.numbers import is_missing, is_number
from fastclust.cli.tables.table import Ambiguous
from fastclust.runtime.checks import Array

_USUAL_NAME = re.compile(
    r"(?i)(\w+[ _])*(source|src|from|origin|target|dst|to|dest(ination)?|node|id|name|word|text|title|url"
    r"|label|category|type|description|body|content|question|answer|sentence|city|country)s?[ _]?\d?"
)
_TRAITS = [
    re.compile(pattern) for pattern in (r"\d", r"\S\s+\S", r"^[A-Z]", r"^[A-Z\d]+$", r"[./@]", r".{30}")
]


def is_header(rows: list[list[str]], line: int, is_numeric: Array, is_bare: bool) -> bool:
    """Judge the first of `rows`, or refuse to. If the file `is_bare`, only evidence makes a header."""
    top, *below = ([cell.strip() for cell in row] for row in rows)
    cells = pl.Series(top[: len(is_numeric)]).filter(is_numeric[: len(top)])
    if (cells := cells.filter(~is_missing(cells))).is_empty():
        verdict = _judge_text(top, below)
    else:
        later = [cell for row in below for cell, keep in zip(row, is_numeric, strict=False) if keep]
        verdict = _judge_numbers(top, cells, later, below[0] if below else top)
    if verdict is None and not is_bare:
        readings = {"--header": "the names of the columns", "--no-header": "the first row"}
        raise Ambiguous(f"line {line}, {str(top)[:80]},", readings)
    return bool(verdict)


def recurs(top: list[str], below: list[list[str]]) -> bool:
    """Whether half of a row's cells are in other rows too. Nodes and categories recur, but names do not."""
    seen = set(chain.from_iterable(row for row in below if row != top)) - {""}
    return 2 * sum(cell in seen for cell in top) >= len(top)


def _judge_text(top: list[str], below: list[list[str]]) -> bool | None:
    """Names are usual words, or lack a trait that their whole column has."""
    if 2 * sum(bool(_USUAL_NAME.fullmatch(cell)) for cell in top) >= len(top) or not below:
        return True
    if not top[0] and all(top[1:]) and all(row[0].isdecimal() for row in below):  # pandas' index
        return True
    if recurs(top[:2], below) or recurs(top, below):
        return False
    for name, *column in zip(top, *below, strict=False):
        for trait in _TRAITS:
            if name and len(column) >= 3 and not trait.search(name) and all(map(trait.search, column)):
                return True
    return None


def _judge_numbers(top: list[str], cells: pl.Series, later: list[str], second: list[str]) -> bool | None:
    """Columns may be named by years, or numbered from 0 as pandas does. The `cells` head numeric columns."""
    if _are_years(cells.to_list()) and not _are_years(second):
        return True
    if not (are_numbers := is_number(cells)).all():  # one stray word among measurements makes no header
        is_stray = (
            are_numbers[0] and are_numbers.sum() == len(cells) - 1 and cells.str.contains(r"\.\d").any()
        )
        return False if is_stray else None
    whole = [int(cell) for cell in cells if cell.isdecimal()]
    if len(whole) < len(cells) or len({after - before for before, after in pairwise(whole)}) > 1:
        return False
    are_fractions = bool(later) and not all(re.fullmatch(r"-?\d*", cell) for cell in later[-len(cells) :])
    are_fractions &= 2 * sum("." in cell or "," in cell for cell in later) > len(later)
    if [cell for cell in top if cell.isdecimal()] == list(map(str, range(len(whole)))):
        if len(whole) > 1 and (are_fractions or not top[0]):
            return True
        return None if len(whole) > 2 or are_fractions or (len(whole) == 2 and top[0] != "0") else False
    return None if are_fractions and len(set(whole)) > 2 else False


def _are_years(cells: list[str]) -> bool:
    years = [int(cell) for cell in cells if cell.isdecimal() and 1800 <= int(cell) <= 2100]
    steps = {later - year for year, later in pairwise(years)}
    return len(years) > max(1, len(cells) - 3) and all(0 < abs(step) <= 25 for step in steps)
