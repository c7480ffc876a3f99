import warnings

import numpy as np
import pytest
import sklearn.cluster
from sklearn.datasets import load_digits

import fastclust as fc
from bench import datasets
from fastclust.diagnostics.hostile import hostile

may_lack_rows = pytest.mark.filterwarnings("ignore:only .* clusters exist")
every_algorithm = pytest.mark.parametrize("algorithm", ["auto", "lloyd"])


def assert_same_fit(found, expected):
    assert found.labels.tolist() == expected.labels
    assert found.centers.tolist() == expected.centers
    assert (found.n_iter, found.converged) == (expected.n_iter, expected.converged)
    np.testing.assert_allclose(
        [found.inertia, *found.trial_scores], [expected.inertia, *expected.trial_scores], rtol=1e-12
    )


@may_lack_rows
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_lloyd_equals_reference(kind, dtype, metric, weighted, fast_backend):
    for n, d, k in [(1, 1, 1), (9, 1, 9), (61, 2, 5), (45, 8, 13), (30, 17, 4)]:
        X, start = np.split(hostile(kind, n + k, d, dtype), [n])
        start[~start.any(axis=1)] = X[0] = 1 if kind == "ties" else X[0]
        weights = np.random.default_rng(0).random(n) * (np.arange(n) % 5 != 3) if weighted else None
        options = {"init": start, "metric": metric, "sample_weight": weights, "max_iter": 6}
        assert_same_fit(
            fc.kmeans(X, k, backend=fast_backend, **options), fc.reference.kmeans(X, k, **options)
        )


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("select", ["inertia", "max_diameter", "mean_diameter"])
@pytest.mark.parametrize("stop", [{"tol": 0.05}, {"cutoff": 0.2}])
def test_trials_match_the_reference(init, select, stop, backend):
    X = hostile("noise", 80, 3, np.float64)
    options = {"init": init, "n_init": 5, "select": select, "algorithm": "lloyd", "rng": 3, **stop}
    assert_same_fit(fc.kmeans(X, 4, backend=backend, **options), fc.reference.kmeans(X, 4, **options))


REAL = {"digits": (lambda: load_digits().data, 10), "sift": (lambda: datasets.sift(float), 40)}
for name, k in {
    "s1": 15,
    "s2": 15,
    "s4": 15,
    "r15": 15,
    "a1": 20,
    "a2": 35,
    "d31": 31,
    "birch1": 100,
}.items():
    REAL[name] = (lambda name=name: datasets.sipu(name, float), k)


@pytest.mark.parametrize("name", REAL)
def test_scikit_learns_labels_on_real_data(name):
    X, k = REAL[name][0](), REAL[name][1]
    start = datasets.start(X, k)
    ours, theirs = fc.kmeans(X, k, init=start), sklearn.cluster.KMeans(k, init=start).fit(X)
    np.testing.assert_array_equal(ours.labels, theirs.labels_)
    assert (ours.n_iter, ours.inertia) == (theirs.n_iter_, pytest.approx(theirs.inertia_, rel=1e-9))


@every_algorithm
@may_lack_rows
@pytest.mark.parametrize("max_iter", [1, 300])
def test_promises(kind, dtype, metric, algorithm, max_iter):
    X = hostile(kind, 3000, 6, dtype)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = fc.kmeans(X, 17, metric=metric, algorithm=algorithm, max_iter=max_iter, rng=0)
    out = np.empty(len(X), np.int32), np.empty(len(X))
    labels, losses = fc.assign(
        X, fit.centers, metric="cosine" if metric == "cosine" else "sqeuclidean", out=out
    )
    np.testing.assert_array_equal(fit.labels, labels)
    assert fit.inertia == pytest.approx(losses.sum(), rel=1e-12, abs=0)
    assert (fit.centers.dtype, fit.labels.dtype) == (dtype, np.int32)
    assert fit.n_iter <= max_iter
    assert bool(caught) == (len(set(labels)) < 17) == (kind == "duplicates")


@every_algorithm
@pytest.mark.parametrize(("side", "n_init"), [(100, 10), (1500, 1)])
def test_same_bits_on_any_threads(algorithm, side, n_init):
    grid, fits = np.float32(np.indices((side, side)).reshape(2, -1).T * 0.1), []
    for n_threads in (1, 2, 7):
        with fc.config(n_threads=n_threads):
            fits.append(fc.kmeans(grid, 4, n_init=n_init, algorithm=algorithm, rng=0))
    for fit in fits[1:]:
        np.testing.assert_equal(tuple(fit), tuple(fits[0]))


