"""The base of results that print as a table and convert to a data frame."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

import numpy as np

from fastclust.runtime.extras import require_packages

_MOST_LINES = 60


class TableResult(ABC):
    """A subclass gives a `headline` and a `table`. A dataclass must pass ``repr=False`` to keep them."""

    @abstractmethod
    def headline(self) -> str:
        """The finding, in a line or two."""

    @abstractmethod
    def table(self) -> dict[str, Collection[Any]]:
        """Columns of equal length, by title. The first says what each line is about."""

    def to_frame(self) -> Any:
        """The table as a pandas data frame, indexed by its first column."""
        require_packages("to_frame, unlike table,", "pandas")
        import pandas

        table = self.table()
        return pandas.DataFrame(table).set_index(next(iter(table)))

    def __repr__(self) -> str:
        columns = [_aligned(title, values) for title, values in self.table().items()]
        return "\n".join([self.headline(), *("  ".join(cells) for cells in zip(*columns, strict=True))])


def format_cell(value: Any) -> str:
    """Floats to four significant digits, or to the unit; lists with commas; anything else as it prints."""
    if isinstance(value, list | tuple):
        return ", ".join(map(format_cell, value))
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 999.95 <= abs(float(value)) < 1e15 else f"{value:.4g}"
    return str(value)


def _aligned(title: str, column: Collection[Any]) -> list[str]:
    """The title and the cells as text of one width. A long column loses its middle."""
    values = list(column)
    if len(values) > _MOST_LINES:
        values[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["..."]
    cells = [title, *map(format_cell, values)]
    width = max(map(len, cells))
    return [cell.rjust(width) for cell in cells]
