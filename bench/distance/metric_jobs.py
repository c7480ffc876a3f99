"""The cases, checks and contenders for distance matrices under other metrics."""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

import fastclust as fc
from bench import datasets
from bench.datasets import noise, texts
from bench.harness import N_CPUS, Case, contender, need


def matrix(job, metric, name, load):
    return Case(
        job,
        f"{metric}, {name}, half to half",
        lambda: ((X := load())[: (half := np.shape(X)[0] // 2)], X[half:], metric),
        2,
    )


CASES = [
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
]


def check_metric(found, X, Y, name, *, exact):
    np.testing.assert_allclose(
        found[:20],
        pairwise_distances(X[:20], Y, metric=name),
        rtol=1e-4,
        atol=1e-3 * (name == "euclidean") + 1e-6,
    )


def check_edits(found, X, Y, name, *, exact):
    np.testing.assert_array_equal(found[:2, :2], fc.reference.pairwise_distances(X[:2], Y[:2], metric=name))


CHECKS = {"metric": check_metric, "edits": check_edits}


# metric(X, Y, name) -> matrix


@contender("metric", "fastclust")
@contender("edits", "fastclust")
def _(X, Y, name):
    return fc.pairwise_distances(X, Y, metric=name)


@contender("metric", "SciPy")
def _(X, Y, name):
    if name == "haversine" or not isinstance(X, np.ndarray):
        pytest.skip(f"SciPy has no {name} for this input")
    return need("scipy.spatial.distance").cdist(X, Y, name)


@contender("metric", "scikit-learn")
def _(X, Y, name):
    return need("sklearn.metrics").pairwise_distances(X, Y, metric=name)


@contender("metric", "NumKong")
def _(X, Y, name):
    if X.dtype != bool:
        pytest.skip(f"NumKong has no {name} for this input")
    packed = (np.packbits(side, axis=1) for side in (X, Y))
    matrix = np.asarray(
        need("numkong").cdist(*packed, name, dtype="uint1", out_dtype="float32", threads=N_CPUS)
    )
    return matrix / X.shape[1] if name == "hamming" else matrix


@contender("edits", "RapidFuzz")
def _(X, Y, name):
    return need("rapidfuzz.process").cdist(
        X, Y, scorer=need("rapidfuzz.distance").Levenshtein.distance, workers=N_CPUS
    )
