"""Which columns and rows of a table are clustered, and an account of all the others."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from fastclust.cli.tables.numbers import NumberReader, kind_of
from fastclust.cli.tables.table import Table, listing
from fastclust.cli.tables.vectors import column_of, holds_integers, lengths_of, read_vectors
from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_items

_COUNTER = re.compile(r"(?i)index|idx|row|rownum|no\.?|nr\.?|#")
_IDENTIFIER = re.compile(
    r"index|level_\d|.*[a-z](I[Dd]|Zip(?i:code)?)"
    r"|(?i:(.*[ _.-])?(id|uid|zip([ _]?code)?|post(al)?[ _]?code|fips|phone)"
    r"|(user|customer|client|item|product|order|store|patient|movie)id|unnamed: 0(\.\d+)?)"
)
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?|(source|note)s?:.*")
_SUMMARY = re.compile(_TOTAL.pattern + "|(average|avg|mean):?")
_MAX_LINES_NAMED = 5
_MAX_SUMMARY_ROWS = 4


@dataclass
class Features:
    """The complete rows of the columns in use."""

    values: pl.DataFrame
    rows: Array  # their positions in the table
    left_out: dict[str, str]  # columns, and why
    notes: list[str]

    def spread(self, labels: Array, n_rows: int) -> Array:
        """The labels of all the table's rows, with -1 for those that were left out."""
        all_labels = np.full(n_rows, -1, np.int32)
        all_labels[self.rows] = labels
        return all_labels


def choose_features(table: Table, chosen: list[str] | None, excluded: dict[str, str]) -> Features:
    """The `chosen` columns, or else the numeric ones, but for those `excluded`, which come with reasons."""
    names, left_out = choose_columns(table, chosen, excluded)
    values, strays = read_features(table, names)
    if chosen is None:
        counters = left_out_counters(table, values)
        values = values.drop(list(counters))
        left_out |= counters
    kept = is_complete(values)
    n_dropped = len(table) - int(np.count_nonzero(kept))
    examples = gap_examples(table, values, ~kept)
    stray_notes = [note for name, note in strays.items() if name in values]
    notes = gap_notes(table.name, len(table), n_dropped, count_gaps(table, values), examples, stray_notes)
    for row in _summary_rows(table, np.flatnonzero(kept)[-_MAX_SUMMARY_ROWS:].tolist()):
        kept[row] = False
        notes.append(
            f"At the end, {table.place(row)} is a total, an average or a footnote, and stays unlabelled."
        )
    rows = np.flatnonzero(kept)
    return Features(values if len(rows) == len(table) else values.filter(kept), rows, left_out, notes)


def _summary_rows(table: Table, last_rows: list[int]) -> list[int]:
    """The totals and footnotes at the end. "Average" counts only beside one of those: it may be a grade."""
    found: dict[int, str] = {}
    for row in reversed(last_rows):
        words = [
            (name, cell.strip())
            for name, cell in table.cells.row(row, named=True).items()
            if isinstance(cell, str) and _SUMMARY.fullmatch(cell.strip())
        ]
        if not words:
            break
        column, word = words[0]
        if (table.text(column).str.splitn(":", 2).struct[0] == word.partition(":")[0]).sum() > 1:
            break  # one that recurs is a category
        found[row] = word
    return sorted(found) if any(map(_TOTAL.fullmatch, found.values())) else []


def choose_columns(
    table: Table, chosen: list[str] | None, excluded: dict[str, str], *, keeps_empty: bool = False
) -> tuple[list[str], dict[str, str]]:
    """The columns to read as numbers, and the reason for leaving out each other."""
    left_out = {}
    for cells in table.cells:
        if cells.name in excluded:
            left_out[cells.name] = excluded[cells.name]
        elif chosen is None:
            if reason := _why_not_a_feature(table, cells, keeps_empty):
                left_out[cells.name] = reason
        elif cells.name not in chosen:
            left_out[cells.name] = "not chosen"
    names = [name for name in (table.cells.columns if chosen is None else chosen) if name not in left_out]
    vectors = [name for name in names if name in table.widths]
    if chosen is None and vectors:
        # Beside an embedding, lists of integers are tokens or masks.
        vectors = [name for name in vectors if not holds_integers(table.cells[name])] or vectors
        return vectors, left_out | {name: "beside vectors" for name in names if name not in vectors}
    if not names:
        reasons = listing(f"{name} ({reason})" for name, reason in left_out.items())
        raise ValueError(
            f"{table.name} has no numeric column to use: {reasons}. If it was misread, try --delimiter, "
            "--skip or --encoding"
        )
    return names, left_out


