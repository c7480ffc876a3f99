"""Tables as edge lists. A node's name is its text, so "NA" and "NAN" are names like any other."""

import re
from typing import NamedTuple

import polars as pl

from fastclust.cli.tables.table import Table
from fastclust.runtime.checks import Array
from fastclust.runtime.memory import require_memory

_END_NAMES = re.compile(r"(?i)source|src|from|origin"), re.compile(r"(?i)target|dst|to|dest(ination)?")


class EdgeList(NamedTuple):
    """Each edge's ends as positions in `names`, or -1 where a cell is empty."""

    columns: list[str]
    names: pl.Series
    source: Array
    target: Array

    @property
    def has_both_ends(self) -> Array:
        return (self.source >= 0) & (self.target >= 0)


def read_edges(table: Table, source: str | None, target: str | None) -> EdgeList:
    """By default the ends have such names as "from" and "to", or are the first two columns after an index."""
    if table.cells.width < 2:
        raise ValueError(f"an edge list needs two columns, but {table.name} has one; try --delimiter")
    others = [name for name in table.cells.columns if name not in table.not_features]
    defaults = named_ends(table) or (others if len(others) > 1 else table.cells.columns)[:2]
    given = zip((source, target), ("--source", "--target"), defaults, strict=True)
    columns = [default if name is None else table.column(name, option) for name, option, default in given]
    if table.matrix is not None and "weight" not in columns:
        return _matrix_edges(table, columns, are_given=bool(source or target))
    ends = node_names(table, *columns)
    names = ends.drop_nulls().unique(maintain_order=True)
    numbers = ends.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return EdgeList(columns, names, numbers[: len(table)], numbers[len(table) :])


def named_ends(table: Table) -> list[str] | None:
    """The columns of sources and targets, if their names show which they are."""
    return table.matching(_END_NAMES)


def _matrix_edges(table: Table, columns: list[str], *, are_given: bool) -> EdgeList:
    """The edges of an adjacency matrix, in which every row is a node, even if it has no edge."""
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


def node_names(table: Table, *columns: str) -> pl.Series:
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
    mantissa_bits = 24 if any(table.cells[column].dtype == pl.Float32 for column in columns) else 53
    is_rounded = is_float & (values.abs() >= 2.0**mantissa_bits)
    if is_rounded.any():
        raise ValueError(
            f"{table.name}, {table.place(is_rounded.arg_true()[0] % len(table))}: a node's number was saved "
            "as a float, which cannot tell it from its neighbours. Save it as an integer, or as text"
        )
    return values.cast(pl.Int64, strict=False).cast(pl.String).zip_with(is_float, names)
