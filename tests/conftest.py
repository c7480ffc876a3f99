import os

import numpy as np
import pytest

import fastclust as fc
from fastclust.diagnostics.hostile import KINDS


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture(params=list(KINDS))
def kind(request):
    return request.param


@pytest.fixture(params=["euclidean", "sqeuclidean", "cosine"])
def metric(request):
    return request.param


def built(name):
    if name not in fc.available_backends():
        assert os.environ.get("FASTCLUST_REQUIRE_C") != "1"
        pytest.skip("the C extension is not built")
    return name


@pytest.fixture(params=["numba", "c", "reference"])
def backend(request):
    return built(request.param)


@pytest.fixture(params=["numba", "c"])
def fast_backend(request):
    return built(request.param)


@pytest.fixture
def assert_close(metric):
    """Hold distances to the promised accuracy."""

    def check(actual, expected):
        actual = np.asarray(actual)
        slack = 8 * np.finfo(actual.dtype).eps if metric == "cosine" else 0
        np.testing.assert_allclose(
            actual, expected, rtol=1e-4 if actual.dtype == np.float32 else 1e-10, atol=slack
        )

    return check
