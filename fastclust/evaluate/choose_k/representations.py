"""How items are compared with noise: as points in a few dimensions, or against shuffled copies."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust.distance.pairwise import pairwise_distances
from fastclust.evaluate.choose_k.clusterable import ClusterableData
from fastclust.metrics.directions import directions
from fastclust.runtime.checks import FLOAT64, Array, read_only

_AXES = 32  # the most dimensions that points keep
_ITERATIONS = 2  # of subspace iteration


class Points(NamedTuple):
    """Coordinates of the items, and how far from Euclidean their distances were."""

    rows: Array
    on_sphere: bool = False
    distortion: float = 0.0


def are_symbols(items: ClusterableData) -> bool:
    """Whether the items are strings, sets or rows of categories, which no continuous noise resembles."""
    return items.entry.items == "strings" or items.entry.takes_bits


def are_wide_and_sparse(items: ClusterableData) -> bool:
    """Whether the items are sparse rows with too many features to be made dense."""
    return hasattr(items.data, "tocsr") and items.data.shape[1] > _AXES


def shuffled(items: ClusterableData, rng: np.random.Generator) -> ClusterableData:
    """A copy of the items in which their letters, or the values of each feature, are permuted."""
    shuffle = _shuffle_letters if items.entry.items == "strings" else _shuffle_columns
    return ClusterableData(shuffle(items.data, rng), items.metric)


def as_points(items: ClusterableData, rng: np.random.Generator) -> Points:
    """The items as float64 points in at most 32 axes."""
    entry, metric = items.entry, items.metric
    data = items.data
    if items.is_matrix or entry.function:
        distances = data if items.is_matrix else pairwise_distances(data, metric=metric)
        points, distortion = _embed(distances, rng)
        return Points(points, distortion=distortion)
    if are_wide_and_sparse(items):  # the square root of any of these three distances is Euclidean
        squared = metric if entry.items == "sets" or entry.on_directions else "sqeuclidean"
        points, _ = _embed(np.sqrt(pairwise_distances(data, metric=squared)), rng)
        return Points(points)
    points = (data.toarray() if hasattr(data, "tocsr") else data).astype(FLOAT64)
    if entry.prepare:
        points = entry.prepare(points, "X")
    if entry.items == "coordinates":
        return Points(points, on_sphere=True)
    if entry.on_directions:
        points = directions(read_only(points)).rows
    if points.shape[1] <= _AXES:
        return Points(points, on_sphere=entry.on_directions and bool(points.any()))
    points = points - points.mean(axis=0)
    points /= np.abs(points).max() or 1
    coordinates, _ = _principal_coordinates(lambda basis: points @ (points.T @ basis), len(points), rng)
    return Points(coordinates)


class PrincipalAxes:
    """The `scores` of some points on their principal axes, the widest last, in units that cannot overflow."""

    def __init__(self, points: Array) -> None:
        self.mean = points.mean(axis=0)
        self.scale = np.abs(points - self.mean).max() or 1.0
        centered = (points - self.mean) / self.scale
        self.axes = np.linalg.eigh(centered.T @ centered)[1]
        self.scores = centered @ self.axes
        self.spread = self.scores.std(axis=0)

    def uniform_scores(self, rng: np.random.Generator) -> Array:
        """Uniform noise in a box. Its variances match exactly, so their sampling error does not count."""
        uniform = rng.random(self.scores.shape[::-1]).T
        return (uniform - uniform.mean(axis=0)) * (self.spread / uniform.std(axis=0))

    def restore(self, scores: Array) -> Array:
        """The points that have these scores."""
        return self.mean + self.scale * scores @ self.axes.T


def _embed(distances: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """Points with about these relative distances, by classical multidimensional scaling; and distortion."""
    squares = np.divide(distances, distances.max() or 1, dtype=FLOAT64)
    squares *= squares

    def multiply(basis: Array) -> Array:
        product = squares @ (basis - basis.mean(axis=0))
        return (product.mean(axis=0) - product) / 2

    return _principal_coordinates(multiply, len(squares), rng)


def _principal_coordinates(
    multiply: Callable[[Array], Array], n_points: int, rng: np.random.Generator
) -> tuple[Array, float]:
    """The leading principal coordinates, by subspace iteration on the matrix of inner products.

    Also returns the distortion: the most negative eigenvalue, as a share of the largest, which is 0 if the
    distances are Euclidean. Axes with less than twice that eigenvalue's size are artefacts, and are left out.
    """
    basis = rng.standard_normal((n_points, _AXES))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(multiply(basis))[0]
    values, vectors = np.linalg.eigh(basis.T @ multiply(basis))
    least_kept = max(-2 * values[0], 1e-9 * values[-1])
    is_kept = values >= min(least_kept, values[-1])  # the leading axis is always kept
    distortion = max(-values[0], 0) / (np.abs(values).max() or 1)
    return basis @ (vectors * np.sqrt(np.abs(values)))[:, is_kept], distortion


def _shuffle_letters(strings: list[str], rng: np.random.Generator) -> list[str]:
    """Strings of the same lengths, from the same letters."""
    text = "".join(rng.permutation(np.array([*"".join(strings)], object)))
    ends = np.cumsum([*map(len, strings)])
    return [text[end - len(string) : end] for string, end in zip(strings, ends, strict=True)]


def _shuffle_columns(rows: Any, rng: np.random.Generator) -> Any:
    """Rows in which each feature keeps its values, but is independent of the others."""
    if not hasattr(rows, "tocsc"):
        return rng.permuted(rows, axis=0)
    columns = rows.tocsc()
    counts = np.diff(columns.indptr)
    indices = rng.integers(rows.shape[0], size=columns.nnz)
    cells = np.sort(np.arange(len(counts)).repeat(counts) * rows.shape[0] + indices)
    repeated_cells = cells[1:][cells[1:] == cells[:-1]]
    for column in np.unique(repeated_cells // rows.shape[0]):  # redraw the columns that drew a row twice
        start, count = columns.indptr[column], counts[column]
        indices[start : start + count] = rng.choice(rows.shape[0], count, replace=False)
    return type(columns)((columns.data, indices, columns.indptr), shape=rows.shape)
