import json

import numpy as np
from typer.testing import CliRunner

import fastclust as fc
from fastclust.cli.app import app
from fastclust.powerlaw import chunks


def generate(path, *options):
    arguments = ["powerlaw", "generate", "--output", str(path), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_the_file_holds_the_librarys_graph(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_EDGES_PER_WRITE", 5000)
    printed = generate(path := tmp_path / "edges.npy", "--dmax", "1000", "--seed", "3", "--json")
    assert json.loads(printed)["n_edges"] == 84_078
    (chunk,) = chunks.edge_chunks(fc.powerlaw.distribution(1.3, 1000, 30), rng=3)
    np.testing.assert_array_equal(np.load(path).T, chunk[:2])
    assert "84,078 edges" in generate(path, "--vertices", "18187", "--edges", "84078")


def test_a_failure_leaves_the_old_file(tmp_path):
    (path := tmp_path / "edges.npy").write_text("old")
    assert "GB are free" in generate(path, "--dmax", "1e12")
    assert "--dmax" in generate(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
