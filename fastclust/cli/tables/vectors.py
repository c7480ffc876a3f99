"""Columns that hold a vector in each row. The features of such a column `v` are `v[0]`, `v[1]` and so on."""

import re

import numpy as np
import polars as pl

from fastclust.cli.tables.table import Table

_JSON_VECTOR = r"^\[(\s*-?\d+\.?\d*([eE][-+]?\d+)?,){15}"  # shorter lists are seldom embeddings


def with_vectors_decoded(table: Table) -> Table:
    """Turn into vectors the columns of text that hold them as JSON, as pandas and --output write them."""
    for cells in table.cells.select(pl.col(pl.String)):
        first = cells.head(100).drop_nulls().head(1).to_list()
        if first and "." in first[0] and re.match(_JSON_VECTOR, first[0]):
            try:
                table.cells = table.cells.with_columns(cells.str.json_decode(pl.List(pl.Float64)))
            except pl.exceptions.PolarsError:
                raise ValueError(
                    f"column {cells.name!r} starts with a vector, but not all its cells hold one"
                ) from None
    table.widths = vector_widths(table.cells.lazy())
    return table


def vector_widths(rows: pl.LazyFrame) -> dict[str, int]:
    """For each column of lists of numbers, the length of the first that is not empty."""
    widths = {}
    for name, dtype in rows.collect_schema().items():
        if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
            lengths = rows.select(length=pl.col(name).cast(pl.List(dtype.inner)).list.len())
            for length in lengths.filter(pl.col("length") > 0).head(1).collect().to_series():
                widths[name] = length
    return widths


def lengths_of(vectors: pl.Series) -> pl.Series:
    """The length of each vector. A null has length 0."""
    return (vectors.arr.len() if vectors.dtype == pl.Array else vectors.list.len()).fill_null(0)


def holds_integers(vectors: pl.Series) -> bool:
    return isinstance(vectors.dtype, pl.List | pl.Array) and vectors.dtype.inner.is_integer()


def feature_names(table: Table, columns: list[str]) -> list[str]:
    names = []
    for name in columns:
        names += [f"{name}[{i}]" for i in range(table.widths[name])] if name in table.widths else [name]
    return names


def column_of(table: Table, feature: str) -> str:
    """The column that a feature comes from."""
    stem = feature.rpartition("[")[0]
    return stem if stem in table.widths else feature


def read_vectors(table: Table, column: str) -> list[pl.Series]:
    """The column's features. All are null in a row whose vector is null, is empty, or lacks a number."""
    vectors = table.cells[column]
    width = table.widths[column]
    lengths = lengths_of(vectors).to_numpy()
    misfits = np.flatnonzero((lengths != width) & (lengths > 0))
    if len(misfits):
        row = misfits[0]
        raise ValueError(
            f"{table.name}, {table.place(row)}: the vector in column {column!r} has {lengths[row]} "
            f"numbers, but the first has {width}. Make them equal, or leave the column out with --exclude"
        )
    numbers = vectors.filter(lengths > 0).explode()
    fits_float32 = numbers.dtype.is_float() and numbers.dtype != pl.Float64
    present = numbers.cast(pl.Float32 if fits_float32 else pl.Float64).to_numpy().reshape(-1, width)
    rows = np.full((len(vectors), width), np.nan, present.dtype, order="F")
    rows[lengths > 0] = present
    rows[~np.isfinite(rows).all(axis=1)] = np.nan
    names = feature_names(table, [column])
    return [pl.Series(name, values, nan_to_null=True) for name, values in zip(names, rows.T, strict=True)]
