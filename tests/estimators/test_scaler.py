import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array
from sklearn import config_context, preprocessing
from sklearn.utils.estimator_checks import check_estimator

import fastclust as fc

X = np.random.default_rng(0).normal([0, 50, -9, 7], [1, 20, 3, 0], (40, 4))
SIZES = ["small", "large", "extra large"]
SHIRTS = pd.DataFrame(
    {
        "name": ["tee", None, "polo", "dress"],
        "price": pd.array([10, 20, None, 40], "Int64"),
        "size": ["large", "small", "extra large", None],
        "made": pd.date_range("2020", periods=4),
    }
)
PEERS = {
    "zscore": preprocessing.scale,
    "max": preprocessing.maxabs_scale,
    "minmax": preprocessing.minmax_scale,
    "robust": preprocessing.robust_scale,
    None: np.copy,
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", PEERS)
def test_check_estimator(method):
    results = check_estimator(fc.FeatureScaler(method))
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("method", PEERS)
@pytest.mark.parametrize("weights", [[2, 0, 0.5, 1], {3: 1, 0: 2, 2: 0.5}])
def test_scales_as_scikit_learn_then_weighs_and_inverts(method, weights):
    rows, scaler = X.copy(), fc.FeatureScaler(method, weights)
    scaled = scaler.fit_transform(rows)
    assert_allclose(scaler.inverse_transform(scaled), X[:, [0, 2, 3]])
    assert_allclose(scaled, PEERS[method](X)[:, [0, 2, 3]] * [2, 0.5, 1], atol=1e-12)
    assert scaler.get_feature_names_out().tolist() == ["x0", "x2", "x3"]
    assert not np.shares_memory(fc.FeatureScaler(method).fit_transform(rows), rows)
    assert_array_equal(rows, X)


def test_frames_with_levels_gaps_and_unread_columns():
    scaler = fc.FeatureScaler("max", {"size": 3, 1: 1}, {"size": SIZES})
    expected = [[0.25, 1.5], [0.5, 0], [np.nan, 3], [1, np.nan]]
    assert_allclose(scaler.fit_transform(SHIRTS), expected)
    assert_allclose(scaler.inverse_transform([[0.5, 2.25]]), [[20, 1.5]])
    with config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(
            scaler.fit_transform(SHIRTS), pd.DataFrame(expected, columns=["price", "size"])
        )
    with pytest.raises(ValueError, match="feature names"):
        scaler.transform(SHIRTS[["size", "price", "name", "made"]])


def test_polars_frames():
    frame = pytest.importorskip("polars").DataFrame({"price": [1, None, 4], "size": ["large", "small", None]})
    scaled = fc.FeatureScaler("max", ordinal={"size": SIZES}).fit_transform(frame)
    assert_allclose(scaled, [[0.25, 1], [np.nan, 0], [1, np.nan]])


def test_sparse_stays_sparse():
    scaler = fc.FeatureScaler("max", {1: 2, 2: 1})
    scaled = scaler.fit_transform(csc_array(X))
    assert_allclose(scaler.inverse_transform(scaled).toarray(), X[:, 1:3])
    assert_allclose(scaled.toarray(), scaler.fit_transform(X))
    with pytest.raises(TypeError, match="'max' or None"):
        fc.FeatureScaler().fit(csc_array(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "unit"}, "method must be one of"),
        ({}, "'tee' in row 0 of column 'name'"),
        ({"weights": {"made": 1}}, "row 0 of column 'made'"),
        ({"weights": {"cost": 1}}, "weights names the column 'cost'"),
        ({"weights": {4: 1}}, "weights names the column 4"),
        ({"weights": {"price": -1}}, r"weights\['price'\]"),
        ({"weights": [0, np.inf, 0, 0]}, "finite"),
        ({"weights": {}}, "all zero"),
        ({"weights": [1, 2]}, "shape"),
        ({"weights": {"size": 1}, "ordinal": {"size": SIZES[:2]}}, "'extra large' in row 2"),
        ({"ordinal": {"size": SIZES * 2}}, "distinct"),
        ({"ordinal": SIZES}, "ordinal must map"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fc.FeatureScaler(**options).fit(SHIRTS)


def test_infinity_is_named_by_row():
    with pytest.raises(ValueError, match="row 1"):
        fc.FeatureScaler().fit([[0], [np.inf]])


@pytest.mark.parametrize("method", ["zscore", "max", "minmax", "robust"])
@pytest.mark.parametrize(("dtype", "unit"), [("f4", 1e-9), ("f4", 1e30), ("f8", 1e-200), ("f8", 1e200)])
def test_a_columns_unit_does_not_matter(method, dtype, unit):
    rows, scaler = (X[:, :3] * [unit, 1, unit]).astype(dtype), fc.FeatureScaler(method)
    assert_allclose(scaled := scaler.fit_transform(rows), PEERS[method](X[:, :3]), atol=1e-5)
    assert_allclose(scaler.inverse_transform(scaled), rows, rtol=1e-3)
    if method == "max":
        assert_allclose(scaler.fit_transform(csc_array(rows)).toarray(), scaled, atol=1e-5)


def test_masked_values_are_missing():
    scaled = fc.FeatureScaler("max").fit_transform(np.ma.masked_equal([[1], [-999], [2]], -999))
    assert_array_equal(scaled, [[0.5], [np.nan], [1]])


@pytest.mark.parametrize("method", PEERS)
@pytest.mark.parametrize(("n_columns", "order"), [(3, "C"), (3, "F"), (70, "C"), (70, "F")])
def test_blocks_and_layouts_do_not_matter(method, n_columns, order, monkeypatch):
    monkeypatch.setattr("fastclust.estimators.columns._VALUES_PER_CALL", 40)
    rows = np.random.default_rng(1).normal(5, 3, (101, n_columns)).copy(order)
    rows[:60, 1] = np.nan
    before, scaler = rows.copy(), fc.FeatureScaler(method)
    scaled = scaler.fit_transform(rows)
    assert_allclose(scaled, PEERS[method](rows), atol=1e-12)
    assert scaled.flags[order]
    with fc.config(n_threads=1):
        assert_array_equal(scaler.transform(rows), scaled)
    assert_array_equal(rows, before)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, csc_array])
@pytest.mark.parametrize("call", ["fit", "fit_transform", "transform"])
def test_every_call_refuses_infinity(container, call):
    rows = X.copy()
    rows[3, 2], rows[7, 0], rows[1, 2] = -np.inf, np.inf, np.nan
    with pytest.raises(ValueError, match="infinity in row 3"):
        getattr(fc.FeatureScaler("max").fit(container(X)), call)(container(rows))


@pytest.mark.parametrize("sentinel", [1e16, 2.0**63, -9.97e36])
def test_a_huge_sentinel_does_not_flatten_a_robust_column(sentinel, dtype):
    X = np.array([[sentinel], [10], [11], [12], [13], [14], [15], [16], [17]], dtype)
    assert np.diff(fc.FeatureScaler("robust").fit_transform(X)[1:, 0]).tolist() == [0.25] * 7
