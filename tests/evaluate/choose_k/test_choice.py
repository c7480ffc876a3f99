import itertools

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import silhouette_score

import fastclust as fc
from bench import datasets
from fastclust.evaluate.choose_k.choice import CRITERIA

SCORES = "inertia", "held_out", "silhouette", "gap", "gap_error", "diameter"


def blobs(n=300, d=2, k=3, width=0.03):
    """Tight groups, which are apart by direction and as coordinates too."""
    truth = np.arange(n) % k
    X = width * np.random.default_rng(0).standard_normal((n, d))
    X[:, :2] += np.column_stack([np.cos(2 * np.pi * truth / k), np.sin(2 * np.pi * truth / k)])
    return X, truth


def is_noise(make, metric="euclidean"):
    """Whether two sets of three get 1. Any one set may be a false alarm."""
    sets = (make(np.random.default_rng(seed)) for seed in range(3))
    verdicts = (fc.choose_k(X, [2, 3, 4, 9], metric=metric, rng=0).best for X in sets)
    ones = (best for best in verdicts if best == 1)
    return len(list(itertools.islice(ones, 2))) == 2


def symbols(n_kinds, n=150, rng=1):
    """Rows of 12 symbols out of 8: noisy copies of a few originals, or all original."""
    rng = np.random.default_rng(rng)
    rows = rng.integers(8, size=(n_kinds, 12))[np.arange(n) % n_kinds]
    return np.where(rng.random(rows.shape) < 0.1, rng.integers(8, size=rows.shape), rows)


@pytest.mark.parametrize("d", [2, 200])
def test_scores_are_those_of_the_true_clusters(d):
    X, truth = blobs(d=d, width=0.04 / d**0.5)
    choice, groups = fc.choose_k(X, [4, 1, 3, 2, 3, 8], rng=0), [X[truth == c] for c in range(3)]
    assert choice.ks.tolist() == [1, 2, 3, 4, 8]
    assert choice.picks == dict.fromkeys(CRITERIA, 3)
    assert choice.inertia[0] == pytest.approx(len(X) * X.var(axis=0).sum())
    assert choice.inertia[2] == pytest.approx(sum(len(g) * g.var(axis=0).sum() for g in groups))
    assert choice.silhouette[2] == pytest.approx(silhouette_score(X, truth))
    assert choice.diameter[[0, 2]] == pytest.approx([pdist(X).max(), max(pdist(g).max() for g in groups)])
    assert np.isnan(choice.silhouette[0])
    assert choice.gap[0] == 0


def test_gap_on_a_line_is_the_known_one():
    """Uniform noise on a line keeps 1 / k**2 of its loss, and a Gaussian 1 - 2 / pi of it at k=2."""
    choice = fc.choose_k(np.random.default_rng(0).standard_normal((4000, 1)), [2, 3, 4], rng=0)
    assert choice.gap == pytest.approx(-np.log(choice.ks**2 * [1 - 2 / np.pi, 0.1902, 0.1175]), abs=0.08)


def test_held_out_rows_expose_overfitting():
    X = np.random.default_rng(0).standard_normal((200, 30))
    choice = fc.choose_k(X, [1, 100], rng=0)
    assert choice.inertia[1] < 0.4 * choice.inertia[0]
    assert choice.held_out == pytest.approx([choice.inertia[0]] * 2, rel=0.15)


def test_medoid_loss_is_the_sum_of_distances():
    X, truth = blobs()
    least = sum(cdist(X[truth == c], X[truth == c], "cityblock").sum(axis=0).min() for c in range(3))
    assert fc.choose_k(X, [3], metric="manhattan", rng=0).inertia == pytest.approx([least])


@pytest.mark.parametrize(
    ("name", "k"), [("s1", 15), ("s2", 15), ("s4", 15), ("a1", 20), ("a2", 35), ("d31", 31), ("r15", 15)]
)
def test_published_k(name, k):
    assert fc.choose_k(datasets.sipu(name), [2, 3, 8, *range(k - 2, k + 3), 2 * k], rng=0).best == k


@pytest.mark.parametrize("shape", [(20, 2), (200, 1), (6000, 2), (500, 10), (60, 100)])
def test_noise_is_one_cluster(shape):
    mixing = np.random.default_rng(0).standard_normal((shape[1], shape[1]))
    assert is_noise(lambda rng: rng.random(shape))
    assert is_noise(lambda rng: rng.standard_normal(shape) @ mixing)


