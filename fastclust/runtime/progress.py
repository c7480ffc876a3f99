"""A one-line progress bar on standard error."""

import sys
import time

_WIDTH = 30
_SECONDS_BETWEEN_DRAWS = 0.1


class ProgressBar:
    """A context manager that counts steps towards `total`, and draws nothing unless `shown`."""

    def __init__(self, title: str, total: int, shown: bool) -> None:
        self.title = title
        self.total = total
        self.shown = shown
        self.done = 0
        self.drawn_at = 0.0

    def __enter__(self) -> "ProgressBar":
        self.advance(0)
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self.shown:
            self._draw(self.done / self.total if error_type else 1, end="\n")

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        if self.shown and time.monotonic() - self.drawn_at > _SECONDS_BETWEEN_DRAWS:
            self._draw(self.done / self.total, end="")

    def _draw(self, share: float, end: str) -> None:
        self.drawn_at = time.monotonic()
        bar = "#" * round(share * _WIDTH)
        print(f"\r{self.title} [{bar:<{_WIDTH}}] {share:4.0%}", end=end, file=sys.stderr, flush=True)
