"""A prepared index, asked a few questions at a time: (Y, batches of queries) -> indices."""

import functools

import numpy as np
import pytest

import fastclust as fc
from bench import datasets
from bench.harness import Case, contender, need
from bench.neighbors.jobs import N_NEIGHBORS, check_neighbours

N_BATCHES = 20


def batches(name, make, size, goal):
    def arguments():
        X, Y = np.split(make(), [N_BATCHES * size])
        return Y, np.split(X, N_BATCHES), {}

    return Case("index", f"{name}, {N_BATCHES} calls of {size}, k=10", arguments, goal)


CASES = [
    batches("50k patches", functools.partial(datasets.patches, 50_000), 1, 4),
    batches("mnist", datasets.mnist, 1, 4),
    batches("sift", datasets.sift, 1, 2),
    batches("news embeddings", datasets.news_embeddings, 1, 2),
    batches("news embeddings", datasets.news_embeddings, 16, 2),
    batches("mixture 1M x 3", functools.partial(datasets.mixture, 10**6, 3), 200, 2),
]
CHECKS = {
    "index": lambda indices, Y, queries, _, *, exact: check_neighbours(
        indices[:20], np.vstack(queries)[:20], Y, exact=exact
    )
}


def built_once(built, build, Y):
    """The warm-up builds a contender's index, so that only its queries are timed."""
    if build not in built:
        built[build] = build(Y)
    return built[build]


def flat_index(Y):
    index = need("faiss").IndexFlatL2(Y.shape[1])
    index.add(Y)
    return index


@contender("index", "fastclust")
def _(Y, queries, built):
    index = built_once(built, fc.Index, Y)
    return np.vstack([index.query(X, N_NEIGHBORS).indices for X in queries])


@contender("index", "faiss", float32_only=True)
def _(Y, queries, built):
    if Y.shape[1] <= 4:
        pytest.skip("a flat search is far behind at this width")
    index = built_once(built, flat_index, Y)
    return np.vstack([index.search(X, N_NEIGHBORS)[1] for X in queries])


@contender("index", "SciPy")
def _(Y, queries, built):
    if Y.shape[1] > 10:
        pytest.skip("a tree is far behind at this width")
    tree = built_once(built, need("scipy.spatial").KDTree, Y)
    return np.vstack([tree.query(X, N_NEIGHBORS, workers=1)[1] for X in queries])
