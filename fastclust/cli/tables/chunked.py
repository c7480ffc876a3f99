"""A .npy file, or Parquet in a file or a folder, as a table that is never held whole."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from fastclust.cli.tables.features import count_gaps, gap_examples, gap_notes, is_complete, read_features
from fastclust.cli.tables.numbers import kind_of
from fastclust.cli.tables.parquet import PARQUET_SUFFIXES, ParquetTable
from fastclust.cli.tables.reading import array_table
from fastclust.cli.tables.scaling import Scaling, Statistics, statistics_of
from fastclust.cli.tables.table import Table, positional_names
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array
from fastclust.runtime.files import open_npy
from fastclust.runtime.threads import map_items
from fastclust.streams.base import Chunk, check_shape
from fastclust.streams.local import LocalStream, spans_of


def can_be_chunked(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".npy", *PARQUET_SUFFIXES)


class ChunkedTable:
    """A file that is read a chunk at a time. It holds only names and shapes, so a worker can be sent it."""

    def __init__(self, path: Path, decimal: str | None) -> None:
        self.path = path.resolve()
        self.decimal = decimal
        self.parquet = None if path.suffix.lower() == ".npy" else ParquetTable(self.path)
        if self.parquet is None:
            check_shape(self.array().shape, self.array().dtype)
        self.n_rows, self.n_columns = (self.parquet or self.array()).shape
        self.spans = spans_of(self.n_rows, self.n_columns)
        if not self.spans:
            raise ValueError(f"{path.name} has no rows")

    def array(self) -> Array:
        array = open_npy(self.path)
        return array[:, None] if array.ndim == 1 else array

    def read(self, start: int, stop: int) -> Table:
        if self.parquet is None:
            table = array_table(self.path.name, self.array()[start:stop])
        else:
            table = self.parquet.read(start, stop)
        table.lines = np.arange(start, stop) + 1
        table.decimal = self.decimal
        return table

    def tables(self) -> Iterator[Table]:
        return (self.read(*span) for span in self.spans)

    def preview(self) -> Table:
        """The first chunk. A column of text that is empty there is taken from the first where it is not."""
        head = self.read(*self.spans[0])
        for span in self.spans[1:]:
            texts = head.cells.select(pl.col(pl.String))
            empty = [cells.name for cells in texts if kind_of(cells) == "empty"]
            if not empty:
                break
            later = self.read(*span).cells.select(empty)
            head.cells = head.cells.with_columns(later[np.arange(len(head)) % len(later)])
        return head

    def tail(self) -> Table:
        """As many of the last rows as a chunk holds."""
        return self.read(self.n_rows - self.spans[0][1], self.n_rows)


class Inspection(NamedTuple):
    """What a pass over some columns inspection."""

    statistics: Statistics  # of the complete rows
    gaps: dict[str, int]  # the number of missing values in each column that has some
    dtype: np.dtype
    examples: list[str]  # of rows with gaps
    strays: dict[str, str]  # by column, a note on cells that are not numbers

    def notes(self, file: ChunkedTable) -> list[str]:
        n_dropped = file.n_rows - self.statistics.n_rows
        return gap_notes(
            file.path.name, file.n_rows, n_dropped, self.gaps, self.examples, list(self.strays.values())
        )


def inspect(file: ChunkedTable, columns: list[str]) -> Inspection:
    """Measure the columns and find their gaps, in one pass over the file."""

    def inspect_chunk(span: tuple[int, int]) -> Inspection:
        table = file.read(*span)
        values, strays = read_features(table, columns)
        dtype = FLOAT32 if set(values.dtypes) == {pl.Float32} else FLOAT64
        gaps = count_gaps(table, values)
        examples = gap_examples(table, values, ~is_complete(values)) if gaps else []
        return Inspection(statistics_of(values.drop_nulls()), gaps, dtype, examples, strays)

    parts = map_items(inspect_chunk, file.spans)
    gaps = {name: count for name in columns if (count := sum(part.gaps.get(name, 0) for part in parts))}
    examples = [example for part in parts for example in part.examples]
    strays = {name: note for part in reversed(parts) for name, note in part.strays.items()}  # the first wins
    return Inspection(
        Statistics.merged([part.statistics for part in parts]), gaps, parts[0].dtype, examples, strays
    )


class ScaledStream(LocalStream):
    """The scaled features. A row that lacks a number is made of zeros, and has no weight."""

    def __init__(
        self, file: ChunkedTable, columns: list[str], scaling: Scaling, inspection: Inspection
    ) -> None:
        self.file = file
        self.columns = columns
        self.scaling = scaling
        self.has_gaps = bool(inspection.gaps)
        self.n_rows = file.n_rows
        self.n_features = len(scaling.offsets)
        self.dtype = inspection.dtype
        is_whole_array = file.parquet is None and columns == positional_names(file.n_columns)
        self.is_as_stored = is_whole_array and scaling.is_identity and not self.has_gaps

    def load(self, start: int, stop: int) -> Chunk:
        if self.is_as_stored:
            return Chunk(start, np.asarray(self.file.array()[start:stop]), None)
        values = read_features(self.file.read(start, stop), self.columns)[0]
        rows = self.scaling.apply(values)
        weights = is_complete(values) if self.has_gaps else None
        if weights is not None:
            rows[~weights] = 0
        return Chunk(start, rows, weights)

    def whole(self) -> None:
        """No single array holds the scaled rows."""
