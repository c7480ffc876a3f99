"""Orders in which neighbouring rows are near each other. They affect speed, never results."""

import numpy as np

from fastclust.kernels.int8_screen import HINT_BITS
from fastclust.kernels.sorting import order_by_key
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.runtime.magnitudes import SMALLEST_SAFE_LENGTH
from fastclust.runtime.threads import map_ranges

_KEY_BITS = 18  # the counts of more keys would not stay in cache
_SAMPLE = 1000


def order_by_cluster(labels: Array, hints: Array, n_clusters: int) -> Array:
    """Order rows by label, and then by as many leading bits of their hints as fit in the key."""
    room = min(2**_KEY_BITS, 8 * len(labels)) // n_clusters
    n_bits = min(HINT_BITS, max(room, 1).bit_length() - 1)
    keys = (labels << n_bits) | (hints >> (HINT_BITS - n_bits))
    return order_by_key(keys, n_clusters << n_bits)


def order_by_position(X: Array) -> Array:
    """Order rows of a few features along a Z-order curve, through a grid that covers all but outliers."""
    n_rows, n_features = X.shape
    n_bits = max(min(_KEY_BITS, n_rows.bit_length()) // n_features, 1)
    sample = np.sort(X[:: 1 + n_rows // _SAMPLE].astype(np.float64), axis=0)
    low, high = sample[len(sample) // 500], sample[-1 - len(sample) // 500]
    cells = np.arange(2**n_bits, dtype=np.int32)
    interleaved = np.bitwise_or.reduce([((cells >> bit) & 1) << (bit * n_features) for bit in range(n_bits)])
    keys = np.empty(n_rows, np.int32)
    per_unit = 2**n_bits / max((high - low).max(), SMALLEST_SAFE_LENGTH)

    def fill_keys(start: int, stop: int) -> None:
        _z_order(X[start:stop], low, per_unit, interleaved, keys[start:stop])

    map_ranges(fill_keys, n_rows, 2 * n_features)
    return order_by_key(keys, 1 << (n_bits * n_features))


@kernel
def _z_order(X: Array, low: Array, per_unit: float, interleaved: Array, keys: Array) -> None:
    last = interleaved.shape[0] - 1.0
    for i in range(X.shape[0]):
        key = 0
        for feature in range(X.shape[1]):
            cell = int(min(max((X[i, feature] - low[feature]) * per_unit, 0.0), last))
            key |= interleaved[cell] << feature
        keys[i] = key
