"""Arrays that end where a page does, and offsets beyond 32 bits."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

import fastclust as fc
from fastclust.backends import load_backend
from fastclust.diagnostics.hostile import SHAPES, hostile
from fastclust.runtime.checks import read_only
from fastclust.runtime.plans import ROOT, MatrixPlan

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect and sparse files")


def guarded(array):
    """A copy, after which is a page that cannot be touched."""
    size = (array.nbytes // mmap.PAGESIZE + 1) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    assert (
        ctypes.CDLL(None).mprotect(
            ctypes.c_void_p(memory.ctypes.data + size), ctypes.c_size_t(mmap.PAGESIZE), 0
        )
        == 0
    )
    copy = memory[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def test_at_a_page_boundary_equals_reference(dtype, fast_backend):
    for n, d, k in [*SHAPES, (301, 3, 5), (301, 29, 70)]:
        X, centers = map(guarded, np.split(hostile("noise", n + k, d, dtype), [n]))
        expected = np.array(fc.reference.pairwise_distances(X, centers))
        with fc.config(backend=fast_backend):
            found = fc.assign(X, centers, out=(guarded(np.empty(n, np.int32)), guarded(np.empty(n, dtype))))
            np.testing.assert_array_equal(found.labels, expected.argmin(axis=1))
            matrix = fc.pairwise_distances(X, centers, out=guarded(np.empty((n, k), dtype)))
            np.testing.assert_allclose(matrix, expected, rtol=1e-4)
            assert fc.diameter(X) == fc.diameter(X.copy())
            assert fc.kmeans(X, 1).inertia == fc.kmeans(X.copy(), 1).inertia


@pytest.mark.parametrize(("condensed", "last_pair"), [(True, 2_449_964_999), (False, 4_899_929_999)])
def test_offsets_past_two_to_the_31(condensed, last_pair, backend, tmp_path):
    """Only the last block is computed, into a file that is nearly all hole."""
    n = 70_000
    X, out = (
        read_only(np.arange(n, dtype=np.float32)[:, None]),
        np.memmap(tmp_path / "distances", np.float32, "w+", shape=n * n),
    )
    plan = MatrixPlan(ROOT, condensed, False, np.zeros((1, 8), np.float32), 0.0, 1e-30, 1e38)
    assert load_backend(backend).fill_block(X, X, plan, n - 2, n - 1, n - 64, n, np.asarray(out))
    assert out[last_pair : last_pair + 2].tolist() == [1, 0]
