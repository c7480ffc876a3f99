"""The choice between the byte screen and the float32 screen. Both lead to the same labels."""

import numpy as np

from fastclust.kernels import bytes as byte_screen
from fastclust.kernels.bytes import CodedCenters, coded_centers, encode_centers
from fastclust.kernels.groups import label_by_bytes
from fastclust.kernels.nearest import Centers, label_rows
from fastclust.kernels.target import LANES
from fastclust.runtime.checks import Array

_LEAST_WORK_FOR_BYTES = 2**24  # rows x features x centres


class Costs:
    """Roughly, the cycles that the parts of a search take for one row."""

    def __init__(self, n_centers: int, n_features: int) -> None:
        self.n_panels = -(-n_centers // LANES)
        self.by_floats = 15 + n_features + self.n_panels * (n_features + 4.5)
        self.per_panel, self.per_measurement = 7 + n_features / 4, 30 + n_features / 5
        self.by_bytes = 120 + n_features + self.n_panels * self.per_panel

    @property
    def patience(self) -> float:
        """How many centres per row may be measured before bytes stop paying; negative if they never do."""
        return (self.by_floats - self.by_bytes) / self.per_measurement - 1 if byte_screen.IS_NATIVE else -1


class Finder:
    """Labels rows with their nearest centres, by bytes for as long as that pays. Threads may share it."""

    def __init__(self, centers: Centers, n_rows: int) -> None:
        n_centers, n_features = centers.exact.shape
        self.centers, self.patience = centers, Costs(n_centers, n_features).patience
        self.coded: CodedCenters | None = None
        worthwhile = (
            self.patience > 0 and n_rows >= 64 and n_rows * centers.exact.size >= _LEAST_WORK_FOR_BYTES
        )
        if worthwhile and centers.half_norms.min() > -1:
            members = np.minimum(np.arange(n_centers + -n_centers % LANES), n_centers)
            self.coded = coded_centers(members, n_features)
            encode_centers(centers, self.coded)

    def label(self, X: Array, labels: Array) -> None:
        done = 0
        if (coded := self.coded) is not None:
            done = label_by_bytes(X, None, None, self.centers, coded, self.patience, labels)
        if done < len(X):
            self.coded = None
            label_rows(X[done:], self.centers, labels[done:])
