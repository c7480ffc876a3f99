"""The warning that there are fewer clusters than were asked for."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_allowed = ContextVar("is_allowed", default=False)


def warn_if_too_few_clusters(n_found: int, n_clusters: int, reason: str, *, stacklevel: int) -> None:
    """Warn if too few clusters were found. `stacklevel` counts from the caller."""
    if n_found < n_clusters and not _is_allowed.get():
        warnings.warn(f"only {n_found} of {n_clusters} clusters exist: {reason}", stacklevel=stacklevel + 1)


@contextmanager
def allowing_too_few_clusters() -> Iterator[None]:
    """Silence the warning, for fits to resampled data, where it would not be about the user's rows.

    Unlike a filter of `warnings`, this does not affect other callers' threads.
    """
    token = _is_allowed.set(True)
    try:
        yield
    finally:
        _is_allowed.reset(token)
