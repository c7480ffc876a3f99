"""A checksum of rows and weights that depends neither on their chunks nor on the order of reading.

It is the sum, modulo 2**64, of a hash of each value and its position.
"""

import numpy as np

from fastclust.kernels.shuffle import random_word
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import kernel


def checksum_of(first_row: int, rows: Array, weights: Array | None) -> int:
    """What a block of contiguous rows adds to the checksum."""
    checksum = _checksum_of(rows, first_row * rows.shape[1])
    # Weights take positions that no row can reach.
    return checksum if weights is None else checksum + _checksum_of(weights, 2**62 + first_row)


def _checksum_of(values: Array, first_position: int) -> int:
    bits = values.reshape(-1).view(f"u{values.itemsize}")
    return int(_sum_hashes(read_only(bits), first_position))


@kernel
def _sum_hashes(bits: Array, first_position: int) -> np.uint64:
    total = np.uint64(0)
    for i in range(bits.shape[0]):
        total += random_word(np.uint64(bits[i]), first_position + i)
    return total
