"""From a command's file and options to the items that it works on, and from labels back to its rows."""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fastclust.cli.display import Display, say
from fastclust.cli.options import Choosing, Reading
from fastclust.cli.outputs import check_targets
from fastclust.cli.tables.coordinates import latitude_first
from fastclust.cli.tables.features import Features, choose_features
from fastclust.cli.tables.numbers import kind_of
from fastclust.cli.tables.reading import dense_table, read_table
from fastclust.cli.tables.scaling import Scaling, fit_scaling
from fastclust.cli.tables.table import Table, find_column, folded, listing, split_names, unique_names
from fastclust.cli.tables.vectors import column_of, feature_names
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
    """A sparse matrix is made `dense`, or else stays a list of entries."""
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
        self.table, self.features, self.scaling = table, features, scaling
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
            return cls(
                table, _one_text_column(table, chosen), Scaling("none", np.zeros(1), np.ones(1)), metric
            )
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
        table, rows = self.table, self.features.rows
        legible = (cells for cells in table.cells if _is_legible(cells.dtype))
        column = column or next((cells.name for cells in legible if kind_of(cells) == "text"), None)
        return (
            f"{table.unit} " + pl.Series(table.lines[rows]).cast(pl.String)
            if column is None
            else table.text(column)[rows]
        )

    def means(self, labels: Array, sizes: Array) -> Array:
        """Of each cluster, in the file's units."""
        sums = [np.bincount(labels, column, len(sizes)) for column in self.features.values]
        return np.array(sums).T / sizes.clip(1)[:, None]

    def write(self, path: Path | None, labels: Array) -> None:
        if path is not None:
            write_labelled(path, self.table, self.features.spread(labels, len(self.table)))

    def show_matches(self, display: Display, wanted: str | None, labels: Array) -> None:
        """Show the rows that contain some text outside their features, and the company that each keeps."""
        if wanted is None:
            return
        table, labels_by_row = self.table, self.features.spread(labels, len(self.table))
        searched = [
            name
            for name in table.cells.columns
            if name not in self.columns or kind_of(table.cells[name]) == "text"
        ]
        found: dict[int, str] = {}
        for name in (name for name in searched if _is_legible(table.cells[name].dtype)):
            text = table.text(name)
            plain = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
            rows = plain.str.contains(folded(wanted), literal=True).arg_true()
            found = dict(zip(rows, text[rows], strict=True)) | found
        matches = [
            {
                table.unit: table.lines[row],
                "name": found[row],
                "cluster": labels_by_row[row] if labels_by_row[row] >= 0 else None,
            }
            for row in sorted(found)
        ]
        display.record(found=matches)
        if not matches:
            say(f"No row contains {wanted!r}.")
        elif not display.as_json:
            names, clusters = self.names(), [match["cluster"] for match in matches]
            members = {cluster: np.flatnonzero(labels == cluster) for cluster in set(clusters) - {None}}
            company = {
                cluster: f"{len(rows):,} rows: {', '.join(names[rows[:4]])}" + ", ..." * (len(rows) > 4)
                for cluster, rows in members.items()
            }
            columns = {title: [match[title] for match in matches] for title in matches[0]}
            display.text(f"{len(matches):,} row(s) contain {wanted!r}:")
            display.table(
                columns | {"which has": [company.get(cluster, "unlabelled") for cluster in clusters]}
            )


def default_scale(table: Table, columns: list[str]) -> str:
    """The features of an array or a vector share one unit."""
    has_vectors = any(name in table.widths for name in columns)
    if has_vectors and (scalars := [name for name in columns if name not in table.widths]):
        say(f"Beside vectors, nothing is scaled: {listing(scalars)} may need --weights or --scale.")
    return "none" if table.is_array or has_vectors else "zscore"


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
    display.text(f"Rows: {n_rows:,}" + f" of {n_read:,}" * (n_rows < n_read))
    used = dict.fromkeys(column_of(table, name) for name in columns)
    shown = (f"{name} (vectors of {table.widths[name]})" if name in table.widths else name for name in used)
    display.text(f"Columns used: {listing(shown, 100)}")
    for reason in dict.fromkeys(left_out.values()):
        display.text(
            f"Left out ({reason}): {listing((name for name in left_out if left_out[name] == reason), 100)}"
        )
    display.text(f"Scale: {scaling.method}")


