import warnings

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import fastclust as fc
from fastclust.evaluate.choose_k.clusterable import ClusterableData
from fastclust.evaluate.stability import kept_companions

LINE = np.concatenate([np.linspace(0, 1, 40), [5.5], np.linspace(10, 11, 40)])[:, None]


def by_pairs(labels, others):
    """The definition, row by row."""
    shares = []
    for row in range(len(labels)):
        before, after = (set(np.flatnonzero(side == side[row])) - {row} for side in (labels, others))
        shares.append(len(before & after) / len(before) if before else float(not after))
    return np.array(shares)


@pytest.mark.parametrize("k", [1, 3, 50])
def test_kept_companions(k):
    labels, others = np.random.default_rng(k).integers(k, size=(2, 60))
    np.testing.assert_array_equal(kept_companions(labels, others), by_pairs(labels, others))


def test_agrees_with_a_bootstrap_of_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.random((80, 2)) * [2, 1]
    found = fc.stability(X, 2, n_runs=200, rng=0)
    fits = (KMeans(2, n_init=2, random_state=0).fit(rng.choice(X, len(X))) for _ in range(100))
    expected = np.mean([by_pairs(found.labels, fit.predict(X)) for fit in fits], axis=0)
    assert expected.min() < 0.7
    np.testing.assert_allclose(found.confidence, expected, atol=0.15)


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (LINE, "euclidean"),
        (scipy.sparse.csr_array(LINE), "euclidean"),
        (LINE, "manhattan"),
        (cdist(LINE, LINE), "precomputed"),
        (["a" * round(40 * x) for x in LINE.ravel()], "levenshtein"),
    ],
)
def test_only_the_row_between_is_in_doubt(X, metric):
    found = fc.stability(X, 2, metric=metric, rng=0)
    assert found.labels.dtype == np.int32
    assert set(found.labels[:40]) == {1 - found.labels[-1]}
    assert 0.2 < found.confidence[40] < 0.85
    assert np.delete(found.confidence, 40).min() > 0.97


def test_too_many_clusters_are_unstable():
    X = np.random.default_rng(0).standard_normal((600, 2)) + [[0, 0], [20, 0]] * 300
    assert fc.stability(X, 2, rng=0).confidence.min() == 1
    assert fc.stability(X, 7, rng=0).confidence.mean() < 0.85


def test_only_the_data_itself_can_have_too_few_rows():
    assert fc.stability([[0], [1], [5]], 3, rng=0).confidence.max() < 1
    with pytest.warns(UserWarning, match="only 1 of 2") as caught:
        assert fc.stability([[1]] * 5, 2, rng=0).table()["size"].tolist() == [5]
    assert len(caught) == 1


def test_one_seed_gives_one_result_on_any_threads():
    X, found = np.random.default_rng(0).random((500, 3)), []
    for n_threads in 1, 3:
        with fc.config(n_threads=n_threads):
            found.append(vars(fc.stability(X, 5, n_runs=10, rng=1)))
    np.testing.assert_equal(*found)


def test_report_and_progress(capsys):
    found = fc.stability(LINE, 2, rng=0, progress=True)
    assert "100%" in capsys.readouterr().err
    assert "of their companions" in repr(found)
    assert sorted(found.to_frame()["size"]) == [40, 41]


def test_bad_input():
    with pytest.raises(ValueError, match="n_runs must be at least 1"):
        fc.stability(LINE, 2, n_runs=0)
    with pytest.raises(ValueError, match="n_clusters=99 is more than"):
        fc.stability(LINE, 99)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_resamples_are_quiet_without_touching_the_filters_of_warnings(metric, monkeypatch):
    seen, fit = [], ClusterableData.centers
    monkeypatch.setattr(
        ClusterableData, "centers", lambda *given: seen.append(list(warnings.filters)) or fit(*given)
    )
    fc.stability([[0], [1], [2]], 3, n_runs=8, metric=metric, rng=0)
    assert seen[-8:] == [warnings.filters] * 8


def test_a_resample_may_hold_only_zero_rows():
    rows = np.vstack([np.eye(2), np.zeros((28, 2))])
    assert fc.stability(rows, 2, metric="cosine", rng=0).confidence[2:].min() > 0.9
