"""The two kinds of pass that k-means makes over a stream. Each is a pure function of a chunk."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fastclust.backends import load_backend
from fastclust.cluster.kmeans.streaming.checksums import checksum_of
from fastclust.cluster.kmeans.streaming.priority_sampling import Draw, Drawn
from fastclust.cluster.kmeans.sums_kernels import move_rows, survey_rows
from fastclust.kernels.frames import frame_of
from fastclust.kernels.unscreened import deciding_distances
from fastclust.metrics.directions import directions, weigh_zero_rows
from fastclust.runtime.checks import FLOAT64, Array, read_only
from fastclust.runtime.plans import SQUARE
from fastclust.simd.panels import padded
from fastclust.streams.base import Chunk


class View(NamedTuple):
    """How a chunk becomes the rows that are searched."""

    dtype: np.dtype
    spherical: bool
    backend: str
    weight_unit: float = 1

    def blocks(self, chunk: Chunk) -> Iterator[tuple[Chunk, Array, float]]:
        """Each block with its weights; and its zero rows, with their weight. Under cosine those sit out."""
        for first, rows, tags in chunk.blocks(self.dtype):
            weights = None if tags is None else np.divide(tags, self.weight_unit, dtype=FLOAT64)
            zero_rows, zero_weight = np.empty(0, np.intp), 0.0
            if self.spherical:
                rows, is_zero = directions(rows, load_backend(self.backend))
                if len(zero_rows := np.flatnonzero(is_zero)):
                    weights = np.ones(len(rows)) if weights is None else weights
                    zero_weight, weights[zero_rows] = weigh_zero_rows(is_zero, weights), 0
            yield Chunk(first, rows, weights), zero_rows, zero_weight


class Census(NamedTuple):
    """What the first pass finds in one block."""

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


class Findings(NamedTuple):
    """What the first pass finds in some chunks."""

    lines: list[Array]  # each a `Census`, followed by its mean
    drawn: list[Drawn]
    checksum: int


class Survey(NamedTuple):
    """The first pass: a census, an even sample of the rows that have weight, and a checksum if `hashed`."""

    view: View
    draw: Draw
    hashed: bool

    def run(self, chunk: Chunk) -> Findings:
        lines, drawn, checksum = [], [], 0
        for block, *_ in self.view.blocks(chunk):
            first, rows, weights = block
            if self.hashed:
                checksum += checksum_of(first, rows, weights)
            frame, sums = frame_of(rows, rows.dtype), np.zeros(padded(rows.shape[1]))
            squares, largest, smallest = survey_rows(rows, frame, sums)
            is_usable = np.ones(len(rows), bool) if weights is None else weights > 0
            usable = np.ones(1) if weights is None else weights[is_usable]
            is_bad = np.zeros(1, bool) if weights is None else ~((weights >= 0) & (weights < np.inf))
            bad_row = None if squares < math.inf else block.first_bad_row()
            with np.errstate(all="ignore"):
                census = Census(
                    first=first,
                    n_rows=len(rows),
                    n_usable=int(np.count_nonzero(is_usable)),
                    bad_row=math.inf if bad_row is None else bad_row,
                    bad_weight=first + int(is_bad.argmax()) if is_bad.any() else math.inf,
                    largest=largest,
                    smallest=smallest,
                    heaviest=usable.max(initial=0),
                    lightest=usable.min(initial=math.inf),
                    squares=max(squares - np.sum(sums**2) / len(rows), 0),
                    varies=bool(squares > 0 or (rows != rows[0]).any()),
                )
                lines.append(np.concatenate([census, (frame.origin[0] + sums / len(rows))[: rows.shape[1]]]))
            drawn.append(self.draw.offer(first, rows, weights, is_usable, is_usable.astype(FLOAT64)))
        return Findings([merged_census(np.array(lines))], self.draw.gather(drawn, join=True), checksum)

    def combine(self, parts: list[Findings]) -> Findings:
        return Findings(
            lines=[line for part in parts for line in part.lines],
            drawn=self.draw.gather([drawn for part in parts for drawn in part.drawn]),
            checksum=sum(part.checksum for part in parts),
        )


def merged_census(lines: Array) -> Array:
    """One line from many, each a `Census` followed by its mean."""
    lines = lines[lines[:, 0].argsort()]
    each, means = Census(*lines.T[: len(Census._fields)]), lines[:, len(Census._fields) :]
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
        [Census(**lows, **highs, **sums, squares=np.sum(each.squares) + between, varies=varies), mean]
    )


def move(rows: Array, weights: Array | None, moves: Array, rounders: Array, limbs: Array) -> None:
    """Apply moves, each a row, its old cluster (or -1) and its new one."""
    weights, changed = read_only(np.empty(0) if weights is None else weights), np.empty(len(limbs), bool)
    move_rows(read_only(rows), weights, moves, len(moves), read_only(rounders), limbs, changed)


class Totals(NamedTuple):
    """What a labelling pass finds. Limbs add exactly, and losses are kept apart, so order cannot matter."""

    limbs: Array
    losses: list[float]
    zero_weights: list[float]
    drawn: list[Drawn]


class Tally(NamedTuple):
    """A labelling pass.

    A `draw` with a key takes rows by their weight times their squared distance plus `typical`. One without
    takes the farthest. Without `rounders`, clusters are only weighed, and those weights stand for the limbs.
    """

    view: View
    points: Array
    rounders: Array | None
    draw: Draw | None = None
    typical: float = 0
    write: Callable[[int, Array], None] | None = None

    def run(self, chunk: Chunk) -> Totals:
        (n_clusters, n_features), draw = self.points.shape, self.draw
        dtype = FLOAT64 if self.view.spherical else self.view.dtype
        search = load_backend(self.view.backend).nearest(
            self.points, dtype, SQUARE, math.inf, len(chunk.rows)
        )
        limbs = np.zeros(
            n_clusters if self.rounders is None else (n_clusters, len(self.rounders), padded(n_features + 1))
        )
        all_labels, losses, zero_weight, drawn = np.empty(len(chunk.rows), np.int32), [], 0.0, []
        for (first, rows, weights), zero_rows, weight in self.view.blocks(chunk):
            labels, squared = all_labels[first - chunk.first :][: len(rows)], np.empty(len(rows))
            search(rows, labels, squared)
            if self.rounders is None:
                limbs += np.bincount(labels, weights, n_clusters)
            else:
                moves = np.empty((len(rows), 3), np.intp)
                moves[:, 0], moves[:, 1], moves[:, 2] = np.arange(len(rows)), -1, labels
                move(rows, weights, moves, self.rounders, limbs)
            losses.append(squared.sum() if weights is None else (squared * weights).sum())
            if draw is not None:
                drawn.append(
                    draw.offer(
                        first, rows, weights, labels, self._importances(rows, weights, labels, squared)
                    )
                )
            labels[zero_rows], zero_weight = 0, zero_weight + weight
        if self.write is not None:
            self.write(chunk.first, all_labels)
        return Totals(
            limbs, [math.fsum(losses)], [zero_weight], draw.gather(drawn, join=True) if draw else []
        )

    def _importances(self, rows: Array, weights: Array | None, labels: Array, squared: Array) -> Array:
        if self.draw is not None and self.draw.key is None:
            deciding_distances(rows, self.points, labels, squared)
            return squared if weights is None else squared * (weights > 0)
        squared += self.typical
        return squared if weights is None else squared * weights

    def combine(self, parts: list[Totals]) -> Totals:
        limbs, *lists = zip(*parts, strict=True)
        losses, zero_weights, drawn = ([item for items in side for item in items] for side in lists)
        return Totals(
            sum(limbs[1:], limbs[0]), losses, zero_weights, self.draw.gather(drawn) if self.draw else []
        )
