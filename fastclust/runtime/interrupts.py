"""Delaying Ctrl-C across short steps that cannot be repeated if they stop halfway."""

import ctypes
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_SIGACTION_BYTES = 256  # more than the structure takes on Linux or macOS


@contextmanager
def delaying_interrupts() -> Iterator[None]:
    """Deliver a Ctrl-C only when the block has ended."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # nothing can raise KeyboardInterrupt here
        return
    received: list[tuple[Any, ...]] = []

    def record(*arguments: Any) -> None:
        received.append(arguments)

    _set_python_handler(record)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is record:
            _set_python_handler(handler)
        if received:
            handler(*received[0])


def _set_python_handler(handler: Callable[..., Any]) -> None:
    """Replace Python's handler of Ctrl-C, and keep the native one.

    `signal.signal` alone would also remove a native handler, such as the one that stops a Polars query.
    """
    if os.name != "posix":
        signal.signal(signal.SIGINT, handler)
        return
    sigaction = ctypes.CDLL(None).sigaction
    native = ctypes.create_string_buffer(_SIGACTION_BYTES)
    sigaction(signal.SIGINT, None, native)
    signal.signal(signal.SIGINT, handler)
    sigaction(signal.SIGINT, native, None)
