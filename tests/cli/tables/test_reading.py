import gzip

import numpy as np
import openpyxl
import polars as pl
import pytest

import fastclust as fc
from bench import datasets
from fastclust.cli.tables import text
from fastclust.cli.tables.features import choose_features
from fastclust.cli.tables.numbers import kind_of
from fastclust.cli.tables.reading import read_table
from fastclust.cli.tables.scaling import fit_scaling

ROWS = [[1234.5, -60], [52, 0.25], [7, 1_200_000]]
CLEAN = "name,w,h\na,1234.5,-60\nb,52,0.25\nc,7,1200000\n"
SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "aligned": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\nb", "\n\n  \n,,\nb") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "titles": "Sizes\nExported by,someone\n\n" + CLEAN,
    "padded titles": "Sizes,,\nRows,3,\n,,\n" + CLEAN,
    "comments": "# Sizes, of three, things\n#" + CLEAN.replace("\nb", "\n# next\n#b"),
    "total": CLEAN + "Total,1293.5,1199940.25\n",
    "decimal commas": "w;h\n1.234,5;-60,0\n52,0;0,25\n7,0;1.200.000\n",
    "spaces in numbers": "w\th\n1\u00a0234,5\t\u221260\n52\t0,25\n7\t1 200 000\n",
    "thousands": 'w,h\n"$1,234.5",(60)\n$52,0.25%\n$7,"1,200,000"\n',
    "quotes": 'name,w,h\n"a,\n""b""",1234.5,-60\n5" nail,52,0.25\nc, "7",1.2e6\n',
}


