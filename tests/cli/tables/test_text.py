"""Delimited text that is easy to misread."""

import re

import pytest

from fastclust.cli.tables import text
from fastclust.cli.tables.edges import read_edges
from fastclust.cli.tables.features import choose_features
from fastclust.cli.tables.reading import read_table


@pytest.fixture(params=["read_csv", "split"])
def read(request, tmp_path, monkeypatch):
    if request.param == "split":
        monkeypatch.setattr(text, "_is_standard", lambda *_: False)

    def table(lines, name="rows.txt", **options):
        (tmp_path / name).write_bytes(lines.replace(" / ", "\n").encode() + b"\n")
        return read_table(tmp_path / name, **options)

    return table


def numbers(table):
    return choose_features(table, None, {}).values.to_dict(as_series=False)


def pairs(table):
    edges = read_edges(table, None, None)
    return list(zip(edges.names[edges.source], edges.names[edges.target], strict=True))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ('"name";"h";"w" / "Ann";1,62;55,1 / "Bea";1,75;70,4', {"h": [1.62, 1.75], "w": [55.1, 70.4]}),
        ('"";"h" / "1";1,62 / "7";1,75', {"h": [1.62, 1.75]}),
        ('"g" "h" / "2" 1.5 20 / "30" 2.5 24 / "57" 9.5 71', {"g": [1.5, 2.5, 9.5], "h": [20, 24, 71]}),
        ('"g" / "2" 1,5 / "30" 2,5', {"g": [1.5, 2.5]}),
        (",a,b / 0,1,5 / 1,7,2 / 0,3,3", {"a": [1, 7, 3], "b": [5, 2, 3]}),
        ("CustomerID,Zip,paid / 7,501,3 / 7,10001,9 / 2,501,4", {"paid": [3, 9, 4]}),
        ("2 3 / 5 1 9 / 1 7 2", {"column1": [5, 1], "column2": [1, 7], "column3": [9, 2]}),
        (
            "a,0.4,0.2 / b,0.1,0.7,5 / c,0.3,0.1,2",
            {"column2": [0.1, 0.3], "column3": [0.7, 0.1], "column4": [5, 2]},
        ),
        (
            "a  b  c / 1  2  3 / 7  8  1 / 2  2  2 / 3  3  7 / 4  4  4 / 9  9",
            {"a": [1, 7, 2, 3, 4], "b": [2, 8, 2, 3, 4], "c": [3, 1, 2, 7, 4]},
        ),
        ("a b c / 1 \t5\t\t2 / 7 3\t9 / 2\t\t2 4", {"a": [1, 7, 2], "b": [5, 3, 2], "c": [2, 9, 4]}),
        ("Sizes by the year / x y / 1 2 / 7 4", {"x": [1, 7], "y": [2, 4]}),
        ("x^2,y / 1,2 / 7,4", {"x^2": [1, 7], "y": [2, 4]}),
        ("sep=; / a,b;c / 1,5;2 / 2,5;7", {"a,b": [1.5, 2.5], "c": [2, 7]}),
        ("a\tb / 1.234\t0,5 / 12\t2,25", {"a": [1234, 12], "b": [0.5, 2.25]}),
        ("% change,x / 4,2 / 1,7", {"% change": [4, 1], "x": [2, 7]}),
        ("Date Time,x / 2020-01-01 10:00,5 / 2020-01-02 11:00,2", {"x": [5, 2]}),
        ("a b c / 1  3 / 4 5 6 / 9 8 7", {"a": [4, 9], "b": [5, 8], "c": [6, 7]}),
    ],
)
def test_numbers(read, lines, expected):
    assert numbers(read(lines)) == expected


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (r'name,x / "a \"big\", old ash",1.5 / b,2', ['a "big", old ash', "b"]),
        (r'name,x / C:\,1.5 / "D:\a\",2', ["C:\\", "D:\\a\\"]),
        ('name\tx / "open\t1 / b\t2', ['"open', "b"]),
        ('name\tx / "a" b\t1 / c\t2', ['"a" b', "c"]),
        ("room,w,h / A,1,2 / # 7,3,4 / #,7,9", ["A", "# 7", "#"]),
        ("room,w,h / #1,1,2 / # a remark, in, three / B,7,9", ["#1", "B"]),
        ('name, x / a, 1 / "b, c", 2', ["a", "b, c"]),
        ('text,x / "Dear Bob\nThanks, Al",1 / "a\nb",2', ["Dear Bob\nThanks, Al", "a\nb"]),
        ("name / Ann Lee / Bob Ray / Cy Dow", ["Ann Lee", "Bob Ray", "Cy Dow"]),
    ],
)
def test_first_columns(read, lines, names):
    assert read(lines).cells[:, 0].to_list() == names


