"""The cases, checks and contenders for generating power-law edges and matrices."""

import numpy as np
from scipy.sparse import csr_array

import fastclust as fc
from bench.harness import CONTENDERS, Case, contender

CASES = [
    Case("edges", "4.6M edges", lambda: (fc.powerlaw.distribution(1.3, 21_000, 44),), 8),
    Case("edges", "47M edges", lambda: (fc.powerlaw.distribution(1.3, 120_000, 54),), 8),
    Case("power-law matrix", "330k edges", lambda: (1.3, 2000, 60), 5),
    Case("power-law matrix", "4.6M edges", lambda: (1.3, 21_000, 44), 5),
    Case("power-law matrix", "47M edges", lambda: (1.3, 120_000, 54), 5, is_long=True),
]


def check_matrix(A, *parameters, exact):
    assert A.has_canonical_format
    for axis in (0, 1):
        found = np.unique(A.sum(axis=axis), return_counts=True)
        np.testing.assert_array_equal(found, fc.powerlaw.distribution(*parameters))


def check_edges(ends, distribution, *, exact):
    for end in ends:
        np.testing.assert_array_equal(np.unique(np.bincount(end), return_counts=True), distribution)


CHECKS = {"edges": check_edges, "power-law matrix": check_matrix}


# edges(distribution) -> source, target


@contender("edges", "fastclust")
def _(distribution):
    return fc.powerlaw.edges(distribution, rng=0)[:2]


@contender("edges", "NumPy")
def _(distribution):
    rng, degrees = np.random.default_rng(0), np.repeat(*distribution)
    ends = [np.repeat(rng.permutation(len(degrees)).astype(np.int32), degrees) for _ in range(2)]
    for end in ends:
        rng.shuffle(end)
    return ends


# power-law matrix(alpha, dmax, n_bins) -> sparse matrix


@contender("power-law matrix", "fastclust")
def _(*parameters):
    return fc.powerlaw.matrix(*parameters, rng=0)


@contender("power-law matrix", "NumPy with SciPy")
def _(*parameters):
    distribution = fc.powerlaw.distribution(*parameters)
    source, target = CONTENDERS["edges"]["NumPy"].run(distribution)
    return csr_array((np.ones(len(source), np.int64), (source, target)), shape=[distribution.n_vertices] * 2)
