"""A keyed permutation of ``range(size)``, any of whose values can be computed alone.

It is a Feistel network on a number's high and low digits. The few values that land beyond `size` are
permuted again until they are in range: the cycle walking of Black and Rogaway (2002).
"""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.simd.access import scratch

N_ROUNDS = 10
_FEWEST_BITS = 5  # in a digit; a narrower network mixes poorly
_BATCH = 1024


class Permutation(NamedTuple):
    size: int
    low_bits: int
    n_high: int  # how many values the high digit can take
    keys: Array  # uint32, one for each round


def permutation_of(size: int, keys: Array) -> Permutation:
    """The permutation of fewer than 2**62 items that these keys stand for."""
    low_bits = max((size.bit_length() + 1) // 2, _FEWEST_BITS)
    n_high = -(-size >> low_bits)  # size / 2**low_bits, rounded up
    return Permutation(size, low_bits, max(n_high, 2**_FEWEST_BITS), keys)


@helper
def _mix(digit: np.uint32, key: np.uint32) -> np.uint32:
    """The round function, a multiply-xorshift hash. Steps are cut to 32 bits, for 32-bit SIMD lanes."""
    word = np.uint32(np.uint32(digit ^ key) * np.uint32(0x9E3779B1))
    word = np.uint32(np.uint32(word ^ (word >> np.uint32(16))) * np.uint32(0x7FEB352D))
    word = np.uint32(np.uint32(word ^ (word >> np.uint32(15))) * np.uint32(0x846CA68B))
    return np.uint32(word ^ (word >> np.uint32(16)))


@kernel
def permute(permutation: Permutation, values: Array) -> None:
    """Replace each int64 value by its image."""
    size, low_bits, keys = permutation.size, permutation.low_bits, permutation.keys
    n_high = np.uint32(permutation.n_high)
    low_mask = np.uint32((1 << low_bits) - 1)
    highs = scratch(np.uint32, _BATCH)
    lows = scratch(np.uint32, _BATCH)
    positions = scratch(np.intp, _BATCH)
    for start in range(0, values.shape[0], _BATCH):
        count = min(_BATCH, values.shape[0] - start)
        for i in range(count):
            highs[i] = values[start + i] >> low_bits
            lows[i] = values[start + i] & low_mask
            positions[i] = start + i
        while count:
            for round_ in range(0, N_ROUNDS, 2):
                high_key, low_key = keys[round_], keys[round_ + 1]
                for i in range(count):
                    # A multiply and a shift scale the hash to range(n_high) without a division.
                    scaled = np.uint64(_mix(lows[i], high_key)) * np.uint64(n_high)
                    high = np.uint32(highs[i] + np.uint32(scaled >> np.uint64(32)))
                    # This is high % n_high, because a negative difference wraps to a large number.
                    high = min(high, np.uint32(high - n_high))
                    highs[i] = high
                    lows[i] = (lows[i] + _mix(high, low_key)) & low_mask
            n_beyond = 0
            for i in range(count):
                image = (np.int64(highs[i]) << low_bits) | np.int64(lows[i])
                values[positions[i]] = image
                if image >= size:  # keep it for another pass
                    highs[n_beyond], lows[n_beyond], positions[n_beyond] = highs[i], lows[i], positions[i]
                    n_beyond += 1
            count = n_beyond
