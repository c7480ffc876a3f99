"""The cases, checks and contenders for MinHash and for finding near-duplicates."""

import numpy as np

import fastclust as fc
from bench.datasets import texts
from bench.harness import Case, contender, need
from fastclust.lsh.search import choose_bands

THRESHOLD = 0.8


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
    Case("minhash", "20k sets of 100 words", lambda: (token_sets(20_000),), 2),
    Case("dedupe", "1M sets of 100 words", lambda: (token_sets(10**6),), 2, is_long=True),
]


def check_minhash(estimate, sets, *, exact):
    assert abs(np.mean([estimate(i, i + 1) for i in range(8, 5000, 10)]) - 90 / 110) < 0.02


def check_dedupe(is_repeat, sets, *, exact):
    assert is_repeat[9::10].mean() > 0.99
    assert is_repeat.mean() < (0.101 if exact else 0.202)  # rensa flags the earlier of a pair too


CHECKS = {"minhash": check_minhash, "dedupe": check_dedupe}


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
