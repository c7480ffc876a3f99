import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import fastclust as fc

rng = np.random.default_rng(0)
LABELS = rng.choice([-1, 2, 5, 6], 90)
X = rng.normal(size=(90, 5)) * (rng.random((90, 5)) < 0.8) + np.outer(LABELS == 5, [0, 0, 4, 0, 0])


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "cityblock"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_equals_the_definitions(metric, form):
    summary, clustered = fc.summarize(form(X), LABELS, metric=metric), X[LABELS >= 0]
    assert summary.clusters.tolist() == [2, 5, 6]
    assert summary.n_noise == (LABELS < 0).sum()
    for place, label in enumerate(summary.clusters):
        members = X[rows := np.flatnonzero(label == LABELS)]
        center = members.mean(axis=0)
        assert_allclose(summary.deviations[place], (center - clustered.mean(axis=0)) / clustered.std(axis=0))
        if metric == "cosine":
            center = (members / np.linalg.norm(members, axis=1)[:, None]).sum(axis=0)
            center /= np.linalg.norm(center)
        distances = cdist(members, [center], metric)
        assert summary.sizes[place] == len(rows)
        assert_allclose(summary.centers[place], center)
        assert_allclose(summary.radii[place], distances.max())
        assert_allclose(summary.diameters[place], cdist(members, members, metric).max())
        assert summary.exemplars[place] == rows[distances.argmin()]
        assert summary.farthest[place] == rows[distances.argmax()]
    assert summary.top_features[1][0] == 2


def test_keeps_a_frames_names():
    frame = pd.DataFrame({"age": [0, 1, 5, 9], "flat": 0.1, "rooms": [1, 2, 1, 2]}, index=list("wxyz"))
    summary = fc.summarize(frame, [3, 3, 3, 7])
    assert summary.top_features == [["age", "rooms"]] * 2
    assert summary.to_frame().loc[3].tolist()[2:] == [pytest.approx(5), "x", "y", "age (-0.5), rooms (-0.3)"]
    assert str(summary).splitlines()[-1].split()[:6] == ["7", "1", "0", "0", "z", "z"]


def test_items_without_a_mean_get_medoids():
    words, labels = ["cat", "cart", "carts", "zebra", "dog"], [0, 0, 0, -1, 1]
    by_words = fc.summarize(words, labels, metric="levenshtein")
    matrix = fc.pairwise_distances(words, metric="levenshtein")
    by_matrix = fc.summarize(matrix, labels, metric="precomputed")
    assert (by_words.centers, by_matrix.centers) == (["cart", "dog"], [1, 4])
    for summary in (by_words, by_matrix):
        assert_array_equal([summary.radii, summary.diameters, summary.farthest], [[1, 0], [2, 0], [0, 4]])
        assert summary.top_features == [[], []]
    by_sets = fc.summarize(list(map(set, words)), labels, metric="jaccard")
    assert by_sets.centers == [set("cart"), set("dog")]
    assert_allclose(by_sets.radii, [0.25, 0])
    by_bits = fc.summarize(np.tri(3, dtype=bool), [0, 0, 0], metric="hamming")
    assert by_bits.centers.tolist() == [[True, True, False]]


def test_a_centre_on_the_date_line():
    summary = fc.summarize(np.radians([[0, 178], [0, -176]]), [0, 0], metric="haversine")
    assert_allclose(np.degrees([*summary.centers[0], *summary.radii]), [0, -179, 3])


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_deviations_do_not_depend_on_the_unit(unit):
    deviations = fc.summarize(X * unit, LABELS, metric="manhattan").deviations
    assert_allclose(deviations, fc.summarize(X, LABELS).deviations)


def test_long_tables_print_their_ends():
    summary = fc.summarize(X, np.arange(90))
    assert len(summary.to_frame()) == 90
    assert [line.split()[0] for line in str(summary).splitlines()[31:34]] == ["29", "...", "60"]


def test_bad_input():
    with pytest.raises(ValueError, match="row 1"):
        fc.summarize([[0], [np.nan]], [1, 0])
    with pytest.raises(ValueError, match="at least 1 cluster"):
        fc.summarize([[0], [1]], [-1, -1])
    with pytest.raises(ValueError, match="feature_names"):
        fc.summarize(X, LABELS, feature_names=["age"])
