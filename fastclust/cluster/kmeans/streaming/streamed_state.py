"""A stream's rows, and the state of Lloyd's iteration on them. Nothing is stored for each row."""

import math
from collections.abc import Callable

import numpy as np

from fastclust.backends import load_backend
from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.lloyd_kernels import move_centers
from fastclust.cluster.kmeans.rows import Geometry, NoDirections, plan_sums, weight_unit_for
from fastclust.cluster.kmeans.state import LloydState
from fastclust.cluster.kmeans.streaming.passes import (
    ChunkPreparer,
    LabellingPass,
    LabellingTotals,
    Summary,
    SurveyPass,
    apply_moves,
    merge_summaries,
)
from fastclust.cluster.kmeans.streaming.priority_sampling import PrioritySampler, SampledRows
from fastclust.cluster.kmeans.sums_kernels import take_means
from fastclust.distance.assignment import run_search, search_cost
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.magnitudes import SMALLEST_SUM_OF_SQUARES, is_too_large_for_kmeans
from fastclust.runtime.plans import SQUARE
from fastclust.streams.base import Stream, bad_value

_MOST_DRAWN_PER_CLUSTER = 200


class StreamedRows(Geometry):
    """What one pass finds: that the rows are valid, their magnitudes, and a uniform `sample` of them.

    If `hashed`, it also finds a `checksum` of every row and weight.
    """

    def __init__(
        self, stream: Stream, spherical: bool, backend: str, sample_size: int, key: int, hashed: bool
    ) -> None:
        super().__init__((stream.n_rows, stream.n_features), stream.dtype, spherical)
        self.stream = stream
        self.preparer = ChunkPreparer(stream.dtype, spherical, backend)
        self.sample_size = sample_size
        summary, drawn, self.checksum = self._survey(self.n_rows, key, hashed)
        _require_valid(summary, spherical)
        if 2 * summary.n_usable < self.n_rows or not len(drawn.indices):  # too few were drawn
            drawn = self._survey(summary.n_usable, key, hashed=False)[1]
        self.variance = summary.squares / self.n_rows / self.n_features
        self.weight_unit = weight_unit_for(summary.heaviest)
        self.preparer = self.preparer._replace(weight_unit=self.weight_unit)
        has_unit_weights = summary.heaviest == summary.lightest == 1
        is_weighted = not has_unit_weights or summary.n_usable < self.n_rows
        lightest = summary.lightest / self.weight_unit if is_weighted else None
        self.rounders = plan_sums(
            summary.largest, summary.smallest, drawn.values.dtype, lightest, self.n_rows
        )
        self.sample = self.in_memory(drawn, drawn.weights if is_weighted else None)
        self.total_weight = drawn.weights.mean() / self.weight_unit * summary.n_usable  # an estimate

    def _survey(self, n_usable: int, key: int, hashed: bool) -> tuple[Summary, SampledRows, int]:
        threshold = n_usable / self.sample_size if n_usable > self.sample_size else 0.5  # 0.5 keeps every row
        sampler = PrioritySampler(threshold, 2 * self.sample_size, key)
        survey = SurveyPass(self.preparer, sampler, hashed)
        found = self.stream.fold(survey.run, survey.combine)
        summary = Summary(*merge_summaries(np.array(found.records))[: len(Summary._fields)])
        return summary, sampler.finish(found.drawn)[0], found.checksum % 2**64

    def in_memory(self, drawn: SampledRows, weights: Array | None) -> DenseRows:
        """Sampled rows, as data in memory."""
        return DenseRows(read_only(drawn.values), weights, self.dtype, self.spherical)


def _require_valid(summary: Summary, spherical: bool) -> None:
    if summary.bad_row < math.inf:
        raise bad_value("X", int(summary.bad_row))
    if summary.bad_weight < math.inf:
        raise ValueError(f"sample_weight is negative, infinite or NaN in row {int(summary.bad_weight)}")
    if not summary.n_usable:
        if spherical:
            raise NoDirections
        raise ValueError("sample_weight must have at least one weight above zero")
    underflows = summary.squares < SMALLEST_SUM_OF_SQUARES and summary.varies
    if underflows or is_too_large_for_kmeans(summary.squares, summary.largest):
        raise ValueError("the distances of X overflow or underflow: rescale the data")


