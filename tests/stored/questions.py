"""What is asked of each stored object: once of the release that stored it, and again by the tests.

Only calls that version 0.1.0 documents belong here.
"""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from typer.testing import CliRunner

import fastclust as fc
from fastclust.cli.app import app

FOLDER = Path(__file__).parent / "0.1.0"
WORDS = ["cat", "cart", "carts", "scat", "mouse", "house", "horse", "hose"]
SIZES = ["small", "medium", "large"]
FITTED, NEW = slice(0, 80), slice(80, 92)  # the rows that estimators were fitted to, and are asked about

# The arguments of `kmeans` that each checkpoint was begun with, and whether the rows had weights.
CHECKPOINTS = {
    "finished": ({"rng": 0}, False),
    "finished_weighted": ({"rng": 1, "n_init": 2}, True),
    "unfinished": ({"rng": 0, "init": "random", "algorithm": "lloyd"}, False),
    "unfinished_weighted": ({"rng": 2}, True),
}


def table():
    """Four groups far apart in the columns x, y and z, and a weight for each row."""
    rows = np.loadtxt(FOLDER / "rows.csv", delimiter=",", skiprows=1)  # which rounds correctly
    return pd.DataFrame(rows, columns=["x", "y", "z", "weight"])


def items(form, rows):
    """Rows of the table, in one of the forms that estimators take."""
    frame = table()[["x", "y", "z"]][rows]
    X = np.ascontiguousarray(frame)
    forms = {
        "dense": lambda: X,
        "float32": lambda: X.astype(np.float32),
        "frame": lambda: frame,
        "levels": lambda: frame.assign(size=np.resize(SIZES, len(X))),
        "sparse": lambda: sparse.csr_array(np.where(np.abs(X) > 3, X, 0)),
        "words": lambda: WORDS if rows.start == 0 else ["chart", "louse", "cast"],
        "sets": lambda: [set(word) for word in items("words", rows)],
        "distances": lambda: np.abs(X[:, None] - items("dense", FITTED)).sum(axis=2),
    }
    return forms[form]()


def run_command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def ask_model():
    facts = json.loads(run_command("assign", FOLDER / "rows.csv", "--model", FOLDER / "model.json", "--json"))
    return {"labels": facts["labels"], "sizes": facts["sizes"]}


def fit_with_checkpoint(name, path, **more):
    (options, is_weighted), rows = CHECKPOINTS[name], table()
    weights = rows["weight"].to_numpy() if is_weighted else None
    X = items("dense", slice(None))
    return fc.kmeans(X, 4, sample_weight=weights, checkpoint=path, **options, **more)


def ask_checkpoint(name, path):
    fit = fit_with_checkpoint(name, path)
    return plain({field: getattr(fit, field) for field in ("centers", "labels", "inertia", "converged")})


def ask_estimator(model, form):
    """Its fitted attributes, and what each of its methods makes of new items."""
    new = items(form, NEW)
    answers = {name: value for name, value in vars(model).items() if name.endswith("_") and name != "scaler_"}
    answers["parameters"] = model.get_params()
    for method in ("predict", "transform", "score", "score_samples"):
        if hasattr(model, method):
            answers[method] = getattr(model, method)(new)
    if hasattr(model, "get_feature_names_out"):
        answers["get_feature_names_out"] = model.get_feature_names_out()
    if hasattr(model, "inverse_transform"):
        answers["inverse_transform"] = model.inverse_transform(answers["transform"])
    if hasattr(model, "linkage_matrix_"):
        answers["cut"] = fc.cut(model.linkage_matrix_, n_clusters=3)
    answers = plain(answers)
    if hasattr(model, "partial_fit"):
        model.partial_fit(new)
        answers["partial_fit"] = plain([model.cluster_centers_, model.cluster_weights_, model.labels_])
    return answers


def ask_result(result):
    """Its fields, and what can be computed from it."""
    if isinstance(result, fc.graph.Digraph):
        first, last = result.nodes[0], result.nodes[-1]
        answers = {"nodes": list(result.nodes), "matrix": result.adjacency_matrix()}
        answers["path"] = fc.graph.shortest_path(result, first, last)
        result.add_edge(first, last, 0.25)
        answers["path_after_adding"] = fc.graph.shortest_path(result, first, last)
        return plain(answers)
    answers = plain(result)
    if isinstance(result, tuple):
        answers["unpacked"] = len(result)
    if hasattr(result, "table"):
        answers["table"] = plain(result.table())
    return answers


def plain(value):
    """As JSON holds it."""
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, dict):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(entry) for entry in value]
    if isinstance(value, set | frozenset):
        return sorted(value)
    if sparse.issparse(value):
        return value.toarray().tolist()
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