@pytest.fixture(params=["read_csv", "split"])
def read(request, tmp_path, monkeypatch):
    if request.param == "split":
        monkeypatch.setattr(text, "_is_standard", lambda *_: False)

    def features(content, chosen=None, **options):
        (path := tmp_path / "rows [1].csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return choose_features(read_table(path, verbatim=False, **options), chosen, {})

    return features


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(read, name):
    values = read(SAME[name]).values
    assert (values.columns, values.to_numpy().tolist()) == (["w", "h"], ROWS)


def test_other_formats(tmp_path, read):
    frame, workbook = pl.read_csv(CLEAN.encode()), openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for row in [["Sizes"], [], frame.columns, *frame.rows()]:
        sheet.append(row)
    workbook.save(tmp_path / "a.XLSX")
    frame.write_parquet(tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", ROWS)
    for name in ("a.XLSX", "a.parquet", "a.npy"):
        assert choose_features(read_table(tmp_path / name), None, {}).values.to_numpy().tolist() == ROWS
    assert read(gzip.compress(CLEAN.encode())).values.to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("content", "names", "first"),
    [
        ("1,2\n9,4\n5,5\n", ["column1", "column2"], (1, 2)),
        ("1,5;2,5\n3,5;4,25\n", ["column1", "column2"], (1.5, 2.5)),
        ("# x y\n0 1\n5 7\n", ["x", "y"], (0, 1)),
        ("0,1\n0.5,2.5\n3.5,1.0\n", ["0", "1"], (0.5, 2.5)),
        ("land,2019,2020\nx,5,7\ny,6,9\n", ["2019", "2020"], (5, 7)),
        ("*,^a$\n3,4\n1,9\n", ["[*]", "[^a$]"], (3, 4)),
        ("v\n3\n1\n", ["v"], (3,)),
        ("a,a\n3,4\n1,9\n", ["a", "a_2"], (3, 4)),
    ],
)
def test_headers(read, content, names, first):
    values = read(content).values
    assert (values.columns, values.row(0)) == (names, first)


@pytest.mark.parametrize(
    ("content", "message", "option", "first"),
    [
        ('a,b\n"1,234",2\n"5,000",3\n', r"line 2: '1,234'.*--decimal", {"decimal": "."}, 1234),
        ('a,b\n"1,234",2\n"5,000",3\n', "--decimal", {"decimal": ","}, 1.234),
        ("a;b\n1.234;2\n5.000;3\n", "--decimal", {"decimal": ","}, 1234),
        ("a\n1,5\n2,5\n3,5\n", "--delimiter", {"delimiter": ";"}, 1.5),
        ("été,b\n1,2\n5,3\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, 1),
        ("a,b\n1,2\n5,3\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, 1),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, message, option, first):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **option).values[0, 0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        (CLEAN + "d,1,2,3\n", "line 5 has 4 fields"),
        (CLEAN + '"d,1,2\ne,3,4\n', "line 5 is never closed"),
        ("a,b\n1,\n2,NA\n7,3\n", r"2 of the 3 rows.*b \(2\).*--exclude"),
    ],
)
def test_bad_files(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_nothing_vanishes_quietly(read):
    lines = [f"{i},x{i},2020-01-{i + 10},{i * i},{i % 3}," for i in range(1, 13)]
    lines[2], lines[4], lines[6] = '3,"x\ny",,,1,', "5,,,about 9,1,", "7,,,49,1,"
    content = "\n".join(["n,name,day,w,h,void", *lines])
    features = read(content)
    assert features.left_out == {"n": "numbers the rows", "name": "text", "day": "dates", "void": "empty"}
    assert features.rows.tolist() == [0, 1, 3, *range(5, 12)]
    assert "line 7 has 'about 9'" in features.notes[0]
    assert "2 of 12 rows lack a number, and stay unlabelled: line 4 (w), line 7 (w)" in features.notes[1]
    assert read(content, ["h", "n"]).notes == []


@pytest.mark.parametrize(
    ("name", "options", "shape", "n_numeric", "column", "first"),
    [
        ("GLB.Ts+dSST.csv", {}, (138, 19), 19, "Jan", -0.31),
        ("world_bank.csv", {}, (266, 60), 56, "1990", 764804469.3),
        ("countries_of_the_world.csv", {}, (226, 20), 18, "Net migration", 23.06),
        ("world-data-2023.csv", {}, (195, 35), 29, "Co2-Emissions", 8672),
        ("bikes.csv", {"encoding": "latin-1"}, (310, 10), 7, "Berri 1", 35),
    ],
)
def test_real_files(name, options, shape, n_numeric, column, first):
    table = read_table(datasets.path(f"messy_csv/{name}"), **options)
    assert (table.cells.shape, list(map(kind_of, table.cells)).count("numbers")) == (shape, n_numeric)
    assert choose_features(table, [column], {}).values[0, 0] == first


@pytest.mark.parametrize("method", ["zscore", "max", "minmax", "robust", "none"])
def test_scaling_is_feature_scalers(method):
    X, weights = datasets.mixture(50, 3, np.float64) * [1, 100, 0] + 0.1, np.array([2, 0.5, 1])
    scaling = fit_scaling(pl.DataFrame(X), method, weights)
    expected = fc.FeatureScaler(None if method == "none" else method, weights).fit_transform(X)
    np.testing.assert_allclose(scaling.apply(pl.DataFrame(X)), expected, atol=1e-12)
    np.testing.assert_allclose(scaling.undo(expected), X)


@pytest.mark.parametrize("names", ["123", "abc", ["2", "30", "57"]])
def test_row_names_without_a_heading_do_not_shift_the_columns(read, names):
    rows = "".join(f'"{name}" {w} {h}\n' for name, (w, h) in zip(names, ROWS, strict=True))
    assert read('"w" "h"\n' + rows, ["w", "h"]).values.to_numpy().tolist() == ROWS


def test_a_row_of_words_below_the_data_is_no_header(read):
    features = read("name,x,y,\na,1,2,\nb,3,3,\nc,tbd,tbd,late\nc,3,4,\nd,5,5,\ne,1,1,\n")
    assert (features.values.columns, features.rows.tolist()) == (["x", "y"], [0, 1, 3, 4, 5])


def test_a_hash_for_number_of_stays_in_its_name(read):
    assert read("# of beds,x\n1,2\n5,6\n4,4\n").values.columns == ["# of beds", "x"]


@pytest.mark.parametrize(
    ("ending", "n_rows"),
    [
        ("Total,9,9\nSource: a census\n", 3),
        ("Total,9,9\nAverage,3,3\n", 3),
        ("Source: a census,2010,2020\n", 3),
        ("Note: one,1,1\nNote: two,3,3\n", 5),
        ("average,3,3\n", 4),
        ("total,3,3\nd,1,1\ntotal,3,3\n", 6),
    ],
)
def test_totals_are_told_from_rows(read, ending, n_rows):
    assert len(read(CLEAN + ending).rows) == n_rows


def test_tiny_numbers_are_not_taken_for_a_constant():
    values = pl.DataFrame({"x": [1e-200, 4e-200], "y": [1.0, 2.0]})
    with pytest.raises(ValueError, match="too small for --scale zscore"):
        fit_scaling(values, "zscore", np.ones(2))
    assert fit_scaling(values, "max", np.ones(2)).apply(values)[0] == pytest.approx([0.25, 0.5])


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbooks_numbers_stay_beside_text_with_decimal_commas(tmp_path, decimal):
    workbook = openpyxl.Workbook()
    for row in [["x", "y"], [1.234, 1], ["2,5", 7], ["3,5", 2]]:
        workbook.active.append(row)
    workbook.save(path := tmp_path / "rows.xlsx")
    assert choose_features(read_table(path, decimal=decimal), None, {}).values["x"].to_list() == [
        1.234,
        2.5,
        3.5,
    ]
