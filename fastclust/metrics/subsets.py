"""Some of a collection's items."""

from typing import Any

from fastclust.runtime.checks import Array, Csr


def take(items: Any, rows: Array) -> Any:
    """Some of the strings, sets, or dense or sparse rows, as the public functions take them."""
    if isinstance(items, list):
        return [items[row] for row in rows.tolist()]
    return (items.to_scipy() if isinstance(items, Csr) else items)[rows]
