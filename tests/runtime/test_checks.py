"""What every public function makes of odd and of bad input."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastclust as fc
from fastclust.runtime.checks import as_rows

CALLS = {
    "assign": lambda X, **options: fc.assign(X, np.ones((1, 2), np.float32), **options).distances,
    "pairwise_distances": fc.pairwise_distances,
    "diameter": fc.diameter,
    "cluster_diameters": lambda X, **options: fc.cluster_diameters(X, np.arange(len(X)) // 1500, **options),
    "kmeans": lambda X, **options: fc.kmeans(X, 1, **options).centers,
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
ROWS = np.array([[0.0, 0], [6, 8]])
FORMS = {
    "list": ROWS.tolist(),
    "read-only": np.frombuffer(ROWS.tobytes()).reshape(2, 2),
    "unaligned": np.frombuffer(b"." + ROWS.tobytes(), offset=1).reshape(2, 2),
    "big-endian": ROWS.astype(">f8"),
    "fortran": np.asfortranarray(ROWS),
    "reversed": ROWS[::-1].copy()[::-1],
    "object": ROWS.astype(object),
    "int64": ROWS.astype(np.int64),
    "masked": np.ma.array(ROWS),
    "pandas": pd.DataFrame({"a": pd.array([0, 6], "Int64"), "b": [0.0, 8]}),
    "polars": pl.DataFrame({"a": [0, 6], "b": [0.0, 8]}),
}


@every_call
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_array(call, form):
    np.testing.assert_array_equal(call(FORMS[form]), call(ROWS))


@pytest.mark.parametrize(
    "given", ["?", "i1", "u1", "i2", "u2", "f2", "f4", ">f4", "i4", "u4", "i8", "f8", "g"]
)
def test_compute_dtype(given):
    narrow = given in ("?", "i1", "u1", "i2", "u2", "f2", "f4", ">f4")
    assert fc.pairwise_distances(ROWS.astype(given)).dtype == (np.float32 if narrow else np.float64)


@every_call
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("n", "row"), [(1, 0), (3, 1), (1501, 1500), (2000, 1234)])
def test_bad_values_name_their_row(call, bad, n, row, metric, dtype, fast_backend):
    X = np.random.default_rng(0).random((n, 2)).astype(dtype)
    X[row:, 1] = bad
    with pytest.raises(ValueError, match=f"X contains NaN.* row {row}$"):
        call(X, metric=metric, backend=fast_backend)


@every_call
@pytest.mark.parametrize(
    "X",
    [
        [[1, 2], [None, 3]],
        np.ma.array(ROWS, mask=[[0, 0], [0, 1]]),
        pd.DataFrame({"a": pd.array([0, None], "Int64"), "b": [True, False]}),
        pd.DataFrame({"a": [0, "six"], "b": [0, 8]}),
    ],
)
def test_missing_values_name_their_row(call, X):
    with pytest.raises((ValueError, TypeError), match=r"X .* row 1"):
        call(X)


@every_call
@pytest.mark.parametrize("X", [[1, 2], [[1, 2], [3]], [[]], [["a", "b"]], [[1j, 2]], np.ones((2, 2, 2))])
def test_what_is_not_a_matrix_of_numbers(call, X):
    with pytest.raises((ValueError, TypeError), match=r"^X "):
        call(X)


@pytest.mark.parametrize(
    "call", [lambda X, **options: fc.assign(X[:1], X[1:], **options), *list(CALLS.values())[1:]]
)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_out_of_range_are_refused(call, scale, backend):
    with pytest.raises(ValueError, match="overflow or underflow"):
        call(ROWS * scale, backend=backend)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_cosine_takes_any_magnitude(scale, backend):
    X = np.array([[3, 4], [4, 3]]) * scale
    assert fc.diameter(X, metric="cosine", backend=backend).distance == pytest.approx(0.04)


def test_contiguous_floats_are_not_copied():
    assert np.shares_memory(as_rows(ROWS, "X"), ROWS)
    assert ROWS.flags.writeable


@pytest.mark.parametrize("name", ["assign", "diameter", "kmeans"])
def test_no_matrix_is_held(name):
    X = np.random.default_rng(0).standard_normal((50_000, 16), np.float32)
    call = {
        "assign": lambda: fc.assign(X, X[:999]),
        "diameter": lambda: fc.diameter(X),
        "kmeans": lambda: fc.kmeans(X, 500, max_iter=3),
    }[name]
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * X.nbytes
