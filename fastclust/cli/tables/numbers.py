"""Numbers as people write them: with either decimal mark, groups of thousands, signs and symbols."""

import functools
from typing import NamedTuple

import polars as pl

from fastclust.cli.tables.table import Table
from fastclust.runtime.checks import Array

_MISSING = r"(?i)^(|#?n/?a|n\.a\.?|<na>|-?nan|null|none|nil|missing|\\n|[-.*?\u{2013}\u{2014}]+)$"
_SAMPLE_SIZE = 2000


def _pattern(mark: str, group: str) -> str:
    """A number with this decimal `mark`, whose thousands may be set off by `group`, a space or "'"."""
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:[{sign}]\d{{3}})+" for sign in (group, " ", "'"))
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""  # as in 12,34,567
    return rf"^[-+]?(?:(?:\d+|{grouped}{lakhs})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def _bare(cells: pl.Series) -> pl.Series:
    """Remove padding, currency and percent signs, and write the negatives (5) and 5- as -5."""
    cells = cells.fill_null("").str.normalize("NFKC").str.replace_many(["\u2212", "\u2019"], ["-", "'"])
    cells = cells.str.replace_all(r"\s*[\p{Sc}%]\s*", "").str.strip_chars()
    return cells.str.replace(r"^\(([\d.,].*)\)$|^([\d.,][\d.,' ]*\d|\d)-$", "-${1}${2}")


def is_number(cells: pl.Series) -> pl.Series:
    """Whether each cell is a number under either decimal mark."""
    return _bare(cells).str.contains("|".join(_PATTERNS.values()))


def are_mostly_numbers(cells: pl.Series) -> bool:
    """Whether at least half of the cells are numbers."""
    return 2 * is_number(cells).sum() >= len(cells)


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.fill_null("").str.strip_chars().str.contains(_MISSING)


