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

_PADDING = bytes(9)  # a NUL to end the last token, and eight so that a whole word can always be loaded
_LOW_BITS = 0x0101010101010101  # the lowest bit of each byte
_HIGH_BITS = -0x7F7F7F7F7F7F7F80  # the highest bit of each byte, as an int64


def offsets_of(sets: list[Any] | Csr) -> Array:
    """Where each set's tokens begin, followed by where the last set's end."""
    if isinstance(sets, Csr):
        return sets.indptr
    return np.concatenate([[0], np.fromiter(map(len, sets), np.int64, len(sets)).cumsum()])


def hash_tokens(sets: list[Any] | Csr, start: int, stop: int, out: Array) -> None:
    """Hash the tokens of ``sets[start:stop]``, in bulk if all are strings or all are integers."""
    if isinstance(sets, Csr):
        return _hash_integers(sets.indices[sets.indptr[start] : sets.indptr[stop]].astype(np.int64), out)
    some = sets[start:stop]
    try:
        text = "\0".join(map("\0".join, filter(None, some))).encode("utf-8", "surrogatepass")
        n_hashed = _hash_strings(np.frombuffer(text + _PADDING, np.uint8), out)
        if n_hashed == len(out):  # there are more if a token holds a NUL
            return None
    except TypeError:
        try:
            integers = array.array("q", list(chain.from_iterable(some)))
            return _hash_integers(np.frombuffer(integers, np.int64), out)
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
        message = f"tokens must be strings, bytes, integers or tuples of them, but item {row} has {token!r}"
        if isinstance(token, numbers.Real):
            message += "; compare rows of measurements with metric='cosine'"
        raise TypeError(message)
    _hash_strings(np.frombuffer(text + _PADDING, np.uint8), out)
    return int(out[0])


@kernel
def _hash_integers(values: Array, out: Array) -> None:
    for at in range(values.shape[0]):
        out[at] = random_word(np.uint64(1), values[at])


@kernel
def _hash_strings(text: Array, out: Array) -> int:
    """Hash NUL-terminated strings eight bytes at a time, and return how many there are.

    Eight more NULs must follow the last string.
    """
    at = n_strings = 0
    while at < text.shape[0] - 8:
        state = np.uint64(2)
        length = 8
        while length == 8:
            chunk = load_word(text, at)
            # The lowest set bit of `zeros` is the highest bit of the first NUL, if the chunk has one.
            zeros = (chunk - _LOW_BITS) & ~chunk & _HIGH_BITS
            length = lowest_bit(zeros) >> 3
            first_zero = zeros & -zeros
            before_zero = ((first_zero >> 7) & (2**57 - 1)) - 1  # a mask of the bytes before that NUL
            state = random_word(state ^ np.uint64(chunk & before_zero), 1)
            at += length
        if n_strings < out.shape[0]:
            out[n_strings] = state
        at += 1
        n_strings += 1
    return n_strings
