"""Strings under edit distance."""

import threading
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.edit_distance import Strings, fill_edits
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array

_MOST_CELLS_INLINE = 2**33  # of the table of edits: about a tenth of a second
_LANES = 32  # the most strings in a vector, which all take as long as the longest


class Edits(DistanceBlocks):
    """Code points are renumbered to the alphabet in use."""

    least_height = 144

    def __init__(self, X: list[str], Y: list[str]) -> None:
        both = X if Y is X else X + Y
        lengths = np.fromiter(map(len, both), np.intp, len(both))
        points = np.frombuffer("".join(both).encode("utf-32-le", "surrogatepass"), "<u4")
        numbers = np.zeros(int(points.max(initial=0)) + 1, np.int32)
        numbers[points] = 1
        numbers = numbers.cumsum(dtype=np.int32)
        letters, offsets = numbers[points], np.concatenate([[0], lengths.cumsum()])
        self.n_letters = int(numbers[-1]) + 1
        self.n_rows, self.n_columns, first_column = len(X), len(Y), len(both) - len(Y)
        self.rows, self.columns = Strings(letters, offsets), Strings(letters, offsets[first_column:])
        self.sizes, is_long = lengths[: len(X)], lengths.max(initial=0) >= 2**15
        self.like = np.zeros(1, np.int32 if is_long else np.int16)
        self.exact_dtype = FLOAT64 if is_long else FLOAT32
        self.n_words = np.minimum((lengths[first_column:] + 15) // 16, 2**15 - 1).astype(np.int16)
        self.pair_cost = 1 + self.sizes.sum() / max(len(X), 1) * self.n_words.sum() / max(len(Y), 1) / 8
        if self.pair_cost > 100:
            self.least_height = 18
        self.longest, self.stopped = int(lengths[first_column:].max(initial=0)), np.zeros(1, bool)

    def fill(self, top: int, left: int, out: Array) -> None:
        order = self.n_words[left : left + out.shape[1]].argsort(kind="stable")
        arguments = self.rows, top, self.columns, left, order, self.n_letters, self.like, self.stopped, out
        height = int(self.rows.offsets[top + len(out)] - self.rows.offsets[top])
        width = int(self.columns.offsets[left + len(order)] - self.columns.offsets[left])
        if height * (width + _LANES * self.longest) <= _MOST_CELLS_INLINE:
            fill_edits(*arguments)
        else:
            self._fill_in_background(arguments)

    def _fill_in_background(self, arguments: tuple[Any, ...]) -> None:
        """One long pair can take minutes, and only a thread that is outside the kernel can take Ctrl-C."""
        done: Future[None] = Future()

        def work() -> None:
            try:
                done.set_result(fill_edits(*arguments))
            except BaseException as error:
                done.set_exception(error)

        try:
            threading.Thread(target=work, name="fastclust", daemon=True).start()
            while not wait([done], timeout=0.1).done:  # Windows cannot interrupt an endless wait
                pass
        except BaseException:
            self.stopped[0] = True
            raise
        done.result()
