"""``fastclust distances`` and ``dedupe``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fastclust as fc
from fastclust.cli.display import Display, say
from fastclust.cli.options import Choosing, File, Json, Labelled, Metric, Reading

_MOST_ROWS_SHOWN, _MOST_ROWS_IN_JSON, _MOST_GROUPS_SHOWN = 20, 2000, 20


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
    import polars as pl

    from fastclust.cli.dataset import Dataset, check_output, open_table
    from fastclust.cli.tables.table import unique_names
    from fastclust.cli.tables.writing import write_array, write_frames

    check_output(file, output=output)
    data = Dataset.choose(open_table(file, reading, verbatim=False), choosing, metric)
    names, (width, i, j) = data.names(), fc.diameter(data.X, metric=metric)
    with Display(as_json) as display:
        data.describe(display)
        display.record(metric=metric, diameter=width, farthest=[names[i], names[j]])
        display.text(f"Farthest apart, by {metric} distance: {names[i]} and {names[j]}, at {width:.6g}")
        is_shown = output is None and len(names) <= (_MOST_ROWS_IN_JSON if as_json else _MOST_ROWS_SHOWN)
        if output is None and not is_shown:
            return say("There are too many rows to print: give --output for all their distances.")
        if neighbors is None:
            array = values = fc.pairwise_distances(data.X, metric=metric)
        else:
            array, values = fc.nearest_neighbors(data.X, k=neighbors, metric=metric)
        if output is not None and output.suffix.lower() == ".npy":
            return write_array(output, array)
        if neighbors is None:
            frame = pl.DataFrame(dict(zip(unique_names(["row", *names]), [names, *values], strict=True)))
        else:
            rows = pl.int_range(array.size, eager=True) // neighbors
            frame = pl.DataFrame(
                {"row": names[rows], "neighbor": names[array.ravel()], "distance": values.ravel()}
            )
        if output is not None:
            return write_frames(output, [frame])
        display.record(
            names=names.to_list(), distances=values, **({} if neighbors is None else {"indices": array})
        )
        display.table(frame.to_dict(as_series=False))


def dedupe(
    file: File,
    *,
    columns: Annotated[
        str | None,
        Option(
            "--columns", "--column", help="The text to compare.", show_default="all text; a .txt file's lines"
        ),
    ] = None,
    threshold: Annotated[
        float, Option(min=0, max=1, help="The share of words that two must have in common.")
    ] = 0.8,
    shingle: Annotated[
        int | None,
        Option(
            min=1, help="Compare runs of so many words.", show_default="words, and runs of 3 in long texts"
        ),
    ] = None,
    link: Annotated[
        str, Option(help="leader: all are like a group's first. component: follow chains.")
    ] = "leader",
    seed: Annotated[int, Option(min=0)] = 0,
    output: Labelled = None,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Group rows whose text is nearly the same."""
    import numpy as np
    import polars as pl

    from fastclust.cli.dataset import check_output
    from fastclust.cli.tables.writing import write_labelled

    check_output(file, output=output)
    table, used = _texts(file, columns, reading, output)
    texts = (
        pl.DataFrame(list(map(table.text, used))).select(pl.concat_str(pl.all(), separator=" ")).to_series()
    )
    words = texts.str.normalize("NFKC").str.to_lowercase().str.extract_all(r"\w+")
    rows = np.flatnonzero(words.list.len().to_numpy())
    if not len(rows):
        raise ValueError(f"{table.name} has no words to compare")
    if n_blank := len(table) - len(rows):
        say(f"{n_blank:,} of {len(table):,} rows have no words, and stay unlabelled.")
    labels = np.full(len(table), -1, np.int32)
    sets = [_shingles(tokens, shingle) for tokens in words[rows].to_list()]
    labels[rows] = fc.lsh.cluster(sets, threshold, link=link, rng=seed)

    sizes = np.bincount(labels[rows])
    order = rows[labels[rows].argsort(kind="stable")]
    groups = [
        table.lines[order[end - size : end]]
        for size, end in zip(sizes, sizes.cumsum(), strict=True)
        if size > 1
    ]
    with Display(as_json) as display:
        display.record(
            n_rows=len(rows), n_unlabelled=n_blank, columns=used, n_duplicates=len(rows) - len(sizes)
        )
        display.record(n_groups=len(groups), groups=groups)
        display.text(f"Columns used: {', '.join(used)}")
        display.text(
            f"{len(rows) - len(sizes):,} of {len(rows):,} rows repeat another, in {len(groups):,} groups."
        )
        if largest := sorted(groups, key=len, reverse=True)[:_MOST_GROUPS_SHOWN]:
            firsts = table.lines.searchsorted([group[0] for group in largest])
            places = [[*map(str, group[:6]), *["..."] * (len(group) > 6)] for group in largest]
            shown = {"cluster": labels[firsts], "size": list(map(len, largest)), f"{table.unit}s": places}
            display.table(shown | {"first": texts[firsts].str.head(70).to_list()})
        if output is not None:
            write_labelled(output, table, labels)


def _texts(file: Path, columns: str | None, reading: Reading, output: Path | None) -> tuple[Any, list[str]]:
    from fastclust.cli.dataset import open_table
    from fastclust.cli.tables.numbers import kind_of
    from fastclust.cli.tables.reading import read_lines
    from fastclust.cli.tables.writing import has_text_form

    if (
        columns is None
        and reading.delimiter is None
        and (file.name.lower().endswith((".txt", ".txt.gz", "-")))
    ):
        table = read_lines(file, reading.encoding)
        if table.objects is None:
            say("Each line is one text; give --columns to read a table.")
            return table, ["text"]
    else:
        table = open_table(file, reading, output=output)
    plain = (cells for cells in table.cells if has_text_form(cells.dtype) and not cells.dtype.is_nested())
    texts = [cells.name for cells in plain if kind_of(cells) == "text"]
    texts = [name for name in texts if name not in table.not_features] or texts
    if not (used := texts if columns is None else table.columns(columns, "--columns")):
        raise ValueError(f"{table.name} has no column of text: choose some with --columns")
    return table, used


def _shingles(words: list[str], size: int | None) -> set[str]:
    """The runs of `size` words; by default the words, and the runs of 3 where a text mostly repeats them.

    Long texts on one subject use the same words, so only their order tells them apart.
    """
    if size is None:
        distinct = set(words)
        surplus = words[2 * len(distinct) :]
        return distinct | _shingles(surplus, 3) if len(surplus) >= 3 else distinct
    if size == 1:
        return set(words)
    return {" ".join(words[start : start + size]) for start in range(max(len(words) - size, 0) + 1)}
