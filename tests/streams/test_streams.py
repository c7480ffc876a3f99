import tracemalloc

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from bench import datasets
from fastclust.diagnostics.hostile import hostile
from fastclust.distance import dask_diameters as spread

X = datasets.mixture(4000, 3, np.float64, n_components=6)


def assert_same_fit(streamed, held):
    np.testing.assert_array_equal(streamed.labels, held.labels)
    np.testing.assert_array_equal(streamed.centers, held.centers)
    assert (streamed.n_iter, streamed.converged) == (held.n_iter, held.converged)
    assert streamed.inertia == pytest.approx(held.inertia, rel=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_lloyd_is_the_same_as_in_memory(stream, dtype, metric, weighted):
    rows = X.astype(dtype)
    rows[::500] = 0
    weights = np.random.default_rng(0).integers(4, size=len(X)) / 3 if weighted else None
    options = {"init": rows[[1, 2, 3, 3, 3, 4]], "metric": metric, "sample_weight": weights, "max_iter": 8}
    assert_same_fit(fc.kmeans(stream(rows), 6, **options), fc.kmeans(rows, 6, **options))


def test_hard_inputs_are_the_same_as_in_memory(tmp_path, kind):
    rows = hostile(kind, 1500, 5, np.dtype(np.float64), 0)
    options = {"init": rows[:3], "max_iter": 4}
    assert_same_fit(
        fc.kmeans(rows, 3, labels_out=tmp_path / "l.npy", **options), fc.kmeans(rows, 3, **options)
    )


@pytest.mark.parametrize("algorithm", ["auto", "lloyd"])
@pytest.mark.parametrize("k", [2, 4])
def test_seeding_sees_every_row(stream, algorithm, k):
    rows = np.vstack([datasets.noise(30_000, 2), np.full((2, 2), 5000, np.float32)])
    fit = fc.kmeans(stream(rows), k, algorithm=algorithm, rng=0, max_iter=10)
    assert [5000, 5000] in fit.centers.tolist()
    assert [5000, 5000] in fc.kmeans(rows, k, algorithm=algorithm, rng=0).centers.tolist()
    np.testing.assert_array_equal(fit.labels, fc.assign(rows, fit.centers).labels)


def test_a_seed_gives_one_fit_on_disk_on_dask_and_on_any_threads(tmp_path):
    np.save(path := tmp_path / "rows.npy", np.asfortranarray((X * 20).astype(">i2")))
    fit = fc.kmeans(path, 6, rng=0, n_init=2)
    assert fit.inertia < 1.02 * fc.kmeans(np.load(path), 6, rng=0).inertia
    with fc.config(n_threads=1):
        assert_same_fit(fc.kmeans(dask.array.from_array(np.load(path), (1700, 2)), 6, rng=0, n_init=2), fit)


def test_selection_by_diameter(stream):
    fit = fc.kmeans(stream(X[:600]), 3, n_init=2, select="max_diameter", rng=0, max_iter=2)
    assert fit.trial_scores.min() == fc.cluster_diameters(X[:600], np.asarray(fit.labels)).max()


def test_few_distinct_rows_and_few_weights(stream):
    with pytest.warns(UserWarning, match="only 2 of 3"):
        assert fc.kmeans(stream([[2], [2], [2], [9], [9]]), 3, rng=0).inertia == 0
    weights = np.isin(np.arange(len(X)), [5, 3000]) * 1e-30
    assert sorted(fc.kmeans(stream(X), 2, sample_weight=weights, rng=0).centers.tolist()) == sorted(
        X[[5, 3000]].tolist()
    )


def test_bad_input_names_its_row(stream, tmp_path):
    rows = X.copy()
    rows[[3500, 3900], 1] = np.nan
    with pytest.raises(ValueError, match="row 3500"):
        fc.kmeans(stream(rows), 2)
    with pytest.raises(ValueError, match=r"row 3500|chunk 4, .* row 2166"):
        np.asarray(fc.assign(stream(rows), X[:2]).labels)
    with pytest.raises(ValueError, match=r"sample_weight .* row 2000"):
        fc.kmeans(stream(X), 2, sample_weight=np.arange(1999, -2001, -1))
    with pytest.raises(ValueError, match="overflow"):
        fc.kmeans(stream(X * 1e160), 2)
    with pytest.raises(ValueError, match="labels_out"):
        fc.kmeans(stream(X), 2, labels_out=tmp_path / "rows.npy")


def test_assign(stream):
    for ours, expected in zip(
        fc.assign(stream(X), X[:9], max_distance=1), fc.assign(X, X[:9], max_distance=1), strict=True
    ):
        np.testing.assert_array_equal(ours, expected)


def test_memory_is_bounded_and_labels_go_to_files(tmp_path):
    np.save(path := tmp_path / "rows.npy", np.tile((X * 20).astype(np.int8), (100, 1)))
    fc.kmeans(X.astype(np.float32), 3, labels_out=tmp_path / "fit.npy")  # loads the kernels
    fc.assign(X.astype(np.float32), X[:3].astype(np.float32), out=(tmp_path / "labels.npy", None))
    tracemalloc.start()
    fit = fc.kmeans(path, 3, labels_out=tmp_path / "fit.npy", rng=0, max_iter=2)
    fc.assign(path, fit.centers, out=(tmp_path / "labels.npy", tmp_path / "distances.npy"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400_000 * 3 * 4 / 2
    np.testing.assert_array_equal(np.load(tmp_path / "fit.npy"), np.load(tmp_path / "labels.npy"))


def test_estimator_on_a_file_and_a_frame(tmp_path):
    frame = pd.DataFrame(X, columns=list("abc")).astype({"b": "Float64"})
    held, rows = fc.KMeans(3, init=X[:3]).fit(frame), dask.dataframe.from_pandas(frame, npartitions=3)
    model = fc.KMeans(3, init=X[:3]).fit(rows)
    assert isinstance(model.labels_, dask.array.Array)
    assert list(model.feature_names_in_) == list("abc")
    np.testing.assert_array_equal(model.predict(rows).compute(), held.labels_)
    np.testing.assert_array_equal(model.cluster_weights_, held.cluster_weights_)
    np.save(path := tmp_path / "rows.npy", X)
    np.testing.assert_array_equal(fc.KMeans(3, init=X[:3]).fit(str(path)).predict(path), held.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_cluster_diameters(metric, monkeypatch):
    monkeypatch.setattr(spread, "_VALUES_PER_TASK", 500)
    rows, labels = X[:900].copy(), np.random.default_rng(0).choice([-1, 0, 4, 70], 900)
    rows[5], rows[labels == 4], labels[7] = 0, np.abs(rows[labels == 4]), 9
    labels[5] = 4
    found = fc.cluster_diameters(
        dask.array.from_array(rows, (200, 3)), dask.array.from_array(labels, 350), metric=metric
    )
    np.testing.assert_array_equal(found, fc.cluster_diameters(rows, labels, metric=metric))


def test_edges_as_a_dask_array():
    wanted = fc.powerlaw.distribution(1.3, 300, 20)
    (chunk,) = fc.powerlaw.edge_chunks(wanted, rng=0)
    np.testing.assert_array_equal(
        fc.powerlaw.edge_array(wanted, chunk_size=5000, rng=0).compute().T, chunk[:2]
    )


def test_score_is_streamed(stream):
    model, weights = fc.KMeans(6, random_state=0).fit(X), np.arange(len(X)) % 3
    expected = model.score(X, sample_weight=weights)
    assert model.score(stream(X), sample_weight=weights) == pytest.approx(expected, rel=1e-12)


def test_no_output_replaces_an_input_or_another_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("rows.npy", X)
    np.save("weights.npy", np.ones(len(X)))
    view, weights = (np.asarray(np.load(name, mmap_mode="r")) for name in ("rows.npy", "weights.npy"))
    with pytest.raises(ValueError, match="holds X"):
        fc.assign(view[1:], X[:2], out=("rows.npy", None))
    with pytest.raises(ValueError, match="holds sample_weight"):
        fc.kmeans("rows.npy", 2, sample_weight=weights, labels_out="weights.npy")
    with pytest.raises(ValueError, match="two different files"):
        fc.assign("rows.npy", X[:2], out=("out.npy", "./out.npy"))
    with pytest.raises(ValueError, match="two different files"):
        fc.kmeans("rows.npy", 2, labels_out="out.npy", checkpoint=tmp_path / "out.npy")
