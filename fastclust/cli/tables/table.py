"""A file's rows and columns, and where each came from."""

import csv
import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from fastclust.runtime.checks import Array


class Options(NamedTuple):
    """How the user asks for a file to be read. Whatever is None is inferred from the file."""

    delimiter: str | None = None
    decimal: str | None = None
    quoting: str | None = None
    comment: str | None = None
    encoding: str = "utf-8"
    skip: int | None = None
    header: bool | None = None
    sheet: str | None = None


class Ambiguous(ValueError):
    """Part of a file has several `readings`, each under the option that would choose it."""

    def __init__(self, part: str, readings: dict[str, str]) -> None:
        choices = "; or ".join(f"{reading[:100]}, with {option}" for option, reading in readings.items())
        super().__init__(f"{part} could be {choices}")


@contextmanager
def prefixed_errors(prefix: str, *kinds: type[Exception]) -> Iterator[None]:
    """Raise errors of these kinds as a ValueError that starts with `prefix`, which names the file."""
    try:
        yield
    except kinds as error:
        raise ValueError(f"{prefix}: {error}") from None


@dataclass
class Table:
    """Cells are text as the file has it, or values if its format has types."""

    name: str
    cells: pl.DataFrame
    lines: Array  # from 1: the line of a text file on which each row starts, or else its row
    unit: str = "line"  # what `lines` counts: "line", "row" or "entry"
    delimiter: str | None = None
    decimal: str | None = None  # the mark that the user gave
    is_array: bool = False
    is_workbook: bool = False  # if so, a cell that is a plain number was stored as a number
    is_undirected: bool = False  # whether the file's comments say so
    metadata: dict[str, str] = field(default_factory=dict)  # that a Parquet output should keep
    matrix: Any = None  # the sparse matrix of a Matrix Market file
    not_features: dict[str, str] = field(default_factory=dict)  # columns, and what the file says they are
    notes: list[str] = field(default_factory=list)  # what the reader decided, for the user to see
    widths: dict[str, int] = field(default_factory=dict)  # the columns of vectors, and their lengths
    stored_names: list[str] | None = None  # of the columns, before `unique_names`
    objects: list[str] | None = None  # each row as a file of JSON lines has it

    def __len__(self) -> int:
        return self.cells.height

    def place(self, row: int) -> str:
        """Where the user can find a row."""
        return f"{self.unit} {self.lines[row]}"

    def text(self, column: str) -> pl.Series:
        """A column as text without its padding. A missing value becomes the empty string."""
        try:
            return self.cells[column].cast(pl.String).str.strip_chars().fill_null("")
        except pl.exceptions.PolarsError:
            kind = self.cells[column].dtype
            raise ValueError(f"column {column!r} of {self.name} holds {kind}, not text") from None

    def column(self, wanted: str, option: str) -> str:
        """The column of this name, in any letter case, or else at this position from 1."""
        return find_column(self.cells.columns, wanted, f"{option}: {self.name}")

    def columns(self, listed: str, option: str) -> list[str]:
        """The columns in a comma-separated list."""
        return list(
            dict.fromkeys(self.column(name, option) for name in split_names(listed, self.cells.columns))
        )

    def matching(self, patterns: Iterable[re.Pattern[str]]) -> list[str] | None:
        """The first column that each pattern matches, or None if some pattern matches none."""
        found = [next(filter(pattern.fullmatch, self.cells.columns), "") for pattern in patterns]
        return found if all(found) else None


def split_names(listed: str, known: list[str]) -> list[str]:
    """The items of a comma-separated list, in which a name that has a comma may be quoted."""
    names = [listed] if listed in known else next(csv.reader([listed], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


def find_column(
    names: list[str], wanted: str, owner: str, *, by_position: bool = True, kind: str = "column"
) -> str:
    """The name that is `wanted`: exactly, or but for case and spacing, or by its position from 1."""
    if wanted in names:
        return wanted
    alike = [name for name in names if folded(name) == folded(wanted)]
    if len(alike) == 1:
        return alike[0]
    if by_position and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    nearest = difflib.get_close_matches(wanted, names, 3)
    hint = f"the nearest are {listing(nearest)}" if nearest else f"it has {listing(names)}"
    raise ValueError(f"{owner} has no {kind} {wanted!r}; {hint}")


def folded(text: str) -> str:
    """Text with its letter case, spacing and Unicode form normalized, for comparing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def listing(items: Iterable[object], limit: int = 12) -> str:
    """The first few items with commas, and a count of the rest."""
    words = list(map(str, items))
    shown = ", ".join(words[:limit])
    return f"{shown} and {len(words) - limit:,} more" if len(words) > limit else shown


def unique_names(header: Iterable[str]) -> list[str]:
    """A blank name becomes its position, as in "column3", and a repeat gets a number, as in "size_2"."""
    names: dict[str, None] = {}
    for position, given in enumerate(header, 1):
        name = base = " ".join(given.split()) or f"column{position}"
        if name == "*" or (name.startswith("^") and name.endswith("$")):  # Polars would take it for a pattern
            name = base = f"[{name}]"
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{base}_{repeat}"
        names[name] = None
    return list(names)


def positional_names(n_columns: int) -> list[str]:
    """The names of an array's columns: "column1", "column2" and so on."""
    return unique_names([""] * n_columns)
