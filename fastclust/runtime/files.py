"""Writing files, so that a failure leaves what was there before."""

import math
import os
import shutil
import tokenize
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from fastclust.runtime.checks import Array


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path`, with the same suffixes, that takes its place if the block ends well."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is not a regular file")
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
    first, second = Path(path).resolve(), Path(other).resolve()
    return first == second or (first.exists() and second.exists() and first.samefile(second))


class NpyWriter:
    """A new .npy file whose rows any thread may write, in any order. Unlike a memory map, it holds none."""

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.path, self.dtype = path, np.dtype(dtype)
        self.row_bytes = math.prod(shape[1:]) * self.dtype.itemsize
        if (size := shape[0] * self.row_bytes) > (free := shutil.disk_usage(path.parent).free):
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
