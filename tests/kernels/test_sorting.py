import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastclust.kernels.sorting import order_by_key, sort_pairs


@pytest.mark.parametrize(("n_items", "n_keys"), [(0, 1), (50, 1), (50, 400), (1000, 7)])
def test_order_by_key_is_a_stable_argsort(n_items, n_keys):
    keys = np.random.default_rng(0).integers(n_keys, size=n_items, dtype=np.int32)
    assert_array_equal(order_by_key(keys, n_keys), keys.argsort(kind="stable"))


@pytest.mark.parametrize("step_size", [7, 1000])
def test_pairs_are_sorted_with_their_values(step_size):
    i, j = np.random.default_rng(0).integers(12, size=(2, 300))
    values, order = np.arange(300.0), np.lexsort((j, i))
    expected = i[order], j[order], values[order]
    sort_pairs(i, j, values, 12, step_size)
    assert_array_equal((i, j, values), expected)