@pytest.mark.parametrize(
    ("metric", "d", "form"),
    [
        ("sqeuclidean", 50, np.asarray),
        ("cosine", 2, np.asarray),
        ("cosine", 200, np.asarray),
        ("haversine", 2, np.asarray),
        ("manhattan", 2, np.asarray),
        ("euclidean", 2, scipy.sparse.csr_array),
        ("cosine", 50, scipy.sparse.csr_array),
        ("precomputed", 2, lambda X: cdist(X, X)),
        ("precomputed", 2, lambda X: cdist(X, X, "cityblock")),
    ],
)
def test_metrics_on_rows(metric, d, form):
    assert fc.choose_k(form(blobs(d=d)[0]), [2, 3, 4, 9], metric=metric, rng=0).best == 3
    assert is_noise(lambda rng: form(rng.random((300, d))), metric)


@pytest.mark.parametrize(
    ("metric", "form"),
    [
        ("hamming", np.asarray),
        ("jaccard", lambda rows: [set(enumerate(row)) for row in rows.tolist()]),
        ("levenshtein", lambda rows: ["".join(map(str, row)) for row in rows]),
    ],
)
def test_metrics_on_symbols(metric, form):
    assert fc.choose_k(form(symbols(4)), range(1, 7), metric=metric, rng=0).best == 4
    assert is_noise(lambda rng: form(symbols(150, rng=rng)), metric)


def test_large_input_is_sampled_but_its_inertia_is_exact():
    X, truth = blobs(200_000)
    choice = fc.choose_k(X, [2, 3, 4], rng=0)
    assert choice.best == 3
    assert choice.inertia[1] == pytest.approx(
        sum(X[truth == c].var(axis=0).sum() for c in range(3)) / 3 * len(X)
    )
    assert choice.held_out[1] == pytest.approx(choice.inertia[1], rel=0.05)
    assert choice.silhouette[1] == pytest.approx(silhouette_score(X[:1500], truth[:1500]), abs=0.01)


def test_small_real_data():
    wine = load_wine().data
    assert fc.choose_k(load_iris().data, range(1, 11), rng=0).best == 2
    assert fc.choose_k(wine / wine.std(axis=0), range(1, 11), rng=0).best == 3


def test_the_distortion_of_an_embedding_is_not_structure():
    X = np.random.default_rng(0).random((3000, 3))
    assert fc.choose_k(cdist(X, X, "cityblock"), [4, 8, 10], metric="precomputed", rng=0).best == 1


def test_few_distinct_rows():
    assert fc.choose_k(np.ones((30, 2)), range(1, 5), rng=0).best == 1
    assert fc.choose_k([[0, 0], [1, 5], [7, 2]] * 30, range(1, 7), rng=0).picks == dict.fromkeys(CRITERIA, 3)
    assert fc.choose_k([[0], [1]], [1], rng=0).best == 1


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_units_do_not_matter(scale):
    assert fc.choose_k(scale * blobs()[0], range(1, 6), rng=0).best == 3


def test_one_seed_gives_one_result_on_any_threads():
    found = []
    for n_threads in 1, 3:
        with fc.config(n_threads=n_threads):
            found.append(fc.choose_k(blobs(width=0.5)[0], range(1, 7), rng=3).table())
    np.testing.assert_equal(*found)


def test_report_and_progress(capsys):
    choice = fc.choose_k(blobs()[0], range(1, 5), criterion="gap", rng=0, progress=True)
    assert "100%" in capsys.readouterr().err
    assert repr(choice).startswith("Best k: 3, by gap.")
    assert tuple(choice.to_frame().columns) == SCORES
    assert choice.to_frame().index.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"ks": 5}, TypeError, "ks must be a sequence"),
        ({"ks": []}, ValueError, "ks is empty"),
        ({"ks": [0, 2]}, ValueError, "ks must be at least 1"),
        ({"ks": [2.5]}, TypeError, "ks must be an integer"),
        ({"ks": range(1, 10**12)}, ValueError, "less than the 300 rows"),
        ({"criterion": "best"}, ValueError, "criterion must be one of"),
        ({"X": [[0], [1], [np.nan], [3]]}, ValueError, "X contains NaN.* row 2"),
    ],
)
def test_bad_input(changes, error, message):
    with pytest.raises(error, match=message):
        fc.choose_k(**{"X": blobs()[0], "ks": [2], **changes})
