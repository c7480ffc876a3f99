import numpy as np
import pytest

import fastclust as fc


def lines_of(ax):
    return {line.get_label(): line for line in ax.lines}


def test_choose_k_draws_each_score_and_its_pick(ax):
    X = np.random.default_rng(0).random((150, 2)) + [[0, 0], [4, 0], [0, 4]] * 50
    result = fc.choose_k(X, range(1, 6), rng=0)
    assert fc.plot.choose_k(result, ax=ax) is ax
    lines = lines_of(ax)
    np.testing.assert_array_equal(lines["silhouette"].get_data(), [result.ks, result.silhouette])
    ratios = lines["held-out inertia"].get_ydata() / lines["inertia"].get_ydata()
    np.testing.assert_allclose(ratios, result.held_out / result.inertia)
    assert [ring.get_offsets()[0, 0] for ring in ax.collections[:5]] == list(result.picks.values())


@pytest.mark.parametrize("X", [np.random.default_rng(0).random((100, 2)), np.ones((20, 2))])
def test_choose_k_says_when_nothing_beats_noise(ax, X):
    result = fc.choose_k(X, [2, 3], rng=0)
    fc.plot.choose_k(result, ax=ax)
    assert ax.get_title("right") == f"best k: 1, since no other beats noise (p = {result.p_value:g})"


def test_a_blade_has_the_area_of_its_scores(ax):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([-1, 2, 7], [5, 50_000, 30]))
    scores = np.where(labels < 0, np.nan, rng.uniform(-0.3, 1, len(labels)))
    assert fc.plot.silhouette(scores, labels, ax=ax) is ax
    for blade, label in zip(ax.collections[0].get_paths(), [2, 7], strict=True):
        x, y = blade.vertices.T
        assert len(x) < 500
        assert x[:-1] @ np.diff(y) == pytest.approx(scores[labels == label].sum(), rel=1e-3)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["2", "7"]


def test_profile_sets_each_mean_beside_its_band(ax):
    labels = np.repeat([0, 4, 5], [10, 40, 5])
    values = np.random.default_rng(0).random(55) + (labels == 4) - (labels == 0)
    result = fc.profile(values, labels, name=r"$\pay{$", rng=0)
    assert fc.plot.profile(result, ax=ax) is ax
    bands, dots = ax.collections
    assert [text.get_text() for text in ax.get_yticklabels()] == ["4", "5", "0"]
    np.testing.assert_array_equal(dots.get_offsets()[:, 0], result.means[[1, 2, 0]])
    np.testing.assert_array_equal(np.array(bands.get_segments())[:, :, 0], result.band[[1, 2, 0]])
    assert ax.get_xlabel() == r"mean of $\pay{$"


def test_bad_input():
    for draw in (fc.plot.choose_k, fc.plot.profile):
        with pytest.raises(TypeError, match="result must come from"):
            draw([1, 2])
    with pytest.raises(ValueError, match="one value a row"):
        fc.plot.silhouette([[0, 1]], [0])
    with pytest.raises(ValueError, match="row 1 has nan"):
        fc.plot.silhouette([0, np.nan], [0, 1])
    with pytest.raises(ValueError, match="at least one row"):
        fc.plot.silhouette([np.nan], [-1])
