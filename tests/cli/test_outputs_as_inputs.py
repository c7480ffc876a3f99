"""What a command writes must read back as what it read."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FRAME = pd.DataFrame({"x": [1.5, 2.5, 9.0, 8.0], "y": [3, 1, 7, 7]}, index=[0, 1, 0, 1])


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_an_unnamed_index_stays_out_of_the_features(run, output):
    FRAME.to_csv("rows.csv")
    run("kmeans rows.csv -k 2 -o", output)
    assert run("kmeans -k 2 --json", output).facts["columns"] == ["x", "y"]


def test_an_index_that_became_a_column_is_no_feature(run):
    FRAME.reset_index().to_parquet("rows.parquet")
    assert run("kmeans rows.parquet -k 2 --json").facts["columns"] == ["x", "y"]


@pytest.mark.parametrize(
    "index", [FRAME.index, pd.RangeIndex(100, 108, 2), pd.Index([5, 3, 4, 9], name="key")]
)
@pytest.mark.parametrize("least_to_stream", [0, 2**27])
def test_pandas_index_is_kept_as_a_column(run, monkeypatch, index, least_to_stream):
    monkeypatch.setattr("fastclust.streams.LEAST_BYTES_TO_STREAM", least_to_stream)
    FRAME.set_axis(index).to_parquet("rows.parquet")
    run("kmeans rows.parquet -k 2 -o out.parquet")
    assert pd.read_parquet("out.parquet")[index.name or "__index_level_0__"].tolist() == index.tolist()
    assert run("kmeans out.parquet -k 2 --json").facts["columns"] == ["x", "y"]


def test_vectors_written_as_text_are_vectors_again(run):
    vectors = np.random.default_rng(0).standard_normal((4, 20))
    FRAME.assign(v=list(vectors)).to_parquet("rows.parquet")
    run("kmeans rows.parquet -k 2 -o out.csv --model model.json")
    labels = run("assign out.csv --model model.json --json").facts["labels"]
    assert labels == pd.read_csv("out.csv")["cluster"].tolist()
    assert run("kmeans out.csv -k 1 --json").facts["centers"][0] == pytest.approx(vectors.mean(axis=0))


def test_parts_may_lack_an_index_or_a_type(run):
    Path("parts").mkdir()
    pd.DataFrame({"v": [None]}).to_parquet("parts/0.parquet")
    pd.DataFrame({"v": [[1.0, 2.0], [3.0, 2.0], [2.0, 5.0]]}, index=[4, 9, 5]).to_parquet("parts/1.parquet")
    facts = run("kmeans parts -k 1 --json").facts
    assert (facts["n_unlabelled"], facts["centers"]) == (1, [[2, 3]])
