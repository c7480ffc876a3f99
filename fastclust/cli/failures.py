"""How a command ends when it fails or is stopped: in one line, and after removing its unfinished files."""

import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

import typer

from fastclust.cli.display import say

_SELF_EXPLANATORY = (ValueError, TypeError, MemoryError, OSError, ImportError)


@contextlib.contextmanager
def errors_reported() -> Iterator[None]:
    """Turn an error into one line and exit status 2. Status 1 is for answers, such as "no route"."""
    try:
        yield
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # Polars derives it from BaseException
        is_from_typer = type(error).__module__.partition(".")[0] in ("typer", "click")
        is_failure = isinstance(error, Exception) and not is_from_typer
        if not (is_failure or is_panic or isinstance(error, typer.BadParameter)):
            raise
        with contextlib.suppress(OSError):  # standard error may be what failed
            say(f"fastclust: {_one_line(error)}")
        raise SystemExit(2) from None


def _one_line(error: BaseException) -> str:
    """The error's message, after the name of the file that could not be written, if there is one."""
    text = str(error)
    notes = getattr(error, "__notes__", [])
    writing = [note for note in notes if note.startswith("cannot write ")][-1:]
    if isinstance(error, typer.BadParameter):
        text = error.format_message()
    elif isinstance(error, OSError) and error.strerror and writing:
        text = error.strerror  # without the name of a draft
    elif not (isinstance(error, _SELF_EXPLANATORY) and text):
        first_paragraph = text.strip().partition("\n\n")[0]  # Polars goes on with its query plan
        text = ": ".join(filter(None, [type(error).__name__, first_paragraph]))
    lines = ": ".join([*writing, text]).splitlines()
    return " ".join(line.strip() for line in lines if line.strip())


class _Stopped(SystemExit):
    """The exit that a signal asks for."""


def exit_on_signals() -> None:
    """Let SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so that drafts are removed."""

    def stop(number: int, _: object) -> None:
        if not isinstance(sys.exception(), SystemExit):  # a second signal must not cut the removal short
            raise _Stopped(128 + number)

    def stop_again(ignored: Any) -> None:
        """Send the signal again if Python discarded our exit.

        It discards what is raised in a finalizer or a callback, and numba runs many of those.
        """
        if isinstance(ignored.exc_value, _Stopped):
            threading.Timer(0.01, os.kill, (os.getpid(), ignored.exc_value.args[0] - 128)).start()
        else:
            sys.__unraisablehook__(ignored)

    sys.unraisablehook = stop_again
    for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice to ignore it stands
            signal.signal(number, stop)


class _StandardStream(io.FileIO):
    """A standard stream that fails once. What is still buffered is then dropped, so exiting is quiet."""

    title = ""
    has_failed = False

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.has_failed else super().write(data)
        except OSError as error:
            self.has_failed = True
            # With no error number, since Rich and Typer would turn a broken pipe into a silent status 1.
            raise OSError(f"cannot write to {self.title}: {error.strerror}") from None


def guard_standard_streams() -> None:
    """Make a failed write name its stream, and keep native libraries off standard error.

    Polars prints several lines there about a panic, before it raises the error that we report.
    Python's development mode (``-X dev``) lets them through.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the caller: the next file opened would take its number
            access = os.O_WRONLY if name == "stderr" else os.O_RDONLY  # so that printing results fails
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, closefd=False))
    if os.name != "posix":  # a Windows console is not a plain file
        return
    sys.stdout = _guarded(sys.stdout, "standard output")
    sys.stderr = _guarded(sys.stderr, "standard error")
    if not sys.flags.dev_mode:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)


def _guarded(stream: Any, title: str) -> Any:
    raw = _StandardStream(os.dup(stream.fileno()), "w")
    raw.title = title
    by_line = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, stream.errors, line_buffering=by_line)
