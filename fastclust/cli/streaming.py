"""Commands on files that are read or written a chunk at a time, here or by Dask's workers."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import fastclust as fc
from fastclust import streams
from fastclust.cli.columns import default_scale, model_columns, selection, weights_of
from fastclust.cli.dataset import describe
from fastclust.cli.display import Display, say
from fastclust.cli.options import Choosing, Reading
from fastclust.cli.tables.chunked import ChunkedTable, Inspection, ScaledStream, can_be_chunked, inspect
from fastclust.cli.tables.features import choose_columns, left_out_counters, read_features
from fastclust.cli.tables.models import Model
from fastclust.cli.tables.parquet import parts_of
from fastclust.cli.tables.scaling import Scaling, scaling_from
from fastclust.cli.tables.table import Table
from fastclust.cli.tables.vectors import column_of, feature_names
from fastclust.cli.tables.writing import require_writable_columns, with_labels, write_frames
from fastclust.powerlaw.chunks import CHUNK_SIZE, ImplicitGraph
from fastclust.runtime.checks import Array
from fastclust.runtime.extras import require_packages
from fastclust.runtime.files import NpyWriter, replacing
from fastclust.runtime.threads import map_items


def should_stream(file: Path, scheduler: str | None, needs_all_rows: dict[str, object]) -> bool:
    """Large files are streamed, unless an option needs all their rows at once."""
    conflicts = [name for name, is_given in needs_all_rows.items() if is_given]
    if scheduler is not None and (conflicts or not can_be_chunked(file)):
        raise ValueError(
            f"--scheduler needs a .npy or Parquet file{''.join(f', and no {name}' for name in conflicts)}"
        )
    is_large = can_be_chunked(file) and (
        scheduler is not None
        or sum(part.stat().st_size for part in parts_of(file)) >= streams.LEAST_BYTES_TO_STREAM
    )
    if is_large and conflicts:
        say(f"Reading the whole file into memory, for {' and '.join(conflicts)}.")
    return is_large and not conflicts


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    """Connect to a Dask scheduler, if one is given."""
    with ExitStack() as stack:
        if scheduler is not None:
            require_packages("--scheduler", "distributed")
            from distributed import Client

            stack.enter_context(Client(scheduler, timeout=10))
        yield


def save_parts(graph: ImplicitGraph, folder: Path, scheduler: str | None) -> None:
    """Write edges to a new folder of Parquet files, which appears when all are there."""
    if folder.exists():
        raise ValueError(f"--output {folder} exists: partitioned Parquet needs a new folder")
    spans = list(graph.spans(CHUNK_SIZE))
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.resolve().parent) as beside, connected(scheduler):
        draft = Path(beside, folder.name)
        draft.mkdir()
        write = functools.partial(_write_part, graph, draft)
        if scheduler is None:
            map_items(write, spans)
        else:
            import dask

            from fastclust.streams.dask import lazily

            dask.compute(*map(lazily(write), spans))
        draft.rename(folder)


def _write_part(graph: ImplicitGraph, folder: Path, span: tuple[int, int]) -> None:
    source, target, _ = graph.edges(*span)
    pl.DataFrame({"source": source, "target": target}).write_parquet(
        folder / f"part-{span[0] // CHUNK_SIZE:06}.parquet"
    )


def _counters_at_both_ends(file: ChunkedTable, head: Table, columns: list[str]) -> dict[str, str]:
    """The columns that only number or identify the rows, in the first chunk and in the last."""
    counters = left_out_counters(head, read_features(head, columns)[0])
    if not counters:
        return {}
    tail = file.tail()
    at_end = left_out_counters(tail, read_features(tail, columns)[0])
    return {name: reason for name, reason in counters.items() if name in at_end}


class ChunkedDataset:
    """The scaled features of a large file."""

    def __init__(
        self,
        file: ChunkedTable,
        columns: list[str],
        left_out: dict[str, str],
        inspection: Inspection,
        scaling: Scaling,
    ) -> None:
        self.file = file
        self.left_out = left_out
        self.scaling = scaling
        self.head = file.read(0, 1)
        self.columns = feature_names(self.head, columns)
        self.n_complete = inspection.statistics.n_rows
        self.stream = ScaledStream(file, columns, scaling, inspection)

    @classmethod
    def choose(cls, path: Path, choosing: Choosing, reading: Reading) -> "ChunkedDataset":
        """The first chunk shows which columns are numbers, and a pass over all shows which are empty."""
        file = ChunkedTable(path, reading.decimal)
        head = file.preview()
        chosen, excluded, weights = selection(head, choosing, {})
        columns, left_out = choose_columns(head, chosen, excluded, keeps_empty=True)
        if chosen is None:
            left_out |= _counters_at_both_ends(file, head, columns)
        columns = [name for name in columns if name not in left_out]
        inspection = inspect(file, columns)
        empty = [name for name in columns if inspection.gaps.get(name) == file.n_rows]
        if chosen is None and 0 < len(empty) < len(columns):
            left_out |= dict.fromkeys(empty, "empty")
            columns = [name for name in columns if name not in empty]
            inspection = inspect(file, columns)
        say(*inspection.notes(file))
        method = choosing.scale or default_scale(head, columns)
        factors = weights_of([column_of(head, name) for name in feature_names(head, columns)], weights)
        return cls(file, columns, left_out, inspection, scaling_from(inspection.statistics, method, factors))

    @classmethod
    def for_model(cls, path: Path, model: Model, reading: Reading) -> "ChunkedDataset":
        file = ChunkedTable(path, reading.decimal)
        head = file.read(0, 1)
        columns = model_columns(head, model.columns)
        inspection = inspect(file, columns)
        say(*inspection.notes(file))
        return cls(file, columns, choose_columns(head, columns, {})[1], inspection, model.scaling)

    def describe(self, display: Display) -> None:
        describe(
            display, self.head, self.n_complete, self.file.n_rows, self.columns, self.left_out, self.scaling
        )

    def cluster(self, k: int, output: Path | None, on_dask: bool, **options: Any) -> tuple[Any, Array]:
        """Fit, and write the `output`. Returns the fit, whose labels are gone, and the clusters' sizes."""
        require_writable_columns(output, self.head)
        if on_dask:
            from fastclust.streams.dask import DaskStream

            fit = fc.kmeans(DaskStream.reading(self.stream), k, **options)
            return fit, self._write(lambda start, stop: np.asarray(fit.labels[start:stop]), k, output)
        with tempfile.TemporaryDirectory(dir=None if output is None else output.parent) as folder:
            fit = fc.kmeans(self.stream, k, labels_out=Path(folder, "labels.npy"), **options)
            sizes = self._write(lambda start, stop: fit.labels[start:stop], k, output)
            fit = fit._replace(labels=np.empty(0))  # Windows cannot delete a file that is mapped
        return fit, sizes

    def assign(self, model: Model, output: Path | None, on_dask: bool) -> Array:
        """Write the `output`, and return the clusters' sizes."""

        def labels_of(start: int, stop: int) -> Array:
            rows = self.stream.load(start, stop).rows if dask_rows is None else dask_rows[start:stop]
            return np.asarray(fc.assign(rows, model.centers, metric=model.metric).labels)

        require_writable_columns(output, self.head)
        dask_rows = None
        if on_dask:
            from fastclust.streams.dask import DaskStream

            dask_rows = DaskStream.reading(self.stream).whole()
        return self._write(labels_of, len(model.centers), output)

    def _write(self, labels_of: Callable[[int, int], Array], k: int, output: Path | None) -> Array:
        """Label each chunk, write it if there is an `output`, and return the clusters' sizes."""
        sizes = np.zeros(k, np.int64)

        def labelled_chunks() -> Iterator[tuple[int, Array]]:
            for start, stop in self.file.spans:
                labels = labels_of(start, stop)
                if self.stream.has_gaps:
                    labels = np.where(np.asarray(self.stream.load(start, stop).tags), labels, -1)
                sizes[:] += np.bincount(labels + 1, minlength=k + 1)[1:]
                yield start, labels

        if output is None:
            for _ in labelled_chunks():
                pass
        elif output.suffix.lower() == ".npy":
            with replacing(output) as draft:
                writer = NpyWriter(draft, (self.file.n_rows,), np.int32)
                for chunk in labelled_chunks():
                    writer.write(*chunk)
        else:
            both = zip(self.file.tables(), labelled_chunks(), strict=True)
            frames = (with_labels(table, labels) for table, (_, labels) in both)
            write_frames(output, frames, metadata=self.file.read(0, 1).metadata)
        return sizes
