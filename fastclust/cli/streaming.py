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
from fastclust.cli.dataset import default_scale, describe, model_columns, selection, weights_of
from fastclust.cli.display import Display, say
from fastclust.cli.options import Choosing, Reading
from fastclust.cli.tables.chunked import ChunkedTable, Inspection, ScaledStream, can_be_chunked, inspect
from fastclust.cli.tables.features import choose_columns, left_out_counters, read_features
from fastclust.cli.tables.models import Model
from fastclust.cli.tables.parquet import parts_of
from fastclust.cli.tables.scaling import Scaling, scaling_from
from fastclust.cli.tables.vectors import column_of, feature_names
from fastclust.cli.tables.writing import require_writable_columns, with_labels, write_frames
from fastclust.powerlaw.chunks import CHUNK_SIZE, ImplicitGraph
from fastclust.runtime.checks import Array
from fastclust.runtime.extras import require_packages
from fastclust.runtime.files import NpyWriter, replacing
from fastclust.runtime.threads import map_items


def should_stream(file: Path, scheduler: str | None, needs_all_rows: dict[str, object]) -> bool:
    """Large files are streamed, unless an option needs all their rows at once."""
    obstacles = [name for name, is_given in needs_all_rows.items() if is_given]
    if scheduler is not None and (obstacles or not can_be_chunked(file)):
        raise ValueError(
            f"--scheduler needs a .npy or Parquet file{''.join(f', and no {name}' for name in obstacles)}"
        )
    is_large = can_be_chunked(file) and (
        scheduler is not None
        or sum(part.stat().st_size for part in parts_of(file)) >= streams.LEAST_BYTES_TO_STREAM
    )
    if is_large and obstacles:
        say(f"Reading the whole file into memory, for {' and '.join(obstacles)}.")
    return is_large and not obstacles


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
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
        (draft := Path(beside, folder.name)).mkdir()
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


class ChunkedDataset:
    """The scaled features of a large file."""

    def __init__(
        self,
        file: ChunkedTable,
        columns: list[str],
        left_out: dict[str, str],
        found: Inspection,
        scaling: Scaling,
    ) -> None:
        self.file, self.left_out, self.scaling, self.head = file, left_out, scaling, file.read(0, 1)
        self.columns = feature_names(self.head, columns)
        self.n_complete, self.stream = found.statistics.n_rows, ScaledStream(file, columns, scaling, found)

    @classmethod
    def choose(cls, path: Path, choosing: Choosing, reading: Reading) -> "ChunkedDataset":
        """The first chunk shows which columns are numbers, and a pass over all shows which are empty."""
        file = ChunkedTable(path, reading.decimal)
        head = file.preview()
        chosen, excluded, weights = selection(head, choosing, {})
        columns, left_out = choose_columns(head, chosen, excluded, keeps_empty=True)
        if chosen is None and (counters := left_out_counters(head, read_features(head, columns)[0])):
            at_end = left_out_counters(tail := file.tail(), read_features(tail, columns)[0])
            left_out |= {name: reason for name, reason in counters.items() if name in at_end}
        found = inspect(file, columns := [name for name in columns if name not in left_out])
        if chosen is None and 0 < len(
            empty := [name for name in columns if found.gaps.get(name) == file.n_rows]
        ) < len(columns):
            left_out |= dict.fromkeys(empty, "empty")
            found = inspect(file, columns := [name for name in columns if name not in empty])
        say(*found.notes(file))
        method = choosing.scale or default_scale(head, columns)
        factors = weights_of([column_of(head, name) for name in feature_names(head, columns)], weights)
        return cls(file, columns, left_out, found, scaling_from(found.statistics, method, factors))

    @classmethod
    def for_model(cls, path: Path, model: Model, reading: Reading) -> "ChunkedDataset":
        file = ChunkedTable(path, reading.decimal)
        columns = model_columns(head := file.read(0, 1), model.columns)
        say(*(found := inspect(file, columns)).notes(file))
        return cls(file, columns, choose_columns(head, columns, {})[1], found, model.scaling)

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
            rows = self.stream.load(start, stop).rows if lazy is None else lazy[start:stop]
            return np.asarray(fc.assign(rows, model.centers, metric=model.metric).labels)

        require_writable_columns(output, self.head)
        lazy = None
        if on_dask:
            from fastclust.streams.dask import DaskStream

            lazy = DaskStream.reading(self.stream).whole()
        return self._write(labels_of, len(model.centers), output)

    def _write(self, labels_of: Callable[[int, int], Array], k: int, output: Path | None) -> Array:
        sizes = np.zeros(k, np.int64)

        def pieces() -> Iterator[tuple[int, Array]]:
            for start, stop in self.file.spans:
                labels = labels_of(start, stop)
                if self.stream.has_gaps:
                    labels = np.where(np.asarray(self.stream.load(start, stop).tags), labels, -1)
                sizes[:] += np.bincount(labels + 1, minlength=k + 1)[1:]
                yield start, labels

        if output is None:
            for _ in pieces():
                pass
        elif output.suffix.lower() == ".npy":
            with replacing(output) as draft:
                writer = NpyWriter(draft, (self.file.n_rows,), np.int32)
                for piece in pieces():
                    writer.write(*piece)
        else:
            both = zip(self.file.tables(), pieces(), strict=True)
            frames = (with_labels(table, labels) for table, (_, labels) in both)
            write_frames(output, frames, metadata=self.file.read(0, 1).metadata)
        return sizes
