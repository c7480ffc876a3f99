import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_digits, load_wine, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import fastclust as fc
from bench import datasets
from fastclust.cluster.density import neighborhoods
from fastclust.cluster.density.piles import find_piles
from fastclust.cluster.density.ratio import fit_density
from fastclust.cluster.density.regions import find_regions
from fastclust.reference.density import density_ratio as reference

MOONS, HALVES = make_moons(500, noise=0.06, random_state=0)
SEEDS = range(100, 104)


def benchmark(name):
    return (np.loadtxt(datasets.path(f"benchmarks/{name}.{end}.gz")) for end in ("data", "labels0"))


def agreement(X, truth, rng=0, **options):
    """The adjusted Rand index on the first rows, those that `truth` covers."""
    return adjusted_rand_score(truth, fc.density_ratio(X, rng=rng, **options).labels[: len(truth)])


def with_noise(X, share, seed):
    shape = int(share * len(X)), X.shape[1]
    return np.vstack([X, np.random.default_rng(seed).uniform(X.min(axis=0), X.max(axis=0), shape)])


@pytest.mark.parametrize(("d", "threshold"), [(1, 0.55), (2, 0.6), (3, 0.3), (20, 0.7)])
def test_equals_the_reference(d, threshold):
    X = with_noise(make_blobs(60, d, random_state=d)[0], 0.3, 0)
    model, (labels, scores) = fit_density(X, "uniform", threshold, 0)
    classifier, _ = model.fitted
    near = neighborhoods.find_neighborhoods(classifier.pool.points, classifier.pool)
    rows, background = (part.tolist() for part in np.split(classifier.pool.points, [len(X)]))
    regions, expected = reference(rows, background, threshold, near.indices.shape[1], classifier.n_links)
    np.testing.assert_allclose(scores, expected)
    found = find_regions(near, classifier.is_data, classifier.scores(near), threshold, classifier.n_links)
    assert regions == [set(found.rows[found.labels == label]) for label in range(len(found.masses))]
    large = [list(region) for region in regions if len(region) >= classifier.n_links // 2]
    assert large
    assert sorted(tuple(set(labels[region])) for region in large) == [(i,) for i in range(labels.max() + 1)]
    assert scores[labels >= 0].min() >= threshold


@pytest.mark.parametrize("share", [0, 0.2])
def test_chainlink(share):
    X, truth = benchmark("fcps/chainlink")
    assert min(agreement(with_noise(X, share, seed), truth, seed) for seed in SEEDS) >= 0.9


@pytest.mark.parametrize("share", [0, 0.2])
@pytest.mark.parametrize(("n", "width"), [(300, 0.05), (800, 0.08), (2500, 0.06)])
def test_moons(n, width, share):
    for seed in SEEDS:
        X, truth = make_moons(n, noise=width, random_state=seed)
        labels = fc.density_ratio(with_noise(X, share, seed), rng=seed).labels
        assert adjusted_rand_score(truth, labels[:n]) >= 0.9
        assert np.sum(labels[n:] == -1) >= 0.3 * share * n  # the moons cover up to half of the box


@pytest.mark.parametrize(
    ("n", "d", "width"), [(600, 2, 0.02), (2000, 2, 0.025), (1000, 4, 0.04), (600, 50, 0.05)]
)
def test_tight_blobs_in_mostly_noise(n, d, width):
    for seed in SEEDS:
        rng, truth = (
            np.random.default_rng(seed),
            np.repeat([0, 1, -1], [3 * n // 20, 3 * n // 20, 14 * n // 20]),
        )
        X = np.where(
            truth[:, None] < 0, rng.random((n, d)), rng.normal(0.3 + 0.4 * truth[:, None], width, (n, d))
        )
        assert agreement(X, truth, seed) >= 0.8


@pytest.mark.parametrize(
    ("n", "d", "background"),
    [
        *[(n, d, "uniform") for n, d in [(30, 2), (200, 1), (300, 3), (1500, 2), (400, 8), (200, 50)]],
        (300, 2, "marginal"),
    ],
)
def test_uniform_data_has_no_clusters(n, d, background):
    fits = (
        fc.density_ratio(np.random.default_rng(seed).random((n, d)), background=background, rng=seed)
        for seed in range(20)
    )
    assert sum(fit.labels.max() == -1 for fit in fits) >= 19


def test_scores_estimate_the_ratio():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2)) * [0.5, 1]
    X[:1000, 0] += 0.5
    scores = fc.density_ratio(X, rng=0).scores
    assert scores[:1000].mean() == pytest.approx(0.5 / 1.5, abs=0.03)
    assert scores[1000:].mean() == pytest.approx(1.5 / 2.5, abs=0.03)


def test_marginal_background_finds_only_what_columns_do_together():
    corners, _ = make_blobs(800, centers=[[0, 0], [0, 12], [12, 0], [12, 12]], random_state=0)
    assert fc.density_ratio(corners, rng=0).labels.max() == 3
    assert fc.density_ratio(corners, background="marginal", rng=0).labels.max() == -1
    diagonal, truth = make_blobs(900, centers=[[0, 0], [12, 12], [24, 24]], random_state=0)
    assert agreement(diagonal, truth, background="marginal") > 0.9


@pytest.mark.parametrize(("n", "d", "k"), [(40, 2, 2), (1000, 1, 2), (900, 6, 3), (1000, 50, 8)])
def test_separate_blobs(n, d, k):
    X, truth = make_blobs(n, centers=14 * (np.arange(d) % k == np.arange(k)[:, None]), random_state=0)
    assert agreement(X, truth) > 0.9


def test_units_offsets_and_constant_columns_change_nothing():
    labels, scores = fc.density_ratio(MOONS, rng=0)
    for X in [MOONS * [1e-200, 1e300], MOONS + np.array([1e6, 0]), np.insert(MOONS, 1, 7, axis=1)]:
        other = fc.density_ratio(X, rng=0)
        np.testing.assert_array_equal(other.labels, labels)
        np.testing.assert_allclose(other.scores, scores, atol=0.01)


def test_a_stray_value_does_not_squash_its_column():
    labels = fc.density_ratio(np.vstack([MOONS, [1e6, 0]]), rng=0).labels
    assert adjusted_rand_score(HALVES, labels[:-1]) > 0.9
    assert labels[-1] == -1


@pytest.mark.parametrize("stray", [-0.9, -0.4, 1.4, 1.9])
def test_one_nearby_stray_makes_no_cluster_of_uniform_rows(stray):
    X = np.vstack([np.random.default_rng(0).random((1000, 2)), [stray, 0.5]])
    assert fc.density_ratio(X, rng=0).labels.max() == -1


def test_nearby_outliers_stay_in_the_background_range():
    X, truth = benchmark("fcps/target")
    assert sum(agreement(X, truth, seed) > 0.9 for seed in range(20)) >= 18


def test_copies_and_rounding_neither_make_nor_break_clusters():
    assert agreement(MOONS.repeat(6, axis=0), HALVES.repeat(6)) > 0.9
    assert agreement(MOONS.round(1), HALVES) > 0.9
    rng = np.random.default_rng(0)
    for X in [rng.integers(10, size=(1500, 2)), rng.random((300, 2)).repeat(4, axis=0)]:
        assert fc.density_ratio(X, rng=0).labels.max() == -1


GRIDS = {
    "tenths": lambda X: X.round(1),
    "two steps": lambda X: (X / [0.125, 0.05]).round() * [0.125, 0.05],
    "float32": lambda X: (X.round(1) + 1000).astype(np.float32),
    "standardised, in three digits": lambda X: (X.round(1) / X.std(axis=0)).round(3),
    "two precisions": lambda X: np.vstack([X[:1000].round(1), X[1000:].round(1).astype(np.float32)]),
    "some in hundredths": lambda X: np.vstack([X[:600].round(2), X[600:].round(1)]),
    "some not rounded": lambda X: np.vstack([X[:60], X[60:].round(1)]),
}


@pytest.mark.parametrize("n_imputed", [1, 12])
@pytest.mark.parametrize("grid", GRIDS)
def test_values_off_the_grid_do_not_hide_its_step(grid, n_imputed):
    X, truth = make_moons(2000, noise=0.05, random_state=n_imputed)
    X = GRIDS[grid](X)
    X[0] = X[1 : n_imputed + 1, 0].mean(), X[:, 1].mean()
    X[1:n_imputed, 0] = X[:, 0].mean()
    labels = fc.density_ratio(X, rng=0).labels
    assert labels.max() == 1
    assert adjusted_rand_score(truth, labels) > 0.9


def test_values_off_the_grid_make_no_clusters_of_uniform_integers():
    X = np.random.default_rng(0).integers(10, size=(1500, 2)).astype(float)
    X[:5] = 4.1
    assert fc.density_ratio(X, rng=0).labels.max() == -1


def test_categories_split_clusters_though_one_value_is_imputed():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=1200)
    X = np.column_stack([truth, rng.normal(size=1200)])
    X[0, 0] = 1.1
    assert agreement(X, truth) > 0.8


