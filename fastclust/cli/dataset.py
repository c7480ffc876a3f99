"""From a command's file and options to the items that it works on, and from labels back to its rows."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fastclust.cli.columns import default_scale, selection, weights_of
from fastclust.cli.display import Display, say
from fastclust.cli.options import Choosing, Reading
from fastclust.cli.outputs import check_targets
from fastclust.cli.tables.coordinates import latitude_first
from fastclust.cli.tables.features import Features, choose_features
from fastclust.cli.tables.numbers import kind_of
from fastclust.cli.tables.reading import dense_table, read_table
from fastclust.cli.tables.scaling import Scaling, fit_scaling
from fastclust.cli.tables.table import Table, folded, listing
from fastclust.cli.tables.vectors import column_of
from fastclust.cli.tables.writing import (
    has_text_form,
    require_writable_columns,
    require_writable_format,
    write_labelled,
)
from fastclust.metrics.table import find_metric
from fastclust.runtime.checks import Array


def open_table(
    file: Path, reading: Reading, *, verbatim: bool = True, output: Path | None = None, dense: bool = True
) -> Table:
    """Read a file and report how. A sparse matrix is made `dense`, or else stays a list of entries."""
    table = read_table(file, verbatim=verbatim, **dataclasses.asdict(reading))
    require_writable_columns(output, table)
    say(*table.notes)
    return dense_table(table) if dense else table


def check_output(*inputs: Path | None, output: Path | None, **others: Path | None) -> None:
    check_targets(*inputs, output=output, **others)
    if output is not None:
        require_writable_format(output)


class Dataset:
    """The scaled rows `X`, or under levenshtein the strings, that come from a table."""

    def __init__(self, table: Table, features: Features, scaling: Scaling, metric: str) -> None:
        self.table = table
        self.features = features
        self.scaling = scaling
        self.columns: list[str] = features.values.columns
        kind = find_metric(metric).items
        self.X: Any = features.values[:, 0].to_list() if kind == "strings" else scaling.apply(features.values)
        if kind == "coordinates":
            self.X = np.radians(self.X)
        say(*features.notes)

    @classmethod
    def choose(
        cls, table: Table, choosing: Choosing, metric: str, reserved: Mapping[str, str] | None = None
    ) -> "Dataset":
        """Columns that are `reserved`, with reasons, are features only if the user lists them."""
        entry = find_metric(metric)
        if entry.items == "matrix":
            raise ValueError("--metric precomputed is for the library; commands compute their distances")
        chosen, excluded, weights = selection(table, choosing, reserved or {})
        if entry.items == "strings":
            unscaled = Scaling("none", np.zeros(1), np.ones(1))
            return cls(table, _one_text_column(table, chosen), unscaled, metric)
        features = choose_features(table, chosen, excluded)
        if entry.items == "coordinates":
            if weights or choosing.scale not in (None, "none"):
                raise ValueError("haversine measures degrees as they are: it takes no --scale or --weights")
            features.values = features.values.select(latitude_first(features.values.columns))
        names = [column_of(table, name) for name in features.values.columns]
        is_scaled = entry.items == "rows" and entry.is_continuous
        method = choosing.scale or (default_scale(table, names) if is_scaled else "none")
        return cls(table, features, fit_scaling(features.values, method, weights_of(names, weights)), metric)

    def describe(self, display: Display) -> None:
        """Say which rows and columns are in use, and how they were scaled."""
        n_rows = len(self.features.rows)
        describe(
            display, self.table, n_rows, len(self.table), self.columns, self.features.left_out, self.scaling
        )

    def names(self, column: str | None = None) -> pl.Series:
        """What to call each row in use: its cell in the first column of text, or else its line."""
        table = self.table
        rows = self.features.rows
        legible = (cells for cells in table.cells if _is_legible(cells.dtype))
        column = column or next((cells.name for cells in legible if kind_of(cells) == "text"), None)
        if column is None:
            return f"{table.unit} " + pl.Series(table.lines[rows]).cast(pl.String)
        return table.text(column)[rows]

    def means(self, labels: Array, sizes: Array) -> Array:
        """The mean of each cluster, in the file's units."""
        sums = [np.bincount(labels, column, len(sizes)) for column in self.features.values]
        return np.array(sums).T / sizes.clip(1)[:, None]

    def write(self, path: Path | None, labels: Array) -> None:
        if path is not None:
            write_labelled(path, self.table, self.features.spread(labels, len(self.table)))

    def show_matches(self, display: Display, wanted: str | None, labels: Array) -> None:
        """Show the rows that contain some text outside their features, each with its cluster."""
        if wanted is None:
            return
        table = self.table
        labels_by_row = self.features.spread(labels, len(table))
        matches = [
            {
                table.unit: table.lines[row],
                "name": cell,
                "cluster": labels_by_row[row] if labels_by_row[row] >= 0 else None,
            }
            for row, cell in sorted(self._cells_containing(wanted).items())
        ]
        display.record(found=matches)
        if not matches:
            say(f"No row contains {wanted!r}.")
        elif not display.as_json:
            columns = {title: [match[title] for match in matches] for title in matches[0]}
            summaries = self._cluster_summaries(labels, set(columns["cluster"]) - {None})
            columns["which has"] = [summaries.get(cluster, "unlabelled") for cluster in columns["cluster"]]
            display.text(f"{len(matches):,} row(s) contain {wanted!r}:")
            display.table(columns)

    def _cells_containing(self, wanted: str) -> dict[int, str]:
        """By row, the first cell that contains the text, whatever its case and spacing."""
        found: dict[int, str] = {}
        for cells in self.table.cells:
            is_numeric_feature = cells.name in self.columns and kind_of(cells) != "text"
            if is_numeric_feature or not _is_legible(cells.dtype):
                continue
            text = self.table.text(cells.name)
            plain = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
            rows = plain.str.contains(folded(wanted), literal=True).arg_true()
            found = dict(zip(rows, text[rows], strict=True)) | found
        return found

    def _cluster_summaries(self, labels: Array, clusters: set[int]) -> dict[int, str]:
        """The size and the first few members of each of these clusters."""
        names = self.names()
        summaries = {}
        for cluster in clusters:
            rows = np.flatnonzero(labels == cluster)
            more = ", ..." if len(rows) > 4 else ""
            summaries[cluster] = f"{len(rows):,} rows: {', '.join(names[rows[:4]])}{more}"
        return summaries


