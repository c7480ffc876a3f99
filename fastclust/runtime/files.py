"""Writing files, so that a failure leaves what was there before."""

import math
import os
import shutil
import tokenize
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from fastclust.runtime.checks import Array

# The paths of the current `replacing_together` block. Each maps to its finished draft, or else to None.
_waiting: ContextVar[dict[Path, Path | None]] = ContextVar("waiting")
# A file name may have 255 bytes. This many characters, of up to 4 bytes each, leave room for a prefix.
_LONGEST_DRAFT_NAME = 60


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, the draft, which is renamed to `path` unless the block raises.

    The draft is in the same folder and has the same suffixes.
    """
    require_writable(path)
    target = _real(path)
    waiting = _waiting.get({})
    draft = target.with_name(f".{uuid.uuid4().hex[:8]}-{target.name[-_LONGEST_DRAFT_NAME:]}")
    try:
        yield draft
        _require_whole_npy(draft)
        if target.exists():
            shutil.copymode(target, draft)
        if target in waiting:
            waiting[target] = draft
        else:
            draft.replace(target)
    except BaseException as error:
        error.add_note(f"cannot write {path}")
        draft.unlink(missing_ok=True)
        raise


@contextmanager
def replacing_together(paths: Iterable[Path]) -> Iterator[None]:
    """Defer `replacing` of these paths until the block succeeds, so that all change or none does."""
    waiting: dict[Path, Path | None] = dict.fromkeys(map(_real, paths))
    token = _waiting.set(waiting)
    try:
        yield
        for path, draft in waiting.items():
            if draft is not None:
                draft.replace(path)
    finally:
        _waiting.reset(token)
        for draft in filter(None, waiting.values()):
            draft.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Refuse a path that cannot be written. A rename would replace even a read-only file or a device."""
    target = _real(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if os.path.lexists(target) and not target.is_file():
        raise ValueError(f"cannot write {path}: it is not a regular file")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")


def _require_whole_npy(path: Path) -> None:
    """Refuse a truncated .npy file. `numpy.save` raises nothing if the disk fills during its last write."""
    with path.open("rb") as file:
        if file.read(len(np.lib.format.MAGIC_PREFIX)) != np.lib.format.MAGIC_PREFIX:
            return
    try:
        open_npy(path)
    except ValueError:
        raise OSError("only a part was written; the disk may be full") from None


def _real(path: str | os.PathLike[str]) -> Path:
    """Resolve links. Before Python 3.13, `Path.resolve` would raise RuntimeError on a loop of them."""
    return Path(os.path.realpath(path))


def open_npy(path: Path) -> Array:
    """A read-only memory map."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(f"{path} is not a .npy file of numbers, as numpy.save writes ({error})") from None


def mapped_file(array: object) -> str | None:
    """The file behind a memory map, or behind any view of one."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and array.filename:
            return array.filename
        array = array.base
    return None


def is_same_file(path: object, other: object) -> bool:
    """Whether both are paths of one file, which need not exist yet."""
    if not (isinstance(path, str | os.PathLike) and isinstance(other, str | os.PathLike)):
        return False
    first, second = _real(path), _real(other)
    return first == second or (first.exists() and second.exists() and first.samefile(second))


class NpyWriter:
    """A new .npy file whose rows any thread may write, in any order.

    Unlike a memory map, it keeps no written rows in the process's memory.
    """

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.path = path
        self.dtype = np.dtype(dtype)
        self.row_bytes = math.prod(shape[1:]) * self.dtype.itemsize
        size = shape[0] * self.row_bytes
        free = shutil.disk_usage(path.parent).free
        if size > free:
            raise OSError(
                f"the file would take {size / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB are free there"
            )
        with path.open("wb") as file:
            header = {"descr": self.dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            self.offset = file.tell()

    def write(self, first_row: int, rows: Array) -> None:
        with self.path.open("r+b") as file:
            file.seek(self.offset + first_row * self.row_bytes)
            file.write(np.ascontiguousarray(rows, self.dtype).data)
