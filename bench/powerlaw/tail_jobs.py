"""The cases, contenders and check for the power-law tail fit."""

import warnings
from functools import partial

import numpy as np
import pytest

import fastclust as fc
from bench.harness import Case, contender, need

ALPHA = 2.3


def sample(kind, n, n_bootstrap):
    rng = np.random.default_rng(6)
    return rng.zipf(ALPHA, n) if kind == "discrete" else rng.pareto(ALPHA - 1, n) + 1, n_bootstrap


def case(kind, n, n_bootstrap=0):
    size = f"{n // 10**6}M" if n >= 10**6 else f"{n // 1000}k"
    name = f"{kind}, {size} values" + f", {n_bootstrap} synthetic sets" * bool(n_bootstrap)
    is_long = n * (1 + n_bootstrap) > (10**5 if kind == "discrete" else 10**4)
    return Case("tail", name, partial(sample, kind, n, n_bootstrap), 10, is_long)


CASES = [
    *(case("discrete", n) for n in (1000, 100_000, 10**6)),
    *(case("continuous", n) for n in (1000, 10_000, 100_000)),
    case("discrete", 1000, 100),
    case("discrete", 100_000, 100),
    case("continuous", 1000, 100),
    case("continuous", 10_000, 25),
]

# tail(values, n_bootstrap) -> alpha


@contender("tail", "fastclust")
def _(values, n_bootstrap):
    return fc.powerlaw.fit_tail(values, n_bootstrap=n_bootstrap, rng=0).alpha


@contender("tail", "igraph")
def _(values, n_bootstrap):
    """igraph cannot leave out the bootstrap, so it fits at least one synthetic set too."""
    return need("igraph").power_law_fit(values.tolist(), p_precision=0.5 / max(1, n_bootstrap) ** 0.5).alpha


@contender("tail", "powerlaw")
def _(values, n_bootstrap):
    discrete = values.dtype.kind == "i"
    if n_bootstrap or len(values) > (10**6 if discrete else 1000):
        pytest.skip("powerlaw has no bootstrap, and is quadratic in the distinct values")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return need("powerlaw").Fit(values, discrete=discrete, verbose=0).power_law.alpha


def check_tail(alpha, values, n_bootstrap, *, exact):
    assert alpha == pytest.approx(ALPHA, abs=(6 if exact else 30) / len(values) ** 0.5)


CHECKS = {"tail": check_tail}