@pytest.mark.parametrize(
    "lines",
    [
        "% sym unweighted / % 3 4 4 / 1 2 / 2 3 / 3 4",
        "% asym positive / % 3 4 4 / 1 2 5 / 2 3 1 / 3 4 1",
        "# Nodes: 4 Edges: 3 / # FromNodeId\tToNodeId / 1\t2 / 2\t3 / 3\t4",
        "1 2 / # a remark / 2 3 / # more / 3 4",
        "1 2 {} / 2 3 {'weight': 2, 'color': 'red'} / 3 4 {}",
        "a,b / 1,2.0 / 2,3.0 / 3,4.0",
        ",a,b / 0,1,2 / 1,2,3 / 2,3,4",
        "1.000e+00 2.000e+00 / 2.000e+00 3.000e+00 / 3.000e+00 4.000e+00",
    ],
)
def test_a_path_of_three_edges(read, lines):
    assert pairs(read(lines)) == [("1", "2"), ("2", "3"), ("3", "4")]


def test_names_that_look_like_one_number_stay_apart(read):
    assert len(read_edges(read("from,to / 007,7 / 1.1,1.10"), None, None).names) == 4
    assert len(read_edges(read(f"from,to / {2**60},{2**60 + 1}"), None, None).names) == 2
    with pytest.raises(ValueError, match=r"line 2: .* saved as a float"):
        pairs(read("from,to / 1,1.152921504606847e+18"))


@pytest.mark.parametrize(
    ("lines", "one", "other"),
    [
        ("ann,bob / cy,di / di,ed", ({"header": True}, (2, 2)), ({"header": False}, (3, 2))),
        ("hub,1 / 1,2 / 2,3 / 3,4", ({"header": True}, (3, 2)), ({"header": False}, (4, 2))),
        ("0,1,2 / 5,7,1 / 9,3,3", ({"header": True}, (2, 3)), ({"header": False}, (3, 3))),
        (
            "a;b;c,1 / d;e;f,2 / g;h;i,x",
            ({"delimiter": ",", "header": False}, (3, 2)),
            ({"delimiter": ";", "header": False}, (3, 3)),
        ),
        ("a b 1,5 / c d 2,5", ({"delimiter": "comma"}, (2, 2)), ({"delimiter": "space"}, (2, 3))),
        (
            'n,x,y / a,1,2 / ",3,4 / ",5,6 / d,1,1',
            ({"quoting": "double"}, (3, 3)),
            ({"quoting": "none"}, (4, 3)),
        ),
        ("x,y / 1,2 / #3,4 / 5,6 / 7,7", ({"comment": "#"}, (3, 2)), ({"comment": "none"}, (4, 2))),
        ("Date,x / 1958-03,1,2 / 1958-04,3,4", ({"header": True}, (2, 3)), ({"skip": 1}, (2, 3))),
        (
            "9 40 / 1 2 0.5 / 3 4 0.5 / 1 4 0.1 / 2 3 0.1 / 5 3 0.1",
            ({"skip": 1}, (5, 3)),
            ({"header": False}, (6, 3)),
        ),
        ("a,b / 5,1,2 / 9,3,4", ({"header": True}, (2, 3)), ({"skip": 1}, (2, 3))),
    ],
)
def test_two_readings_are_both_shown(read, lines, one, other):
    with pytest.raises(ValueError, match=r"could be .*, with --.*; or .*, with --") as refusal:
        read(lines)
    for options, shape in (one, other):
        assert re.search(f"--(no-)?{next(iter(options))}", str(refusal.value))
        assert read(lines, **options).cells.shape == shape


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('name,x,y / d,1,1 / "big,1,2 / b,3,4 / "c",5,6', "line 3 is never closed.*--quoting none"),
        (
            "a  b  c / 1  2  3 / 4     6 / 7  8  9 / 1  1  1 / 2  2  2 / 3  3  3 / 4  4  4",
            "line 3 has 2 fields",
        ),
        ("a,b / " + "1,2 / " * 500 + "3,4,5", "line 502 has 3 fields"),
        ("a,b / " + "x,2 / " * 500 + '"say "hi" now",5', "a quote in line 502"),
    ],
    ids=range(4),
)
def test_every_row_must_agree(read, lines, message):
    with pytest.raises(ValueError, match=message):
        read(lines)


def test_comments_among_the_rows_are_reported(read):
    table = read("name,x,y / a,1,2 / # next / b,5,6 / #12,3 / c,9,9")
    assert (table.lines.tolist(), "comments: line 3, 5" in table.notes[0]) == ([2, 4, 6], True)
    assert read("// made today / x,y / 1,2 / // 3,4 / 5,6", comment="//").lines.tolist() == [3, 5]


def test_the_suffix_settles_the_separator(read):
    assert read("name, town\tx / Ann, Ayr\t1 / Bea, Rye\t2", "rows.tsv").cells.columns == ["name, town", "x"]
