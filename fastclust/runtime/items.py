"""Checks for items that are not rows of numbers: strings and sets."""

from collections.abc import Hashable, Iterable, Sequence, Set
from itertools import chain
from typing import Any

import numpy as np

from fastclust.runtime import checks
from fastclust.runtime.checks import Csr


def as_list(data: Any, name: str, of: str) -> list[Any]:
    """An ordered, one-dimensional collection as a list. `of` says what it should hold, for the error."""
    if isinstance(data, str | bytes | Set) or not isinstance(data, Iterable) or getattr(data, "ndim", 1) != 1:
        raise TypeError(f"{name} must be a sequence of {of}, got {type(data).__name__}")
    return data if type(data) is list else list(data)


def as_strings(data: Any, name: str) -> list[str]:
    """A list of str."""
    strings = as_list(data, name, "strings")
    for row, item in enumerate(strings):
        if not isinstance(item, str):
            raise TypeError(f"{name} must hold strings, but item {row} is {item!r}")
    return strings


def holds_sets(data: Any) -> bool:
    """Whether these are sets, rather than rows of numbers."""
    is_sequence = (
        isinstance(data, Sequence) or getattr(data, "ndim", None) == 1 or type(data).__name__ == "Series"
    )
    return is_sequence and not hasattr(data, "tocsr") and any(isinstance(item, Set) for item in data)


def sets_as_matrices(**collections: Any) -> list[Csr]:
    """One sparse row for each set, over a vocabulary that all the collections share."""
    from scipy.sparse import csr_array

    vocabulary: dict[Hashable, int] = {}
    parts = []
    for name, data in collections.items():
        sets = as_list(data, name, "sets")
        for row, item in enumerate(sets):
            if not isinstance(item, Set):
                raise TypeError(f"{name} must hold sets, but item {row} is {item!r}")
        tokens = np.fromiter(
            (vocabulary.setdefault(token, len(vocabulary)) for token in chain.from_iterable(sets)), np.int32
        )
        indptr = np.cumsum([0, *map(len, sets)])
        parts.append((tokens, indptr))
    n_features = len(vocabulary) + 1  # never zero, even if every set is empty
    matrices = []
    for tokens, indptr in parts:
        matrix = csr_array((np.ones(len(tokens)), tokens, indptr), shape=(len(indptr) - 1, n_features))
        matrices.append(checks.as_csr(matrix, "X"))
    return matrices
