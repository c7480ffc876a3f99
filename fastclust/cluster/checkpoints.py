"""A fit's progress in a file, from which it can go on as if it had never stopped.

The file is an .npz archive: `version`, `seeds`, `fingerprint`, and for each trial begun its `centers`,
`n_iter` and whether it `converged`. A step depends on nothing but those and the data.
"""

import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.files import replacing

_VERSION = 1


class Checkpoint:
    """The `trials` so far, by number."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.fingerprint = Path(path), ""
        self.seeds: Array | None = None
        self.trials: list[tuple[Array, int, bool]] = []
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"checkpoint {self.path} is in a folder that does not exist")
        if self.path.exists():
            self._load()

    def _load(self) -> None:
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                if stored["version"] != _VERSION:
                    raise ValueError(f"it is of version {stored['version']}")
                self.seeds, self.fingerprint = stored["seeds"], str(stored["fingerprint"])
                counts, flags = stored["n_iter"].tolist(), stored["converged"].tolist()
                self.trials = list(zip(stored["centers"], counts, flags, strict=True))
        except (ValueError, KeyError, zipfile.BadZipFile) as error:
            raise ValueError(
                f"checkpoint {self.path} is not one that this fastclust can read: {error}"
            ) from None

    def claim(self, seeds: Array, fingerprint: str) -> None:
        """Refuse to go on from, or to overwrite, the progress of another fit."""
        if self.seeds is not None and (
            fingerprint != self.fingerprint or not np.array_equal(seeds, self.seeds)
        ):
            raise ValueError(
                f"checkpoint {self.path} is of other data or arguments: delete it, or name another"
            )
        self.seeds, self.fingerprint = seeds, fingerprint

    def save(self, trial: int, centers: Array, n_iter: int, converged: bool) -> None:
        self.trials[trial : trial + 1] = [(centers.copy(), n_iter, converged)]
        stored: dict[str, Any] = {"version": _VERSION, "seeds": self.seeds, "fingerprint": self.fingerprint}
        stored["centers"], stored["n_iter"], stored["converged"] = zip(*self.trials, strict=True)
        with replacing(self.path) as draft, draft.open("wb") as file:
            np.savez(file, **stored)
            file.flush()
            os.fsync(file.fileno())