def _sample(cells: pl.Series) -> pl.Series:
    """Cells from all over a text column that are not missing."""
    sample = cells.gather_every(1 + len(cells) // _SAMPLE_SIZE)
    present = sample.filter(~is_missing(sample))
    if len(present) > 20 or len(sample) == len(cells):
        return present
    return cells.filter(~is_missing(cells)).head(_SAMPLE_SIZE)


def kind_of(cells: pl.Series) -> str:
    """Gives "numbers" if at least half of the values are, else "empty", "dates" or "text"."""
    if cells.null_count() == len(cells):
        return "empty"
    if cells.dtype.is_float():
        return "numbers" if cells.is_not_nan().any() else "empty"
    if cells.dtype.is_numeric():
        return "numbers"
    if cells.dtype != pl.String:
        return "dates" if cells.dtype.is_temporal() else "text"
    sample = _sample(cells)
    if sample.is_empty():
        return "empty"
    if are_mostly_numbers(sample):
        return "numbers"
    return "dates" if sample.str.contains(r"^\s*\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}").all() else "text"


class NumberColumn(NamedTuple):
    """A column's numbers, with nulls; and the rows that hold neither a number nor a missing mark."""

    values: pl.Series
    strays: Array


class NumberReader:
    """Reads a table's columns as numbers. Where one does not show its decimal mark, the others may."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def read(self, column: str) -> NumberColumn:
        cells = self.table.cells[column]
        if cells.dtype == pl.String:
            return self._read_text(cells)
        if not (cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)):
            raise ValueError(f"column {column!r} of {self.table.name} holds {cells.dtype}, not numbers")
        values = cells if cells.dtype == pl.Float32 else cells.cast(pl.Float64)
        return _finite(values, values.is_infinite())

    def _read_text(self, cells: pl.Series) -> NumberColumn:
        """Let Polars convert the plain numbers, and parse only the other cells by pattern."""
        values = cells.cast(pl.Float64, strict=False)
        is_stray = values.is_infinite()
        may_be_grouped = self._points_may_group_thousands(cells)
        needs_parsing = cells.is_not_null() if may_be_grouped else values.is_null() & cells.is_not_null()
        if not needs_parsing.any():
            return _finite(values, is_stray)
        rows = needs_parsing.arg_true()
        bare = _bare(cells.gather(rows))
        mark = self.table.decimal or self._decimal_mark(cells.name, rows, bare)
        if mark == "," and not (may_be_grouped or self.table.is_workbook):
            # Polars took each point for a decimal mark, so every cell must be parsed again.
            rows = cells.is_not_null().arg_true()
            bare = _bare(cells.gather(rows))
        group = "," if mark == "." else "."
        digits = bare.str.replace_all(f"[ '{group}]", "").str.replace(",", ".")
        found = digits.cast(pl.Float64, strict=False).set(~bare.str.contains(_PATTERNS[mark]), None)
        is_unreadable = found.is_infinite().fill_null(True) & ~is_missing(cells.gather(rows))
        return _finite(values.scatter(rows, found), is_stray.scatter(rows, is_unreadable))

    def _points_may_group_thousands(self, cells: pl.Series) -> bool:
        if self.table.decimal == "," or self.table.delimiter == ";":
            return True
        if self.table.decimal or self.table.unit != "line":
            return False
        return _could_be_thousands(cells) and self._marks_shown == [","]

    def _decimal_mark(self, column: str, rows: pl.Series, bare: pl.Series) -> str:
        """The decimal mark of a column, given its cells that are not plainly numbers."""
        points, commas = _count_marks(pl.concat([bare, _bare(_sample(self.table.cells[column]))]))
        if points or commas:
            return "." if points >= commas else ","
        doubtful = bare.str.contains("[.,]") & bare.str.contains(_PATTERNS["."])
        if self.table.delimiter != ";":  # only a file with semicolons is likely to write 1234 as 1.234
            doubtful &= bare.str.contains(",")
        if len(self._marks_shown) == 1:
            return self._marks_shown[0]
        if doubtful.any():
            row = rows.filter(doubtful)[0]
            raise ValueError(
                f"{self.table.name}, {self.table.place(row)}: {self.table.text(column)[row]!r} in column "
                f"{column!r} could be a fraction, or thousands. Give the decimal mark: "
                "--decimal . or --decimal ,"
            )
        return "."

    @functools.cached_property
    def _marks_shown(self) -> list[str]:
        """The decimal marks that some column of the table is certain to use."""
        has_points = has_commas = False
        for cells in self.table.cells:
            if cells.dtype == pl.String and kind_of(cells) == "numbers":
                n_points, n_commas = _count_marks(_bare(_sample(cells)))
                has_points |= n_points > 0
                has_commas |= n_commas > 0
            elif cells.dtype.is_float() and self.table.unit == "line":
                has_points |= (cells != cells.floor()).any()
        return [mark for mark, is_shown in ((".", has_points), (",", has_commas)) if is_shown]


def _could_be_thousands(cells: pl.Series) -> bool:
    """Whether there are points, and each could group thousands, as in 1.234."""
    sample = cells.gather_every(1 + len(cells) // _SAMPLE_SIZE)
    pointed = sample.filter(sample.str.contains(".", literal=True))
    return len(pointed) > 0 and pointed.str.contains(_PATTERNS[","]).all()


def _count_marks(bare: pl.Series) -> tuple[int, int]:
    """How many cells are numbers only with a decimal point, and how many only with a decimal comma."""
    point, comma = (bare.str.contains(pattern) for pattern in _PATTERNS.values())
    return int((point & ~comma).sum()), int((comma & ~point).sum())


def _finite(values: pl.Series, is_stray: pl.Series) -> NumberColumn:
    """Replace NaN and infinity by null."""
    is_finite = values.is_finite()
    return NumberColumn(
        values if is_finite.all() else values.set(~is_finite, None), is_stray.arg_true().to_numpy()
    )