@pytest.mark.parametrize("n_sentinels", [1, 25])
@pytest.mark.parametrize("columns", [[0], [0, 1]])
def test_sentinels_do_not_make_scatter_a_cluster(n_sentinels, columns):
    for X in with_noise(MOONS, 0.4, 0), with_noise(MOONS, 0.4, 0).round(1):
        X[-n_sentinels:, columns] = -9999
        labels = fc.density_ratio(X, rng=0).labels
        assert adjusted_rand_score(HALVES, labels[:500]) > 0.85
        assert np.mean(labels[500:-n_sentinels] == -1) > 0.3
    X = np.random.default_rng(0).random((1000, 2))
    X[-n_sentinels:, columns] = -9999
    assert fc.density_ratio(X, rng=0).labels[:-n_sentinels].max() == -1


def embeddings():
    return np.load(datasets.path("vectors/r8-minilm.npy"))


WIDE = {
    "embeddings": embeddings,
    "a few embeddings": lambda: embeddings()[:25],
    "embeddings and a pile": lambda: embeddings()[np.arange(500).clip(200)],
    "embeddings of which one topic splits off": lambda: embeddings()[1080:1880],
    "copied embeddings": lambda: embeddings()[:100].repeat(8, axis=0),
    "mnist": lambda: datasets.mnist()[:400],
    "sift": lambda: datasets.sift()[:800],
    "digits and a pile": lambda: load_digits().data[np.arange(5400).clip(3603) - 3603],
    "digits": lambda: load_digits().data,
}


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, {}) for name in WIDE), ("digits", {"background": "marginal"}), ("digits", {"threshold": 0.8})],
)
def test_wide_data_that_would_be_one_cluster_is_refused(name, options):
    with pytest.raises(ValueError, match=r"background is empty.*kmeans"):
        fc.density_ratio(WIDE[name](), rng=0, **options)


