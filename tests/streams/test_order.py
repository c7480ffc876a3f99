"""Dask collections that differ each time they are computed."""

from itertools import product

import dask.array
import dask.dataframe
import distributed
import numpy as np
import pandas as pd
import pytest

import fastclust as fc

RNG = np.random.default_rng(0)
LEFT = pd.DataFrame({"k": RNG.integers(40, size=2000), "a": RNG.random(2000), "id": RNG.permutation(2000)})
LEFT["w"], LEFT["group"] = LEFT.a**2, (LEFT.a * 3).astype(int)
RIGHT = pd.DataFrame({"k": range(40), "b": RNG.random(40)})
HELD = LEFT.merge(RIGHT, on="k")
AB, START = ["a", "b"], np.array([[0.2, 0.2], [0.8, 0.8]])


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "processes": False, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(set_as_default=False, protocol="tcp://", **settings) as client:
        yield client


@pytest.fixture(params=["disk", "p2p"])
def merged(request):
    scheduler = request.getfixturevalue("client") if request.param == "p2p" else "threads"
    with dask.config.set({"scheduler": scheduler, "dataframe.shuffle.method": request.param}):
        left, right = dask.dataframe.from_pandas(LEFT, 4), dask.dataframe.from_pandas(RIGHT, 3)
        yield left.merge(right, on="k", broadcast=False)


def test_weights_and_labels_stay_with_their_rows(merged):
    model = fc.KMeans(2, init=START, max_iter=2).fit(merged[AB], sample_weight=merged.w)
    held = fc.KMeans(2, init=START, max_iter=2).fit(HELD[AB], sample_weight=HELD.w)
    np.testing.assert_array_equal(model.cluster_centers_, held.cluster_centers_)
    np.testing.assert_allclose(model.cluster_weights_, held.cluster_weights_)
    assert model.score(merged[AB], sample_weight=merged.w) == pytest.approx(-held.inertia_)
    np.testing.assert_array_equal(
        fc.cluster_diameters(merged[AB], merged.group), fc.cluster_diameters(HELD[AB], HELD.group)
    )


def test_columns_of_one_array_stay_together(merged):
    array = merged[[*AB, "w"]].to_dask_array()
    fit = fc.kmeans(array[:, :2], 1, sample_weight=array[:, 2], max_iter=1)
    np.testing.assert_allclose(fit.centers[0], np.average(HELD[AB], axis=0, weights=HELD.w))


def test_a_seed_gives_one_fit(merged):
    first, second = (fc.kmeans(merged[AB], 5, rng=0, max_iter=1).centers for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_matching_by_position_is_refused(merged):
    for call in (
        lambda: fc.kmeans(merged[AB], 2, init=START, max_iter=1).labels.compute(),
        lambda: fc.kmeans(merged[AB], 1, sample_weight=merged.w, max_iter=1).labels.compute(),
        lambda: fc.assign(merged[AB], START).distances.compute(),
        lambda: fc.assign(merged[AB].values, START).labels.compute(),
        lambda: fc.assign(merged.set_index("k")[AB], START).labels.compute(),  # ties have no order
        lambda: fc.kmeans(merged[AB], 2, sample_weight=HELD.w.to_numpy()),
        lambda: fc.kmeans(merged[AB].values, 2, sample_weight=merged.w.values),
        lambda: fc.cluster_diameters(dask.dataframe.from_pandas(HELD[AB], 4), merged.group),
    ):
        with pytest.raises(ValueError, match=r"cannot be matched .* merged, .*persist"):
            call()


# Dask itself hangs in `sort_values` when its workers share the client's process, so that pair is left out.
@pytest.mark.parametrize(
    ("merged", "cure"),
    [*product(["disk", "p2p"], ["persist", "set_index"]), ("disk", "sort_values")],
    indirect=["merged"],
)
def test_labels_match_a_frame_whose_order_is_fixed(merged, cure):
    frame = merged.persist() if cure == "persist" else getattr(merged, cure)("id")
    rows, fit = frame[AB].compute(), fc.kmeans(frame[AB], 2, init=START, max_iter=1)
    expected = fc.assign(rows, fit.centers).labels
    np.testing.assert_array_equal(fit.labels.compute(), expected)
    np.testing.assert_array_equal(fc.assign(frame[AB], fit.centers).labels.compute(), expected)
    if cure == "persist":
        np.testing.assert_array_equal(
            fc.cluster_diameters(frame[AB], fit.labels), fc.cluster_diameters(rows, expected)
        )


def noisy(block):
    return block + np.random.default_rng().random(block.shape)


def test_unseeded_sources_are_refused():
    frame, array = dask.dataframe.from_pandas(HELD[AB], 3), dask.array.from_array(HELD[AB].values, 700)
    sampled = frame.map_partitions(lambda part: part.sample(frac=0.5))
    for X in (array.map_blocks(noisy), frame.map_partitions(noisy), sampled):
        with pytest.raises(ValueError, match=r"change each time .*persist"):
            fc.kmeans(X, 2)
        labels = fc.assign(X, START).labels  # still lazy
        with pytest.raises(ValueError, match="change each time"):
            labels.compute()
    with pytest.raises(ValueError, match="change each time"):
        fc.kmeans(array, 2, sample_weight=array[:, 0].map_blocks(noisy))
    with pytest.raises(ValueError, match="change each time"):
        fc.cluster_diameters(array.map_blocks(noisy), HELD.group)


def test_a_sample_is_fixed_when_it_is_made():
    sample = dask.dataframe.from_pandas(HELD[AB], 3).sample(frac=0.5)
    fit = fc.kmeans(sample, 2, init=START, max_iter=1)
    np.testing.assert_array_equal(fit.labels, fc.assign(sample.compute(), fit.centers).labels)
