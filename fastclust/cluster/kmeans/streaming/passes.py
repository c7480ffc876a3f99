"""The two kinds of pass that k-means makes over a stream. Each is a pure function of a chunk."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fastclust.backends import load_backend
from fastclust.cluster.kmeans.streaming.checksums import checksum_of
from fastclust.cluster.kmeans.streaming.priority_sampling import PrioritySampler, SampledRows
from fastclust.cluster.kmeans.sums_kernels import move_rows, survey_rows
from fastclust.kernels.frames import frame_of
from fastclust.kernels.unscreened import deciding_distances
from fastclust.metrics.directions import directions, weigh_zero_rows
from fastclust.runtime.checks import FLOAT64, Array, read_only
from fastclust.runtime.plans import SQUARE
from fastclust.simd.panels import padded
from fastclust.streams.base import Chunk


class ChunkPreparer(NamedTuple):
    """Turns a chunk into the rows and weights that are clustered."""

    dtype: np.dtype
    spherical: bool
    backend: str
    weight_unit: float = 1

    def blocks(self, chunk: Chunk) -> Iterator[tuple[Chunk, Array, float]]:
        """Yield each block, its zero rows under cosine, and their total weight before it is set to 0."""
        for first, rows, tags in chunk.blocks(self.dtype):
            weights = None if tags is None else np.divide(tags, self.weight_unit, dtype=FLOAT64)
            zero_rows = np.empty(0, np.intp)
            zero_weight = 0.0
            if self.spherical:
                rows, is_zero = directions(rows, load_backend(self.backend))
                zero_rows = np.flatnonzero(is_zero)
                if len(zero_rows):
                    weights = np.ones(len(rows)) if weights is None else weights
                    zero_weight = weigh_zero_rows(is_zero, weights)
                    weights[zero_rows] = 0
            yield Chunk(first, rows, weights), zero_rows, zero_weight


class Summary(NamedTuple):
    """The statistics that the first pass finds for one block, or for several merged."""

    first: int
    n_rows: int
    n_usable: int  # of positive weight
    bad_row: float  # the first that is not finite, or infinity
    bad_weight: float  # the first that is negative or not finite
    largest: float
    smallest: float
    heaviest: float
    lightest: float
    squares: float  # about the mean
    varies: bool


class SurveyTotals(NamedTuple):
    """What the first pass finds in some chunks."""

    records: list[Array]  # each a `Summary`, followed by its mean
    drawn: list[SampledRows]
    checksum: int


class SurveyPass(NamedTuple):
    """The first pass: a `Summary`, a uniform sample of the rows with weight, and a checksum if `hashed`."""

    preparer: ChunkPreparer
    sampler: PrioritySampler
    hashed: bool

    def run(self, chunk: Chunk) -> SurveyTotals:
        records = []
        drawn = []
        checksum = 0
        for block, *_ in self.preparer.blocks(chunk):
            first, rows, weights = block
            if self.hashed:
                checksum += checksum_of(first, rows, weights)
            is_usable = np.ones(len(rows), bool) if weights is None else weights > 0
            records.append(_summarize(block, is_usable))
            drawn.append(self.sampler.candidates(first, rows, weights, is_usable, is_usable.astype(FLOAT64)))
        return SurveyTotals(
            [merge_summaries(np.array(records))], self.sampler.trim(drawn, join=True), checksum
        )

    def combine(self, parts: list[SurveyTotals]) -> SurveyTotals:
        return SurveyTotals(
            records=[record for part in parts for record in part.records],
            drawn=self.sampler.trim([drawn for part in parts for drawn in part.drawn]),
            checksum=sum(part.checksum for part in parts),
        )


def _summarize(block: Chunk, is_usable: Array) -> Array:
    """A block's `Summary`, followed by its mean."""
    first, rows, weights = block
    frame = frame_of(rows, rows.dtype)
    sums = np.zeros(padded(rows.shape[1]))
    squares, largest, smallest = survey_rows(rows, frame, sums)
    usable_weights = np.ones(1) if weights is None else weights[is_usable]
    is_bad = np.zeros(1, bool) if weights is None else ~((weights >= 0) & (weights < np.inf))
    bad_row = None if squares < math.inf else block.first_bad_row()
    with np.errstate(all="ignore"):
        summary = Summary(
            first=first,
            n_rows=len(rows),
            n_usable=int(np.count_nonzero(is_usable)),
            bad_row=math.inf if bad_row is None else bad_row,
            bad_weight=first + int(is_bad.argmax()) if is_bad.any() else math.inf,
            largest=largest,
            smallest=smallest,
            heaviest=usable_weights.max(initial=0),
            lightest=usable_weights.min(initial=math.inf),
            squares=max(squares - np.sum(sums**2) / len(rows), 0),
            varies=bool(squares > 0 or (rows != rows[0]).any()),
        )
        mean = frame.origin[0] + sums / len(rows)
    return np.concatenate([summary, mean[: rows.shape[1]]])


