"""What counts as a collection of sets, and what is refused because it would be misread as one."""

from collections.abc import Iterable, Mapping, Set, Sized
from typing import Any

import numpy as np

from fastclust.runtime import checks, items
from fastclust.runtime.checks import Array, Csr

_FULL_SHARE = 2 / 3  # of the cells; unrelated rows this full have a Jaccard similarity of 0.5
_MANY_ROWS = 20  # among so many, a column of zeros is padding rather than a token that they happen to lack


def as_sets(data: Any, name: str) -> list[Any] | Csr:
    """A list of sets of tokens; or a matrix, whose rows' non-zero columns are their tokens."""
    if hasattr(data, "tocsr") or len(getattr(data, "shape", ())) == 2:
        return _as_matrix(data, name)
    collections = items.as_list(data, name, "sets")
    if set(map(type, collections)) <= {set, frozenset}:
        return collections
    for row, item in enumerate(collections):
        if isinstance(item, str | bytes) or not isinstance(item, Iterable):
            raise TypeError(f"{name} must hold sets of tokens, but item {row} is {item!r:.40}")
    sets = [item if isinstance(item, Set) else set(item) for item in collections]
    if _may_be_matrix(collections, sets):
        raise ValueError(
            f"{name} could be lists of tokens, or the rows of a matrix: they have one length, and hold zeros "
            f"among repeated numbers. Pass numpy.array({name}) to compare their non-zero columns, or "
            f"list(map(set, {name})) to compare their values"
        )
    return sets


def _as_matrix(data: Any, name: str) -> Csr:
    matrix = checks.as_csr(data, name)
    checks.require_finite(**{name: matrix})
    # A few documents can fill their own vocabulary, so a small sparse matrix of counts may be full.
    is_small = matrix.shape[0] < _MANY_ROWS
    may_be_counts = hasattr(data, "tocsr") and is_small and matrix.data.min(initial=0) >= 0
    if not may_be_counts and _holds_measurements(matrix):
        raise ValueError(
            f"{name} has few zeros, so its rows would be nearly one set: a row's tokens are its non-zero "
            "columns. For embeddings and other measurements, use metric='cosine' or lsh.simhash. For minhash "
            "signatures, pass the sets themselves, or use pairs_within with metric='hamming'. For rows of "
            f"token ids, pass a set for each row. If the non-zero columns are meant, pass {name} != 0"
        )
    return matrix if matrix.data.all() else checks.as_csr(matrix.to_scipy() != 0, name)


def _holds_measurements(matrix: Csr) -> bool:
    """Whether the rows are mostly non-zero, and hold neither flags nor counts that are mostly 1."""
    values = matrix.data
    n_rows, n_columns = matrix.shape
    if not len(values) or values.min() == values.max():
        return False
    n_used_rows = int(np.count_nonzero(np.diff(matrix.indptr)))
    if n_rows >= _MANY_ROWS and len(values) > n_columns:
        shares = np.bincount(matrix.indices) / n_used_rows
        n_columns = int(np.count_nonzero(shares))
        # Copies of one row also share their columns, but leave the rest of the matrix nearly empty.
        is_full = _chance_similarity(shares) >= 0.5 and shares.sum() >= n_columns / 3
    else:
        is_full = len(values) >= _FULL_SHARE * n_used_rows * n_columns
    are_counts = values.min() > 0 and 2 * np.count_nonzero(values == 1) >= len(values)
    return is_full and (len(values) == n_used_rows * n_columns or not are_counts)


def _chance_similarity(shares: Array) -> float:
    """The Jaccard similarity of unrelated rows, given the share of rows that use each column."""
    in_both = np.square(shares).sum()
    return in_both / (2 * shares.sum() - in_both)


def _may_be_matrix(collections: list[Any], sets: list[Any]) -> bool:
    """Whether these lists would be accepted as an array too, and then mean other sets."""
    if not any(0 in tokens for tokens in sets):
        return False
    if any(isinstance(item, Set | Mapping) or not isinstance(item, Sized) for item in collections):
        return False
    width = len(collections[0])
    if width < 2 or any(len(item) != width for item in collections):
        return False
    if all(len(tokens) == width for tokens in sets) and not all(tokens == {0, 1} for tokens in sets):
        return False
    try:
        return not _holds_measurements(checks.as_csr(collections, "items"))
    except (TypeError, ValueError):  # some tokens are not numbers
        return False
