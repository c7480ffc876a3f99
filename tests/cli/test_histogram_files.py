import dataclasses
from pathlib import Path

import numpy as np
import pytest

import fastclust as fc

VALUES, COUNTS = np.array([3, 0, 1, 2, 4, 7, 9, 30]), np.array([110, 5, 1000, 250, 60, 0, 12, 1])


def save(header, values=VALUES, counts=COUNTS):
    np.savetxt("h.csv", np.c_[values, counts], "%d", ",", header=header, comments="")


@pytest.mark.parametrize("header", ["degree,count", "k,n", "Value,Frequency", "in_degree,num_nodes"])
@pytest.mark.parametrize("xmin", [None, 2])
def test_a_histogram_fits_as_its_values_do(run, header, xmin):
    save(header)
    result = run("powerlaw fit h.csv --bootstrap 20 --seed 0 --json", *["--xmin", xmin] * bool(xmin))
    expected = fc.powerlaw.fit_tail(VALUES.repeat(COUNTS), xmin=xmin, n_bootstrap=20, rng=0)
    assert result.facts["tail"] == dataclasses.asdict(expected)
    assert "Read as a histogram" in result.stderr


@pytest.mark.filterwarnings("ignore:.*out of reach")  # no perfect power law is so small
def test_options_override_the_header(run):
    save("degree,count", [1, 1, 1, 2, 3], [4, 5, 6, 7, 8])
    assert run("powerlaw fit h.csv --source 1 --target 2 --json").facts["n_edges"] == 5
    assert run("powerlaw fit h.csv --column count --json").facts["tail"]["n_values"] == 5


def test_counts_of_something_else_are_asked_about(run):
    save("citations,count")
    assert "--counts" in run("powerlaw fit h.csv", status=2).stderr
    assert run("powerlaw fit h.csv --counts count --json").facts["tail"]["n_values"] == COUNTS.sum()


def test_huge_counts_are_not_expanded(run):
    values = np.arange(1, 2000)
    save("value,count", values, counts := (1e12 / values**3).astype(int))
    tail = run("powerlaw fit h.csv --xmin 1 --json").facts["tail"]
    assert (tail["n_values"], tail["alpha"]) == (counts.sum(), pytest.approx(3, abs=1e-3))


def test_shares_are_not_counts(run):
    Path("h.csv").write_text("value,frequency\n1,0.75\n2,0.25\n")
    assert "line 2" in run("powerlaw fit h.csv", status=2).stderr
