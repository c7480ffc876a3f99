"""A stream's rows, and their division among centres. Nothing is kept for each row."""

import math
from collections.abc import Callable

import numpy as np

from fastclust.backends import load_backend
from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.lloyd_kernels import move_points
from fastclust.cluster.kmeans.rows import Geometry, NoDirections, plan_sums, unit_of
from fastclust.cluster.kmeans.state import Division
from fastclust.cluster.kmeans.streaming.passes import Census, Survey, Tally, Totals, View, merged_census, move
from fastclust.cluster.kmeans.streaming.priority_sampling import Draw, Drawn
from fastclust.cluster.kmeans.sums_kernels import take_means
from fastclust.distance.assignment import run_search, search_cost
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.magnitudes import SMALLEST_SUM_OF_SQUARES, is_too_large_for_kmeans
from fastclust.runtime.plans import SQUARE
from fastclust.streams.base import Stream, bad_value

_MOST_DRAWN_PER_CLUSTER = 200


class StreamedRows(Geometry):
    """What one pass finds: that the rows are valid, their magnitudes, and an even `sample` of them.

    If `hashed`, it also finds a `checksum` of every row and weight.
    """

    def __init__(
        self, stream: Stream, spherical: bool, backend: str, sample_size: int, key: int, hashed: bool
    ) -> None:
        super().__init__((stream.n_rows, stream.n_features), stream.dtype, spherical)
        self.stream, self.view, self.sample_size = stream, View(stream.dtype, spherical, backend), sample_size
        census, drawn, self.checksum = self._survey(self.n_rows, key, hashed)
        _require_valid(census, spherical)
        if 2 * census.n_usable < self.n_rows or not len(drawn.places):  # too few were drawn
            drawn = self._survey(census.n_usable, key, hashed=False)[1]
        self.variance = census.squares / self.n_rows / self.n_features
        self.weight_unit = unit_of(census.heaviest)
        self.view = self.view._replace(weight_unit=self.weight_unit)
        is_weighted = not census.heaviest == census.lightest == 1 or census.n_usable < self.n_rows
        lightest = census.lightest / self.weight_unit if is_weighted else None
        self.rounders = plan_sums(census.largest, census.smallest, drawn.values.dtype, lightest, self.n_rows)
        self.sample = self.pool(drawn, drawn.weights if is_weighted else None)
        self.total_weight = drawn.weights.mean() / self.weight_unit * census.n_usable  # an estimate

    def _survey(self, n_usable: int, key: int, hashed: bool) -> tuple[Census, Drawn, int]:
        draw = Draw(
            n_usable / self.sample_size if n_usable > self.sample_size else 0.5, 2 * self.sample_size, key
        )
        survey = Survey(self.view, draw, hashed)
        found = self.stream.fold(survey.run, survey.combine)
        census = Census(*merged_census(np.array(found.lines))[: len(Census._fields)])
        return census, draw.close(found.drawn)[0], found.checksum % 2**64

    def pool(self, drawn: Drawn, weights: Array | None) -> DenseRows:
        """Drawn rows, as a source in memory."""
        return DenseRows(read_only(drawn.values), weights, self.dtype, self.spherical)


def _require_valid(census: Census, spherical: bool) -> None:
    if census.bad_row < math.inf:
        raise bad_value("X", int(census.bad_row))
    if census.bad_weight < math.inf:
        raise ValueError(f"sample_weight is negative, infinite or NaN in row {int(census.bad_weight)}")
    if not census.n_usable:
        raise (
            NoDirections()
            if spherical
            else ValueError("sample_weight must have at least one weight above zero")
        )
    underflows = census.squares < SMALLEST_SUM_OF_SQUARES and census.varies
    if underflows or is_too_large_for_kmeans(census.squares, census.largest):
        raise ValueError("the distances of X overflow or underflow: rescale the data")


class StreamedPartition(Division):
    """A pass is made only when its totals are asked for. One that may be the last also writes the labels."""

    source: StreamedRows

    def __init__(
        self, source: StreamedRows, centers: Array, write: Callable[[int, Array], None] | None = None
    ) -> None:
        super().__init__(source, centers)
        self.write, self.is_finished, self._has_written = write, False, False
        self._totals: Totals | None = None

    def move_to(self, centers: Array, always: bool = False) -> Array:
        self.centers, self.points, shifts = centers, self.points.copy(), np.empty(len(centers))
        move_points(self.source.place(centers), self.points, shifts, 0, len(centers))
        if always or shifts.any():
            self._totals = None
        return shifts

    def finish(self) -> None:
        """From now on, passes make no sums, and write the labels."""
        self.is_finished = True
        if self.write is not None and not self._has_written:
            self._totals = None

    def gains_at_most(self, share: float) -> bool:
        if self._totals is None:
            self._tally(may_be_last=True)
        return super().gains_at_most(share)

    def weigh(self) -> Array:
        if self.totals.limbs.ndim == 1:
            return self.totals.limbs
        everyone = np.ones(len(self.centers), bool)
        take_means(self.totals.limbs[None], everyone, 0, len(everyone), self.means, self.masses)
        return self.masses

    def loss(self) -> float:
        return math.fsum(self.totals.losses) * self.source.weight_unit

    @property
    def totals(self) -> Totals:
        return self._totals or self._tally()

    def draw(self, key: int, may_be_last: bool = False) -> tuple[Drawn, Array]:
        """A round of k-means||: rows drawn by their share of loss and weight, and what each stands for."""
        source, sample = self.source, self.source.sample
        labels, squared = np.empty(sample.n_rows, np.int32), np.empty(sample.n_rows)
        search = load_backend(source.view.backend).nearest(
            self.points, sample.X.dtype, SQUARE, math.inf, len(labels)
        )
        run_search(search, sample.X, len(self.points), labels, squared)
        typical = float(np.average(squared, weights=sample.weights if len(sample.weights) else None))
        typical = typical or source.variance * 1e-6 or 1.0
        size = max(min(source.sample_size // 2, _MOST_DRAWN_PER_CLUSTER * len(self.centers)), 1)
        draw = Draw(2 * typical * source.total_weight / size, 3 * size, key)
        return draw.close(self._tally(draw, typical, may_be_last).drawn)

    def _tally(self, draw: Draw | None = None, typical: float = 0, may_be_last: bool = False) -> Totals:
        self._has_written = may_be_last or self.is_finished
        write = self.write if self._has_written else None
        rounders = None if self.is_finished else self.source.rounders
        tally = Tally(self.source.view, self.points, rounders, draw, typical, write)
        self._totals = self.source.stream.fold(tally.run, tally.combine, search_cost(*self.points.shape))
        return self._totals

    def _farthest(self, count: int) -> tuple[Drawn, Array]:
        draw = Draw(self.source.resolution, count)
        rows = draw.close(self._tally(draw).drawn)[0]
        rows = rows.pick(np.argsort(-rows.priorities, kind="stable"))
        return rows, rows.values

    def _hand_over(self, rows: Drawn, clusters: Array) -> None:
        moves = np.stack([np.arange(len(clusters)), rows.labels, clusters], axis=1)
        move(rows.values, rows.weights, moves, self.source.rounders, self.totals.limbs)
