"""The form in which items are compared with noise: as points in a few axes, or with shuffled copies."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust.distance.pairwise import pairwise_distances
from fastclust.evaluate.choose_k.fits import Items
from fastclust.metrics.directions import directions
from fastclust.runtime.checks import FLOAT64, Array, read_only

_AXES, _ITERATIONS = 32, 2


class Points(NamedTuple):
    """Coordinates of the items, and how far from Euclidean their distances were."""

    rows: Array
    on_sphere: bool = False
    distortion: float = 0.0


def are_symbols(items: Items) -> bool:
    """Whether the items are strings, sets or rows of categories, which no continuous noise resembles."""
    return items.entry.items == "strings" or items.entry.takes_bits


def are_wide_and_sparse(items: Items) -> bool:
    """Whether the items are sparse rows with too many features to be made dense."""
    return hasattr(items.data, "tocsr") and items.data.shape[1] > _AXES


def shuffled(items: Items, rng: np.random.Generator) -> Items:
    """The items with their letters, or the values of each feature, dealt out again."""
    shuffle = _shuffle_letters if items.entry.items == "strings" else _shuffle_columns
    return Items(shuffle(items.data, rng), items.metric)


def as_points(items: Items, rng: np.random.Generator) -> Points:
    """The items as float64 points in at most 32 axes."""
    entry, metric, data = items.entry, items.metric, items.data
    if items.is_matrix or entry.function:
        points, distortion = _embed(data if items.is_matrix else pairwise_distances(data, metric=metric), rng)
        return Points(points, distortion=distortion)
    if are_wide_and_sparse(items):  # the square root of any of these three distances is Euclidean
        squared = metric if entry.items == "sets" or entry.on_directions else "sqeuclidean"
        return Points(_embed(np.sqrt(pairwise_distances(data, metric=squared)), rng)[0])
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
    return Points(_coordinates(lambda basis: points @ (points.T @ basis), len(points), rng)[0])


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
        """Uniform noise in a box. Matching the variances exactly takes their luck out of a comparison."""
        uniform = rng.random(self.scores.shape[::-1]).T
        return (uniform - uniform.mean(axis=0)) * (self.spread / uniform.std(axis=0))

    def restore(self, scores: Array) -> Array:
        """The points that have these scores."""
        return self.mean + self.scale * scores @ self.axes.T


def _embed(distances: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """Points that are about so far apart, by classical multidimensional scaling."""
    squares = np.divide(distances, distances.max() or 1, dtype=FLOAT64)
    squares *= squares

    def multiply(basis: Array) -> Array:
        product = squares @ (basis - basis.mean(axis=0))
        return (product.mean(axis=0) - product) / 2

    return _coordinates(multiply, len(squares), rng)


def _coordinates(
    multiply: Callable[[Array], Array], n_points: int, rng: np.random.Generator
) -> tuple[Array, float]:
    """The leading principal coordinates, by subspace iteration on the matrix of inner products.

    Also the distortion: the most negative eigenvalue, as a share of the largest, which is 0 if the distances
    are Euclidean. Axes that are not well clear of it only bend the points, and are left out.
    """
    basis = rng.standard_normal((n_points, _AXES))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(multiply(basis))[0]
    values, vectors = np.linalg.eigh(basis.T @ multiply(basis))
    is_kept = values >= min(max(-2 * values[0], 1e-9 * values[-1]), values[-1])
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
    for column in np.unique(cells[1:][cells[1:] == cells[:-1]] // rows.shape[0]):  # it drew a row twice
        start, count = columns.indptr[column], counts[column]
        indices[start : start + count] = rng.choice(rows.shape[0], count, replace=False)
    return type(columns)((columns.data, indices, columns.indptr), shape=rows.shape)
