"""Excel workbooks, as their user sees them, but with every digit that they store."""

import io
import re
import warnings
from collections import defaultdict
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

import polars as pl
from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from fastclust.cli.tables.layout import find_layout, table_of
from fastclust.cli.tables.records import records_of
from fastclust.cli.tables.table import Options, Table, find_column
from fastclust.runtime.memory import require_memory

_DIGIT_MASK = re.compile(r"0+([- ]0+)*")  # such as 00000, or 000-00-0000
_NUMBER = re.compile(r"[-+\d.,e]+")


class _Sheet(WorkSheetParser):
    """The filled cells. openpyxl's public readers give a formula or its value, but never both in one pass."""

    def __init__(self, page: Any, mark: str) -> None:
        book = page.parent
        formats = book.epoch, book._date_formats, book._timedelta_formats
        self.page, self.mark = page, mark
        self.styles = {0: ""}  # the number formats in use
        self.rows: dict[int, dict[int, str]] = defaultdict(dict)
        self.formulas: dict[str, object] = {}  # the value that is stored for each, by its cell
        with page._get_source() as source:
            super().__init__(source, page._shared_strings, True, *formats)
            for _ in self.parse():
                pass

    def parse_cell(self, element: Any) -> None:
        cell = super().parse_cell(element)
        value = cell["value"]
        if element.find(FORMULA_TAG) is not None:
            is_text = cell["data_type"] == "str"  # which openpyxl leaves only on an empty result
            self.formulas[ReadOnlyCell(self.page, **cell).coordinate] = "" if is_text else value
        if value is not None:
            if (style := self.styles.get(cell["style_id"])) is None:
                style = self.styles[cell["style_id"]] = ReadOnlyCell(self.page, **cell).number_format
            if (text := _shown(value, style, self.mark)).strip():
                self.rows[cell["row"]][cell["column"]] = text

    def size(self) -> int:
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
    records = records_of([[sheet.rows[line].get(at + 1, "") for at in range(width)] for line in lines])
    records = records.with_columns(line=pl.Series(lines, dtype=pl.Int64).gather(records["line"] - 1))
    options = options._replace(comment=options.comment or "none")  # an error, such as #N/A, may start a row
    layout = find_layout(records, options)
    if header := layout.header:  # a name that recurs takes the merged heading above it
        line = max(line for line in lines if line < layout.first_line)
        above = [headings.get((line - 1, at), "") for at in range(1, width + 1)]
        names = [
            f"{top} {own}" if header.count(own) > 1 else own for top, own in zip(above, header, strict=False)
        ]
        layout = layout._replace(header=names)
    table = table_of(name, records, layout, options)
    table.unit, table.is_workbook = "row", True
    has_percentages = any(style.endswith("%") for style in sheet.styles.values())
    table.notes += notes + ["Percentages are read as they are stored: 12% is 0.12."] * has_percentages
    return table


def _chosen_sheet(content: bytes, options: Options) -> tuple[_Sheet, list[str]]:
    book = _parsed(lambda: load_workbook(io.BytesIO(content), read_only=True, keep_links=False))
    pages = [page for page in book.worksheets if page.sheet_state == "visible"]
    if options.sheet is not None:
        titles = [page.title for page in book.worksheets]
        pages = [book[find_column(titles, options.sheet, "--sheet: the workbook", kind="sheet")]]
    if not pages:
        raise ValueError("it has no visible sheet of cells; --sheet chooses a hidden one")
    sheet = _parsed(lambda: max((_Sheet(page, options.decimal or ".") for page in pages), key=_Sheet.size))
    lacking = [place for place, value in sheet.formulas.items() if value is None]
    # XlsxWriter stores 0 for every formula, and asks for them to be computed when the file is opened.
    if set(sheet.formulas.values()) == {0} and "xl/workbook.xml" in book._archive.namelist():
        lacking = list(sheet.formulas) * (b'fullCalcOnLoad="1"' in book._archive.read("xl/workbook.xml"))
    if lacking:
        raise ValueError(
            f"{len(lacking):,} formula(s) in the sheet {sheet.page.title!r}, such as in {lacking[0]}, have "
            "no stored value. Recalculate the workbook in Excel or LibreOffice, and save it"
        )
    note = f"Read the largest visible sheet, {sheet.page.title!r}; --sheet overrides that."
    return sheet, [note] * (options.sheet is None and len(book.worksheets) > 1)


def _parsed(read: Any) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of what openpyxl would lose if it saved the file
            return read()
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
        if (text := sheet.rows.get(top, {}).get(left)) is None or (left == 1 and right >= width > 1):
            continue  # a title spans the table
        columns, below = range(left, min(right, width) + 1), sheet.rows.get(bottom + 1, {})
        if _NUMBER.fullmatch(text) or not all(_NUMBER.fullmatch(below.get(at, "")) for at in columns):
            headings |= {(bottom, at): text for at in columns if right > left}
            columns = columns[:1]
        for line in filter(sheet.rows.__contains__, range(top, bottom + 1)):
            sheet.rows[line] |= dict.fromkeys(columns, text)
    return headings


def _shown(value: object, style: str, mark: str) -> str:
    """A cell's text, given its number format. Dates are in ISO 8601, and no number is rounded."""
    if isinstance(value, float) and not value.is_integer():
        return str(value).replace(".", mark)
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
    return str(int(value)) if abs(value) < 2**53 else str(value).replace(".", mark)
