from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse


@pytest.mark.parametrize(
    "command", ["kmeans -k 3 --seed 0", "tree -k 3", "distances", "choose-k -k 2-3 --seed 0"]
)
def test_a_sparse_matrix_gives_the_answers_of_its_array(run, command):
    X = sparse.random(60, 20, 0.2, random_state=0).toarray()
    X[-1] = X[:, -1] = 0
    io.mmwrite("a.mtx", sparse.coo_array(X))
    np.save("a.npy", X)
    facts = run(f"{command} a.mtx --json").facts
    assert (facts["n_rows"], len(facts["columns"]), facts["scale"]) == (60, 20, "none")
    assert facts == run(f"{command} a.npy --json").facts


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_large_matrix_stays_sparse_or_is_refused(run, monkeypatch, metric):
    monkeypatch.setattr("fastclust.runtime.memory.available_bytes", lambda: 2**31)
    rows = np.arange(20_000)
    io.mmwrite("a.mtx", sparse.coo_array((np.full(len(rows), 2.0), (rows, rows % 2)), (len(rows), 20_001)))
    facts = run(f"kmeans a.mtx -k 2 --metric {metric} --seed 0 --model m.json -o a.csv --json").facts
    assert sorted(center[:3] for center in facts["centers"]) == [[0, 2, 0], [2, 0, 0]]
    run("assign a.mtx --model m.json -o b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    labels = np.loadtxt("a.csv", int, delimiter=",", skiprows=1)[:, 1]
    assert np.array_equal(labels != labels[0], rows % 2)
    for command in ("tree", "kmeans -k 2 --scale zscore"):
        assert "20,000 x 20,001" in run(f"{command} a.mtx", status=2).stderr


@pytest.mark.filterwarnings("ignore:.*out of reach")  # no perfect power law is so small
def test_a_graph_keeps_its_isolated_nodes_and_both_halves(run):
    Path("a.mtx").write_text("%%MatrixMarket matrix coordinate pattern symmetric\n6 6 3\n2 1\n3 2\n4 2\n")
    assert run("route a.mtx 1 4 --json").facts["nodes"] == ["1", "2", "4"]
    assert run("route a.mtx 1 6 --json", status=1).facts["nodes"] is None
    facts = run("powerlaw fit a.mtx --json").facts
    assert (facts["n_vertices"], facts["n_edges"], facts["tail"]["n_zeros"]) == (6, 6, 2)


def test_a_matrix_that_is_not_square_is_a_graph_only_on_request(run):
    Path("a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 3 2\n1 2 0.5\n2 3 2\n")
    assert "2 x 3" in run("route a.mtx 1 3", status=2).stderr
    assert run("route a.mtx 1 3 --source 1 --target 2 --weight weight --json").facts["cost"] == 2.5
