"""The gap statistic: how much more of the loss k clusters remove from the data than from noise like it.

After Tibshirani, Walther and Hastie (2001), but each loss is a share of the loss of one cluster, and the
noise has the data's variances rather than its range. So one Gaussian has no gap, and nor has one cluster.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust.backends import load_backend
from fastclust.cluster.seeding import trial_generators
from fastclust.distance.inputs import Inputs
from fastclust.distance.metrics import directions
from fastclust.distance.pairwise import pairwise_distances
from fastclust.evaluate.choice_fits import Items
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array, read_only
from fastclust.runtime.progress import ProgressBar

Noise = Callable[[np.random.Generator], Items]

N_REFERENCES = 8
SAMPLE_PER_CLUSTER = 40
_SAMPLE, _SHUFFLED_SAMPLE = 4000, 1000
_AXES, _ITERATIONS = 32, 2
_LEAST_SHARE = 1e-12  # of the loss of one cluster: any less is rounding, and has no logarithm to speak of
_LEAST_ERROR = 1e-6


def gaps(items: Items, ks: Array, rng: np.random.Generator, bar: ProgressBar) -> tuple[Array, Array]:
    """Each k's gap, and its standard error."""
    sample, noise = _null_model(items, ks[-1], rng)
    sets = [sample, *(noise(rng) for _ in range(N_REFERENCES))]
    counts = [1, *ks[ks > 1]]
    fits = [(one, k) for one in sets for k in counts]
    generators = trial_generators(rng, len(fits))

    def loss(task: int) -> float:
        one, k = fits[task]
        bar.advance(int(k >= ks[0]))
        return one.cluster(k, generators[task])[1]

    losses = np.reshape(sample.map_fits(loss, range(len(fits)), ks[-1]), (len(sets), -1))
    if not losses[:, 0].all():  # the items are all alike
        return np.zeros(len(ks)), np.full(len(ks), _LEAST_ERROR)
    shares = np.log(np.maximum(losses / losses[:, :1], _LEAST_SHARE))[:, -len(ks) :]
    return shares[1:].mean(axis=0) - shares[0], _standard_errors(shares[1:], ks)


def _standard_errors(references: Array, ks: Array) -> Array:
    """A variance from so few references can be small by luck, so none is put below the median of all."""
    variances = references.var(axis=0, ddof=1)
    variances = np.maximum(variances, np.median(variances[ks > 1]) if ks[-1] > 1 else 0)
    return np.maximum(np.sqrt(variances * (1 + 1 / N_REFERENCES)), _LEAST_ERROR)


def _null_model(items: Items, most_clusters: int, rng: np.random.Generator) -> tuple[Items, Noise]:
    """A sample of the items in the form that is compared with noise, and a source of that noise."""
    entry, metric, is_sparse = items.entry, items.metric, hasattr(items.data, "tocsr")
    is_shuffled = entry.items == "strings" or entry.takes_bits or (is_sparse and items.data.shape[1] > _AXES)
    size = _SHUFFLED_SAMPLE if is_shuffled else _SAMPLE
    sample = items.sample(max(size, SAMPLE_PER_CLUSTER * most_clusters), rng)
    data = sample.data
    if is_shuffled:
        shuffle = _shuffle_letters if entry.items == "strings" else _shuffle_columns
        return sample, lambda rng: Items(shuffle(data, rng), metric)
    if sample.is_matrix or entry.function:
        return _box_model(_embed(data if sample.is_matrix else pairwise_distances(data, metric=metric), rng))
    points = (data.toarray() if is_sparse else data).astype(FLOAT64)
    if entry.items == "coordinates":
        return _box_model(Inputs(metric, None, X=points).X, on_sphere=True)
    if entry.on_directions:
        points = directions(read_only(points), load_backend("numba")).rows
    if points.shape[1] <= _AXES:
        return _box_model(points, on_sphere=entry.on_directions and points.any())
    points = points - points.mean(axis=0)
    points /= np.abs(points).max() or 1
    return _box_model(_coordinates(lambda basis: points @ (points.T @ basis), len(points), rng))


def _box_model(points: Array, on_sphere: bool = False) -> tuple[Items, Noise]:
    """Uniform noise in a box along the principal axes, with the points' variance along each."""
    mean = points.mean(axis=0)
    scale = np.abs(points - mean).max() or 1.0
    centered = (points - mean) / scale
    axes = np.linalg.eigh(centered.T @ centered)[1]
    scores = centered @ axes
    reach = np.sqrt(3) * scores.std(axis=0)

    def place(scores: Array) -> Items:
        if on_sphere:
            return Items(mean + scale * scores @ axes.T, "cosine")
        return Items(scores.astype(FLOAT32), "euclidean")

    return place(scores), lambda rng: place(rng.uniform(-reach, reach, scores.shape))


def _embed(distances: Array, rng: np.random.Generator) -> Array:
    """Points that are about so far apart, by classical multidimensional scaling."""
    squares = np.divide(distances, distances.max() or 1, dtype=FLOAT64)
    squares *= squares

    def multiply(basis: Array) -> Array:
        product = squares @ (basis - basis.mean(axis=0))
        return (product.mean(axis=0) - product) / 2

    return _coordinates(multiply, len(squares), rng)


def _coordinates(multiply: Callable[[Array], Array], n_points: int, rng: np.random.Generator) -> Array:
    """The leading principal coordinates, by subspace iteration on the matrix of inner products.

    Negative eigenvalues show how far the distances are from Euclidean. Axes that are not well clear of
    them only bend the points, which would pass for structure, and are left out.
    """
    basis = rng.standard_normal((n_points, _AXES))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(multiply(basis))[0]
    values, vectors = np.linalg.eigh(basis.T @ multiply(basis))
    is_kept = values >= min(max(-2 * values[0], 1e-9 * values[-1]), values[-1])
    return basis @ (vectors * np.sqrt(np.abs(values)))[:, is_kept]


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
    places = [rng.choice(rows.shape[0], count, replace=False) for count in counts[counts > 0]]
    indices = np.concatenate([columns.indices[:0], *places])
    return type(columns)((columns.data, indices, columns.indptr), shape=rows.shape)
