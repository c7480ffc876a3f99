import decimal
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastclust import streams
from fastclust.cli.tables.reading import read_table
from fastclust.streams import local

VECTORS = np.float32(np.random.default_rng(0).normal(size=(40, 30)) + np.repeat([[0], [9]], 20, axis=0))
RECORDS = [
    {"id": 2**63 + 1, "text": "one red fox", "mixed": 1, "meta": {"a": "b c d"}},
    {"id": 2**53 + 1, "text": "one red fox", "mixed": "1"},
    {"id": 3, "text": "a blue whale", "mixed": 2.5, "late  key": ["x", None]},
]
LINES = "\n\n".join(map(json.dumps, RECORDS))


@pytest.fixture(params=["held", "streamed"])
def either_way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(streams, "LEAST_BYTES_TO_STREAM", 0)
        monkeypatch.setattr(local, "CHUNK_VALUES", 300)


def save(path, frame):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(frame).write_parquet(path)


@pytest.mark.parametrize("file", ["a.jsonl", "a.json.gz", "a.txt", "a.csv", "-"])
def test_json_lines_are_written_back_whole(run, file):
    Path(file).write_bytes(gzip.compress(LINES.encode()) if file.endswith(".gz") else LINES.encode())
    facts = run(f"dedupe {file} --json -o out.jsonl", stdin=LINES).facts
    assert (facts["columns"], facts["groups"]) == (["text"], [[1, 3]])
    written = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert written == [record | {"cluster": k} for record, k in zip(RECORDS, [0, 0, 1], strict=True)]


def test_json_lines_keep_integers_and_late_keys_in_parquet(run):
    run("dedupe - -o out.parquet", stdin=LINES)
    written = pl.read_parquet("out.parquet")
    for key in ("id", "late  key"):
        assert written[key].to_list() == [record.get(key) for record in RECORDS]


@pytest.mark.parametrize("last", ['{"v": [1', "[1, 2]", '{"v": [1.5, "x"]}', '{"v": [1.5]}'])
def test_a_bad_json_line_is_named(run, last):
    assert "line 3" in run("kmeans - -k 1", stdin='{"v": [1.5, 2], "n": 1}\n' * 2 + last, status=2).stderr


def test_json_that_is_no_table_is_refused(run):
    assert "line 1 is not" in run("dedupe -", stdin=json.dumps(RECORDS, indent=1), status=2).stderr
    own_keys = "\n".join(json.dumps({key: 1}) for key in range(10_001))
    assert "10,001 different keys" in run("dedupe -", stdin=own_keys, status=2).stderr


def test_a_folder_is_one_table(run, either_way):
    for part in (10, 2, 1):
        save(f"t[1]/zip=00{part}/day=7/part-0.parquet", {" x": [part + 0.5] * 70, "big": [2**63 + part] * 70})
    for name in ("_SUCCESS", ".hidden"):
        Path("t[1]", name).touch()
    run("kmeans t[1] -k 3 --columns x -o out.parquet")
    rows = pl.read_parquet("out.parquet").drop("cluster")
    assert rows.columns == [" x", "big", "zip", "day"]
    assert rows.rows() == [
        (part + 0.5, 2**63 + part, f"00{part}", 7) for part in (1, 2, 10) for _ in range(70)
    ]
    assert "input folder" in run("kmeans t[1] -k 1 -o t[1]/out.parquet", status=2).stderr
    save("t[1]/zip=3/day=7/part-0.parquet", {" x": [1.5], "big": [0.5]})
    assert "in the columns big" in run("kmeans t[1] -k 1", status=2).stderr


@pytest.mark.parametrize("dtype", [pl.List(pl.Float32), pl.Array(pl.Float32, 30)])
def test_vectors_are_the_features(run, either_way, dtype):
    vectors = pl.Series([None] * 11 + VECTORS.tolist(), dtype=dtype)
    save("v.parquet", {"n_chars": np.arange(51) % 7 * 1000, "v": vectors})
    result = run("kmeans v.parquet -k 2 --seed 0 --json --model m.json -o out.parquet")
    assert (result.facts["left_out"], result.facts["scale"]) == ({"n_chars": "beside vectors"}, "none")
    assert "By column: v (11)." in result.stderr
    means = VECTORS.reshape(2, 20, 30).mean(axis=1)
    np.testing.assert_allclose(sorted(result.facts["centers"]), means, atol=1e-4)
    assert pl.read_parquet("out.parquet")["v"].equals(vectors, check_dtypes=True)
    assert "Columns used: v (vectors of 30)\n" in run("assign v.parquet --model m.json -o out.csv").stdout
    np.testing.assert_array_equal(np.float32(json.loads(pl.read_csv("out.csv")["v"][-1])), VECTORS[-1])
    run("assign v.parquet --model m.json -o out.jsonl")
    assert run("assign out.jsonl --model m.json --json").facts["sizes"] == [20, 20]
    save("wide.parquet", {"v": np.ones((2, 31))})
    assert "31 features" in run("assign wide.parquet --model m.json", status=2).stderr
    assert len(run("kmeans v.parquet -k 2 --columns v,n_chars --weights v=2 --json").facts["columns"]) == 31


def test_distances_between_vectors(run):
    save("v.parquet", {"v": [[0.0, 0], [3.0, 4]], "tokens": [[1], [2, 3]], "mask": [[1, 0], [1, 1]]})
    assert run("distances v.parquet --json").facts["diameter"] == 5


def test_what_pandas_stores(run, either_way):
    columns = {"x": [1.5, 2, 9], "price": [decimal.Decimal("1.10")] * 3, "kind": pd.Categorical(list("aab"))}
    frame = pd.DataFrame(columns | {"wait": pd.to_timedelta([1, 2, 3], "s")}, pd.Index([7, 3, 7], name="at"))
    frame.to_parquet("a.parquet")
    assert run("kmeans a.parquet -k 1 --json -o a.csv").facts["left_out"]["at"] == "pandas' index"
    assert Path("a.csv").read_text().splitlines()[1] == "1.5,1.10,a,PT1S,7,0"
    for odd in (pd.period_range("2020-01", periods=3, freq="M"), pd.interval_range(0, 3), [b"\xff"] * 3):
        frame.assign(odd=odd).to_parquet("b.parquet")
        assert "'odd' cannot be written as text" in run("kmeans b.parquet -k 1 -o b.csv", status=2).stderr
        run("kmeans b.parquet -k 1 -o c.parquet")
        assert list(pd.read_parquet("c.parquet")["odd"]) == list(odd)


def test_the_integers_of_an_array_stay_integers(tmp_path):
    np.save(tmp_path / "a.npy", np.int32([[1, 2], [3, 4]]))
    assert read_table(tmp_path / "a.npy").text("column1").to_list() == ["1", "3"]
