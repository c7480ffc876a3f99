"""MinHash (Broder, 1997) and SimHash (Charikar, 2002)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri

from fastclust.kernels.shuffle import random_word
from fastclust.lsh.sets import as_sets
from fastclust.lsh.tokens import hash_tokens, offsets_of
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Csr, Seed
from fastclust.runtime.compiler import kernel
from fastclust.runtime.memory import require_memory
from fastclust.runtime.settings import config
from fastclust.runtime.threads import map_ranges
from fastclust.simd.access import load, scratch, store
from fastclust.simd.target import LANES
from fastclust.simd.vector import minimum, splat

_ROWS_AT_ONCE = 4096


def minhash(sets: Any, n_hashes: int = 128, *, rng: Seed = 0) -> Array:
    """Sketch sets so that the share of equal columns estimates their Jaccard similarity.

    Every token counts, and one seed gives the same signatures in every process.

    Parameters
    ----------
    sets : sequence of sets, or a matrix
        Tokens are strings, bytes, integers or tuples of them. A row's tokens are its non-zero columns,
        so rows of measurements with few zeros are refused: sketch those with `simhash`.
    n_hashes : int
    rng : int or numpy.random.Generator

    Returns
    -------
    uint32 array of shape (len(sets), n_hashes)

    Examples
    --------
    >>> import fastclust as fc
    >>> a, b = fc.lsh.minhash([set(range(1000)), set(range(500, 1500))], 1000)
    >>> round(float((a == b).mean()), 1)
    0.3
    """
    checked = as_sets(sets, "sets")
    n_hashes = checks.as_count(n_hashes, "n_hashes")
    offsets = offsets_of(checked)
    require_memory(4 * len(offsets) * n_hashes, "the signatures", "sketch a slice of the sets at a time")
    signatures = np.empty((len(offsets) - 1, n_hashes), np.uint32)
    sketch_sets(checked, offsets, n_hashes, checks.as_generator(rng), signatures.__setitem__)
    return signatures


def sketch_sets(
    sets: list[Any] | Csr,
    offsets: Array,
    n_hashes: int,
    rng: np.random.Generator,
    take: Callable[[slice, Array], None],
    kept: Array | None = None,
) -> None:
    """Compute MinHash signatures, and call ``take(rows, signatures)`` for each slice of rows.

    If `kept` is given, the tokens' hashes are written to it.
    """
    draws = rng.integers(2**63, size=1 + n_hashes)
    key = draws[0]
    n_padded = n_hashes + (-n_hashes % (4 * LANES))
    factors = np.resize(draws[1:] | 1, n_padded).astype(np.int32)

    def sketch(start: int, stop: int) -> None:
        first, last = offsets[start], offsets[stop]
        hashes = np.empty(last - first, np.int64) if kept is None else kept[first:last]
        hash_tokens(sets, start, stop, hashes)
        signatures = np.empty((stop - start, len(factors)), np.int32)
        _least_hashes(hashes, offsets[start : stop + 1] - first, np.uint64(key), factors, signatures)
        take(slice(start, stop), signatures[:, :n_hashes].view(np.uint32))

    n_sets = len(offsets) - 1
    if n_sets:
        # Reading Python's sets holds the GIL and takes most of the time, so more threads would only wait.
        with config(n_threads=None if isinstance(sets, Csr) else 1):
            map_ranges(sketch, n_sets, 100 + offsets[-1] / n_sets * (60 + n_hashes / 10))


@kernel
def _least_hashes(hashes: Array, offsets: Array, key: np.uint64, factors: Array, signatures: Array) -> None:
    """Fill each set's signature with the least value that each hash function takes on its tokens.

    A function is ``low * factor + high``, from the two halves of a token's random word, so all 64 bits count.
    """
    longest = 0
    for row in range(signatures.shape[0]):
        longest = max(longest, offsets[row + 1] - offsets[row])
    halves = scratch(np.int32, longest, 2)
    for row in range(signatures.shape[0]):
        size = offsets[row + 1] - offsets[row]
        for token in range(size):
            word = random_word(key, hashes[offsets[row] + token])
            halves[token, 0], halves[token, 1] = word, word >> np.uint64(32)
        for first in range(0, factors.shape[0], 2 * LANES):
            left = load(factors, first)
            right = load(factors, first + LANES)
            token = 0
            least_left = least_right = splat(np.int32(2**31 - 1))
            while token < size:
                low = halves[token, 0]
                high = halves[token, 1]
                token += 1
                least_left = minimum(least_left, left * low + high)
                least_right = minimum(least_right, right * low + high)
            store(signatures, (row, first), least_left)
            store(signatures, (row, first + LANES), least_right)


def simhash(X: Any, n_bits: int = 256, *, rng: Seed = 0) -> Array:
    """Sketch directions so that the share of unequal bits estimates their angle over pi.

    Each bit is the side of a random hyperplane. One seed gives the same hyperplanes in every process.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
    n_bits : int
    rng : int or numpy.random.Generator

    Returns
    -------
    bool array of shape (n_rows, n_bits)
        Compare rows with ``metric="hamming"``, or shrink them with `numpy.packbits`.

    Examples
    --------
    >>> import fastclust as fc
    >>> a, b = fc.lsh.simhash([[1, 0], [0, 1]], 2000)
    >>> round(float((a != b).mean()), 1)
    0.5
    """
    rows = checks.as_matrix(X, "X", allow_empty=True)
    n_bits = checks.as_count(n_bits, "n_bits")
    checks.require_finite(X=rows)
    require_memory(rows.shape[0] * n_bits, "the bits", "sketch a slice of X at a time")
    bits = np.empty((rows.shape[0], n_bits), bool)
    sketch_directions(rows, n_bits, checks.as_generator(rng), bits.__setitem__)
    return bits


def sketch_directions(
    X: Array | Csr, n_bits: int, rng: np.random.Generator, take: Callable[[slice, Array], None]
) -> None:
    """Compute SimHash bits, and call ``take(rows, bits)`` for each slice of rows.

    A feature's weights are a hash of its index, so those of unused features are never computed.
    """
    features = np.arange(X.shape[1])
    matrix = X
    if isinstance(X, Csr):
        features, columns = np.unique(X.indices, return_inverse=True)
        matrix = X._replace(indices=columns, shape=(X.shape[0], len(features))).to_scipy()
    require_memory(8 * len(features) * n_bits, "the hyperplanes", "use fewer bits or features")
    planes = np.empty((len(features), n_bits))
    _uniforms(np.uint64(rng.integers(2**63)), features.astype(np.int64), planes)
    map_ranges(
        lambda start, stop: ndtri(planes[start:stop], out=planes[start:stop]), len(planes), 20 * n_bits
    )
    for start in range(0, X.shape[0], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        take(rows, matrix[rows] @ planes > 0)


@kernel
def _uniforms(key: np.uint64, features: Array, out: Array) -> None:
    """Fill each feature's row of `out` with uniform numbers strictly between 0 and 1."""
    for row in range(out.shape[0]):
        stream = random_word(key, features[row])
        for bit in range(out.shape[1]):
            out[row, bit] = ((random_word(stream, bit) >> np.uint64(12)) + 0.5) * 2.0**-52
