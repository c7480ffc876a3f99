"""Tables as edge lists. A node's name is its text, so "NA" and "NAN" are names like any other."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fastclust.cli.tables.features import read_numbers
from fastclust.cli.tables.numbers import kind_of
from fastclust.cli.tables.table import Table, listing
from fastclust.runtime.checks import Array
from fastclust.runtime.memory import require_memory

EARTH_KM = 6371.0
_END_NAMES = re.compile(r"(?i)source|src|from|origin"), re.compile(r"(?i)target|dst|to|dest(ination)?")
_ANGLE_NAMES = re.compile(r"(?i)lat(itude)?([ _]deg)?"), re.compile(r"(?i)(lon|lng|long(itude)?)([ _]deg)?")


class EdgeList(NamedTuple):
    """Nodes by number, and -1 where a cell is empty."""

    columns: list[str]
    names: pl.Series
    source: Array
    target: Array

    @property
    def is_whole(self) -> Array:
        return (self.source >= 0) & (self.target >= 0)


def read_edges(table: Table, source: str | None, target: str | None) -> EdgeList:
    """By default the ends have such names as "from" and "to", or are the first two columns after an index."""
    if table.cells.width < 2:
        raise ValueError(f"an edge list needs two columns, but {table.name} has one; try --delimiter")
    others = [name for name in table.cells.columns if name not in table.not_features]
    others *= len(others) > 1
    defaults = named_ends(table) or [*others, *table.cells.columns][:2]
    given = zip((source, target), ("--source", "--target"), defaults, strict=True)
    columns = [default if name is None else table.column(name, option) for name, option, default in given]
    if table.matrix is not None and "weight" not in columns:
        return _matrix_edges(table, columns, are_given=bool(source or target))
    ends = _node_names(table, *columns)
    names = ends.drop_nulls().unique(maintain_order=True)
    numbers = ends.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return EdgeList(columns, names, numbers[: len(table)], numbers[len(table) :])


def named_ends(table: Table) -> list[str] | None:
    return _named(table, _END_NAMES)


def _matrix_edges(table: Table, columns: list[str], *, are_given: bool) -> EdgeList:
    """Every row is a node, even if it has no edge."""
    n_rows, n_columns = table.matrix.shape
    if n_rows != n_columns and not are_given:
        raise ValueError(
            f"{table.name} is {n_rows:,} x {n_columns:,}, but a graph's matrix is square. If its rows and "
            "columns number the same nodes, give --source 1 --target 2"
        )
    n_nodes = max(n_rows, n_columns)
    require_memory(64 * n_nodes, f"the {n_nodes:,} nodes of {table.name}", "number them without gaps")
    names = pl.int_range(1, n_nodes + 1, eager=True).cast(pl.String).alias("node")
    return EdgeList(columns, names, *(table.cells[column].to_numpy() - 1 for column in columns))


def _node_names(table: Table, *columns: str) -> pl.Series:
    """These columns' cells, end to end. Where all are whole numbers, 7, 7.0 and 7e0 are one node."""
    names = pl.concat([table.text(column).alias("node") for column in columns]).replace("", None)
    is_float = names.str.contains(r"^-?\d+(\.\d*|(\.\d*)?[eE][-+]?\d+)$")
    if not is_float.any():
        return names
    values = names.cast(pl.Float64, strict=False)
    are_whole = (values == values.floor()).all() and values.null_count() == names.null_count()
    if not are_whole and not any(table.cells[column].dtype.is_float() for column in columns):
        return names  # such as versions, where 1.10 is not 1.1
    is_float &= values == values.floor()
    n_bits = 24 if any(table.cells[column].dtype == pl.Float32 for column in columns) else 53
    if (is_rounded := is_float & (values.abs() >= 2.0**n_bits)).any():
        raise ValueError(
            f"{table.name}, {table.place(is_rounded.arg_true()[0] % len(table))}: a node's number was saved "
            "as a float, which cannot tell it from its neighbours. Save it as an integer, or as text"
        )
    return values.cast(pl.Int64, strict=False).cast(pl.String).zip_with(is_float, names)


def latitude_first(columns: list[str]) -> list[str]:
    """Two columns of angles, swapped if their names say that the longitude leads."""
    is_swapped = len(columns) == 2 and all(map(re.fullmatch, _ANGLE_NAMES, columns[::-1]))
    return columns[::-1] if is_swapped else columns


def _named(table: Table, patterns: tuple[re.Pattern[str], ...]) -> list[str] | None:
    found = [next(filter(pattern.fullmatch, table.cells.columns), "") for pattern in patterns]
    return found if all(found) else None


def great_circles(edges: EdgeList, places: Table, listed: str | None) -> tuple[Array, list[str]]:
    """Each edge's length in km, or NaN; and notes on the table of `places`, whose columns may be `listed`."""
    columns = (
        _place_columns(edges, places) if listed is None else places.columns(listed, "--coordinate-columns")
    )
    if len(columns) != 3:
        raise ValueError(
            f"give --coordinate-columns NAME,LATITUDE,LONGITUDE, from {listing(places.cells.columns)}"
        )
    columns[1:] = latitude_first(columns[1:])
    degrees, notes = read_numbers(places, columns[1:])
    known = pl.DataFrame(
        [_node_names(places, columns[0]), degrees[:, 0].alias("north"), degrees[:, 1].alias("east")]
    )
    known = known.drop_nulls().filter(pl.col("node").is_in(edges.names.implode())).unique()
    if len(twice := known["node"].filter(known["node"].is_duplicated())):
        raise ValueError(f"{places.name} gives {twice[0]!r} two different places")
    if (known["north"].abs() > 90).any():
        raise ValueError(f"{columns[1]} is not a latitude in degrees: check --coordinate-columns")
    located = edges.names.to_frame().join(known, on="node", how="left", maintain_order="left")
    north, east = np.radians(np.vstack([located[:, 1:].to_numpy(), [np.nan, np.nan]])).T  # the last is for -1
    a, b = edges.source, edges.target
    halves = (
        np.sin((north[a] - north[b]) / 2) ** 2
        + np.cos(north[a]) * np.cos(north[b]) * np.sin((east[a] - east[b]) / 2) ** 2
    )
    used = f"Places come from the columns {', '.join(columns)} of {places.name}."
    return 2 * EARTH_KM * np.arcsin(np.sqrt(halves.clip(max=1))), [used, *notes.values()]


def _place_columns(edges: EdgeList, places: Table) -> list[str]:
    """The column that names the most nodes; then latitude and longitude, by name or by their ranges."""
    names = places.cells.columns
    key = max(names, key=lambda name: edges.names.is_in(_node_names(places, name).implode()).sum())
    if angles := _named(places, _ANGLE_NAMES):
        return [key, *angles]
    numeric = [name for name in names if name != key and kind_of(places.cells[name]) == "numbers"]
    values = read_numbers(places, numeric)[0]
    reach = {column.name: column.abs().max() for column in values if (column != column.floor()).any()}
    pairs = [
        [first, second]
        for first, second in pairwise(names)
        if reach.get(first, 999) <= 90 < reach.get(second, 999) <= 180  # type: ignore[operator]
    ]
    return [key, *pairs[0]] if len(pairs) == 1 else []