def selection(
    table: Table, choosing: Choosing, reserved: Mapping[str, str]
) -> tuple[list[str] | None, dict[str, str], dict[str, float]]:
    """The columns that were listed, if any; those to leave out, with reasons; and the weights given."""
    chosen = None if choosing.columns is None else table.columns(choosing.columns, "--columns")
    excluded = {name: reason for name, reason in reserved.items() if name not in (chosen or [])}
    excluded |= dict.fromkeys(table.columns(choosing.exclude or "", "--exclude"), "excluded")
    weights, items = {}, split_names(choosing.weights or "", [])
    if chosen is not None and len(items) == len(chosen) and "=" not in "".join(items):
        items = [f"{name}={item}" for name, item in zip(chosen, items, strict=True)]
    for item in items:
        name, _, number = item.rpartition("=")
        weight = pl.Series([number.strip()]).cast(pl.Float64, strict=False)[0]
        if not name or weight is None or not 0 <= weight < math.inf:
            raise ValueError(f"--weights takes NAME=WEIGHT, with a weight of 0 or more; got {item!r}")
        weights[table.column(name.strip(), "--weights")] = weight
    excluded |= {name: "weight 0" for name, weight in weights.items() if not weight}
    return chosen, excluded, {name: weight for name, weight in weights.items() if weight}


def weights_of(names: list[str], weights: dict[str, float]) -> Array:
    if unused := [name for name in weights if name not in names]:
        raise ValueError(
            f"--weights names {listing(unused)}, which is not among the features: "
            f"{listing(dict.fromkeys(names))}"
        )
    return np.array([weights.get(name, 1.0) for name in names])


def model_columns(table: Table, wanted: list[str]) -> list[str]:
    """A model's columns, as this table spells them."""
    if table.is_array and table.cells.width == len(wanted) and not set(wanted) <= set(table.cells.columns):
        return table.cells.columns
    owner = f"the model does not fit: {table.name}"
    if list(table.widths.values()) == [len(wanted)] and wanted == unique_names([""] * len(wanted)):
        return list(table.widths)  # the model is of an array
    vectors = {folded(name) for name in table.widths}
    stems = {name: stem for name in wanted if folded(stem := name.rpartition("[")[0]) in vectors}
    names = dict.fromkeys(stems.get(name, name) for name in wanted)
    found = [find_column(table.cells.columns, name, owner, by_position=False) for name in names]
    if len(set(found)) < len(found):
        raise ValueError(f"{owner} has one column for two of the model's: {max(found, key=found.count)!r}")
    if stems and list(map(folded, features := feature_names(table, found))) != list(map(folded, wanted)):
        raise ValueError(f"{owner} has {len(features)} features in {listing(found)}, not {len(wanted)}")
    if not stems and (unexpected := [name for name in found if name in table.widths]):
        raise ValueError(f"{owner} has vectors in {listing(unexpected)}, where the model has one number")
    return found


def _is_legible(dtype: pl.DataType) -> bool:
    return has_text_form(dtype) and not dtype.is_nested() and dtype != pl.Duration


def _one_text_column(table: Table, chosen: list[str] | None) -> Features:
    names = chosen or [cells.name for cells in table.cells if kind_of(cells) == "text"]
    if len(names) != 1:
        raise ValueError("levenshtein compares one column of text: choose it with --columns")
    left_out = {name: "not chosen" for name in table.cells.columns if name != names[0]}
    return Features(table.text(names[0]).to_frame(), np.arange(len(table)), left_out, [])
