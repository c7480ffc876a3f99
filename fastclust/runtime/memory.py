"""Allocation: refuse results that cannot fit, before the operating system kills the process for them."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastclust.runtime.cgroups import memory_limit

_ALWAYS_FITS = 2**27  # up to this many bytes are allowed without asking the system
_CACHE_LINE = 64


def require_memory(n_bytes: float, what: str, alternative: str) -> None:
    """Raise a MemoryError that gives the size and the `alternative`, unless `n_bytes` are available."""
    if n_bytes <= _ALWAYS_FITS:
        return
    available = available_bytes()
    if n_bytes > available:
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, but {available / 1e9:,.1f} GB are available; "
            f"{alternative}"
        )


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector in it straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(n_bytes + _CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    return buffer[start : start + n_bytes].view(dtype).reshape(shape)


def available_bytes() -> float:
    """The tightest limit that the system reveals. Windows reveals none, but it does not overcommit."""
    limits = [memory_limit()]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError):
        kilobytes = re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
        limits += [1024 * int(size) for size in kilobytes]
    return min(limits)