def describe(
    display: Display,
    table: Table,
    n_rows: int,
    n_read: int,
    columns: list[str],
    left_out: dict[str, str],
    scaling: Scaling,
) -> None:
    display.record(n_rows=n_rows, n_unlabelled=n_read - n_rows, columns=columns, left_out=left_out)
    display.record(scale=scaling.method)
    display.text(f"Rows: {n_rows:,} of {n_read:,}" if n_rows < n_read else f"Rows: {n_rows:,}")
    used = dict.fromkeys(column_of(table, name) for name in columns)
    shown = (f"{name} (vectors of {table.widths[name]})" if name in table.widths else name for name in used)
    display.text(f"Columns used: {listing(shown, 100)}")
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == reason]
        display.text(f"Left out ({reason}): {listing(names, 100)}")
    display.text(f"Scale: {scaling.method}")


def _is_legible(dtype: pl.DataType) -> bool:
    """Whether such cells, as text, could name a row."""
    return has_text_form(dtype) and not dtype.is_nested() and dtype != pl.Duration


def _one_text_column(table: Table, chosen: list[str] | None) -> Features:
    names = chosen or [cells.name for cells in table.cells if kind_of(cells) == "text"]
    if len(names) != 1:
        raise ValueError("levenshtein compares one column of text: choose it with --columns")
    left_out = {name: "not chosen" for name in table.cells.columns if name != names[0]}
    return Features(table.text(names[0]).to_frame(), np.arange(len(table)), left_out, [])
