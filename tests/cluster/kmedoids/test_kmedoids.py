import numba
import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust.cluster.kmedoids import candidate_distances as table
from fastclust.cluster.kmedoids import kmedoids, shortlist
from fastclust.cluster.kmedoids import swap_search as search
from fastclust.reference import medoids as reference

RNG = np.random.default_rng(0)
ROWS = RNG.random((45, 5))
SPARSE = scipy.sparse.csr_array(ROWS * (ROWS > 0.6))
ROUTES = pytest.mark.parametrize("budget", [2**31, 0], ids=["held", "recomputed"])


@numba.njit
def uphill(item, medoid):
    return abs(item[0] - medoid[0]) + 3 * max(medoid[1] - item[1], 0.0)


@pytest.fixture(params=["small", "screened"])
def either_search(request, monkeypatch):
    """Small inputs would otherwise never meet float32 or a screen."""
    if request.param == "screened":
        for module in (search, kmedoids):
            monkeypatch.setattr(module, "SMALL_MATRIX", 0)


def assert_swap_optimum(matrix, fit, candidates=slice(None)):
    """By trying every swap."""
    assert fit.loss == pytest.approx(matrix[:, fit.medoids].min(axis=1).sum(), rel=1e-10, abs=0)
    assert (np.diff(fit.medoids) > 0).all()
    for medoid in fit.medoids:
        others = matrix[:, fit.medoids[fit.medoids != medoid]].min(axis=1, initial=np.inf)
        assert np.minimum(matrix[:, candidates], others[:, None]).sum(axis=0).min() >= fit.loss * (1 - 1e-11)


def test_the_reference_finds_the_obvious_medoids():
    matrix = fc.reference.pairwise_distances([[0], [1], [2], [10], [11], [13]])
    assert sorted(reference.pam(matrix, [0, 1])) == [1, 4]
    assert reference.loss(matrix, [1, 4]) == 5


@ROUTES
@pytest.mark.parametrize(
    ("metric", "X"),
    [
        ("euclidean", ROWS),
        ("sqeuclidean", ROWS),
        ("cosine", np.vstack([ROWS - 0.5, np.zeros((3, 5))])),
        ("manhattan", ROWS),
        ("hamming", (3 * ROWS).round()),
        ("haversine", ROWS[:, :2]),
        ("euclidean", SPARSE),
        ("jaccard", [set(RNG.integers(12, size=5).tolist()) for _ in range(45)]),
        ("levenshtein", ["".join(RNG.choice(list("abc"), RNG.integers(9))) for _ in range(45)]),
        (uphill, ROWS),
    ],
)
def test_every_metric_gives_a_swap_optimum(metric, X, budget, either_search):
    medoids, labels, loss = fc.kmedoids(X, 4, metric=metric, max_matrix_bytes=budget, rng=0)
    matrix = fc.reference.pairwise_distances(X.toarray() if X is SPARSE else X, metric=metric)
    assert loss == pytest.approx(reference.loss(matrix, medoids), rel=1e-10)
    assert loss == pytest.approx(reference.loss(matrix, reference.best_swap(matrix, medoids)), rel=1e-10)
    np.testing.assert_array_equal(labels, fc.assign(X, table.take(X, medoids), metric=metric).labels)
    assert labels.dtype == np.int32


@ROUTES
@pytest.mark.parametrize(
    ("n", "k"), [(1, 1), (9, 9), (9, 8), (301, 1), (301, 2), (700, 13), (403, 90), (900, 100)]
)
def test_sizes(n, k, budget):
    X = np.random.default_rng(n).random((n, 2))
    assert_swap_optimum(cdist(X, X), fc.kmedoids(X, k, max_matrix_bytes=budget, rng=1))


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize(
    "X",
    [
        np.indices((14, 14)).reshape(2, -1).T + 1e-8 * RNG.random((196, 2)),
        ROWS + 1e9 * (np.arange(45) % 4)[:, None],
        ROWS * 1e60,
        ROWS * 1e37,
        ROWS * 1e-60,
    ],
    ids=["ties in float32", "far apart", "huge", "nearly too large for float32", "tiny"],
)
@pytest.mark.parametrize("n_copies", [1, 8], ids=["narrow", "wide"])
def test_what_float32_cannot_decide(X, metric, n_copies, either_search):
    X = np.tile(X, n_copies)
    for seed in range(3):
        assert_swap_optimum(cdist(X, X, metric), fc.kmedoids(X, 4, metric=metric, rng=seed))


