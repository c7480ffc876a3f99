"""The cases and checks for neighbours, other metrics and hashing."""

from functools import partial

import numpy as np
from sklearn.metrics import pairwise_distances

import fastclust as fc
from bench import datasets, metric_contenders  # noqa: F401, which registers them
from bench.contenders import need
from bench.datasets import mixture, noise
from bench.jobs import Case, synthetic


def queries(data, n_queries):
    return Case(
        "neighbours",
        f"{data[0]}, {n_queries:,} of them as queries, k=10",
        lambda: tuple(np.split(data[1](), [n_queries])),
        2,
    )


def matrix(job, metric, name, load):
    return Case(
        job,
        f"{metric}, {name}, half to half",
        lambda: ((X := load())[: (half := np.shape(X)[0] // 2)], X[half:], metric),
        2,
    )


def texts(n, length):
    letters = np.random.default_rng(0).integers(97, 123, (n, length), np.uint32)
    return letters.view(f"U{length}").ravel().tolist()


def token_sets(n):
    """Sets of 100 words. Every tenth shares 90 with the one before it."""
    rng, vocabulary = np.random.default_rng(0), np.array(texts(50_000, 8), object)
    members = (
        rng.integers(50_000, size=(n, 1), dtype=np.int32)
        + rng.integers(1, 500, (n, 100), np.int32).cumsum(axis=1, dtype=np.int32)
    ) % 50_000
    members[9::10, :90] = members[8::10, :90]
    return [set(vocabulary[row]) for row in members]


CASES = [
    queries(synthetic(mixture, 400_000, 3), 200_000),
    queries(synthetic(mixture, 105_000, 32), 5000),
    queries(synthetic(noise, 105_000, 32), 5000),
    queries(synthetic(mixture, 52_000, 768), 2000),
    queries(("mnist", datasets.mnist), 2000),
    matrix("edits", "levenshtein", "10k words", lambda: datasets.words()[::17][:10_000]),
    matrix("edits", "levenshtein", "2k x 100 letters", partial(texts, 2000, 100)),
    matrix("edits", "levenshtein", "300 x 1,000 letters", partial(texts, 300, 1000)),
    matrix("metric", "cityblock", "sift", datasets.sift),
    matrix("metric", "hamming", "letter", lambda: datasets.letter()[:6000]),
    matrix("metric", "hamming", "mnist as bits", lambda: datasets.mnist()[:3000] > 127),
    matrix("metric", "jaccard", "mnist as bits", lambda: datasets.mnist()[:3000] > 127),
    matrix("metric", "haversine", "6k places", lambda: np.sin(noise(6000, 2, np.float64)) * [1.5, 3]),
    matrix("metric", "cosine", "news", datasets.news),
    matrix("metric", "euclidean", "documents 8k x 50000", partial(datasets.documents, 8000, 50_000)),
    Case("within", "172,823 words, one edit", lambda: (datasets.words(),), 0),
    Case("minhash", "20k sets of 100 words", lambda: (token_sets(20_000),), 2),
    Case("dedupe", "1M sets of 100 words", lambda: (token_sets(10**6),), 2, is_long=True),
]


def check_neighbours(indices, X, Y, *, exact):
    nearest = pairwise_distances(X[:50].astype(float), Y.astype(float)).argsort(kind="stable")[:, :10]
    assert np.mean(indices[:50] == nearest) >= (1 if exact else 0.97)


def check_metric(found, X, Y, name, *, exact):
    np.testing.assert_allclose(
        found[:20],
        pairwise_distances(X[:20], Y, metric=name),
        rtol=1e-4,
        atol=1e-3 * (name == "euclidean") + 1e-6,
    )


def check_edits(found, X, Y, name, *, exact):
    np.testing.assert_array_equal(found[:2, :2], fc.reference.pairwise_distances(X[:2], Y[:2], metric=name))


def check_within(pairs, words, *, exact):
    (i, j), rapidfuzz = pairs, need("rapidfuzz")
    distances = rapidfuzz.process.cdist(words[:200], words, scorer=rapidfuzz.distance.Levenshtein.distance)
    np.testing.assert_array_equal((i[i < 200], j[i < 200]), np.nonzero(np.triu(distances <= 1, 1)))


def check_minhash(estimate, sets, *, exact):
    assert abs(np.mean([estimate(i, i + 1) for i in range(8, 5000, 10)]) - 90 / 110) < 0.02


def check_dedupe(is_repeat, sets, *, exact):
    assert is_repeat[9::10].mean() > 0.99
    assert is_repeat.mean() < (0.101 if exact else 0.202)  # rensa flags the earlier of a pair too


CHECKS = {
    "neighbours": check_neighbours,
    "metric": check_metric,
    "edits": check_edits,
    "within": check_within,
    "minhash": check_minhash,
    "dedupe": check_dedupe,
}
