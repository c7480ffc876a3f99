"""The bounds enclose the true value. Their helpers are run here as plain Python, on NumPy's float32."""

import numpy as np
import pytest

from fastclust.kernels import error_bounds as bounds


@pytest.mark.parametrize("n_features", [1, 3, 128, 2000])
@pytest.mark.parametrize("scale", [1e-25, 1e-15, 1, 1e12])
@pytest.mark.parametrize("gap", [0, 1e-6, 1e-3, 1, 30])
def test_bounds_enclose_half_the_squared_distance(n_features, scale, gap):
    rng = np.random.default_rng(n_features)
    rows = scale * rng.standard_normal((50, n_features))
    centers = rows + scale * gap * rng.standard_normal(rows.shape)
    true = ((rows - centers) ** 2).sum(axis=1) / 2

    rows, centers = rows.astype(np.float32), centers.astype(np.float32)
    row_norms, center_norms, products = (
        (left * right).cumsum(axis=1)[:, -1]
        for left, right in [(rows, rows), (centers, centers), (rows, centers)]
    )
    row_terms = bounds.lower_row_term(row_norms, n_features)
    lower = row_terms + bounds.lower_center_term(center_norms / 2, n_features) - products
    center_terms = np.float32([bounds.upper_center_term(norm, n_features) for norm in center_norms])

    assert (lower <= true).all()
    assert (bounds.upper_bound(abs(lower), row_norms, n_features) >= true).all()
    assert (bounds.upper_row_term(row_norms, n_features) + center_terms - products >= true).all()


def test_there_is_no_upper_bound_when_the_error_is_too_large():
    assert bounds.upper_bound(0.0, 0.0, 600_000) == np.inf
