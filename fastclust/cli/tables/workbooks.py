"""Excel workbooks, as their user sees them, but with every digit that they store."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

import polars as pl
from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from fastclust.cli.tables.assembly import table_of
from fastclust.cli.tables.layout import Layout, find_layout
from fastclust.cli.tables.records import records_of
from fastclust.cli.tables.table import Options, Table, find_column
from fastclust.runtime.memory import require_memory

_DIGIT_MASK = re.compile(r"0+([- ]0+)*")  # such as 00000, or 000-00-0000
_NUMBER = re.compile(r"[-+\d.,e]+")


class _Sheet(WorkSheetParser):
    """The filled cells. openpyxl's public readers give a formula or its value, but never both in one pass."""

    def __init__(self, page: Any, decimal_mark: str) -> None:
        book = page.parent
        formats = book.epoch, book._date_formats, book._timedelta_formats
        self.page = page
        self.decimal_mark = decimal_mark
        self.styles = {0: ""}  # the number formats in use
        self.rows: dict[int, dict[int, str]] = defaultdict(dict)  # the text, by row and column from 1
        self.formulas: dict[str, object] = {}  # the value that is stored for each, by its cell
        with page._get_source() as source:
            super().__init__(source, page._shared_strings, True, *formats)
            for _ in self.parse():
                pass

    def parse_cell(self, element: Any) -> None:
        cell = super().parse_cell(element)
        value = cell["value"]
        if element.find(FORMULA_TAG) is not None:
            is_text = cell["data_type"] == "str"  # openpyxl leaves this type only on an empty result
            self.formulas[ReadOnlyCell(self.page, **cell).coordinate] = "" if is_text else value
        if value is not None:
            style_id = cell["style_id"]
            if style_id not in self.styles:
                self.styles[style_id] = ReadOnlyCell(self.page, **cell).number_format
            text = _cell_text(value, self.styles[style_id], self.decimal_mark)
            if text.strip():
                self.rows[cell["row"]][cell["column"]] = text

    def size(self) -> int:
        """The number of filled cells, counting the formulas that have no stored value."""
        return sum(map(len, self.rows.values())) + list(self.formulas.values()).count(None)


def read_workbook(name: str, content: bytes, options: Options) -> Table:
    """The sheet that was asked for, or else the visible one with the most filled cells."""
    sheet, notes = _chosen_sheet(content, options)
    if not sheet.rows:
        raise ValueError(f"the sheet {sheet.page.title!r} is empty; --sheet chooses another, or a hidden one")
    width = max(map(max, sheet.rows.values()))
    require_memory(50 * width * len(sheet.rows), f"{width:,} columns", "clear the cells beside the table")
    headings = _unmerge(sheet, width)
    lines = sorted(line for line in sheet.rows if line > (options.skip or 0))
    records = records_of([[sheet.rows[line].get(j + 1, "") for j in range(width)] for line in lines])
    records = records.with_columns(line=pl.Series(lines, dtype=pl.Int64).gather(records["line"] - 1))
    options = options._replace(comment=options.comment or "none")  # an error, such as #N/A, may start a row
    layout = find_layout(records, options)
    layout = _with_headings(layout, headings, lines, width)
    table = table_of(name, records, layout, options)
    table.unit = "row"
    table.is_workbook = True
    table.notes += notes
    if any(style.endswith("%") for style in sheet.styles.values()):
        table.notes.append("Percentages are read as they are stored: 12% is 0.12.")
    return table


def _with_headings(
    layout: Layout, headings: dict[tuple[int, int], str], lines: list[int], width: int
) -> Layout:
    """Prefix each name that the header repeats with the merged heading above it."""
    header = layout.header
    if not header:
        return layout
    header_line = max(line for line in lines if line < layout.first_line)
    above = [headings.get((header_line - 1, j), "") for j in range(1, width + 1)]
    pairs = zip(above, header, strict=False)
    return layout._replace(header=[f"{top} {own}" if header.count(own) > 1 else own for top, own in pairs])