@pytest.mark.parametrize("n_candidates", [None, 30])
def test_precomputed_need_not_be_symmetric(dtype, n_candidates):
    matrix = (RNG.random((150, 150)) * (1 - np.eye(150))).astype(dtype)
    before = matrix.copy()
    fit = fc.kmedoids(matrix, 5, metric="precomputed", n_candidates=n_candidates, rng=0)
    assert_swap_optimum(matrix.astype(float), fit, fit.medoids if n_candidates else slice(None))
    np.testing.assert_array_equal(fit.labels, matrix[:, fit.medoids].argmin(axis=1))
    np.testing.assert_array_equal(matrix, before)


@ROUTES
def test_a_sample_of_candidates_serves_all_items(budget):
    X = RNG.random((900, 3))
    sample = np.random.default_rng(5).choice(900, 100, replace=False)
    fit = fc.kmedoids(X, 6, n_candidates=100, max_matrix_bytes=budget, rng=5)
    assert set(fit.medoids) <= set(sample)
    assert_swap_optimum(cdist(X, X), fit, sample)


@ROUTES
def test_threads_do_not_matter_when_work_is_in_pieces(budget, monkeypatch):
    monkeypatch.setattr(search, "_SHORTLIST_ENTRIES", 1)
    monkeypatch.setattr(shortlist, "_ENTRIES_AT_ONCE", 1)
    X, fits = np.indices((40, 40)).reshape(2, -1).T / 10, []
    for n_threads in (1, 2, 7):
        with fc.config(n_threads=n_threads):
            fits.append(fc.kmedoids(X, 4, max_matrix_bytes=budget, rng=3))
    np.testing.assert_equal(fits[1:], fits[:-1])
    assert_swap_optimum(cdist(X, X), fits[0])


def test_copies_of_rows():
    X = RNG.random((60, 3))[RNG.integers(60, size=500)]
    assert_swap_optimum(cdist(X, X), fc.kmedoids(X, 7, rng=0))


def test_loss_is_no_higher_than_pams():
    X = RNG.random((40, 2))
    matrix = cdist(X, X).tolist()
    plain = [reference.loss(matrix, reference.pam(matrix, range(first, first + 5))) for first in (0, 5, 10)]
    assert fc.kmedoids(X, 5, rng=0).loss <= min(plain) * (1 + 1e-12)


def test_too_few_distinct_items_warn():
    with pytest.warns(UserWarning, match="only 2 of 3 clusters"):
        fit = fc.kmedoids([[2], [2], [2], [9], [9]], 3, rng=0)
    assert (fit.loss, len(set(fit.medoids))) == (0, 3)


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="max_matrix_bytes"):
        fc.kmedoids(np.zeros((2 * 10**6, 1)), 2, max_matrix_bytes=np.inf)


def test_progress(capsys):
    fc.kmedoids(ROWS, 3, rng=0, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (ROWS[:1], {}, "n_clusters=2 is more"),
        (ROWS[:0], {}, "X is empty"),
        ([[0], [np.nan], [1]], {}, "X contains NaN.* row 1"),
        ([[0], [1], [np.inf]], {"max_matrix_bytes": 0}, "X contains NaN.* row 2"),
        (np.vstack([ROWS, ROWS[:1] * np.nan]), {"n_candidates": 3}, "X contains NaN.* row 45"),
        (ROWS, {"n_candidates": 1}, "n_candidates=1 is less"),
        (ROWS, {"max_matrix_bytes": -1}, "max_matrix_bytes"),
        (ROWS, {"metric": "precomputed"}, "square"),
        ([[0, 1], [-1, 0]], {"metric": "precomputed"}, "negative distance in row 1"),
        (1e308 * (1 - np.eye(9)), {"metric": "precomputed"}, "overflow"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises(ValueError, match=message):
        fc.kmedoids(X, 2, rng=0, **options)
