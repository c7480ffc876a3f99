import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.datasets import load_digits

import fastclust as fc
from bench import datasets
from fastclust.lsh import buckets
from tests.processes import run_python


def estimates(first, second, seeds):
    return [np.equal(*fc.lsh.minhash([first, second], rng=seed)).mean() for seed in range(seeds)]


def test_minhash_is_unbiased_with_independent_columns():
    assert max(estimates(set(range(1000)), {2**32 + i for i in range(1000)}, 5)) == 0
    found = estimates(set(range(1000)), set(range(500, 1500)), 400)
    assert np.mean(found) == pytest.approx(1 / 3, abs=0.007)
    assert np.std(found) == pytest.approx((2 / 9 / 128) ** 0.5, rel=0.15)


def test_sketches_are_the_same_in_every_process():
    code = "from fastclust.lsh import *; print(minhash([{'oak', 'elm', 'ash'}], 4), simhash([[1, 2]], 9))"
    assert run_python(code, PYTHONHASHSEED="1") == run_python(code, PYTHONHASHSEED="2")


def test_a_sets_signature_does_not_depend_on_its_company():
    sets = [
        {"", "a", "1234567", "12345678", "123456789", "\u00e9" * 20},
        {1, -5},
        set(),
        {"a\0b"},
        {"a", "b"},
        {b"a", ("a", 1), 2**70},
        {""},
        {"1", "-5"},
    ]
    together = fc.lsh.minhash(sets)
    np.testing.assert_array_equal(together, [fc.lsh.minhash([tokens])[0] for tokens in sets])
    assert len(np.unique(together, axis=0)) == len(sets)
    np.testing.assert_array_equal(fc.lsh.minhash(np.array([[0, 2, 0, 1]])), fc.lsh.minhash([[3, 1, 1]]))


def test_words_that_differ_in_one_byte_hash_apart():
    words = {
        "x" * before + letter + "x" * after
        for before in range(18)
        for after in range(10)
        for letter in "ab\x01"
    }
    assert len(np.unique(fc.lsh.minhash([{word} for word in words], 2), axis=0)) == len(words)


def test_simhash_estimates_angles_alike_for_sparse_rows():
    X = np.array([[1, 0, 0, 0], [np.cos(0.5), 0, 0, np.sin(0.5)]])
    bits = fc.lsh.simhash(X, 20_000)
    assert np.not_equal(*bits).mean() == pytest.approx(0.5 / np.pi, abs=0.01)
    np.testing.assert_array_equal(fc.lsh.simhash(scipy.sparse.csr_array(X), 20_000), bits)


@pytest.mark.parametrize("recall", [0.8, 0.99])
def test_recall_on_pairs_planted_just_above_the_threshold(recall):
    sets = [
        set(range(200 * pair + shift, 200 * pair + shift + 100)) for pair in range(1000) for shift in (0, 10)
    ]
    i, j, similarities = fc.lsh.similar_pairs(sets, 0.818, recall=recall)
    assert len(i) >= 1000 * recall
    assert (set(j - i), set(similarities)) == ({1}, {90 / 110})
    planes = np.linalg.qr(np.random.default_rng(0).standard_normal((1000, 64, 2)))[0]
    X = (planes @ [[1, 0.901], [0, (1 - 0.901**2) ** 0.5]]).transpose(0, 2, 1).reshape(2000, 64)
    assert len(fc.lsh.similar_pairs(X, 0.9, metric="cosine", recall=recall).i) >= 1000 * recall


@pytest.mark.parametrize(
    ("name", "threshold"), [("jaccard", 0.3), ("jaccard", 0.6), ("jaccard", 1), ("cosine", 0.7)]
)
def test_recall_on_the_news(name, threshold):
    X = datasets.news(np.float64)
    similarities = 1 - fc.pairwise_distances(X, metric=name)
    i, j, found = fc.lsh.similar_pairs(X, threshold, metric=name)
    np.testing.assert_allclose(found, similarities[i, j], atol=1e-12)
    assert found.min() >= threshold
    assert len(i) >= 0.99 * np.triu(similarities >= threshold - 1e-12, 1).sum() > 0


@pytest.mark.parametrize("link", ["leader", "component"])
@pytest.mark.parametrize("name", ["jaccard", "cosine"])
def test_numba_groups_with_ties_equals_reference(link, name):
    rows = np.random.default_rng(0).random((150, 9)) < 0.3
    items = [set(np.flatnonzero(row).tolist()) for row in rows] if name == "jaccard" else rows
    threshold, sure = 0.7 if name == "jaccard" else 0.85, {"metric": name, "recall": 1 - 1e-9}
    np.testing.assert_array_equal(
        fc.lsh.similar_pairs(items, threshold, **sure),
        fc.reference.lsh.similar_pairs(items, threshold, metric=name),
    )
    found = fc.lsh.cluster(items, threshold, link=link, min_size=2, **sure)
    assert found.tolist() == fc.reference.lsh.cluster(items, threshold, metric=name, link=link, min_size=2)