def _why_not_a_feature(table: Table, cells: pl.Series, keeps_empty: bool) -> str | None:
    """The reason for leaving a column out by default, if there is one."""
    if cells.name in table.not_features:
        return table.not_features[cells.name]
    if re.fullmatch(r"cluster(_\d+)?", cells.name):
        return "earlier labels"
    if cells.name in table.widths:
        is_ragged = holds_integers(cells) and not lengths_of(cells).is_in([0, table.widths[cells.name]]).all()
        return "lists of unequal length" if is_ragged else None
    if keeps_empty and cells.dtype.is_numeric():
        return None
    kind = kind_of(cells)
    return None if kind == "numbers" else kind


def left_out_counters(table: Table, values: pl.DataFrame) -> dict[str, str]:
    """The columns that only number the rows or identify something, unless there are no others."""
    if table.is_array:
        return {}
    reasons = {}
    for column in values:
        if column_of(table, column.name) in table.widths:
            continue
        if _numbers_the_rows(column, column.name == table.cells.columns[0]):
            reasons[column.name] = "numbers the rows"
        elif _IDENTIFIER.fullmatch(column.name) and (column == column.floor()).all():
            reasons[column.name] = "an identifier"
    return reasons if len(reasons) < values.width else {}


def read_numbers(table: Table, names: list[str]) -> tuple[pl.DataFrame, dict[str, str]]:
    """The columns as numbers, with nulls for gaps; and by column, a note on cells that are not numbers."""
    parsed = map_items(NumberReader(table).read, names)
    notes = {}
    for name, (_, strays) in zip(names, parsed, strict=True):
        if len(strays):
            text = table.text(name)
            cells = [
                f"{table.place(row)} has {text[row][:40]!r}" for row in strays[:_MAX_LINES_NAMED].tolist()
            ]
            more = f" and {len(strays) - len(cells):,} more" if len(strays) > len(cells) else ""
            notes[name] = f"Not a number in column {name}: {', '.join(cells)}{more}."
    return pl.DataFrame([column.values for column in parsed]), notes


def read_features(table: Table, names: list[str]) -> tuple[pl.DataFrame, dict[str, str]]:
    """As `read_numbers`, but a column of vectors gives a column for each of its features."""
    scalars, notes = read_numbers(table, [name for name in names if name not in table.widths])
    groups = (read_vectors(table, name) if name in table.widths else [scalars[name]] for name in names)
    return pl.DataFrame([feature for group in groups for feature in group]), notes


def _numbers_the_rows(values: pl.Series, is_first: bool) -> bool:
    """Whether a column is distinct integers under a name such as "index", or counts up in steps of 1."""
    values = values.drop_nulls()
    if _COUNTER.fullmatch(values.name):
        return bool((values == values.floor()).all() and values.n_unique() == len(values))
    if len(values) < (5 if is_first else 10):
        return False
    # The first rows rule out most columns, without a pass over them all.
    counts_up = all((part.diff() == 1).all() for part in (values.head(100), values))
    return counts_up and values[0] == int(values[0])


def is_complete(values: pl.DataFrame) -> Array:
    """Whether each row has all of its numbers."""
    return values.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy(writable=True)


def count_gaps(table: Table, values: pl.DataFrame) -> dict[str, int]:
    return {column_of(table, column.name): column.null_count() for column in values if column.has_nulls()}


def gap_examples(table: Table, values: pl.DataFrame, has_gap: Array) -> list[str]:
    """The first few rows that lack a number, each with a column."""
    rows = np.flatnonzero(has_gap)[:_MAX_LINES_NAMED].tolist()
    features = {row: values.columns[values.row(row).index(None)] for row in rows}
    return [f"{table.place(row)} ({column_of(table, feature)})" for row, feature in features.items()]


def gap_notes(
    file: str, n_rows: int, n_dropped: int, gaps: dict[str, int], examples: list[str], strays: list[str]
) -> list[str]:
    """What to tell the user about rows that lack a number. If that is most of them, it is an error."""
    at_fault = [f"{name} ({gaps[name]:,})" for name in sorted(gaps, key=gaps.__getitem__, reverse=True)]
    if 2 * n_dropped > n_rows:
        counts = (
            f"{n_dropped:,} of the {n_rows:,} rows of {file} lack a number, in: {listing(at_fault, 100)}."
        )
        raise ValueError(" ".join([counts, *strays, "Leave columns out with --exclude, or use --columns"]))
    places = ", ".join(examples[:_MAX_LINES_NAMED])
    if n_dropped > _MAX_LINES_NAMED:
        places += " and more"
    note = f"{n_dropped:,} of {n_rows:,} rows lack a number, and stay unlabelled: {places}."
    return [*strays, f"{note} By column: {listing(at_fault)}."] if n_dropped else strays
