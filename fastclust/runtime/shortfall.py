"""The warning that there are fewer clusters than were asked for."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_allowed = ContextVar("is_allowed", default=False)


def warn_of_shortfall(n_found: int, n_clusters: int, reason: str, *, stacklevel: int) -> None:
    """Warn if too few clusters were found. `stacklevel` counts from the caller."""
    if n_found < n_clusters and not _is_allowed.get():
        warnings.warn(f"only {n_found} of {n_clusters} clusters exist: {reason}", stacklevel=stacklevel + 1)


@contextmanager
def allowing_shortfall() -> Iterator[None]:
    """For fits to resamples. Unlike a filter of `warnings`, it does not reach other callers' threads."""
    token = _is_allowed.set(True)
    try:
        yield
    finally:
        _is_allowed.reset(token)