@pytest.mark.parametrize("link", ["leader", "component"])
def test_the_work_on_copies_is_linear(link, monkeypatch):
    """The kernels that link items run as plain Python here, on arrays that count how often they are read."""
    n_reads = []

    class Counted(np.ndarray):
        def __getitem__(self, key):
            n_reads[-1] += 1
            return super().__getitem__(key)

    def counting(kernel):
        return lambda *given: kernel.py_func(
            *(x.view(Counted) if type(x) is np.ndarray else x for x in given)
        )

    for name in ("follow_leaders", "join_components"):
        monkeypatch.setattr(buckets, name, counting(getattr(buckets, name)))
    monkeypatch.setattr(buckets, "similarity", lambda *_: 1.0)
    for n_copies in (50, 200):
        n_reads.append(0)
        assert not fc.lsh.cluster([{1, 2, 3}] * n_copies, 0.8, link=link).any()
    assert 0 < n_reads[1] < 5 * n_reads[0]


@pytest.mark.parametrize("link", ["leader", "component"])
def test_a_million_copies(link):
    assert fc.lsh.cluster([{1, 2, 3}] * 10**6 + [{4}], 0.8, link=link)[-2:].tolist() == [0, 1]


VECTORS = np.random.default_rng(0).standard_normal((50, 32))
ON_SETS = [fc.lsh.minhash, lambda X: fc.lsh.cluster(X, 0.8), lambda X: fc.lsh.similar_pairs(X, 0.8)]
FULL = {
    "embeddings": lambda: VECTORS,
    "with rows of zeros": lambda: np.vstack([VECTORS, 0 * VECTORS]),
    "with columns of zeros": lambda: np.hstack([VECTORS, 0 * VECTORS]),
    "quantised": lambda: (4 * VECTORS).round().astype(np.int8),
    "signs": lambda: np.sign(VECTORS),
    "sparse": lambda: scipy.sparse.csr_array(VECTORS),
    "pandas": lambda: pd.DataFrame(VECTORS),
    "polars": lambda: pl.DataFrame(np.arange(1, 13).reshape(4, 3)),
    "lists": VECTORS.tolist,
    "signatures": lambda: fc.lsh.minhash([{1, 2}, {3}, {4, 5}]),
    "packed bits": lambda: np.packbits(fc.lsh.simhash(VECTORS), axis=1),
    "token ids": lambda: np.array([[1, 2, 3], [4, 5, 6]]),
    "token ids from 0": lambda: np.array([[0, 1, 2], [3, 4, 5]]),
    "sparse and positive": lambda: scipy.sparse.csr_array(np.abs(VECTORS)),
    "a few, with rows of zeros": lambda: np.vstack([VECTORS[:10], 0 * VECTORS[:6]]),
    "beside dummies": lambda: np.hstack([np.abs(VECTORS[:, :5]), np.eye(7)[np.arange(50) % 7]]),
    "digits": lambda: load_digits().data,
    "sift": lambda: datasets.sift()[:100],
}


@pytest.mark.parametrize("name", FULL)
def test_rows_that_would_be_one_set_are_refused(name):
    for call in ON_SETS:
        with pytest.raises((ValueError, TypeError), match="metric='cosine'"):
            call(FULL[name]())


@pytest.mark.parametrize(
    "rows", [[[1, 0], [0, 1]], [[1, 0, 1], [0, 1, 1]], [[True, False, False]], [[2, 0, 0, 1], [0, 1, 2, 0]]]
)
def test_lists_that_mean_other_sets_as_an_array_are_refused(rows):
    for call in ON_SETS:
        for lists in rows, list(np.array(rows)):
            with pytest.raises(ValueError, match=r"lists of tokens, or the rows of a matrix"):
                call(lists)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_flags_and_counts_are_sets_of_columns_in_every_form(form):
    counts = np.array([[1, 2, 1, 0], [1, 1, 3, 0], [0, 1, 1, 1]])
    for rows in counts, counts > 0, 255 * (counts > 0), np.hstack([counts / 7, 0 * counts]):
        assert fc.lsh.cluster(form(rows), 0.8).tolist() == [0, 0, 1]
    assert fc.lsh.cluster(form(np.ones((3, 4))), 0.8).tolist() == [0, 0, 0]


def test_lists_of_tokens_and_full_sparse_counts_are_sets():
    for lists in [[1, 2, 3], [4, 5, 6]], [[0, 1, 2], [3, 4, 5]], [[0, 0, 1], [2]], [[0, 0, "a"], [1, 1, "b"]]:
        assert fc.lsh.cluster(lists, 0.8).tolist() == [0, 1]
    assert fc.lsh.cluster(scipy.sparse.csr_array([[2, 3, 1], [4, 2, 2]]), 0.8).tolist() == [0, 0]


def test_no_items():
    assert (
        len(fc.lsh.cluster([], 0.5)) == len(fc.lsh.similar_pairs([], 0.5).i) == len(fc.lsh.minhash([])) == 0
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": ["a text"]}, "item 0"),
        ({"items": [{1}, None]}, "item 1"),
        ({"items": [{1}, {1.5}]}, "item 1"),
        ({"threshold": 0}, "threshold"),
        ({"threshold": 80}, "threshold"),
        ({"recall": 1}, "recall"),
        ({"link": "any"}, "link"),
        ({"metric": "euclidean"}, "metric"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fc.lsh.cluster(**{"items": [{1}], "threshold": 0.5, **options})
