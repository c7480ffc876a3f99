"""Files that version 0.1.0 stored still open, and give the answers that they gave then."""

import io
import json
import pickle
import shutil
import sys

import dask.array
import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator

import fastclust as fc
from tests.stored import questions as ask

ANSWERS = json.loads((ask.FOLDER / "answers.json").read_text())

# scikit-learn warns of any estimator that was pickled under another of its versions.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def unpickled(name):
    """Migrated as the changelog says: opened, and saved again."""
    with fc.reading_old_pickles():
        opened = pickle.loads((ask.FOLDER / f"{name}.pickle").read_bytes())
    return pickle.loads(pickle.dumps(opened))


def foreign_names(model):
    """What a pickle names, apart from arrays and the built-in types."""
    names = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            if not module.startswith(("numpy", "scipy.sparse", "builtins", "copyreg")):
                names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Watcher(io.BytesIO(pickle.dumps(model))).load()
    return names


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
    newer_than_0_1_0 = {"KNeighborsTransformer", "NearestNeighbors"}
    assert estimators == {name.split("-")[0] for name in ANSWERS["estimators"]} | newer_than_0_1_0


@pytest.mark.parametrize("name", ANSWERS["results"])
def test_a_pickled_result_is_whole(name):
    result = unpickled("results")[name]
    assert repr(result)
    assert str(result)
    assert_same(ask.ask_result(result), ANSWERS["results"][name], name)


@pytest.mark.parametrize("name", ANSWERS["estimators"])
def test_a_pickle_names_no_class_but_the_estimators_own(name):
    model = unpickled(name)
    own = {f"{type(model).__module__}.{type(model).__name__}"}
    assert foreign_names(model) == own
    assert foreign_names(model.fit(ask.items(name.split("-")[-1], ask.FITTED))) == own


def test_lazy_labels_and_piles_bring_no_class_into_a_pickle():
    X = ask.items("dense", ask.FITTED)
    assert len(foreign_names(fc.KMeans(2).fit(dask.array.from_array(X)))) == 1
    piled = fc.DensityRatioClustering(random_state=0).fit(X := np.vstack([X, np.full((80, 3), 0.5)]))
    assert len(foreign_names(piled)) == 1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(piled)).predict(X), piled.labels_)


@pytest.mark.parametrize("name", ANSWERS["estimators"])
def test_only_two_estimators_need_the_migration(name):
    path = ask.FOLDER / f"{name}.pickle"
    with fc.reading_old_pickles():
        assert isinstance(joblib.load(path), BaseEstimator)
    assert "fastclust.splitting.by_means" not in sys.modules
    if name.startswith(("BisectingKMeans", "DensityRatioClustering")):
        with pytest.raises(ModuleNotFoundError):
            pickle.loads(path.read_bytes())
    else:
        assert isinstance(pickle.loads(path.read_bytes()), BaseEstimator)
