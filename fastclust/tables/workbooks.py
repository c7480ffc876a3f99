"""Excel workbooks."""

import io
import zipfile

import polars as pl

from fastclust.tables.layout import find_layout, table_of
from fastclust.tables.records import records_of
from fastclust.tables.table import Options, Table, find_column


def read_workbook(name: str, content: bytes, options: Options) -> Table:
    """The sheet that was asked for, or else the one with the most cells."""
    from openpyxl import load_workbook

    try:
        workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise ValueError(f"{name} is not an .xlsx workbook") from None
    sheet, mark = options.sheet, options.decimal or "."
    titles = [page.title for page in workbook.worksheets]
    sheets = {}
    for title in titles if sheet is None else [find_column(titles, sheet, f"--sheet: {name}", kind="sheet")]:
        workbook[title].reset_dimensions()  # which some programs write wrongly
        sheets[title] = [[_spelled(cell, mark) for cell in row] for row in workbook[title].values]
    title = max(sheets, key=lambda title: sum(map(len, sheets[title])))
    width = max(map(len, sheets[title]), default=0)
    records = records_of([row + [""] * (width - len(row)) for row in sheets[title]])
    records = records.filter(pl.col("line") > (options.skip or 0))
    table = table_of(name, records, find_layout(records, options), options)
    table.unit, table.is_workbook = "row", True
    if len(sheets) > 1:
        table.notes.append(f"Read the largest sheet, {title!r}; --sheet overrides that.")
    return table


def _spelled(cell: object, mark: str) -> str:
    return "" if cell is None else str(cell).replace(".", mark) if isinstance(cell, float) else str(cell)
