"""Strings under edit distance."""

import threading
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from fastclust.metrics.blocks import DistanceBlocks
from fastclust.metrics.edit_distance import Strings, fill_edits
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array

_MOST_CELLS_INLINE = 2**33  # cells of the dynamic-programming table: about a tenth of a second
_LANES = 32  # the most strings in a vector, which all take as long as the longest
_INT16_LIMIT = 2**15  # shorter strings fit 16-bit lanes


class EditDistanceBlocks(DistanceBlocks):
    """Levenshtein distances. Code points are renumbered, so that tables cover only the letters in use."""

    least_height = 144

    def __init__(self, X: list[str], Y: list[str]) -> None:
        both = X if Y is X else X + Y
        lengths = np.fromiter(map(len, both), np.intp, len(both))
        letters, self.n_letters = _numbered_letters("".join(both))
        offsets = np.concatenate([[0], lengths.cumsum()])
        first_column = len(both) - len(Y)
        self.n_rows, self.n_columns = len(X), len(Y)
        self.rows = Strings(letters, offsets)
        self.columns = Strings(letters, offsets[first_column:])
        self.sizes = lengths[: len(X)]
        is_long = lengths.max(initial=0) >= _INT16_LIMIT
        self.word_type = np.zeros(1, np.int32 if is_long else np.int16)
        self.exact_dtype = FLOAT64 if is_long else FLOAT32
        self.n_words = np.minimum((lengths[first_column:] + 15) // 16, _INT16_LIMIT - 1).astype(np.int16)
        self.pair_cost = 1 + self.sizes.sum() / max(len(X), 1) * self.n_words.sum() / max(len(Y), 1) / 8
        if self.pair_cost > 100:
            self.least_height = 18
        self.longest = int(lengths[first_column:].max(initial=0))
        self.stopped = np.zeros(1, bool)

    def fill(self, top: int, left: int, out: Array) -> None:
        # Strings of similar length share a vector, so that few lanes are idle.
        order = self.n_words[left : left + out.shape[1]].argsort(kind="stable")
        arguments = (
            self.rows,
            top,
            self.columns,
            left,
            order,
            self.n_letters,
            self.word_type,
            self.stopped,
            out,
        )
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


def _numbered_letters(text: str) -> tuple[Array, int]:
    """The rank from 1 of each code point among those in `text`, and the length of a table of the ranks."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    is_used = np.zeros(int(points.max(initial=0)) + 1, np.int32)
    is_used[points] = 1
    ranks = is_used.cumsum(dtype=np.int32)
    return ranks[points], int(ranks[-1]) + 1