def _chosen_sheet(content: bytes, options: Options) -> tuple[_Sheet, list[str]]:
    with _openpyxl_errors():
        book = load_workbook(io.BytesIO(content), read_only=True, keep_links=False)
    pages = [page for page in book.worksheets if page.sheet_state == "visible"]
    if options.sheet is not None:
        titles = [page.title for page in book.worksheets]
        pages = [book[find_column(titles, options.sheet, "--sheet: the workbook", kind="sheet")]]
    if not pages:
        raise ValueError("it has no visible sheet of cells; --sheet chooses a hidden one")
    with _openpyxl_errors():
        sheet = max((_Sheet(page, options.decimal or ".") for page in pages), key=_Sheet.size)
    _require_stored_values(sheet, book)
    if options.sheet is None and len(book.worksheets) > 1:
        return sheet, [f"Read the largest visible sheet, {sheet.page.title!r}; --sheet overrides that."]
    return sheet, []


def _require_stored_values(sheet: _Sheet, book: Any) -> None:
    """Refuse formulas that have never been computed."""
    lacking = [place for place, value in sheet.formulas.items() if value is None]
    # XlsxWriter stores 0 for every formula, and asks for them to be computed when the file is opened.
    may_be_placeholders = (
        set(sheet.formulas.values()) == {0} and "xl/workbook.xml" in book._archive.namelist()
    )
    if may_be_placeholders and b'fullCalcOnLoad="1"' in book._archive.read("xl/workbook.xml"):
        lacking = list(sheet.formulas)
    if lacking:
        raise ValueError(
            f"{len(lacking):,} formula(s) in the sheet {sheet.page.title!r}, such as in {lacking[0]}, have "
            "no stored value. Recalculate the workbook in Excel or LibreOffice, and save it"
        )


@contextmanager
def _openpyxl_errors() -> Iterator[None]:
    """Turn any failure of openpyxl into one clear error."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about what saving the file would lose
            yield
    except MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile, zlib, XML or its own classes raise
        cause = str(error).partition("\n")[0]
        raise ValueError(f"it is damaged, has a password, or is not an .xlsx workbook ({cause})") from None


def _unmerge(sheet: _Sheet, width: int) -> dict[tuple[int, int], str]:
    """Repeat a merged cell down its rows, and across the numbers that it heads. Return the other headings."""
    headings: dict[tuple[int, int], str] = {}
    for area in sheet.merged_cells.mergeCell if sheet.merged_cells else []:
        left, top, right, bottom = area.bounds
        text = sheet.rows.get(top, {}).get(left)
        is_title = left == 1 and right >= width > 1  # it spans the table
        if text is None or is_title:
            continue
        columns = range(left, min(right, width) + 1)
        below = sheet.rows.get(bottom + 1, {})
        heads_numbers = all(_NUMBER.fullmatch(below.get(j, "")) for j in columns)
        if _NUMBER.fullmatch(text) or not heads_numbers:
            headings |= {(bottom, j): text for j in columns if right > left}
            columns = columns[:1]
        for line in range(top, bottom + 1):
            if line in sheet.rows:
                sheet.rows[line] |= dict.fromkeys(columns, text)
    return headings


def _cell_text(value: object, style: str, decimal_mark: str) -> str:
    """A cell's text, given its number format. Dates are in ISO 8601, and no number is rounded."""
    if isinstance(value, float) and not value.is_integer():
        return str(value).replace(".", decimal_mark)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time() and "h" not in style.lower():
        return str(value.date())
    if isinstance(value, timedelta) and value.days > 0:
        hours, rest = str(value % timedelta(days=1)).split(":", 1)
        return f"{24 * value.days + int(hours)}:{rest}"
    if not isinstance(value, int | float):
        return str(value)
    if style and value >= 0 and _DIGIT_MASK.fullmatch(mask := re.sub(r'[\\"]|;.*', "", style)):
        digits = str(int(Decimal(str(value)))).zfill(mask.count("0"))
        n_extra = len(digits) - mask.count("0")
        return digits[:n_extra] + mask.replace("0", "{}").format(*digits[n_extra:])
    # A large float keeps its exponent, which shows that it was rounded.
    return str(int(value)) if abs(value) < 2**53 else str(value).replace(".", decimal_mark)
