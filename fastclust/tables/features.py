"""Which columns and rows of a table are clustered, and an account of all the others."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_items
from fastclust.tables.numbers import NumberReader, kind_of
from fastclust.tables.table import Table, listing

_IDENTIFIER = re.compile(r"(?i)(.*[ _])?id|index|idx|row|rownum|no\.?|nr\.?|#|unnamed: 0|__index_level_0__")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")
_MOST_LINES_NAMED = 5


@dataclass
class Features:
    """The complete rows of the columns in use."""

    values: pl.DataFrame
    rows: Array  # in the table
    left_out: dict[str, str]  # columns, and why
    notes: list[str]

    def spread(self, labels: Array, n_rows: int) -> Array:
        """Labels for all the table's rows, -1 being none."""
        all_labels = np.full(n_rows, -1, np.int32)
        all_labels[self.rows] = labels
        return all_labels


def choose_features(table: Table, chosen: list[str] | None, excluded: dict[str, str]) -> Features:
    """The `chosen` columns, or else the numeric ones, but for those `excluded`, which come with reasons."""
    left_out = {}
    for name in table.cells.columns:
        if name in excluded or (chosen is not None and name not in chosen):
            left_out[name] = excluded.get(name, "not chosen")
        elif chosen is None and (kind := kind_of(table.cells[name])) != "numbers":
            left_out[name] = kind
    names = [name for name in (table.cells.columns if chosen is None else chosen) if name not in left_out]
    if not names:
        reasons = listing(f"{name} ({reason})" for name, reason in left_out.items())
        raise ValueError(
            f"{table.name} has no numeric column to use: {reasons}. If it was misread, try --delimiter, "
            "--skip or --encoding"
        )
    values, notes = read_numbers(table, names)
    if chosen is None and not table.is_array:
        counters = [name for name in names if _numbers_the_rows(values[name], name == table.cells.columns[0])]
        if len(counters) < len(names):
            values, left_out = values.drop(counters), left_out | dict.fromkeys(counters, "numbers the rows")
    notes = {name: note for name, note in notes.items() if name in values}
    return _complete_rows(table, values, left_out, list(notes.values()))


def read_numbers(table: Table, names: list[str]) -> tuple[pl.DataFrame, dict[str, str]]:
    """These columns, with nulls; and for each that has cells which are not numbers, a note of where."""
    parsed, notes = map_items(NumberReader(table).read, names), {}
    for name, (_, strays) in zip(names, parsed, strict=True):
        if len(strays):
            text = table.text(name)
            cells = [
                f"{table.place(row)} has {text[row][:40]!r}" for row in strays[:_MOST_LINES_NAMED].tolist()
            ]
            more = f" and {len(strays) - len(cells):,} more" * (len(strays) > len(cells))
            notes[name] = f"Not a number in column {name}: {', '.join(cells)}{more}."
    return pl.DataFrame([column.values for column in parsed]), notes


def _numbers_the_rows(values: pl.Series, is_first: bool) -> bool:
    values = values.drop_nulls()
    if _IDENTIFIER.fullmatch(values.name):
        return bool((values == values.floor()).all() and values.n_unique() == len(values))
    return len(values) >= (5 if is_first else 10) and all(
        (part.diff() == 1).all() and values[0] == int(values[0]) for part in (values.head(100), values)
    )


def _complete_rows(
    table: Table, values: pl.DataFrame, left_out: dict[str, str], notes: list[str]
) -> Features:
    gaps = {column.name: column.null_count() for column in values if column.has_nulls()}
    is_complete = values.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy(writable=True)
    n_dropped = len(table) - int(np.count_nonzero(is_complete))
    worst = sorted(gaps, key=gaps.__getitem__, reverse=True)
    at_fault = [f"{name} ({gaps[name]:,})" for name in worst]
    if 2 * n_dropped > len(table):
        counts = f"{n_dropped:,} of the {len(table):,} rows of {table.name}"
        advice = "Leave columns out with --exclude, or choose them with --columns"
        raise ValueError(" ".join([f"{counts} lack a number, in: {listing(at_fault, 100)}.", *notes, advice]))
    if n_dropped:
        examples = [
            f"{table.place(row)} ({next(name for name in worst if values[name][row] is None)})"
            for row in np.flatnonzero(~is_complete)[:_MOST_LINES_NAMED].tolist()
        ]
        notes.append(
            f"{n_dropped:,} of {len(table):,} rows lack a number, and stay unlabelled: {', '.join(examples)}"
            f"{' and more' * (n_dropped > len(examples))}. By column: {listing(at_fault)}."
        )
    if (
        any(isinstance(cell, str) and _TOTAL.fullmatch(cell.strip()) for cell in table.cells.row(-1))
        and is_complete[-1]
    ):
        is_complete[-1] = False
        notes.append(f"The last row, {table.place(len(table) - 1)}, is a total, and stays unlabelled.")
    rows = np.flatnonzero(is_complete)
    return Features(values if len(rows) == len(table) else values.filter(is_complete), rows, left_out, notes)
