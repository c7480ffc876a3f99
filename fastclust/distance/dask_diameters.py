"""Cluster diameters on Dask.

Three passes find each cluster's mean, its outermost row, and the row farthest from that. This gives a lower
bound on the diameter. Workers then compare only the rows that are far enough from the mean to exceed it.
"""

import functools
from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import dask
import numpy as np

from fastclust.metrics.directions import directions
from fastclust.metrics.table import Metric
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.integers import signed
from fastclust.runtime.magnitudes import LARGEST_VALUE, SMALLEST_SAFE_LENGTH
from fastclust.streams.base import Chunk, bad_value
from fastclust.streams.dask import DaskStream, lazily

_VALUES_PER_TASK = 2**22
_SLACK = 1e-9  # relative; far above the rounding of a radius

Diameters = Callable[[Array, Array], Array]


class _Sums(NamedTuple):
    """For each label that was seen, in order: the number of its points, and their sum."""

    labels: Array
    counts: Array
    sums: Array


class _Best(NamedTuple):
    """For each label that was seen, in order: its highest score, and the point that has it."""

    labels: Array
    scores: Array
    points: Array


class _Bounds(NamedTuple):
    """For each label: a centre, and the least radius about it that a row of the farthest pair can have.

    By the triangle inequality, two rows are no farther apart than the sum of their radii.
    """

    labels: Array
    centers: Array
    least_radii: Array


def dask_cluster_diameters(X: Any, labels: Any, metric: Metric, diameters: Diameters) -> Array:
    """Each cluster's diameter, in order of label. `diameters` is `cluster_diameters` for arrays."""
    stream = DaskStream.of(X, labels, "labels")
    found = stream.fold(functools.partial(_sum_chunk, metric), _add_sums)
    if not len(found.labels):
        return np.empty(0)
    bounds = _Bounds(found.labels, found.sums / found.counts[:, None], np.zeros(len(found.labels)))
    if metric.is_screened and metric.items == "rows":
        outermost = stream.fold(functools.partial(_farthest, metric, bounds), _keep_best)
        sweep = functools.partial(_farthest, metric, bounds._replace(centers=outermost.points))
        lower_bounds = stream.fold(sweep, _keep_best).scores
        lower_bounds[~((lower_bounds > SMALLEST_SAFE_LENGTH) & (lower_bounds < LARGEST_VALUE))] = 0
        bounds = bounds._replace(least_radii=lower_bounds * (1 - _SLACK) - outermost.scores)

    candidates = stream.map(functools.partial(_candidates, metric, bounds))
    sizes = np.array(dask.compute(*map(lazily(_count), candidates)))
    task_numbers = (sizes.cumsum() - sizes) * stream.n_features // _VALUES_PER_TASK
    groups = [
        [candidates[at] for at in np.flatnonzero(task_numbers == number)]
        for number in np.unique(task_numbers)
    ]
    compare = lazily(functools.partial(_compare, diameters, bounds.labels))
    pairs = combinations_with_replacement(groups, 2)
    return np.max(
        dask.compute(*(compare(first if first is second else first + second) for first, second in pairs)),
        axis=0,
    )


def _members(chunk: Chunk, metric: Metric) -> tuple[Array, Array, Array]:
    """The rows that are not noise: their places in the chunk, their labels, and their float64 points."""
    labels = signed(checks.as_labels(np.asarray(chunk.tags), len(chunk.rows)))
    rows = np.flatnonzero(labels >= 0)
    points = checks.read_only(chunk.rows[rows].astype(FLOAT64, order="C"))
    if metric.on_directions:
        points = directions(metric.prepare(points, "X") if metric.prepare else points).rows
    return rows, labels[rows], points


def _sum_chunk(metric: Metric, chunk: Chunk) -> _Sums:
    bad_row = chunk.first_bad_row()
    if bad_row is not None:
        raise bad_value("X", bad_row)
    _, labels, points = _members(chunk, metric)
    return _add_sums([_Sums(labels, np.ones(len(labels)), points)])


def _add_sums(parts: list[_Sums]) -> _Sums:
    labels, counts, points = map(np.concatenate, zip(*parts, strict=True))
    distinct, places = np.unique(labels, return_inverse=True)
    sums = np.array([np.bincount(places, column) for column in points.T]).T
    return _Sums(distinct, np.bincount(places, counts), sums)


def _radii(bounds: _Bounds, labels: Array, points: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.linalg.norm(points - bounds.centers[bounds.labels.searchsorted(labels)], axis=1)


def _farthest(metric: Metric, bounds: _Bounds, chunk: Chunk) -> _Best:
    _, labels, points = _members(chunk, metric)
    return _keep_best([_Best(labels, _radii(bounds, labels, points), points)])


def _keep_best(parts: list[_Best]) -> _Best:
    labels, scores, points = map(np.concatenate, zip(*parts, strict=True))
    distinct, places = np.unique(labels, return_inverse=True)
    highest = np.full(len(distinct), -np.inf)
    winners = np.zeros(len(distinct), np.intp)
    np.fmax.at(highest, places, scores)
    is_best = scores == highest[places]
    winners[places[is_best]] = np.flatnonzero(is_best)
    return _Best(distinct, highest, points[winners])


def _candidates(metric: Metric, bounds: _Bounds, chunk: Chunk) -> tuple[Array, Array]:
    """The rows that could be in a farthest pair, and their labels.

    Under cosine a zero row is always kept, since its distances are set by rule and its radius bounds nothing.
    """
    rows, labels, points = _members(chunk, metric)
    kept = ~(_radii(bounds, labels, points) < bounds.least_radii[bounds.labels.searchsorted(labels)])
    if metric.on_directions:
        kept |= ~points.any(axis=1)
    return chunk.rows[rows[kept]], labels[kept]


def _count(candidates: tuple[Array, Array]) -> int:
    return len(candidates[1])


def _compare(diameters: Diameters, all_labels: Array, parts: list[tuple[Array, Array]]) -> Array:
    rows, labels = map(np.concatenate, zip(*parts, strict=True))
    found = np.zeros(len(all_labels))
    found[all_labels.searchsorted(np.unique(labels))] = diameters(rows, labels)
    return found
