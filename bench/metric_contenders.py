"""The contenders at neighbours, other metrics and hashing."""

import numpy as np
import pytest

import fastclust as fc
from bench.contenders import N_CPUS, contender, need
from fastclust.lsh.search import choose_bands

N_NEIGHBORS, THRESHOLD = 10, 0.8

# neighbours(X, Y) -> indices


@contender("neighbours", "fastclust")
def _(X, Y):
    return fc.nearest_neighbors(X, Y, k=N_NEIGHBORS).indices


@contender("neighbours", "SciPy")
def _(X, Y):
    if X.shape[1] > 10:
        pytest.skip("a tree is far behind at this width")
    return need("scipy.spatial").KDTree(Y).query(X, N_NEIGHBORS, workers=N_CPUS)[1]


@contender("neighbours", "faiss", float32_only=True)
def _(X, Y):
    if X.shape[1] <= 4:
        pytest.skip("a flat search is far behind at this width")
    return need("faiss").knn(X, Y, N_NEIGHBORS)[1]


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


# within(words) -> i, j


@contender("within", "fastclust")
def _(words):
    return fc.pairs_within(words, 1, metric="levenshtein")[:2]


# minhash(sets) -> a function from two sets' numbers to their estimated similarity


@contender("minhash", "fastclust")
def _(sets):
    signatures = fc.lsh.minhash(sets, 128)
    return lambda i, j: np.mean(signatures[i] == signatures[j])


@contender("minhash", "rensa")
def _(sets):
    sketches = need("rensa").RMinHash.from_token_sets(sets, 128, 0)
    return lambda i, j: sketches[i].jaccard(sketches[j])


# dedupe(sets) -> whether each is like an earlier one. rensa gets our bands, and so our recall, but verifies
# nothing.


@contender("dedupe", "fastclust")
def _(sets):
    labels = fc.lsh.cluster(sets, THRESHOLD)
    return np.diff(np.maximum.accumulate(labels), prepend=-1) == 0


@contender("dedupe", "rensa")
def _(sets):
    rensa, (n_bands, width) = need("rensa"), choose_bands(THRESHOLD, 0.99, 160)
    sketches = rensa.RMinHash.digest_matrix_from_token_sets(sets, n_bands * width, 0)
    return np.array(
        rensa.RMinHashLSH(THRESHOLD, n_bands * width, n_bands).insert_matrix_and_query_duplicate_flags(
            sketches
        )
    )
