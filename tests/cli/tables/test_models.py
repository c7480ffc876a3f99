"""A model file is well-formed JSON that anyone may have edited."""

import copy
import json
import math
import random

import numpy as np
import pytest
from typer.testing import CliRunner

from fastclust.cli.app import app
from fastclust.cli.tables.models import load_model, save_model

GOOD = {
    "format": "fastclust-kmeans",
    "version": 1,
    "columns": ["w", "h"],
    "metric": "euclidean",
    "scaling": {"method": "zscore", "offsets": [50, 60], "factors": [0.5, 0.1]},
    "centers": [[-1, 0], [1, 0], [0, 5]],
}
NEVER_RIGHT = [None, True, False, [], {}, [[]], [None], {"a": 1}, math.nan, math.inf, -math.inf, 10**400]
SOMETIMES_RIGHT = [0, -1, 2, 0.5, 5e-324, 1e-300, 1e39, 1e200, -1e300, 2**63, "1", "", "w", "\0", "\ud800"]
SOMETIMES_RIGHT += ["cosine", "precomputed", "levenshtein", "max", [0, 0], [1, 2, 3], [[1, 2]], ["h", "w"]]
SOMETIMES_RIGHT += ["W", -1.7e308]


def places(value, path=()):
    """The path of keys and positions to every part of a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def parent_of(content, place):
    for key in place[:-1]:
        content = content[key]
    return content


def replaced(place, value):
    content = copy.deepcopy(GOOD)
    parent_of(content, place)[place[-1]] = value
    return content


@pytest.fixture
def model_file(tmp_path):
    def write(content):
        (tmp_path / "model.json").write_text(json.dumps(content))
        return tmp_path / "model.json"

    return write


def test_a_model_comes_back_as_it_was_saved(model_file, tmp_path):
    save_model(tmp_path / "again.json", load_model(model_file(GOOD)))
    assert json.loads((tmp_path / "again.json").read_text()).items() >= GOOD.items()


@pytest.mark.parametrize("place", list(places(GOOD)), ids=str)
def test_every_part_is_checked(place, model_file):
    for value in NEVER_RIGHT:
        with pytest.raises(ValueError, match=r"^model\.json is not a model .*: .+$"):
            load_model(model_file(replaced(place, value)))
    if isinstance(place[-1], str):
        content = copy.deepcopy(GOOD)
        del parent_of(content, place)[place[-1]]
        with pytest.raises(ValueError, match=f"it has no '{place[-1]}'"):
            load_model(model_file(content))


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (["columns"], ["w", "w"], "the column 'w' more than once"),
        (["columns"], "wh", "'columns' must be a list"),
        (["columns"], ["w"], "offsets must list one number for each of the 1 columns"),
        (["version"], 2, "version 2, not version 1"),
        (["metric"], "precomputed", "its metric"),
        (["metric"], "hamming", "its metric"),
        (["scaling", "factors", 0], "0.5", "factors has a value that is not a finite number"),
        (["centers", 1], [1, 2, 3], r"centers\[1\] must list one number"),
        (["centers"], [1, 2], r"centers\[0\] must list one number"),
    ],
)
def test_the_error_names_the_cause(place, value, cause, model_file):
    with pytest.raises(ValueError, match=cause):
        load_model(model_file(replaced(place, value)))


@pytest.mark.parametrize("content", [b"", b"[]", b"3", b"null", b"\xff\xfe\x00", b"[" * 10**5], ids=len)
def test_other_files_are_refused(content, tmp_path):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(ValueError, match="is not a model"):
        load_model(tmp_path / "model.json")


def mutated(rng):
    content = copy.deepcopy(GOOD)
    for _ in range(rng.choice([1, 1, 2])):
        place = rng.choice(list(places(content)))
        parent, action = parent_of(content, place), rng.random()
        if action < 0.1:
            del parent[place[-1]]
        elif action < 0.2 and isinstance(parent, list):
            parent.append(copy.deepcopy(parent[place[-1]]))
        else:
            parent[place[-1]] = copy.deepcopy(rng.choice(SOMETIMES_RIGHT))
    return content


def test_an_edited_model_gives_nearest_centres_or_one_line_of_error(model_file, tmp_path):
    rng, rows, statuses = random.Random(0), {"w": [47, 53, 51], "h": [61, 58, 115]}, []
    (tmp_path / "rows.csv").write_text("w,h\n47,61\n53,58\n51,115\n")
    for _ in range(200):
        words = ["assign", tmp_path / "rows.csv", "--json", "--model", model_file(content := mutated(rng))]
        result = CliRunner().invoke(app, list(map(str, words)))
        statuses.append(result.exit_code)
        if result.exit_code:
            assert result.exit_code == 2, (content, result.exception)
            assert len(result.output.splitlines()) == 1, (content, result.output)
            assert "model" in result.output or "overflow" in result.output, (content, result.output)
        elif content["metric"] == "euclidean":
            values = np.array([rows[name] for name in content["columns"]], float).T
            offsets, factors = (np.array(content["scaling"][key], float) for key in ("offsets", "factors"))
            scaled, labels = (values - offsets) * factors, json.loads(result.stdout)["labels"]
            for row, label in zip(scaled, labels, strict=True):
                distances = [math.dist(row, center) for center in content["centers"]]
                assert distances[label] == pytest.approx(min(distances)), content
    assert min(statuses.count(0), statuses.count(2)) > 20
