"""How delimited text of one dialect divides into records and fields."""

import statistics
from typing import NamedTuple, TypeVar

import polars as pl

from fastclust.cli.tables.numbers import is_missing, is_number
from fastclust.runtime.checks import Array

ALIGNED = " \t"  # as a delimiter, any run of spaces and tabs
_LINE_END = r"(?:\r\n?|\n)"
_DICT = r"\{(?:'[^\r\n]*)?\}"  # NetworkX writes an edge's attributes as an unquoted dict

#: Each record's first `line`, its `text`, its `fields`, and whether its quotes are `well_formed`.
#: Its `tokens` are the fields as written, with their quotes.
Records = pl.DataFrame
_PerRecord = TypeVar("_PerRecord", Records, Array)


class Dialect(NamedTuple):
    """What separates fields, and how a quote inside one is written: "double", "backslash" or "none"."""

    delimiter: str
    quoting: str

    @property
    def marks(self) -> str:
        """The delimiter's characters, for a regular expression."""
        return "".join(rf"\u{{{ord(mark):x}}}" for mark in self.delimiter)

    def split(self, text: str, n_skipped: int) -> Records:
        """The records that are not blank. The text comes after `n_skipped` lines."""
        is_aligned = self.delimiter == ALIGNED
        separator = "[ \t]+" if is_aligned else self.marks
        end = f"[ \t]*{_LINE_END}" if is_aligned else _LINE_END
        field = self._field_pattern()
        record = f"(?:{field}{separator})*(?:{field}|{_DICT}){end}"
        # A line that starts no well-formed record becomes a record by itself.
        texts = pl.Series([text + "\n"]).str.extract_all(rf"{record}|[^\r\n]*{_LINE_END}")[0]

        n_lines = pl.col("text").str.count_matches(_LINE_END)
        tokens = pl.col("text").str.extract_all(f"{_DICT}{end}|{field}(?:{end}|{separator})")
        token = pl.element().str.replace(f"(?:{end}|{separator})$", "").str.strip_chars_start(" \t")
        records = pl.DataFrame({"text": texts}).with_columns(
            line=(n_lines.cum_sum() - n_lines).cast(pl.Int64) + n_skipped + 1,
            tokens=tokens.list.eval(token),
            well_formed=pl.col("text").str.contains(f"^{record}$"),
        )
        records = records.filter(pl.col("text").str.contains(rf"[^\s{self.marks}]"))
        return records.with_columns(fields=pl.col("tokens").list.eval(self._unquoted(pl.element())))

    def _field_pattern(self) -> str:
        """A quote has meaning only at the start of a field, so that ``5" nail`` needs none."""

        def any_but(excluded: str) -> str:
            return rf"(?:\\(?s:.)|[^\\{excluded}])" if self.quoting == "backslash" else f"[^{excluded}]"

        padding = {" ": "", ALIGNED: "[ \t]*"}.get(self.delimiter, " *")
        ends = rf"{self.marks}\r\n"
        quote = '"'
        if self.quoting == "none":
            return f"{padding}{any_but(ends)}*"
        quoted = f'"(?:{any_but(quote)}|"")*"' + ("" if " " in self.delimiter else " *")
        return f"{padding}(?:{quoted}|{any_but(ends + quote + ' ')}{any_but(ends)}*|)"

    def _unquoted(self, token: pl.Expr) -> pl.Expr:
        if self.quoting == "none":
            return token
        inside = token.str.strip_chars_end().str.slice(1).str.head(-1)
        is_quoted = token.str.starts_with('"')
        if self.quoting == "backslash":
            cell = pl.when(is_quoted).then(inside).otherwise(token)
            return cell.str.replace_all(rf'\\([\\"{self.marks}\r\n])|"(")', "$1$2")
        return pl.when(is_quoted).then(inside.str.replace_all('""', '"')).otherwise(token)


def columns_of(records: Records, width: int) -> pl.DataFrame:
    """The first `width` fields. Those that are empty or absent are null."""
    fields = (pl.col("fields").list.get(i, null_on_oob=True).alias(str(i)) for i in range(width))
    return records.select(fields).select(pl.all().replace("", None))


def records_of(rows: list[list[str]]) -> Records:
    """The rows of a sheet that are not blank."""
    fields = pl.DataFrame({"fields": rows}, {"fields": pl.List(pl.String)}).with_row_index("line", 1)
    records = fields.with_columns(tokens="fields", text=pl.col("fields").list.join(","), well_formed=True)
    return records.cast({"line": pl.Int64}).filter(pl.col("text").str.contains(r"[^\s,]"))


def past_titles(records: _PerRecord) -> _PerRecord:
    """The last two thirds. Rows are judged by these, since the first third may be titles."""
    return records[len(records) // 3 :]


def usual_width(records: Records) -> int:
    """The median number of fields."""
    return statistics.median_high(past_titles(records)["fields"].list.len()) if len(records) else 0


def cell_kinds(records: Records, width: int) -> tuple[Array, Array, Array]:
    """Masks of shape (n_records, width): the numbers, the words, and the cells that are not blank.

    A mark for a missing value, such as NA, is neither a number nor a word.
    """
    cells = pl.concat(columns_of(records, width).get_columns())
    are_numbers = is_number(cells)
    masks = are_numbers, ~are_numbers & ~is_missing(cells), cells.fill_null("").str.contains(r"\S")
    numbers, words, filled = (mask.to_numpy().reshape(width, -1).T for mask in masks)
    return numbers, words, filled