@every_algorithm
@pytest.mark.parametrize(
    ("rows", "metric"),
    [([[2], [9]], "euclidean"), ([[0.1], [0.7]], "euclidean"), ([[1, 3], [5, 1]], "cosine")],
)
def test_fewer_distinct_rows_than_clusters(rows, metric, dtype, algorithm):
    X = np.repeat(rows, 3, axis=0).astype(dtype)
    if metric == "cosine":
        X *= np.arange(1, 7)[:, None]
    with pytest.warns(UserWarning, match="only 2 of 3 clusters"):
        fit = fc.kmeans(X, 3, max_iter=10**6, tol=0, metric=metric, algorithm=algorithm, rng=0)
    assert fit.n_iter < 9
    assert fit.inertia <= (1e-13 if metric == "cosine" else 0)
    assert np.isfinite(fit.centers).all()


@every_algorithm
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_rows_of_no_weight_do_not_count(init, algorithm):
    for seed in range(10):
        fit = fc.kmeans(
            [[0], [1], [10], [11], [9000]],
            2,
            init=init,
            sample_weight=[1, 1, 1, 1, 0],
            tol=1e-4 * (init != "random"),
            algorithm=algorithm,
            rng=seed,
        )
        assert (sorted(fit.centers.ravel()), fit.inertia) == ([0.5, 10.5], 1)


def test_whole_weights_are_repeated_rows():
    X, weights = hostile("noise", 500, 9, np.float64), np.arange(500) % 4
    weighted = fc.kmeans(X, 6, init=X[:6], sample_weight=weights, tol=0)
    np.testing.assert_array_equal(
        weighted.centers, fc.kmeans(X.repeat(weights, axis=0), 6, init=X[:6], tol=0).centers
    )


def test_a_huge_row_leaves_no_trace_in_a_cluster_that_it_left():
    fit = fc.kmeans([[0.1], [0.2], [1e16], [1.1e16]], 2, init=[[9.9e15], [1.1e16]], tol=0)
    assert fit.centers.ravel().tolist() == [0.15000000000000002, 1.05e16]


def test_inputs_are_neither_changed_nor_shared():
    inputs = np.array([[1.0], [7], [7]]), np.array([2.0, 4, 10]), np.array([[1.0], [7]])
    before = [array.copy() for array in inputs]
    fit = fc.kmeans(inputs[0], 2, sample_weight=inputs[1], init=inputs[2])
    np.testing.assert_equal(list(inputs), before)
    assert not any(np.shares_memory(fit.centers, array) for array in inputs)
    assert fit.centers.flags.writeable


@every_algorithm
def test_callback_sees_each_step_and_can_stop(algorithm):
    X, steps = hostile("noise", 20_000, 2, np.float64), []
    fit = fc.kmeans(X, 9, algorithm=algorithm, rng=0, callback=steps.append)
    assert [step.iteration for step in steps] == list(range(1, fit.n_iter + 1))
    np.testing.assert_array_equal(steps[-1].centers, fit.centers)
    np.testing.assert_array_equal(fit.centers, fc.kmeans(X, 9, algorithm=algorithm, rng=0).centers)
    assert steps[1].shift == pytest.approx(np.linalg.norm(steps[1].centers - steps[0].centers, axis=1).max())
    stopped = fc.kmeans(X, 9, n_init=5, algorithm=algorithm, rng=0, callback=lambda step: step.iteration == 1)
    assert (stopped.n_iter, stopped.converged, len(stopped.trial_scores)) == (1, False, 1)
    np.testing.assert_array_equal(stopped.labels, fc.assign(X, stopped.centers).labels)


@pytest.mark.parametrize("progress", [False, True])
def test_progress(progress, capsys):
    fc.kmeans(np.eye(5), 2, n_init=3, progress=progress)
    output = capsys.readouterr()
    assert (output.out, "100%" in output.err) == ("", progress)


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 4},
        {"n_clusters": 0},
        {"n_clusters": 1.0},
        {"init": "best"},
        {"init": [[0]]},
        {"init": [[0], [np.nan]]},
        {"init": [[0], [1]], "metric": "cosine"},
        {"n_init": 0},
        {"select": "size"},
        {"max_iter": 0},
        {"tol": -1},
        {"cutoff": -1},
        {"algorithm": "fast"},
        {"metric": "manhattan"},
        {"sample_weight": [1, 1]},
        {"sample_weight": [1, -1, 1]},
        {"sample_weight": [0, 0, 0]},
        {"sample_weight": [1, np.inf, 1]},
        {"rng": "seed"},
        {"callback": 3},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        fc.kmeans([[1], [2], [3]], **{"n_clusters": 2, **options})
