import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust.plot.canvas import colors_of
from fastclust.plot.plane import cells, plane_through
from tests.processes import run_python

BAD_MATH = r"$\nonsense{$"


def mixture(n_rows, n_features, n_clusters):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(n_clusters, n_features)) * 8 / (1 + np.arange(n_features))
    X = centers[rng.integers(n_clusters, size=n_rows)] + rng.normal(size=(n_rows, n_features)) / 5
    return X, cdist(X, centers).argmin(axis=1), centers


def area(corners):
    x, y = corners.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


@pytest.mark.parametrize("n_features", [1, 2])
def test_each_dot_lies_in_the_cell_of_its_colour(ax, n_features):
    X, labels, centers = mixture(300, n_features, 12)
    assert fc.plot.clusters(X, labels, centers, ax=ax) is ax
    dots, marks, regions = ax.collections
    assert sorted(dots.get_offsets()[:, 0]) == sorted(X[:, 0])
    np.testing.assert_array_equal(marks.get_offsets()[:, :n_features], centers)
    for region, color in zip(regions.get_paths(), colors_of(range(12)), strict=True):
        has_color = (dots.get_facecolors()[:, :3] == color).all(axis=1)
        np.testing.assert_array_equal(region.contains_points(dots.get_offsets()), has_color)


def test_boundaries_are_where_the_plane_cuts_the_cells():
    X, _, centers = mixture(500, 6, 40)
    plane = plane_through(X, list("abcdef"))
    polygons = cells(plane.project(centers), plane.squared_heights(centers), -np.full(2, 9), np.full(2, 9))
    points = np.random.default_rng(1).uniform(-9, 9, (2000, 2))
    nearest = cdist(plane.origin + points @ plane.basis.T, centers).argmin(axis=1)
    for label, polygon in enumerate(polygons):
        np.testing.assert_array_equal(Path(polygon).contains_points(points), nearest == label)


def test_cells_tile_the_box_when_many_meet_in_a_corner():
    sites = np.indices((5, 5)).reshape(2, -1).T / 10
    polygons = cells(sites, np.zeros(25), np.full(2, -0.05), np.full(2, 0.45))
    np.testing.assert_allclose(list(map(area, polygons)), 0.01)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("n_features", [3, 50])
def test_the_plane_is_that_of_the_principal_components(form, n_features):
    X = mixture(400, n_features, 30)[0] + 100
    plane = plane_through(form(X), list(range(n_features)))
    _, lengths, directions = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(abs(directions[:2] @ plane.basis), np.eye(2), atol=1e-6)
    assert (
        plane.titles[0] == f"component 1: {lengths[0] ** 2 / (lengths @ lengths):.0%} of variance\nled by 0"
    )


def test_a_large_input_is_sampled_but_keeps_a_rare_cluster(ax):
    X, labels = np.random.default_rng(0).random((500_000, 2)), np.zeros(500_000, np.uint8)
    X[7], labels[7] = 50, 1
    dots = fc.plot.clusters(X, labels, ax=ax).collections[0].get_offsets()
    assert len(dots) == 20_001
    assert dots.max() == 50
    assert ax.get_title("right") == "20,001 of 500,000 rows"


def test_a_frame_names_the_axes_in_plain_text_and_noise_is_named(ax):
    fc.plot.clusters(pd.DataFrame({BAD_MATH: [0, 1, 5], "$b^$": [2, 3, 9]}), [3, 3, -1], ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == (BAD_MATH, "$b^$")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["noise", "3"]


@pytest.mark.parametrize("X", [np.ones((1, 1)), np.ones((1, 5)), np.ones((9, 3)), csr_array((4, 20))])
def test_rows_that_are_all_equal(ax, X):
    fc.plot.clusters(X, np.zeros(X.shape[0]), np.ones((2, X.shape[1])), ax=ax)
    assert np.isfinite(ax.collections[0].get_offsets()).all()
    assert len(ax.collections[0].get_offsets()) == X.shape[0]


def test_paths_run_from_the_start_to_the_fit(ax):
    X, steps = mixture(200, 2, 4)[0], []
    fit = fc.kmeans(X, 4, init=X[:4], callback=steps.append)
    assert fc.plot.center_paths(X, [X[:4], *steps], ax=ax) is ax
    paths = np.array(ax.collections[1].get_segments())
    assert paths.shape == (4, fit.n_iter + 1, 2)
    np.testing.assert_array_equal(paths[:, 0], X[:4])
    np.testing.assert_allclose(paths[:, -1], fit.centers)
    assert not np.allclose(paths[:, 1], paths[:, -1])
    with pytest.raises(ValueError, match="several trials"):
        fc.plot.center_paths(X, [steps[0], steps[1]._replace(trial=1)])
    with pytest.raises(ValueError, match="at least one"):
        fc.plot.center_paths(X, [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[0, 0], [np.nan, 1]]}, "X contains NaN.* row 1"),
        ({"X": [[0, 0], [1e200, 1]]}, "squares of X overflow"),
        ({"X": [[0, 0], [1e-200, 0]]}, "squares of X overflow or underflow"),
        ({"labels": [0]}, "labels must have shape"),
        ({"centers": [[0, 0]]}, "labels go up to 1, but there are 1 centers"),
        ({"centers": [[0], [1]]}, "centers has 1"),
        ({"centers": [[0, 0], [np.inf, 0]]}, "centers contains"),
        ({"names": ["a"]}, "names must name each of the 2 features"),
        ({"names": "ab"}, "names must be a sequence"),
        ({"ax": "left"}, "ax must be"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fc.plot.clusters(**{"X": [[0, 0], [1, 1]], "labels": [0, 1]} | change)


def test_a_hundred_clusters_have_a_hundred_colours():
    assert len(np.unique(colors_of(range(-1, 100)).round(2), axis=0)) == 101


def test_what_importing_needs():
    code = """
        import sys, fastclust as fc
        sys.modules["matplotlib"] = None
        try:
            fc.plot
        except ImportError as error:
            print(error)
        del sys.modules["matplotlib"]
        fc.plot
        print({"sklearn", "matplotlib.pyplot"} & set(sys.modules))
    """
    message, loaded = run_python(code).splitlines()
    assert 'pip install "fastclust[plot]"' in message
    assert loaded == "set()"