class StreamedState(LloydState):
    """Reads the stream only when totals are needed. A pass that may be the last also writes the labels."""

    data: StreamedRows

    def __init__(
        self, data: StreamedRows, centers: Array, write: Callable[[int, Array], None] | None = None
    ) -> None:
        super().__init__(data, centers)
        self.write = write
        self.is_finished = False
        self._has_written = False
        self._totals: LabellingTotals | None = None

    def move_to(self, centers: Array, always: bool = False) -> Array:
        self.centers = centers
        self.exact_centers = self.exact_centers.copy()
        shifts = np.empty(len(centers))
        move_centers(self.data.place(centers), self.exact_centers, shifts, 0, len(centers))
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
            self._make_pass(may_be_last=True)
        return super().gains_at_most(share)

    def weigh(self) -> Array:
        if self.totals.limbs.ndim == 1:  # the pass only weighed the clusters
            return self.totals.limbs
        all_changed = np.ones(len(self.centers), bool)
        take_means(self.totals.limbs[None], all_changed, 0, len(all_changed), self.means, self.masses)
        return self.masses

    def loss(self) -> float:
        return math.fsum(self.totals.losses) * self.data.weight_unit

    @property
    def totals(self) -> LabellingTotals:
        return self._totals or self._make_pass()

    def sample_by_cost(self, key: int, may_be_last: bool = False) -> tuple[SampledRows, Array]:
        """A round of k-means||: rows drawn by their share of loss and weight, and their sample weights."""
        data = self.data
        sample = self.data.sample
        labels = np.empty(sample.n_rows, np.int32)
        squared = np.empty(sample.n_rows)
        search = load_backend(data.preparer.backend).nearest(
            self.exact_centers, sample.X.dtype, SQUARE, math.inf, len(labels)
        )
        run_search(search, sample.X, len(self.exact_centers), labels, squared)
        typical_cost = float(np.average(squared, weights=sample.weights if len(sample.weights) else None))
        # It must be positive, so that rows at their centres can be drawn too.
        typical_cost = typical_cost or data.variance * 1e-6 or 1.0
        size = max(min(data.sample_size // 2, _MOST_DRAWN_PER_CLUSTER * len(self.centers)), 1)
        # The importances sum to about twice the loss, so this threshold keeps about `size` rows.
        sampler = PrioritySampler(2 * typical_cost * data.total_weight / size, 3 * size, key)
        return sampler.finish(self._make_pass(sampler, typical_cost, may_be_last).drawn)

    def _make_pass(
        self, sampler: PrioritySampler | None = None, typical_cost: float = 0, may_be_last: bool = False
    ) -> LabellingTotals:
        self._has_written = may_be_last or self.is_finished
        write = self.write if self._has_written else None
        rounders = None if self.is_finished else self.data.rounders
        labelling = LabellingPass(
            self.data.preparer, self.exact_centers, rounders, sampler, typical_cost, write
        )
        self._totals = self.data.stream.fold(
            labelling.run, labelling.combine, search_cost(*self.exact_centers.shape)
        )
        return self._totals

    def _farthest(self, count: int) -> tuple[SampledRows, Array]:
        sampler = PrioritySampler(self.data.resolution, count)
        rows = sampler.finish(self._make_pass(sampler).drawn)[0]
        rows = rows.pick(np.argsort(-rows.priorities, kind="stable"))
        return rows, rows.values

    def _reassign(self, rows: SampledRows, clusters: Array) -> None:
        moves = np.stack([np.arange(len(clusters)), rows.labels, clusters], axis=1)
        apply_moves(rows.values, rows.weights, moves, self.data.rounders, self.totals.limbs)
