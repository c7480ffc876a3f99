"""``fastclust distances``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fastclust as fc
from fastclust.cli.display import Display, say
from fastclust.cli.options import Choosing, File, Json, Metric, Reading

_MAX_ROWS_SHOWN = 20
_MAX_ROWS_IN_JSON = 2000


def distances(
    file: File,
    *,
    metric: Metric = "euclidean",
    neighbors: Annotated[int | None, Option(min=1, help="List so many nearest rows, not a matrix.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv, .tsv, .parquet or .npy file.")
    ] = None,
    as_json: Json = False,
    choosing: Choosing,
    reading: Reading,
) -> None:
    """Measure a table's rows against each other: the matrix, or each row's nearest, and the farthest pair."""
    from fastclust.cli.dataset import Dataset, check_output, open_table
    from fastclust.cli.tables.writing import write_array, write_frames

    check_output(file, output=output)
    data = Dataset.choose(open_table(file, reading, verbatim=False), choosing, metric)
    names = data.names()
    diameter, i, j = fc.diameter(data.X, metric=metric)
    with Display(as_json) as display:
        data.describe(display)
        display.record(metric=metric, diameter=diameter, farthest=[names[i], names[j]])
        display.text(f"Farthest apart, by {metric} distance: {names[i]} and {names[j]}, at {diameter:.6g}")
        if output is None and len(names) > (_MAX_ROWS_IN_JSON if as_json else _MAX_ROWS_SHOWN):
            return say("There are too many rows to print: give --output for all their distances.")
        if neighbors is None:
            indices = None
            values = fc.pairwise_distances(data.X, metric=metric)
        else:
            indices, values = fc.nearest_neighbors(data.X, k=neighbors, metric=metric)
        if output is not None and output.suffix.lower() == ".npy":
            return write_array(output, values if indices is None else indices)
        frame = _as_frame(names, values, indices)
        if output is not None:
            return write_frames(output, [frame])
        display.record(names=names.to_list(), distances=values)
        if indices is not None:
            display.record(indices=indices)
        display.table(frame.to_dict(as_series=False))


def _as_frame(names: Any, values: Any, indices: Any) -> Any:
    """The distance matrix with names; or, given the neighbours' `indices`, one row for each neighbour."""
    import polars as pl

    from fastclust.cli.tables.table import unique_names

    if indices is None:
        return pl.DataFrame(dict(zip(unique_names(["row", *names]), [names, *values], strict=True)))
    rows = pl.int_range(indices.size, eager=True) // indices.shape[1]
    return pl.DataFrame({"row": names[rows], "neighbor": names[indices.ravel()], "distance": values.ravel()})
