import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastclust.kernels.duplicates import find_first_equal

rng = np.random.default_rng(0)
COLLIDING_HASHES = (rng.integers(40, size=200) << 32) - 1  # all probe from the table's last slot
ROWS = rng.integers(4, size=(200, 3), dtype=np.uint64)


@pytest.mark.parametrize(("items", "dtype"), [(COLLIDING_HASHES, np.int32), (ROWS, np.intp)])
def test_each_item_gets_the_first_that_equals_it(items, dtype):
    find_first_equal(items, firsts := np.empty(len(items), dtype))
    assert_array_equal(firsts, [items.tolist().index(item) for item in items.tolist()])
