"""A keyed permutation of ``range(size)``, any of whose values can be computed alone.

It is a Feistel network on a number's high and low digits. The few values that land beyond `size` go round
again, as in Black and Rogaway (2002).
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
    n_high: int  # the values that the high digit takes
    keys: Array  # uint32, one for each round


def permutation_of(size: int, keys: Array) -> Permutation:
    """The permutation of fewer than 2**62 items that these keys stand for."""
    low_bits = max((size.bit_length() + 1) // 2, _FEWEST_BITS)
    return Permutation(size, low_bits, max(-(-size >> low_bits), 2**_FEWEST_BITS), keys)


@helper
def _mix(digit: np.uint32, key: np.uint32) -> np.uint32:
    """Every step is cut to 32 bits, so that LLVM can use lanes of that width."""
    word = np.uint32(np.uint32(digit ^ key) * np.uint32(0x9E3779B1))
    word = np.uint32(np.uint32(word ^ word >> np.uint32(16)) * np.uint32(0x7FEB352D))
    word = np.uint32(np.uint32(word ^ word >> np.uint32(15)) * np.uint32(0x846CA68B))
    return np.uint32(word ^ word >> np.uint32(16))


@kernel
def permute(permutation: Permutation, values: Array) -> None:
    """Replace each int64 value by its image."""
    size, low_bits, keys = permutation.size, permutation.low_bits, permutation.keys
    n_high, mask = np.uint32(permutation.n_high), np.uint32((1 << low_bits) - 1)
    highs, lows, places = scratch(np.uint32, _BATCH), scratch(np.uint32, _BATCH), scratch(np.intp, _BATCH)
    for start in range(0, values.shape[0], _BATCH):
        count = min(_BATCH, values.shape[0] - start)
        for at in range(count):
            highs[at], lows[at] = values[start + at] >> low_bits, values[start + at] & mask
            places[at] = start + at
        while count:
            for round_ in range(0, N_ROUNDS, 2):
                first, second = keys[round_], keys[round_ + 1]
                for at in range(count):
                    step = np.uint32(np.uint64(_mix(lows[at], first)) * np.uint64(n_high) >> np.uint64(32))
                    high = np.uint32(highs[at] + step)
                    highs[at] = high = min(high, np.uint32(high - n_high))
                    lows[at] = lows[at] + _mix(high, second) & mask
            n_beyond = 0
            for at in range(count):
                values[places[at]] = image = np.int64(highs[at]) << low_bits | np.int64(lows[at])
                if image >= size:
                    highs[n_beyond], lows[n_beyond], places[n_beyond] = highs[at], lows[at], places[at]
                    n_beyond += 1
            count = n_beyond
