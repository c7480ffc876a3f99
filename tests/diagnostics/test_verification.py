import numpy as np
import pytest

import fastclust as fc
from fastclust.backends import numba as numba_backend
from fastclust.cluster.agglomerative import merges
from fastclust.diagnostics.hostile import hostile

DATA = np.random.default_rng(0).random((500, 6), np.float32)


def test_every_built_backend_passes():
    report = fc.verify()
    assert report.ok, report
    assert {check.backend for check in report.checks} == set(fc.available_backends()) - {"reference"}
    kernels = {check.kernel for check in report.checks}
    assert {"assign", "kmeans", "linkage", "kmedoids", "lsh", "graph", "powerlaw", "silhouette"} < kernels


def test_users_awkward_data_raises_no_false_alarm(kind):
    report = fc.verify("numba", data=hostile(kind, 16, 3, np.dtype(np.float64), 0))
    assert report.ok, report


def break_nearest(monkeypatch):
    """Ties go to the last centre."""
    right = numba_backend.nearest

    def nearest(centers, *options):
        def search(X, labels, distances):
            valid = right(centers[::-1].copy(), *options)(X, labels, distances)
            labels[:] = len(centers) - 1 - labels
            return valid

        return search

    monkeypatch.setattr(numba_backend, "nearest", nearest)


def break_fill_block(monkeypatch):
    right = numba_backend.fill_block
    monkeypatch.setattr(
        numba_backend, "fill_block", lambda X, Y, *rest: right(X, Y * Y.dtype.type(1.001), *rest)
    )


BREAKAGES = {
    "assign": break_nearest,
    "pairwise_distances": break_fill_block,
    "diameter": lambda monkeypatch: monkeypatch.setattr(numba_backend, "farthest_pairs", lambda *_: 1 / 0),
    "linkage": lambda monkeypatch: monkeypatch.setattr(
        merges, "_lift_parents", lambda found, _: found.values.fill(1)
    ),
    "powerlaw.edges": lambda monkeypatch: monkeypatch.setattr(
        numba_backend, "shuffle_buckets", lambda *_: None
    ),
}


@pytest.mark.parametrize("kernel", BREAKAGES)
def test_a_broken_kernel_is_caught(kernel, monkeypatch):
    BREAKAGES[kernel](monkeypatch)
    report = fc.verify("numba", data=DATA[:, :2].round(1))
    assert not report.ok
    assert kernel in {check.kernel for check in report.checks if check.mismatches}
    assert "MISMATCH" in str(report)


def test_bad_data_is_an_error_and_not_a_mismatch():
    with pytest.raises(ValueError, match=r"data contains NaN.* row 1"):
        fc.verify(data=[[1], [np.nan]])
