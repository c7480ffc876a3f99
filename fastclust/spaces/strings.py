"""Strings under edit distance."""

import numpy as np

from fastclust.kernels.edits import Strings, fill_edits
from fastclust.runtime.checks import Array
from fastclust.spaces.base import Space


class Edits(Space):
    """Code points are renumbered to the alphabet in use."""

    least_height = 48

    def __init__(self, X: list[str], Y: list[str]) -> None:
        both = X if Y is X else X + Y
        lengths = np.fromiter(map(len, both), np.intp, len(both))
        points = np.frombuffer("".join(both).encode("utf-32-le", "surrogatepass"), "<u4")
        numbers = np.zeros(int(points.max(initial=0)) + 1, np.int32)
        numbers[points] = 1
        numbers = numbers.cumsum(dtype=np.int32)
        letters, offsets, self.n_letters = (
            numbers[points],
            np.concatenate([[0], lengths.cumsum()]),
            int(numbers[-1]) + 1,
        )
        self.n_rows, self.n_columns, first_column = len(X), len(Y), len(both) - len(Y)
        self.rows, self.columns = Strings(letters, offsets), Strings(letters, offsets[first_column:])
        self.sizes, self.n_words = (
            lengths[: len(X)],
            np.minimum((lengths[first_column:] + 31) // 32, 2**15 - 1).astype(np.int16),
        )
        self.is_short = self.n_words.max(initial=0) <= 1
        self.pair_cost = 1 + self.sizes.sum() / max(len(X), 1) * self.n_words.sum() / max(len(Y), 1) / 4
        if self.pair_cost > 300:
            self.least_height = 4

    def fill(self, top: int, left: int, out: Array) -> None:
        order = (
            np.arange(out.shape[1])
            if self.is_short
            else self.n_words[left : left + out.shape[1]].argsort(kind="stable")
        )
        fill_edits(self.rows, top, self.columns, left, order, self.n_letters, out)
