"""Sets of tokens as 64-bit hashes, which are the same in every process."""

import array
import numbers
from itertools import chain
from typing import Any

import numpy as np

from fastclust.kernels.shuffle import random_word
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.compiler import kernel
from fastclust.simd.access import load_word
from fastclust.simd.vector import lowest_bit


def offsets_of(sets: list[Any] | Csr) -> Array:
    """Where each set's tokens begin, and the last end."""
    if isinstance(sets, Csr):
        return sets.indptr
    return np.concatenate([[0], np.fromiter(map(len, sets), np.int64, len(sets)).cumsum()])


def hash_tokens(sets: list[Any] | Csr, start: int, stop: int, out: Array) -> None:
    """Hash each token of some sets once. All strings and all integers each take a short way."""
    if isinstance(sets, Csr):
        return _hash_integers(sets.indices[sets.indptr[start] : sets.indptr[stop]].astype(np.int64), out)
    some = sets[start:stop]
    try:
        text = "\0".join(map("\0".join, filter(None, some))).encode("utf-8", "surrogatepass")
        if _hash_words(np.frombuffer(text + bytes(9), np.uint8), out) == len(out):  # else a token holds a NUL
            return None
    except TypeError:
        try:
            return _hash_integers(
                np.frombuffer(array.array("q", list(chain.from_iterable(some))), np.int64), out
            )
        except (TypeError, OverflowError):
            pass
    out[:] = [_hash_one(token, row) for row, tokens in enumerate(some, start) for token in tokens]
    return None


def _hash_one(token: Any, row: int) -> int:
    out = np.empty(1, np.int64)
    if isinstance(token, numbers.Integral) and -(2**63) <= int(token) < 2**63:
        _hash_integers(np.array([token], np.int64), out)
        return int(out[0])
    if isinstance(token, str):
        text = token.encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
    elif isinstance(token, tuple):  # no UTF-8 starts with the byte 255
        text = b"\xff" + repr([_hash_one(part, row) for part in token]).encode()
    elif isinstance(token, bytes | numbers.Integral):
        text = b"\xff" + repr(bytes(token) if isinstance(token, bytes) else int(token)).encode()
    else:
        raise TypeError(
            f"tokens must be strings, bytes, integers or tuples of them, but item {row} has {token!r}"
            + (
                "; compare rows of measurements with metric='cosine'"
                if isinstance(token, numbers.Real)
                else ""
            )
        )
    _hash_words(np.frombuffer(text + bytes(9), np.uint8), out)
    return int(out[0])


@kernel
def _hash_integers(values: Array, out: Array) -> None:
    for at in range(values.shape[0]):
        out[at] = random_word(np.uint64(1), values[at])


@kernel
def _hash_words(text: Array, out: Array) -> int:
    """Hash NUL-terminated words, which eight more NULs follow, eight bytes at a time.

    Returns how many there are.
    """
    at = n_words = 0
    while at < text.shape[0] - 8:
        state, length = np.uint64(2), 8
        while length == 8:
            chunk = load_word(text, at)
            zeros = (chunk - 0x0101010101010101) & ~chunk & -0x7F7F7F7F7F7F7F80
            length = lowest_bit(zeros) >> 3
            state = random_word(state ^ np.uint64(chunk & ((zeros & -zeros) >> 7 & 2**57 - 1) - 1), 1)
            at += length
        if n_words < out.shape[0]:
            out[n_words] = state
        at, n_words = at + 1, n_words + 1
    return n_words
