import numpy as np
import pytest

from tests.hostile import KINDS


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture(params=list(KINDS))
def kind(request):
    return request.param


@pytest.fixture(params=["euclidean", "sqeuclidean", "cosine"])
def metric(request):
    return request.param


@pytest.fixture(params=["numba", "reference"])
def backend(request):
    return request.param


@pytest.fixture(params=["numba"])
def fast_backend(request):
    return request.param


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
