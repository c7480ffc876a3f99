"""Every screen and every way of pruning, forced on the same inputs."""

import math

import numpy as np
import pytest

import fastclust as fc
from fastclust.cluster.kmeans import in_memory_state
from fastclust.cluster.kmeans.pruning import block_bounds as by_blocks
from fastclust.cluster.kmeans.pruning.block_bounds import BlockBounds, FirstSearch
from fastclust.cluster.kmeans.pruning.exhaustive import Exhaustive
from fastclust.cluster.kmeans.pruning.row_bounds import RowBounds
from fastclust.diagnostics.hostile import SHAPES, hostile
from fastclust.kernels import int8_screen as search
from fastclust.kernels.row_orders import order_by_position
from fastclust.runtime.checks import read_only

pytestmark = pytest.mark.filterwarnings("ignore:only .* clusters exist")


def with_little_memory(data, exact_centers, labels):
    """Blocks are then wide, and most are packed afresh each time."""
    data.spare_bytes = by_blocks.BYTES_PER_ROW * data.n_rows + data.X.size + 12 * len(exact_centers) + 200
    return FirstSearch(data, exact_centers, labels)


LABELLERS = {
    "exhaustive": lambda *state: Exhaustive(*state, "numba"),
    "margins": RowBounds,
    "blocks by cluster": FirstSearch,
    "blocks by position": lambda data, *state: BlockBounds(
        data, *state, order_by_position(read_only(data.X[:, :3].copy()))
    ),
    "blocks in little memory": with_little_memory,
}


@pytest.fixture(params=["floats", "bytes by pairs", "bytes by shortlist"])
def screen(request, monkeypatch):
    monkeypatch.setattr(search, "MAX_COST_RATIO", 0.0 if request.param == "floats" else math.inf)
    monkeypatch.setattr(by_blocks, "_MOST_CENTERS_BY_PAIRS", math.inf if "pairs" in request.param else 0)


def force(monkeypatch, name):
    monkeypatch.setattr(in_memory_state, "choose_labeller", lambda *state: LABELLERS[name](*state[:3]))


@pytest.mark.usefixtures("screen")
def test_numba_assign_equals_reference(kind, dtype):
    for n, d, k in [*SHAPES, (40, 300, 9)]:
        X, centers = np.split(hostile(kind, n + k, d, dtype), [n])
        assert (
            fc.assign(X, centers, backend="numba").labels.tolist() == fc.reference.assign(X, centers).labels
        )


@pytest.mark.usefixtures("screen")
@pytest.mark.parametrize("d", [3, 4, 64, 127, 128, 129, 700])
def test_rows_that_would_overflow_the_byte_sums(d):
    """All signs agree, so that products are as large as lengths allow; or one pair holds everything."""
    rng = np.random.default_rng(d)
    flat, spikes = (
        np.ones((30, d)) + 0.02 * rng.standard_normal((30, d)),
        np.eye(d)[:20] + np.eye(d, k=1)[:20],
    )
    rows = np.concatenate([flat, -flat, spikes, -spikes, 1e25 * flat[:2], 1e-25 * flat[:2]])
    X, centers = rows * (1 + 0.01 * rng.standard_normal(rows.shape)), rows
    assert fc.assign(X, centers).labels.tolist() == fc.reference.assign(X, centers).labels


@pytest.mark.usefixtures("screen")
def test_rows_that_would_overflow_32_bit_sums():
    signs = np.array([1, -1, 0.5, -0.5], np.float32)[:, None]
    centers = np.ones(200_000, np.float32) * signs
    assert fc.assign(1.01 * centers[[1, 0, 3, 2] * 2], centers).labels.tolist() == [1, 0, 3, 2] * 2


@pytest.mark.usefixtures("screen")
def test_numba_lloyd_equals_reference(kind, dtype, monkeypatch):
    for n, d, k in [(1, 1, 1), (70, 2, 7), (50, 19, 9)]:
        X, start = np.split(hostile(kind, n + k, d, dtype), [n])
        expected = fc.reference.kmeans(X, k, init=start, max_iter=8)
        for name in LABELLERS:
            force(monkeypatch, name)
            fit = fc.kmeans(X, k, init=start, max_iter=8)
            assert (fit.labels.tolist(), fit.centers.tolist()) == (expected.labels, expected.centers), name


@pytest.mark.usefixtures("screen")
@pytest.mark.parametrize(("n", "d", "k"), [(9001, 2, 70), (3001, 33, 150)])
def test_long_fits_agree(n, d, k, kind, dtype, monkeypatch):
    X, start = np.split(hostile(kind, n + k, d, dtype), [n])
    fits = []
    for name in LABELLERS:
        force(monkeypatch, name)
        fits.append(tuple(fc.kmeans(X, k, init=start, tol=0, max_iter=30)))
        np.testing.assert_equal(fits[-1], fits[0], err_msg=name)


def test_the_default_schedule_does_not_depend_on_the_screen(monkeypatch):
    X, fits = hostile("noise", 9000, 40, np.float32), []
    for max_cost_ratio in (0.0, math.inf):
        monkeypatch.setattr(search, "MAX_COST_RATIO", max_cost_ratio)
        fits.append(tuple(fc.kmeans(X, 200, rng=0)))
    np.testing.assert_equal(*fits)
