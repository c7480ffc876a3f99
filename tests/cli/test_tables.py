import csv
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bench import datasets
from tests.processes import run_python

TOWNS = "name,w,h\n=1+1,50,-60\n[b]Ayr,52,-62\n007,,-61\nSt Ayr,500,10\n-x,502,12.0\n"
MODEL_VERSION_1 = """{"format": "fastclust-kmeans", "version": 1, "columns": ["h", "w"],
"scaling": {"method": "zscore", "offsets": [0, 100], "factors": [1, 0.01]},
"metric": "euclidean", "centers": [[11, 4], [-61, 0]]}"""


@pytest.fixture
def towns(run):
    Path("towns.csv").write_text(TOWNS)
    return Path("towns.csv")


def test_help_imports_nothing_heavy():
    code = """
        import sys
        from fastclust.cli.app import app
        app(["kmeans", "--help"], standalone_mode=False)
        print({"numba", "numpy", "polars"} & set(sys.modules))
    """
    assert run_python(code).endswith("set()")


@pytest.mark.parametrize("separator", ",\t;")
def test_a_header_is_not_data(run, separator):
    result = run("kmeans - -k 1 --json", stdin="w,h\n50,60\n9,\n52,62\n".replace(",", separator))
    assert (result.facts["n_rows"], result.facts["centers"], result.facts["scale"]) == (
        2,
        [[51, 61]],
        "zscore",
    )
    assert "line 3 (h)" in result.stderr


def test_output_keeps_every_cell_and_runs_no_formula(run, towns):
    assert "[b]Ayr" in run("kmeans towns.csv -k 2 --seed 0 -o out.csv --find ayr").stdout
    rows = list(csv.reader(Path("out.csv").read_text().splitlines()))
    expected = TOWNS.replace("=", "'=").replace("-x", "'-x").splitlines()
    assert [",".join(row[:-1]) for row in rows] == expected
    assert [row[-1] for row in rows] in (
        ["cluster", "0", "0", "", "1", "1"],
        ["cluster", "1", "1", "", "0", "0"],
    )
    assert run("kmeans out.csv -k 2 --json").facts["left_out"]["cluster"] == "earlier labels"
    found = run("kmeans out.csv -k 2 --exclude CLUSTER --find ayr -o again.parquet --json").facts["found"]
    assert [match["line"] for match in found] == [3, 5]
    assert pl.read_parquet("again.parquet").columns[-2:] == ["cluster", "cluster_2"]


def test_a_model_applies_by_column_name(run, towns):
    run("kmeans towns.csv -k 2 --weights w=3 --model model.json -o labels.npy")
    pl.read_csv(towns).select("h", "name", "w").write_parquet("other.parquet")
    assert (
        run("assign other.parquet --model model.json --json").facts["labels"]
        == np.load("labels.npy").tolist()
    )
    assert "no column 'w'" in run("assign - --model model.json", stdin="h,v\n1,2\n", status=2).stderr
    Path("model.json").write_text(MODEL_VERSION_1)
    assert run("assign towns.csv --model model.json --json").facts["labels"] == [1, 1, -1, 0, 0]
    Path("model.json").write_text(MODEL_VERSION_1.replace(": 1,", ": 2,"))
    assert "version 2" in run("assign towns.csv --model model.json", status=2).stderr


def test_weights_and_scales(run, towns):
    plain, heavy = (run(f"kmeans towns.csv -k 1 --json --weights {w}").facts for w in ("h=0", "h=0,w=3"))
    assert (plain["columns"], plain["inertia"], heavy["inertia"]) == (
        ["w"],
        pytest.approx(5 - 1),
        pytest.approx(36),
    )
    np.save("rows.npy", np.float32([[0, 1], [2, 1]]))
    facts = run("kmeans rows.npy -k 1 --json").facts
    assert (facts["scale"], facts["inertia"]) == ("none", 2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("kmeans towns.csv -k 2 -o ./towns.csv", "overwrite an input"),
        ("kmeans towns.csv -k 2 -o a.csv --model a.csv", "overwrite --output"),
        ("kmeans towns.csv -k 2 -o a.doc", "must end in"),
        ("kmeans towns.csv -k 2 -o void/a.csv", "folder"),
        ("kmeans towns.csv -k 5", "4 rows"),
        ("kmeans towns.csv -k 2 --columns width", "no column 'width'"),
        ("kmeans towns.csv -k 2 --columns name", "Not a number"),
        ("kmeans towns.csv -k 2 --weights w=-1", "--weights"),
        ("kmeans towns.csv -k 2 --scale log", "--scale"),
        ("kmeans void.csv -k 2", "void.csv"),
        ("tree towns.csv -o a.csv", "-k"),
        ("choose-k towns.csv --ks 2-x", "--ks"),
        ("assign towns.csv --model towns.csv", "not a model"),
    ],
)
def test_bad_input_changes_nothing(run, towns, words, message):
    assert message in run(words, status=2).stderr
    assert [path.read_text() for path in Path().iterdir()] == [TOWNS]