@pytest.mark.parametrize("seed", range(10))
def test_a_small_wide_table_is_refused_whatever_the_seed(seed):
    with pytest.raises(ValueError, match="background is empty"):
        fc.density_ratio(load_wine().data, rng=seed)


def test_wide_data_that_is_mostly_one_cluster_is_answered():
    rng = np.random.default_rng(0)
    blob, turn = rng.normal(size=(600, 30)), rng.normal(size=(30, 30))
    angles = np.linspace(0, 6, 600)
    helix = np.column_stack([np.cos(angles), np.sin(angles), angles]) @ turn[:3] + 0.01 * blob
    for X in blob, blob @ turn, helix:
        assert np.mean(fc.density_ratio(X, rng=0).labels == 0) > 0.95
    assert agreement(*make_blobs([570, 30], 50, random_state=0)) > 0.95


def test_wide_real_groups_with_a_clear_gap_are_answered():
    X, truth = load_digits(n_class=2, return_X_y=True)
    assert agreement(X, truth) > 0.8


@pytest.mark.parametrize("share", [0.1, 1, 20])
@pytest.mark.parametrize("name", ["fcps/lsun", "sipu/r15"])
def test_piles_change_no_other_row(name, share):
    X, _ = benchmark(name)
    expected = fc.density_ratio(X, rng=0)
    piled = np.flatnonzero(expected.labels >= 0)[[0, -1]]
    copies = piled.repeat(int(share * len(X)))
    labels, scores = fc.density_ratio(np.vstack([X, X[copies]]), rng=0)
    np.testing.assert_array_equal(labels, np.concatenate([expected.labels, expected.labels[copies]]))
    np.testing.assert_array_equal(np.delete(scores[: len(X)], piled), np.delete(expected.scores, piled))