def merge_summaries(records: Array) -> Array:
    """Merge records, each a `Summary` followed by its mean, in stream order."""
    records = records[records[:, 0].argsort()]
    each = Summary(*records.T[: len(Summary._fields)])
    means = records[:, len(Summary._fields) :]
    with np.errstate(all="ignore"):
        mean = means[0] + np.average(means - means[0], axis=0, weights=each.n_rows)
        between = np.sum(np.sum((means - mean) ** 2, axis=1) * each.n_rows)
    lows = {
        name: np.min(getattr(each, name))
        for name in ("first", "bad_row", "bad_weight", "smallest", "lightest")
    }
    highs = {name: np.max(getattr(each, name)) for name in ("largest", "heaviest")}
    sums = {name: np.sum(getattr(each, name)) for name in ("n_rows", "n_usable")}
    varies = bool(np.any(each.varies) or (means != means[0]).any())
    return np.concatenate(
        [Summary(**lows, **highs, **sums, squares=np.sum(each.squares) + between, varies=varies), mean]
    )


def apply_moves(rows: Array, weights: Array | None, moves: Array, rounders: Array, limbs: Array) -> None:
    """Apply moves, each a row, its old cluster (or -1) and its new one."""
    weights = read_only(np.empty(0) if weights is None else weights)
    changed = np.empty(len(limbs), bool)
    move_rows(read_only(rows), weights, moves, len(moves), read_only(rounders), limbs, changed)


class LabellingTotals(NamedTuple):
    """What a labelling pass finds. Limbs add exactly, and losses are kept apart, so order cannot matter."""

    limbs: Array
    losses: list[float]
    zero_weights: list[float]
    drawn: list[SampledRows]


class LabellingPass(NamedTuple):
    """A pass that labels every row, and sums the rows by cluster.

    A `sampler` with a key samples rows in proportion to ``weight * (squared distance + typical_cost)``. One
    without a key keeps the farthest rows. Without `rounders`, the clusters are only weighed, and their
    weights take the place of the limbs.
    """

    preparer: ChunkPreparer
    exact_centers: Array
    rounders: Array | None
    sampler: PrioritySampler | None = None
    typical_cost: float = 0
    write: Callable[[int, Array], None] | None = None

    def run(self, chunk: Chunk) -> LabellingTotals:
        n_clusters, n_features = self.exact_centers.shape
        sampler = self.sampler
        dtype = FLOAT64 if self.preparer.spherical else self.preparer.dtype
        search = load_backend(self.preparer.backend).nearest(
            self.exact_centers, dtype, SQUARE, math.inf, len(chunk.rows)
        )
        limbs = np.zeros(
            n_clusters if self.rounders is None else (n_clusters, len(self.rounders), padded(n_features + 1))
        )
        all_labels = np.empty(len(chunk.rows), np.int32)
        losses = []
        zero_weight = 0.0
        drawn = []
        for (first, rows, weights), zero_rows, weight in self.preparer.blocks(chunk):
            labels = all_labels[first - chunk.first :][: len(rows)]
            squared = np.empty(len(rows))
            search(rows, labels, squared)
            if self.rounders is None:
                limbs += np.bincount(labels, weights, n_clusters)
            else:
                moves = np.empty((len(rows), 3), np.intp)
                moves[:, 0] = np.arange(len(rows))
                moves[:, 1] = -1
                moves[:, 2] = labels
                apply_moves(rows, weights, moves, self.rounders, limbs)
            losses.append(squared.sum() if weights is None else (squared * weights).sum())
            if sampler is not None:
                importances = self._importances(rows, weights, labels, squared)
                drawn.append(sampler.candidates(first, rows, weights, labels, importances))
            labels[zero_rows] = 0
            zero_weight += weight
        if self.write is not None:
            self.write(chunk.first, all_labels)
        return LabellingTotals(
            limbs, [math.fsum(losses)], [zero_weight], sampler.trim(drawn, join=True) if sampler else []
        )

    def _importances(self, rows: Array, weights: Array | None, labels: Array, squared: Array) -> Array:
        if self.sampler is not None and self.sampler.key is None:
            deciding_distances(rows, self.exact_centers, labels, squared)
            return squared if weights is None else squared * (weights > 0)
        squared += self.typical_cost
        return squared if weights is None else squared * weights

    def combine(self, parts: list[LabellingTotals]) -> LabellingTotals:
        drawn = [rows for part in parts for rows in part.drawn]
        return LabellingTotals(
            limbs=sum((part.limbs for part in parts[1:]), parts[0].limbs),
            losses=[loss for part in parts for loss in part.losses],
            zero_weights=[weight for part in parts for weight in part.zero_weights],
            drawn=self.sampler.trim(drawn) if self.sampler else [],
        )
