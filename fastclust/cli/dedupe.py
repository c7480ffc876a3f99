"""``fastclust dedupe``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fastclust as fc
from fastclust.cli.display import Display, say
from fastclust.cli.options import File, Json, Labelled, Reading

_MAX_GROUPS_SHOWN = 20
_MAX_LINES_SHOWN = 6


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
    table, used = _read_texts(file, columns, reading, output)
    texts = (
        pl.DataFrame(list(map(table.text, used))).select(pl.concat_str(pl.all(), separator=" ")).to_series()
    )
    words = texts.str.normalize("NFKC").str.to_lowercase().str.extract_all(r"\w+")
    rows = np.flatnonzero(words.list.len().to_numpy())
    if not len(rows):
        raise ValueError(f"{table.name} has no words to compare")
    n_blank = len(table) - len(rows)
    if n_blank:
        say(f"{n_blank:,} of {len(table):,} rows have no words, and stay unlabelled.")
    labels = np.full(len(table), -1, np.int32)
    sets = [_shingles(tokens, shingle) for tokens in words[rows].to_list()]
    labels[rows] = fc.lsh.cluster(sets, threshold, link=link, rng=seed)

    groups = _duplicate_groups(table.lines[rows], labels[rows])
    n_duplicates = sum(len(group) - 1 for group in groups)
    with Display(as_json) as display:
        display.record(n_rows=len(rows), n_unlabelled=n_blank, columns=used, n_duplicates=n_duplicates)
        display.record(n_groups=len(groups), groups=groups)
        display.text(f"Columns used: {', '.join(used)}")
        display.text(f"{n_duplicates:,} of {len(rows):,} rows repeat another, in {len(groups):,} groups.")
        if groups:
            _show_largest(display, table, groups, labels, texts)
        if output is not None:
            write_labelled(output, table, labels)


def _duplicate_groups(lines: Any, labels: Any) -> list[Any]:
    """The lines in each cluster that has more than one."""
    import numpy as np

    sizes = np.bincount(labels)
    lines = lines[labels.argsort(kind="stable")]
    return [lines[end - size : end] for size, end in zip(sizes, sizes.cumsum(), strict=True) if size > 1]


def _show_largest(display: Display, table: Any, groups: list[Any], labels: Any, texts: Any) -> None:
    largest = sorted(groups, key=len, reverse=True)[:_MAX_GROUPS_SHOWN]
    firsts = table.lines.searchsorted([group[0] for group in largest])
    places = []
    for group in largest:
        shown = list(map(str, group[:_MAX_LINES_SHOWN]))
        places.append([*shown, "..."] if len(group) > len(shown) else shown)
    columns = {"cluster": labels[firsts], "size": list(map(len, largest)), f"{table.unit}s": places}
    display.table(columns | {"first": texts[firsts].str.head(70).to_list()})


def _read_texts(
    file: Path, columns: str | None, reading: Reading, output: Path | None
) -> tuple[Any, list[str]]:
    """The table, and the columns whose text is compared."""
    from fastclust.cli.dataset import open_table
    from fastclust.cli.tables.numbers import kind_of
    from fastclust.cli.tables.reading import read_lines
    from fastclust.cli.tables.writing import has_text_form

    may_be_plain_text = file.name.lower().endswith((".txt", ".txt.gz", "-"))
    if may_be_plain_text and columns is None and reading.delimiter is None:
        table = read_lines(file, reading.encoding)
        if table.objects is None:
            say("Each line is one text; give --columns to read a table.")
            return table, ["text"]
    else:
        table = open_table(file, reading, output=output)
    plain = (cells for cells in table.cells if has_text_form(cells.dtype) and not cells.dtype.is_nested())
    texts = [cells.name for cells in plain if kind_of(cells) == "text"]
    texts = [name for name in texts if name not in table.not_features] or texts
    used = texts if columns is None else table.columns(columns, "--columns")
    if not used:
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