@pytest.mark.parametrize("moons", [MOONS, MOONS.round(1), MOONS.repeat(3, axis=0)])
def test_piles_outside_the_clusters_are_their_own(moons):
    X = np.vstack([np.repeat([[-99, -99], [-99, -90]], 1000, axis=0), moons])
    model, result = fit_density(X, "uniform", None, 0)
    assert result.labels[:2000].tolist() == [0] * 1000 + [1] * 1000
    assert adjusted_rand_score(HALVES.repeat(len(moons) // 500), result.labels[2000:]) > 0.9
    np.testing.assert_array_equal(model.apply(X), result)
    assert fc.density_ratio(X, threshold=1, rng=0).labels.max() == -1


def test_the_peak_of_a_rounded_cluster_is_no_pile():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal([10.5, 10], 0.2, (400, 2)), rng.uniform(0, 30, (600, 2))]).round()
    assert not find_piles(X)


def test_piles_are_clusters():
    labels = fc.density_ratio(np.repeat([[0, 0], [9, 9], [0, 9]], 30, axis=0), rng=0).labels
    assert labels.tolist() == [0] * 30 + [1] * 30 + [2] * 30


@pytest.mark.parametrize("background", ["uniform", "marginal"])
@pytest.mark.parametrize("n", [1, 2, 3, 6])
def test_tiny_inputs_have_no_clusters(n, background):
    labels, scores = fc.density_ratio(MOONS[:n], background=background, rng=0)
    assert labels.dtype == np.int32
    assert labels.tolist() == [-1] * n
    assert ((scores >= 0) & (scores <= 1)).all()


def test_equal_rows_are_their_own_background():
    labels, scores = fc.density_ratio(np.ones((50, 3)))
    assert (set(labels), set(scores)) == ({-1}, {0.5})


def test_a_higher_threshold_keeps_fewer_rows():
    X = with_noise(MOONS, 0.3, 0)
    kept = [np.sum(fc.density_ratio(X, threshold=level, rng=0).labels >= 0) for level in (0.2, 0.5, 0.75, 1)]
    assert kept[0] > kept[1] > kept[2] > kept[3] == 0


@pytest.mark.parametrize("X", [MOONS, MOONS.round(4), MOONS.round(1), MOONS.repeat(2, axis=0)])
def test_the_model_gives_its_own_rows_their_result(X):
    """The pool moves none of these rows, a few, or all, or drops their copies."""
    model, result = fit_density(X, "uniform", None, 0)
    np.testing.assert_array_equal(model.apply(X), result)


def test_threads_and_slices_change_nothing(monkeypatch):
    X = with_noise(MOONS, 1, 0).astype(np.float32)
    before = X.copy()
    with fc.config(n_threads=1):
        expected = fc.density_ratio(X, rng=3)
    monkeypatch.setattr(neighborhoods, "_ROWS_AT_ONCE", 700)
    with fc.config(n_threads=3):
        np.testing.assert_array_equal(fc.density_ratio(X, rng=3), expected)
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        ([[0], [np.nan]], {}, ValueError, "X contains NaN.* row 1"),
        ([1, 2], {}, ValueError, "2-dimensional"),
        (np.empty((0, 2)), {}, ValueError, "X is empty"),
        (scipy.sparse.csr_array(MOONS), {}, TypeError, "sparse"),
        (MOONS, {"background": "normal"}, ValueError, "background"),
        (MOONS, {"threshold": 2}, ValueError, "threshold must be at most 1"),
        (MOONS, {"threshold": np.nan}, ValueError, "threshold"),
        (MOONS, {"threshold": "high"}, TypeError, "threshold"),
        (MOONS, {"rng": "seed"}, TypeError, "rng"),
    ],
)
def test_bad_input(X, options, error, message):
    with pytest.raises(error, match=message):
        fc.density_ratio(X, **options)
