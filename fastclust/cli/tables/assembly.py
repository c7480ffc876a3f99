"""Building a `Table` from records whose layout is known."""

import polars as pl

from fastclust.cli.tables.comments import are_comments
from fastclust.cli.tables.layout import Layout
from fastclust.cli.tables.records import Records, columns_of
from fastclust.cli.tables.table import Options, Table, listing, unique_names
from fastclust.runtime.checks import Array


def table_of(name: str, records: Records, layout: Layout, options: Options) -> Table:
    """Leave out the comments among the rows, and refuse any row that does not fit the layout."""
    body = records.filter(pl.col("line") >= layout.first_line)
    is_comment = are_comments(body, layout.is_numeric, options, layout.first_line)
    rows = body.filter(~is_comment)
    misquoted = rows.filter(~pl.col("well_formed"))
    if len(misquoted):
        raise ValueError(
            f"a quote in line {misquoted['line'][0]} is never closed, or has text after it. If quotes "
            "are plain text in this file, give --quoting none"
        )
    surplus_text = pl.col("fields").list.slice(layout.width).list.join("")
    too_wide = rows.filter(surplus_text.str.contains(r"\S"))
    if len(too_wide):
        line, fields = too_wide.select("line", "fields").row(0)
        raise ValueError(
            f"line {line} has {len(fields)} fields, but the table has {layout.width} "
            "columns. Quote the field that holds a separator, or give --delimiter, --quoting or --skip"
        )
    table = named_table(name, columns_of(rows, layout.width), rows["line"].to_numpy(), layout)
    lines = body["line"].filter(is_comment)
    if len(lines):
        table.notes.append(f"Left out as comments: line {listing(lines, 5)}; --comment overrides that.")
    return table


def named_table(name: str, cells: pl.DataFrame, lines: Array, layout: Layout) -> Table:
    """Name the columns. Those at the start that have no name are an index, as pandas and R write one."""
    given = [text.strip() for text in layout.header or []] + [""] * cells.width
    cells.columns = unique_names(given[: cells.width])
    while not given[cells.width - 1] and cells[:, -1].null_count() == len(cells) and cells.width > 1:
        cells = cells[:, :-1]  # a separator ended each line
    n_index_columns = next((i for i, text in enumerate(given) if text), 0)
    index = dict.fromkeys(cells.columns[:n_index_columns], "names the rows")
    stored_names = ["", *cells.columns[1:]] if index else None
    return Table(name, cells, lines, not_features=index, notes=list(layout.notes), stored_names=stored_names)
