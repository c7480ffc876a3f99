from pathlib import Path

import distributed
import numpy as np
import polars as pl
import pytest

import fastclust as fc
from bench import datasets
from fastclust import streams
from fastclust.streams import local

X = datasets.noise(3000, 2, np.float64) * [1, 100] + np.array([[0, 0], [40, 0], [0, 4000]]).repeat(
    1000, axis=0
)
X[[7, 2500], 1] = np.nan


@pytest.fixture
def files(run, monkeypatch):
    monkeypatch.setattr(local, "CHUNK_VALUES", 2500)
    np.save("rows.npy", X)
    np.save("clean.npy", np.nan_to_num(X))
    columns = {"id": range(3000), "name": "=x", "w": X[:, 0], "h": X[:, 1], "void": np.full(3000, np.nan)}
    pl.DataFrame(columns).write_parquet("rows.parquet", row_group_size=700)


@pytest.mark.parametrize(
    ("file", "output"),
    [("rows.parquet", "o.parquet"), ("rows.parquet", "o.csv"), ("rows.npy", "o.npy"), ("clean.npy", "o.npy")],
)
def test_streaming_gives_what_memory_does(run, files, file, output, monkeypatch):
    held = run(f"kmeans {file} -k 3 --seed 0 --json --model model.json -o held-{output}")
    monkeypatch.setattr(streams, "LEAST_BYTES_TO_STREAM", 0)
    streamed = run(f"kmeans {file} -k 3 --seed 0 --trials 3 --json -o fit-{output}")
    assert streamed.stderr == held.stderr
    for key in ("n_rows", "columns", "left_out", "scale"):
        assert streamed.facts[key] == held.facts[key]
    assert streamed.facts["inertia"] == pytest.approx(held.facts["inertia"], rel=0.002)
    assert run(f"assign {file} --model model.json --json -o {output}").facts["sizes"] == held.facts["sizes"]
    read = {"o.parquet": lambda path: pl.read_parquet(path).write_csv(), "o.npy": np.load}.get(
        output, Path.read_text
    )
    np.testing.assert_array_equal(read(Path(output)), read(Path(f"held-{output}")))


@pytest.mark.filterwarnings("ignore")
def test_a_scheduler(run, files):
    settings = {"n_workers": 1, "processes": False, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(protocol="tcp", **settings) as cluster:
        there = f"--scheduler {cluster.scheduler_address}"
        fit = run(f"kmeans rows.parquet -k 3 --seed 0 --json --model model.json -o fit.npy {there}").facts
        run(f"assign rows.parquet --model model.json -o labels.npy {there}")
        run(f"powerlaw generate --dmax 100 --seed 0 -o there.parquet {there}")
    assert sorted(fit["sizes"]) == [999, 999, 1000]
    np.testing.assert_array_equal(np.load("fit.npy"), np.load("labels.npy"))
    run("powerlaw generate --dmax 100 --seed 0 -o here.parquet")
    (chunk,) = fc.powerlaw.edge_chunks(fc.powerlaw.distribution(1.3, 100, 30), rng=0)
    for folder in ("here.parquet", "there.parquet"):
        np.testing.assert_array_equal(pl.read_parquet(folder).to_numpy().T, chunk[:2])
    assert "--find" in run("kmeans rows.npy -k 2 --find x --scheduler nowhere", status=2).stderr


def test_columns_are_not_judged_by_the_first_chunk_alone(run, monkeypatch):
    monkeypatch.setattr(streams, "LEAST_BYTES_TO_STREAM", 0)
    monkeypatch.setattr(local, "CHUNK_VALUES", 400)
    late, rising = [None] * 250 + ["7", "9"] * 175, [*range(300), *[5] * 300]
    pl.DataFrame({"id": range(600), "x": [1, 2] * 300, "late": late, "rising": rising}).write_parquet("t.pq")
    facts = run("kmeans t.pq -k 1 --algorithm lloyd --json").facts
    assert (facts["columns"], facts["n_rows"]) == (["x", "late", "rising"], 350)
