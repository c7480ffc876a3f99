"""Whatever a common writer saves is read back equal, or refused with the option that then reads it equal."""

import csv
import io
import itertools
import os
import re

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastclust.cli.tables.edges import read_edges
from fastclust.cli.tables.features import read_numbers
from fastclust.cli.tables.reading import read_table

SEED = int(os.environ.get("FASTCLUST_TEST_SEED", 0))
NAMES = [
    ["Ann", "Bea", "Cy", "Di", "Ed", "Flo"],
    ["Ann Lee", "St Ayr", "de la Rue", "Bo", "Jean Paul", "Élan"],
    ["Lee, Ann", 'a "big" ash', "x;y", "#1 Bank", "a|b", "5' nail", "NA"],
    ["two\nlines", "plain", "one, two", "tab\there"],
]
QUOTINGS = {
    "minimal": {},
    "all": {"quoting": csv.QUOTE_ALL},
    "text": {"quoting": csv.QUOTE_NONNUMERIC},
    "escaped": {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
    "never": {"quoting": csv.QUOTE_NONE, "escapechar": "\\"},
}
POLARS_QUOTINGS = {"minimal": "necessary", "all": "always", "text": "non_numeric"}


def random_frame(rng, n_rows):
    makers = [
        lambda: rng.choice(NAMES[rng.integers(len(NAMES))], n_rows),
        lambda: rng.integers(-5, 3000, n_rows),
        lambda: rng.normal(5, 20, n_rows).round(rng.integers(1, 6)),
        lambda: np.where(np.arange(n_rows) == rng.integers(n_rows), np.nan, rng.random(n_rows).round(4)),
    ]
    kinds = rng.permutation([rng.integers(1, 3), *rng.integers(4, size=rng.integers(1, 5))])
    return pd.DataFrame({f"{'abcde'[at]}_{kind}": makers[kind]() for at, kind in enumerate(kinds)})


def with_pandas(frame, separator, decimal, quoting, header, index):
    return frame.to_csv(sep=separator, decimal=decimal, header=header, index=index, **QUOTINGS[quoting])


def with_polars(frame, separator, decimal, quoting, header, index):
    frame = pl.from_pandas(frame.reset_index() if index else frame)
    style = {"quote_style": POLARS_QUOTINGS.get(quoting, "necessary"), "decimal_comma": decimal == ","}
    return frame.write_csv(separator=separator, include_header=header, **style)


def with_csv(frame, separator, decimal, quoting, header, index):
    def spelled(cell):
        is_float = isinstance(cell, float)
        return None if cell != cell else str(cell).replace(".", ",") if is_float and decimal == "," else cell

    writer = csv.writer(text := io.StringIO(), delimiter=separator, **QUOTINGS[quoting])
    writer.writerows([[""] * index + list(frame.columns)] * header)
    writer.writerows(map(spelled, row) for row in frame.itertuples(index=index))
    return text.getvalue()


def read_with_help(read, truth):
    """Give only the options that a refusal names. Returns what was read, and those options."""
    given = {}
    while True:
        try:
            return read(**given), given
        except ValueError as refusal:
            named = set(re.findall(r"--(?:no-)?(\w+)", str(refusal))) & truth.keys() - given.keys()
            if not named:
                raise
            given |= {name: truth[name] for name in named}


def check_table(path, frame, write, dialect):
    separator, decimal, quoting, header, index = dialect
    path.write_bytes(write(frame, *dialect).encode())
    is_escaped = quoting in ("escaped", "never") and write is not with_polars
    truth = {"delimiter": separator, "decimal": decimal, "header": header, "comment": "none"}
    truth["quoting"] = "backslash" if is_escaped else "double"

    def read(**options):
        table = read_table(path, verbatim=len(frame) % 2 == 1, **options)
        assert table.cells.shape == (len(frame), frame.shape[1] + index)
        names = dict(zip(frame, table.cells.columns[index:], strict=True))
        numeric = [names[name] for name in frame.select_dtypes("number")]
        return table.cells.with_columns(read_numbers(table, numeric)[0]).select(names.values())

    found, given = read_with_help(read, truth)
    assert not header or found.columns == list(frame.columns)
    for name, column in zip(frame, found, strict=True):
        np.testing.assert_array_equal(column.to_numpy(), frame[name].to_numpy())
    return given


@pytest.mark.parametrize("write", [with_pandas, with_polars, with_csv])
@pytest.mark.parametrize("separator", ",;\t| ")
def test_tables(tmp_path, write, separator):
    rng, n_helped = np.random.default_rng([SEED, ord(separator), len(write.__name__)]), 0
    dialects = list(itertools.product(separator, ".,", QUOTINGS, (True, False), (True, False)))
    for dialect in dialects:
        frame = random_frame(rng, rng.choice([5, 12, 41, 400]))
        n_helped += bool(check_table(tmp_path / "rows.txt", frame, write, dialect)) and dialect[3]
    assert n_helped <= len(dialects) / 4  # of the half that have a header
    for dialect in rng.permutation(np.array(dialects, object))[:2]:
        frame = random_frame(rng, 400)
        n_copies = 2**20 // len(write(frame[:], *dialect)) + 5
        check_table(tmp_path / "rows.txt", pd.concat([frame] * n_copies, ignore_index=True), write, dialect)
        assert (tmp_path / "rows.txt").stat().st_size > 2**20


EDGE_WRITERS = {
    "bare": lambda graph, path, mark: nx.write_edgelist(graph, path, delimiter=mark, data=False),
    "attributes": lambda graph, path, mark: nx.write_edgelist(graph, path, delimiter=mark),
    "weighted": lambda graph, path, mark: nx.write_weighted_edgelist(graph, path, delimiter=mark),
    "header": lambda graph, path, mark: nx.to_pandas_edgelist(graph).to_csv(path, sep=mark, index=False),
    "index": lambda graph, path, mark: nx.to_pandas_edgelist(graph).to_csv(path, sep=mark),
}
NODE_NAMES = [
    str,
    "n{}".format,
    "{:04}".format,
    lambda node: str(2**62 + node),
    lambda node: ["NA", "hub", node][min(node, 2)],
]


@pytest.mark.parametrize("writer", EDGE_WRITERS)
@pytest.mark.parametrize("separator", ",;\t| ")
def test_edge_lists(tmp_path, writer, separator):
    rng, path = np.random.default_rng([SEED, ord(separator), len(writer)]), tmp_path / "edges.txt"
    large = [(NODE_NAMES[3], 30_000)] * (separator in ", ")
    for name, n_edges in [*itertools.product(NODE_NAMES, [4, 300]), *large]:
        graph = nx.DiGraph()
        for ends in rng.integers(n_edges, size=(n_edges, 2)).tolist():
            graph.add_edge(*(str(name(end)) for end in ends), weight=round(rng.random(), 2), year=2001)
        EDGE_WRITERS[writer](graph, path, separator)
        truth = {"delimiter": separator, "header": writer in ("header", "index")}
        edges, _ = read_with_help(
            lambda **options: read_edges(read_table(path, **options), None, None), truth
        )
        assert list(zip(edges.names[edges.source], edges.names[edges.target], strict=True)) == list(
            graph.edges
        )
    assert not large or path.stat().st_size > 2**20
