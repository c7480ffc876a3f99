"""Where a table starts, among the titles and comments at the top of a file, and whether it has a header."""

import statistics
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fastclust.runtime.checks import Array
from fastclust.tables.numbers import is_missing, is_number

_MOST_TITLES = 12
_NUMBER_OF = "# of "

Record = tuple[int, list[str]]  # its first line, and its fields


class Layout(NamedTuple):
    header: list[str] | None
    start: int  # the records before the first row, the header among them
    width: int


def is_comment(fields: list[str], width: int) -> bool:
    """A whole row may start with "#" too, as "#1 Bank" and "# of beds" do."""
    if not fields or fields[0][:1] != "#":
        return False
    return len(fields) != width or (fields[0][1:2] in ("", " ") and not fields[0].startswith(_NUMBER_OF))


def find_layout(head: list[Record], has_header: bool | None, skips: bool) -> Layout:
    """Judge by a file's first records, of which none is blank. If the user `skips`, none is a title."""
    rows = [fields for _, fields in head]
    plain = [fields for fields in rows if not fields[0].startswith("#")] or rows
    width = statistics.median_high(map(len, plain[len(plain) // 3 :]))
    is_remark = np.array([is_comment(fields, width) for fields in rows])
    rows = [_without_hash(fields, width) if fields[0].startswith("#") else fields for fields in rows]
    cells = pl.Series(list(chain.from_iterable((fields + [""] * width)[:width] for fields in rows)))
    numbers, filled = is_number(cells).to_numpy(), (cells.str.strip_chars() != "").to_numpy()
    numbers, filled = numbers.reshape(-1, width), filled.reshape(-1, width)
    words = ~is_missing(cells).to_numpy().reshape(-1, width) & ~numbers

    body = np.flatnonzero(~is_remark)
    body = body[(len(body) + 1) // 3 :]
    is_numeric = numbers[body].sum(axis=0) > words[body].sum(axis=0)
    n_numbers, n_words = numbers[:, is_numeric].sum(axis=1), words[:, is_numeric].sum(axis=1)
    n_filled = filled.sum(axis=1)
    is_full = 2 * n_filled > n_filled[body].max(initial=0)
    is_data = ~is_remark & (n_numbers > n_words if is_numeric.any() else is_full)
    is_fullest_yet = n_filled > np.append(0, np.maximum.accumulate(n_filled * ~is_remark)[:-1])
    for row in np.flatnonzero(is_fullest_yet & (n_words == is_numeric.sum()) & (n_words > 1)):
        if row <= _MOST_TITLES and not (is_data & (n_numbers == is_numeric.sum()))[:row].any():
            is_data[:row] = False  # such as "Rows,14", above a header
    first = 0 if skips else int((is_data & is_full).argmax())

    # Above the first full row of data, the header is the fullest that has words in the numeric columns.
    ranks = {
        row: (not is_remark[row], n_filled[row], head[first][0] - head[row][0] == first - row)
        for row in range(first)
        if (n_words[row] or not is_numeric.any())
        and (is_full[row] or (not filled[row, 0] and filled[row, 1:].all()))
        and (not is_remark[row] or (row == first - 1 and len(rows[row]) == width))
    }
    if has_header is not False and ranks and is_numeric.any():
        at = max(ranks, key=ranks.__getitem__)
        return Layout(rows[at], at + 1, width)
    if has_header is None:
        has_header = _is_header(rows[first:], is_numeric) or (skips and n_words[0] > n_numbers[0])
    if has_header:
        return Layout(rows[first], first + 1, width)
    while first and is_data[first - 1] and len(rows[first - 1]) == width:
        first -= 1
    return Layout(rows[first - 1] if first - 1 in ranks and is_remark[first - 1] else None, first, width)


def _without_hash(fields: list[str], width: int) -> list[str]:
    if fields[0].startswith(_NUMBER_OF):
        return fields
    if first := fields[0].lstrip("# "):
        return [first, *fields[1:]]
    return fields[1:] if len(fields) > width else fields


def _is_header(rows: list[list[str]], is_numeric: Array) -> bool:
    """Whether a first row that could be data names the columns."""
    if len(rows) < 2:
        return len(rows[0]) > 1 and not is_numeric.any()
    if not is_numeric.any():  # names, unlike the nodes of an edge list, do not recur
        return set(rows[0]).isdisjoint(set(chain.from_iterable(rows[1:])) - {""})
    top, below = (
        [cell.strip() for cell, keep in zip(row, is_numeric, strict=False) if keep] for row in rows[:2]
    )
    is_numbered = (
        len(top) > 1 and top == list(map(str, range(len(top)))) and all("." in cell for cell in below)
    )
    return is_numbered or (_are_years(top) and not _are_years(below))


def _are_years(cells: list[str]) -> bool:
    years = [int(cell) for cell in cells if cell.isdecimal() and 1800 <= int(cell) <= 2100]
    steps = {later - year for year, later in pairwise(years)}
    return len(years) > max(1, len(cells) - 2) and all(0 < abs(step) <= 25 for step in steps)
