"""The cases, checks and contenders for power-law matrices."""

import numpy as np
from scipy.sparse import csr_array

import fastclust as fc
from bench.contenders import CONTENDERS, contender
from bench.jobs import Case

CASES = [
    Case("power-law matrix", "330k edges", lambda: (1.3, 2000, 60), 5),
    Case("power-law matrix", "4.6M edges", lambda: (1.3, 21_000, 44), 5),
    Case("power-law matrix", "47M edges", lambda: (1.3, 120_000, 54), 5, is_long=True),
]


def check_matrix(A, *parameters, exact):
    assert A.has_canonical_format
    for axis in (0, 1):
        found = np.unique(A.sum(axis=axis), return_counts=True)
        np.testing.assert_array_equal(found, fc.powerlaw.distribution(*parameters))


CHECKS = {"power-law matrix": check_matrix}


@contender("power-law matrix", "fastclust")
def _(*parameters):
    return fc.powerlaw.matrix(*parameters, rng=0)


@contender("power-law matrix", "NumPy with SciPy")
def _(*parameters):
    distribution = fc.powerlaw.distribution(*parameters)
    source, target = CONTENDERS["edges"]["NumPy"].run(distribution)
    return csr_array((np.ones(len(source), np.int64), (source, target)), shape=[distribution.n_vertices] * 2)
