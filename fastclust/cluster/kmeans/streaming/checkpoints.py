"""A fit's progress in a file, from which it can go on as if it had never stopped.

The file is an .npz archive: `version`, `seeds`, a `fingerprint` of the arguments, a `checksum` of the data,
and for each trial begun its `centers`, `n_iter` and whether it `converged`. Version 1 has no checksum.
A step depends on nothing but those and the data.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.files import replacing

_VERSION = 2


class SavedTrial(NamedTuple):
    """How far one trial has come."""

    centers: Array
    n_iter: int
    converged: bool


class Checkpoint:
    """The `trials` so far, by number. Whether their centres suit the rows is for the caller to check."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.fingerprint = ""
        self.seeds: list[int] = []
        self.checksum: int | None = None
        self.trials: list[SavedTrial] = []
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"checkpoint {self.path} is in a folder that does not exist")
        if self.path.exists():
            with self.path.open("rb") as file:
                try:
                    self._load(np.lib.npyio.NpzFile(file))
                except Exception as error:  # zipfile, zlib and NumPy each have errors of their own
                    raise self.unreadable(error) from None

    def _load(self, stored: Any) -> None:
        version = _field(stored, "version", "i", 0)
        if not 1 <= version <= _VERSION:
            raise ValueError(f"it is of version {version}")
        seeds = _field(stored, "seeds", "i", 1)
        n_iter = _field(stored, "n_iter", "i", 1)
        centers = _field(stored, "centers", "f", 3)
        converged = _field(stored, "converged", "b", 1)
        if not 0 < len(centers) == len(n_iter) == len(converged) <= len(seeds):
            raise ValueError("its centers, n_iter, converged and seeds disagree on the number of trials")
        if seeds.min() < 0 or n_iter.min() < 0:
            raise ValueError("its seeds and n_iter must not be negative")
        self.seeds = seeds.tolist()
        self.fingerprint = str(_field(stored, "fingerprint", "U", 0))
        self.checksum = int(_field(stored, "checksum", "u", 0)) if version > 1 else None
        self.trials = list(map(SavedTrial, centers, n_iter.tolist(), converged.tolist()))

    def unreadable(self, cause: object) -> ValueError:
        """The error for a file whose content is wrong."""
        return ValueError(f"checkpoint {self.path} is not one that this fastclust can read: {cause}")

    def seeds_or(self, fresh: Array) -> Array:
        """The stored seeds, if they are for as many trials as the `fresh` ones."""
        return np.array(self.seeds) if len(self.seeds) == len(fresh) else fresh

    def claim(self, seeds: Array, fingerprint: str, checksum: int) -> None:
        """Bind the file to this fit. Refuse if it holds the progress of another."""
        is_same_call = self.seeds == seeds.tolist() and self.fingerprint == fingerprint
        if self.trials and not (is_same_call and self.checksum in (None, checksum)):
            raise ValueError(
                f"checkpoint {self.path} is of other data or arguments: delete it, or name another"
            )
        self.seeds = seeds.tolist()
        self.fingerprint = fingerprint
        self.checksum = checksum

    def save(self, trial: int, centers: Array, n_iter: int, converged: bool) -> None:
        """Replace the file with one in which this trial has come so far."""
        self.trials[trial : trial + 1] = [SavedTrial(centers.copy(), n_iter, converged)]
        stored: dict[str, Any] = {"version": _VERSION, "seeds": self.seeds, "fingerprint": self.fingerprint}
        stored["checksum"] = np.array(self.checksum, np.uint64)
        stored["centers"], stored["n_iter"], stored["converged"] = zip(*self.trials, strict=True)
        with replacing(self.path) as draft, draft.open("wb") as file:
            np.savez(file, **stored)
            file.flush()
            os.fsync(file.fileno())


def _field(stored: Any, name: str, kind: str, n_dimensions: int) -> Array:
    """An array of the archive, which must be of this kind of dtype and have so many dimensions."""
    array = np.asarray(stored[name])
    if array.dtype.kind != kind or array.ndim != n_dimensions:
        raise ValueError(f"its {name} cannot be {array.dtype} of shape {array.shape}")
    return np.asarray(array, order="C")
