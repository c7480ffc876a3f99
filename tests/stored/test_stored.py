"""Files that version 0.1.0 stored still open, and give the answers that they gave then."""

import json
import pickle
import shutil

import numpy as np
import pytest
from sklearn.base import BaseEstimator

import fastclust as fc
from tests.stored import questions as ask

ANSWERS = json.loads((ask.FOLDER / "answers.json").read_text())

# scikit-learn warns of any estimator that was pickled under another of its versions.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def unpickled(name):
    return pickle.loads((ask.FOLDER / f"{name}.pickle").read_bytes())


def assert_same(now, then, where, tolerance=1e-9):
    """Every answer of then is given now. There may be new ones beside them."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), where
        for key in then:
            assert_same(now[key], then[key], f"{where}.{key}", tolerance)
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for position, pair in enumerate(zip(now, then, strict=True)):
            assert_same(*pair, f"{where}[{position}]", tolerance)
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=tolerance, abs=tolerance, nan_ok=True), where
    else:
        assert now == then, where


def test_a_model_labels_rows_as_it_did():
    assert_same(ask.ask_model(), ANSWERS["model"], "model")


@pytest.mark.parametrize("name", ask.CHECKPOINTS)
def test_a_checkpoint_leads_to_the_fit_that_it_did(name, tmp_path):
    path = shutil.copy(ask.FOLDER / f"{name}.npz", tmp_path)
    assert_same(ask.ask_checkpoint(name, path), ANSWERS["checkpoints"][name], name)
    assert_same(ask.ask_checkpoint(name, path), ANSWERS["checkpoints"][name], f"{name}, opened again")


@pytest.mark.parametrize("name", ask.CHECKPOINTS)
def test_a_checkpoint_is_resumed_and_not_begun_again(name, tmp_path):
    path, steps = shutil.copy(ask.FOLDER / f"{name}.npz", tmp_path), []
    with np.load(path) as stored:
        n_done = stored["n_iter"]
    ask.fit_with_checkpoint(name, path, callback=steps.append)
    if name.startswith("finished"):
        assert not steps
    else:
        assert steps[0].iteration == n_done[0] + 1


@pytest.mark.parametrize("name", ANSWERS["estimators"])
def test_a_pickled_estimator_answers_as_it_did(name):
    form = name.split("-")[-1]
    tolerance = 1e-5 if form == "float32" else 1e-9
    assert_same(ask.ask_estimator(unpickled(name), form), ANSWERS["estimators"][name], name, tolerance)


def test_every_estimator_is_stored():
    public = {name: getattr(fc, name) for name in fc.__all__ if name[0].isupper()}
    estimators = {name for name, value in public.items() if issubclass(value, BaseEstimator)}
    assert estimators == {name.split("-")[0] for name in ANSWERS["estimators"]}


@pytest.mark.parametrize("name", ANSWERS["results"])
def test_a_pickled_result_is_whole(name):
    result = unpickled("results")[name]
    assert repr(result)
    assert str(result)
    assert_same(ask.ask_result(result), ANSWERS["results"][name], name)