def test_counties(run):
    counties = datasets.path("lecture/counties.txt")
    words = (
        "kmeans -k 20 --columns PrcntHSgrads2000,PrcntCollege2000 --scale max --trials 5 --seed 0 "
        "--select max-diameter --profile Income1999 --output labelled.csv --model model.json "
        "--plot clusters.png --json"
    )
    facts = run(words, counties, "--find", "MA Middlesex").facts
    assert (facts["n_rows"], facts["profile"]["explained"]) == (3138, pytest.approx(0.62, abs=0.02))
    assert facts["profile"]["means"][facts["found"][0]["cluster"]] > 25_000
    assert Path("clusters.png").read_bytes().startswith(b"\x89PNG")
    everything = run("kmeans -k 3 --json", counties)
    assert (everything.facts["n_rows"], "line 1854" in everything.stderr) == (3048, True)


def test_the_mammals_tree(run):
    lines = datasets.path("lecture/mammalTeeth.txt").read_text().splitlines()
    names = [line.rsplit(maxsplit=1)[0].strip() for line in lines if line.strip() and line[0] != "#"]
    pl.DataFrame(datasets.teeth()).with_columns(animal=pl.Series(names)).write_csv("teeth.csv")
    printed = run("tree teeth.csv -k 3 --plot tree.svg").stdout
    assert "ward (the default)" in printed
    assert all(f"- {name}  [cluster" in printed for name in names)
    assert run("tree teeth.csv --metric manhattan --json").facts["method"] == "average"


def test_tree_of_strings_and_of_many_rows(run):
    words = "tree - --metric levenshtein -k 2 --json"
    assert run(words, stdin="word\ncat\nhorse\ncart\n").facts["labels"] == [0, 1, 0]
    np.save("rows.npy", datasets.noise(500, 2))
    assert run("tree rows.npy").stdout.count("rows, such as") > 20


def test_choose_k(run):
    np.save("rows.npy", datasets.noise(300, 2) + 20 * np.eye(3, 2).repeat(100, axis=0))
    facts = run("choose-k rows.npy --ks 2-4,6 --seed 0 --json --plot k.png").facts
    assert (facts["best"], facts["p_value"], facts["outliers"]) == (3, 0.025, [])
    assert "(p = 0.025)" in run("choose-k rows.npy --ks 2-4 --seed 0").stdout


def test_distances(run):
    table = "name,x,y\na,0,0\nb,3,4\nc,3,5\n"
    assert run("distances - --scale none --json", stdin=table).facts["distances"][0][:2] == [0, 5]
    run("distances - --scale none --neighbors 1 -o near.tsv", stdin=table)
    assert Path("near.tsv").read_text().splitlines()[1:] == ["a\tb\t5.0", "b\tc\t1.0", "c\tb\t1.0"]
    places = "lat,lon\n0,0\n0,90\n"
    assert run("distances - --metric haversine --json", stdin=places).facts["diameter"] == pytest.approx(
        np.pi / 2
    )


def test_dedupe(run):
    texts = "Oil prices rose, again.\nRates fell\n\noil prices ROSE again\n"
    assert run("dedupe - --json", stdin=texts).facts["groups"] == [[1, 4]]
    Path("news.csv").write_text('id,text\n1,"Oil, up"\n2,NA\n3,oil up\n')
    assert "1 of 3 rows repeat" in run("dedupe news.csv -o out.csv").stdout
    assert pl.read_csv("out.csv")["cluster"].to_list() == [0, 1, 0]


def test_dedupe_tells_apart_long_texts_of_one_vocabulary(run):
    words = np.random.default_rng(0).integers(100, size=(6, 1500)).astype(str).tolist()
    words[5] = ["new", "opening", *words[1][:700], "changed", *words[1][701:]]
    texts = "".join(" ".join(text) + "\n" for text in words)
    assert run("dedupe - --json", stdin=texts).facts["groups"] == [[2, 6]]
    assert run("dedupe - --json --shingle 1", stdin=texts).facts["groups"] == [[1, 2, 3, 4, 5, 6]]


def test_haversine_knows_the_longitude_by_name(run):
    Path("cities.csv").write_text("city,longitude,latitude\nLondon,0,51.5\nRome,12.5,41.9\n")
    assert run("distances cities.csv --metric haversine --json").facts["diameter"] == pytest.approx(0.2240172)
    assert "no --scale" in run("distances cities.csv --metric haversine --scale max", status=2).stderr


def test_a_column_of_lists_is_no_text(run):
    pl.DataFrame({"tags": [[1], [2]], "name": ["a", "b"], "x": [1, 5]}).write_parquet("rows.parquet")
    assert run("tree rows.parquet --json").facts["names"] == ["a", "b"]
    assert "holds List" in run("tree rows.parquet --names tags", status=2).stderr


@pytest.mark.parametrize("words", ["kmeans -k 2", "powerlaw generate --dmax 9"])
def test_what_is_required_is_asked_for(run, words):
    assert "Missing" in run(words, status=2).stderr


@pytest.mark.parametrize("shape", [f"({10**30}, 2)", "(3, 2", "(-1, 2)", "(9, 9)", "'rows'"])
def test_a_wrong_npy_header_is_refused(run, shape):
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}".encode().ljust(118)
    Path("rows.npy").write_bytes(b"\x93NUMPY\1\0\x76\0" + header + bytes(48))
    assert "rows.npy is not a .npy file" in run("kmeans rows.npy -k 1", status=2).stderr


def test_a_matrix_market_value_out_of_range_is_refused(run):
    Path("a.mtx").write_text(f"%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 2 {10**30}\n")
    assert "not a readable Matrix Market" in run("route a.mtx 1 2", status=2).stderr
