"""Every metric, on every form of input that it takes, through every function."""

import gzip

import numba
import numpy as np
import pytest
import scipy.sparse
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist as fuzzy_cdist
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

import fastclust as fc
from bench import datasets
from fastclust.diagnostics.hostile import hostile


@numba.njit
def chebyshev(first, second):
    largest = 0.0
    for i in range(len(first)):
        largest = max(largest, abs(np.float64(first[i]) - second[i]))
    return largest


def check_everything(items, metric, form=lambda items: items, rtol=1e-10, atol=0):
    """Hold each function to the reference. The first third of the items also serve as centres."""
    X, some, options = form(items), items[: len(items) // 3], {"metric": metric}

    def same(found, expected, n_exact=0):
        for ours, theirs in zip(found[:n_exact], expected[:n_exact], strict=True):
            np.testing.assert_array_equal(ours, theirs)
        np.testing.assert_allclose(found[-1], expected[-1], rtol=rtol, atol=atol)

    matrix, square = fc.reference.pairwise_distances(items, **options), fc.pairwise_distances(X, **options)
    same([square], [matrix])
    np.testing.assert_array_equal(square, square.T)
    same(
        [fc.pairwise_distances(X, condensed=True, **options)],
        [np.array(matrix)[np.triu_indices(len(items), 1)]],
    )
    same([fc.pairwise_distances(X, form(some), **options)], [np.array(matrix)[:, : len(some)]])
    radius = sorted(matrix[0])[3]
    same(
        fc.assign(X, form(some), max_distance=radius, **options),
        fc.reference.assign(X, form(some), max_distance=radius, **options),
        1,
    )
    same(fc.diameter(X, **options)[::-1], fc.reference.diameter(items, **options)[::-1], 2)
    labels = [i % 4 - 1 for i in range(len(items) - 1)] + [7]
    same(
        [fc.cluster_diameters(X, labels, **options)],
        [fc.reference.cluster_diameters(items, labels, **options)],
    )
    same(fc.nearest_neighbors(X, k=4, **options), fc.reference.nearest_neighbors(items, k=4, **options), 1)
    same(
        fc.nearest_neighbors(X, form(some), k=len(some), **options),
        fc.reference.nearest_neighbors(items, some, k=len(some), **options),
        1,
    )
    same(fc.pairs_within(X, radius, **options), fc.reference.pairs_within(X, radius, **options), 2)


@pytest.mark.parametrize("name", ["euclidean", "cosine", "manhattan", "hamming", "jaccard"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_numba_rows_equals_reference(name, form, kind, dtype):
    for n, d in [(7, 1), (23, 5), (35, 70)]:
        X = hostile(kind, n, d, dtype) * (np.random.default_rng(n).random((n, d)) < (0.4 if d > 5 else 0.95))
        check_everything(
            X,
            name,
            form,
            1e-4 if dtype == np.float32 else 1e-10,
            8 * np.finfo(dtype).eps * (name == "cosine"),
        )


@pytest.mark.parametrize("name", ["hamming", "jaccard"])
@pytest.mark.parametrize("d", [17, 64, 65, 300])
def test_numba_bits_equals_reference(name, d):
    X = np.random.default_rng(d).random((41, d)) < 0.3
    X[[3, 9]] = False
    check_everything(X, name, rtol=1e-6)


def test_sets():
    rng = np.random.default_rng(0)
    check_everything(
        [set(), frozenset(), *({"a", ("b", 1), *rng.integers(20, size=size).tolist()} for size in range(30))],
        "jaccard",
    )


@pytest.mark.parametrize("longest", [9, 33, 130])
def test_numba_strings_with_ties_equals_reference(longest):
    rng = np.random.default_rng(longest)
    alphabet = ["a", "b", "\u0141", "\U0001f600", "\0", "\ud800"]
    words = [
        "".join(alphabet[i] for i in rng.integers(2 + n % 5, size=rng.integers(longest + 1)))
        for n in range(19)
    ]
    check_everything([*words, "", words[0]], "levenshtein")


def test_strings_too_long_for_sixteen_bits():
    assert fc.pairwise_distances(["ab" * 20_000, "c"], ["ba" * 17_000], metric="levenshtein").tolist() == [
        [6000],
        [34_000],
    ]


def test_coordinates(dtype):
    rng = np.random.default_rng(0)
    X = np.concatenate([rng.uniform(-1, 1, (30, 2)) * [1.5, 3], rng.integers(-1, 2, (20, 2))]).astype(dtype)
    check_everything(X, "haversine", rtol=1e-4 if dtype == np.float32 else 1e-10)
    np.testing.assert_allclose(
        fc.pairwise_distances(X, metric="haversine", dtype=float),
        pairwise_distances(X.astype(float), metric="haversine"),
        rtol=1e-10,
    )


def test_a_users_function(dtype):
    check_everything(hostile("ties", 30, 4, dtype), chebyshev)


def test_precomputed():
    X = hostile("ties", 30, 4, np.float64)
    matrix = fc.pairwise_distances(X)
    for call in [
        fc.diameter,
        lambda X, **how: fc.nearest_neighbors(X, k=3, **how),
        lambda X, **how: fc.pairs_within(X, 1, **how),
        lambda X, **how: fc.cluster_diameters(X, np.arange(30) % 3, **how),
    ]:
        np.testing.assert_equal(tuple(call(matrix, metric="precomputed")), tuple(call(X)))


@pytest.mark.parametrize("name", ["manhattan", "hamming", "jaccard"])
def test_scipys_values_on_sift(name):
    X = datasets.sift(np.float64)[:700]
    expected = (
        cdist(X != 0, X != 0, name)
        if name == "jaccard"
        else cdist(X, X, name.replace("manhattan", "cityblock"))
    )
    np.testing.assert_allclose(fc.pairwise_distances(X, metric=name), expected, rtol=1e-12)


@pytest.mark.parametrize("name", ["euclidean", "cosine", "manhattan"])
def test_scikit_learns_values_on_the_news(name):
    X = datasets.news(np.float64)
    np.testing.assert_allclose(
        fc.pairwise_distances(X, metric=name), pairwise_distances(X, metric=name), atol=1e-7
    )


def test_rapidfuzzs_values_on_words_and_news():
    news = gzip.decompress(datasets.path("text/r8-test-all-terms.txt.gz").read_bytes()).decode().splitlines()
    for strings in (datasets.words()[::150], news[:70]):
        np.testing.assert_array_equal(
            fc.pairwise_distances(strings, metric="levenshtein"),
            fuzzy_cdist(strings, strings, scorer=Levenshtein.distance),
        )


@pytest.mark.parametrize(
    ("first", "second", "name", "distance"),
    [
        ([0, 0, 0], [0, 0, 0], "jaccard", 0),
        ([3, 0, 5], [1, 0, 5], "jaccard", 0),
        ("q" + "x" * 68 + "A", "r" + "x" * 68 + "\u0141", "levenshtein", 2),
        *(("ab" * n, "ba" * n, "levenshtein", 2) for n in (16, 17, 32, 33, 64, 65)),
        ("a\U0001f600", "ab", "levenshtein", 1),
    ],
)
def test_known_faults_of_other_libraries(first, second, name, distance):
    assert fc.pairwise_distances([first], [second], metric=name) == [[distance]]
    assert fc.pairs_within([first, second], distance, metric=name).distances == [distance]


@pytest.mark.parametrize(
    ("X", "name", "message"),
    [
        (["kiwi", "", None], "levenshtein", "item 2"),
        ("kiwi", "levenshtein", "sequence of strings"),
        ([{1}, None], "jaccard", "item 1"),
        ([[0, 1], [np.nan, 1]], "manhattan", "row 1"),
        ([[0, 1], [np.nan, 1]], "jaccard", "row 1"),
        ([[0, 0], [51.5, 0]], "haversine", "radians.*row 1"),
        ([[0, 0, 0]], "haversine", "two columns"),
        ([[0, 1], [1, -1]], "precomputed", "negative.*row 1"),
        ([[0, 1]], "precomputed", "square"),
        ([[0], [1]], lambda a, b: 0, "njit"),
        ([[0], [1]], numba.njit(lambda a, b: np.nan), "NaN"),
        ([[-1e308], [1e308]], "manhattan", "overflow"),
    ],
)
def test_bad_input(X, name, message):
    for call in (fc.pairwise_distances, fc.diameter, fc.nearest_neighbors):
        with pytest.raises((ValueError, TypeError), match=message):
            call(X, metric=name)
