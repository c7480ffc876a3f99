from pathlib import Path

import pytest

from bench import datasets

FLIGHTS = "# Fares\nfare,from,to\n9,NA,null\n1,NA,NAN\n2,NAN,null\n,null,NA\n5,,NA\n"


def test_names_are_never_missing_and_edges_left_out_are_counted(run):
    result = run("route - NA null --weight fare --json", stdin=FLIGHTS)
    assert [result.facts[key] for key in ("nodes", "cost", "lines")] == [["NA", "NAN", "null"], 3, [4, 5]]
    assert "2 of 5 edges" in result.stderr
    assert run("route - NA null --weight fare --max-stops 0 --json", stdin=FLIGHTS).facts["cost"] == 9
    assert run("route - NA null NAN --tour --json", stdin=FLIGHTS).facts["hops"] == 3
    assert "no such route" in run("route - null NA --weight fare", stdin=FLIGHTS, status=1).stdout
    assert "not a node" in run("route - NA BOS", stdin=FLIGHTS, status=2).stderr


def test_a_bare_edge_list_loses_no_edge(run):
    assert run("route - a c --json", stdin="a b\nb c\n").facts["nodes"] == ["a", "b", "c"]
    assert run("route - 2 0 --undirected --json", stdin="0\t1\n# more\n1\t2\n").facts["hops"] == 2


def test_boston_to_juneau(run):
    words, routes = "route --source 3 --target 5", datasets.path("graphs/routes.dat.gz")
    assert "BOS-SEA-JNU: 2 hops" in run(words, routes, "BOS", "JNU").stdout
    result = run(
        words, routes, "BOS", "JNU", "--coordinates", datasets.path("graphs/airports.dat.gz"), "--json"
    )
    assert (result.facts["cost"], result.facts["n_left_out"]) == (pytest.approx(5466.03, abs=0.01), 729)


def test_matrix_market(run):
    assert run("route --json", datasets.path("graphs/karate.mtx"), 1, 34).facts["hops"] == 2


def test_fits(run):
    facts = run("powerlaw fit --json --plot fit.png", datasets.path("graphs/Wiki-Vote.txt.gz")).facts
    assert (facts["n_vertices"], facts["n_edges"]) == (7115, 103_689)
    assert facts["fit"]["n_edges"] == pytest.approx(103_689, rel=0.01)
    (words,) = datasets.path("powerlaw").glob("words*")
    assert run("powerlaw fit --json --plot tail.png", words).facts["tail"]["xmin"] == 7
    assert Path("tail.png").exists()


def test_a_generated_graph_fits_its_own_parameters(run):
    run("powerlaw generate --dmax 1000 -o edges.npy")
    fit = run("powerlaw fit edges.npy --alpha 1.3 --json").facts["fit"]
    assert (fit["dmax"], fit["n_bins"], fit["error"]) == (1000, 30, 0)


@pytest.mark.parametrize("comment", ["% sym unweighted", "# A map\n# Undirected graph: roads.txt"])
def test_a_file_that_says_it_is_undirected_is_believed(run, comment):
    assert run("route - 7 5 --json", stdin=f"{comment}\n5 6\n6 7\n").facts["nodes"] == ["7", "6", "5"]
    run("route - 7 5", stdin="# Directed graph: roads.txt\n5 6\n6 7\n", status=1)
