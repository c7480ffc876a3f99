"""Tables that say how often each value occurs."""

import re
from itertools import permutations

from fastclust.cli.tables.edges import named_ends
from fastclust.cli.tables.features import choose_features
from fastclust.cli.tables.table import Ambiguous, Table
from fastclust.runtime.checks import Array

DEGREE = re.compile(r"(?i)((in|out|node|vertex)[ _-]?)?(deg(rees?)?|k|d)")
_VALUE = re.compile(DEGREE.pattern + r"|x|val(ues?)?|size|length")
_COUNT = re.compile(r"(?i)(\w+[ _])?(counts?|freq(uency)?)|cnt|occurrences|(n|num|number)[ _].+")
_COUNT_OF_VALUES = re.compile(_COUNT.pattern + r"|n|num(ber)?|nk|n\([kdx]\)|nodes|vertices")


def histogram_columns(table: Table, values: str | None, counts: str | None) -> list[str] | None:
    """The columns of values and of counts, if the user or the header says that the table is a histogram."""
    names = [name for name in table.cells.columns if name not in table.not_features]
    if counts is not None:
        counts = table.column(counts, "--counts")
        values = values or next((name for name in [*names, *table.cells.columns] if name != counts), counts)
        return [table.column(values, "--column"), counts]
    if values is not None or len(names) < 2 or named_ends(table):
        return None
    for first, second in permutations(names[:2]):
        if _VALUE.fullmatch(first) and _COUNT_OF_VALUES.fullmatch(second):
            return [first, second]
    if _COUNT.fullmatch(names[1]):
        readings = {
            f"--column {names[1]!r}": "a list of values",
            f"--counts {names[1]!r}": "a histogram",
            "--source 1 --target 2": "an edge list",
        }
        raise Ambiguous(table.name, readings)
    return None


def read_histogram(table: Table, columns: list[str]) -> tuple[Array, Array, list[str]]:
    """The values that occur, in order; their counts; and notes on the rows that were left out."""
    if columns[0] == columns[1]:
        raise ValueError("a histogram needs one column of values, and another of counts")
    features = choose_features(table, columns, {})
    values, counts = (features.values[name].to_numpy().astype(float) for name in columns)
    is_bad = (values < 0) | (counts < 0) | (counts % 1 != 0)
    if is_bad.any():
        raise ValueError(
            f"{table.name}, {table.place(features.rows[is_bad.argmax()])}: in a histogram, {columns[1]} must "
            "be a whole count, not a share, and nothing may be negative"
        )
    if counts.sum() >= 2**53:
        raise ValueError(f"the counts in {table.name} must add up to less than 2^53")
    order = values.argsort()
    order = order[counts[order] > 0]
    return values[order], counts[order].astype("int64"), features.notes
