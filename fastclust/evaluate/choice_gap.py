"""The gap statistic: how much more of the loss k clusters remove from the data than from noise like it.

After Tibshirani, Walther and Hastie (2001), but each loss is a share of the loss of one cluster, and the
noise has the data's variances rather than its range. So one Gaussian has no gap, and nor has one cluster.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust.backends import load_backend
from fastclust.cluster.seeding import trial_generators
from fastclust.distance.inputs import Inputs
from fastclust.distance.metrics import directions
from fastclust.distance.pairwise import pairwise_distances
from fastclust.evaluate.choice_fits import Items
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array, read_only
from fastclust.runtime.progress import ProgressBar

N_FOR_MEAN, _N_FOR_VARIANCE, _N_ANCHORS = 3, 10, 4
SAMPLE_PER_CLUSTER = 40
_SAMPLE, _SHUFFLED_SAMPLE = 5000, 1000
_AXES, _ITERATIONS = 32, 2
_LEAST_SHARE = 1e-12  # of the loss of one cluster: any less is rounding, and has no logarithm to speak of
_LEAST_ERROR = 1e-6
_ERROR_PER_DISTORTION = 0.35  # embedding alone opens gaps in noise that are about as wide as its distortion


class _NullModel(NamedTuple):
    """A sample of the items in the form that is compared with noise, and a source of that noise."""

    sample: Items
    noise: Callable[[np.random.Generator], Items]
    error: float = _LEAST_ERROR  # of that form, which no number of rows reduces


def gaps(items: Items, ks: Array, rng: np.random.Generator, bar: ProgressBar) -> tuple[Array, Array]:
    """Each k's gap, and its standard error.

    The noise's mean loss jumps about with k, so it is found for every k. Its variance changes slowly but
    needs more sets of noise, so it is found for a few and interpolated.
    """
    sample, noise, model_error = _null_model(items, ks[-1], rng)
    references, counts = [noise(rng) for _ in range(_N_FOR_VARIANCE)], ks[ks > 1]
    gap, error = np.zeros(len(ks)), np.zeros(len(ks))
    if len(counts):
        shares = _log_shares([sample, *references[:N_FOR_MEAN]], counts, rng, bar.advance)
        anchors = np.unique(np.geomspace(1, len(counts), _N_ANCHORS).round().astype(int)) - 1
        more = _log_shares(references[N_FOR_MEAN:], counts[anchors], rng, lambda: None)
        variances = np.vstack([shares[1:, anchors], more]).var(axis=0, ddof=1)
        variances = np.maximum(variances, np.median(variances))  # one can be small by luck
        variances = np.interp(np.log(counts), np.log(counts[anchors]), variances)
        gap[ks > 1] = shares[1:].mean(axis=0) - shares[0]
        error[ks > 1] = np.sqrt(variances * (1 + 1 / N_FOR_MEAN))
    return gap, np.hypot(error, model_error)


def _log_shares(sets: list[Items], ks: Array, rng: np.random.Generator, tick: Callable[[], None]) -> Array:
    """For each set and each k, the log of its loss over that of one cluster."""
    fits = [(one, k) for one in sets for k in (1, *ks)]
    generators = trial_generators(rng, len(fits))

    def loss(task: int) -> float:
        one, k = fits[task]
        if k > 1:
            tick()
        return one.cluster(k, generators[task])[1]

    losses = np.reshape(sets[0].map_fits(loss, range(len(fits)), ks[-1]), (len(sets), -1))
    whole, parts = losses[:, :1], losses[:, 1:]
    shares = np.divide(parts, whole, out=np.ones_like(parts), where=whole > 0)
    return np.log(np.maximum(shares, _LEAST_SHARE))


def _null_model(items: Items, most_clusters: int, rng: np.random.Generator) -> _NullModel:
    entry, metric, is_sparse = items.entry, items.metric, hasattr(items.data, "tocsr")
    is_shuffled = entry.items == "strings" or entry.takes_bits or (is_sparse and items.data.shape[1] > _AXES)
    size = _SHUFFLED_SAMPLE if is_shuffled else _SAMPLE
    sample = items.sample(max(size, SAMPLE_PER_CLUSTER * most_clusters), rng)
    data = sample.data
    if is_shuffled:
        shuffle = _shuffle_letters if entry.items == "strings" else _shuffle_columns
        return _NullModel(sample, lambda rng: Items(shuffle(data, rng), metric))
    # Noise in the rows' own dtype needs no second set of compiled kernels.
    box_model = functools.partial(_box_model, FLOAT32 if data.dtype == FLOAT32 else FLOAT64)
    if sample.is_matrix or entry.function:
        distances = data if sample.is_matrix else pairwise_distances(data, metric=metric)
        points, distortion = _embed(distances, rng)
        return box_model(points)._replace(error=_LEAST_ERROR + _ERROR_PER_DISTORTION * distortion)
    points = (data.toarray() if is_sparse else data).astype(FLOAT64)
    if entry.items == "coordinates":
        return box_model(Inputs(metric, None, X=points).X, on_sphere=True)
    if entry.on_directions:
        points = directions(read_only(points), load_backend("numba")).rows
    if points.shape[1] <= _AXES:
        return box_model(points, on_sphere=entry.on_directions and bool(points.any()))
    points = points - points.mean(axis=0)
    points /= np.abs(points).max() or 1
    return box_model(_coordinates(lambda basis: points @ (points.T @ basis), len(points), rng)[0])


def _box_model(dtype: np.dtype, points: Array, on_sphere: bool = False) -> _NullModel:
    """Uniform noise in a box along the principal axes, with the points' variance along each."""
    mean = points.mean(axis=0)
    scale = np.abs(points - mean).max() or 1.0
    centered = (points - mean) / scale
    axes = np.linalg.eigh(centered.T @ centered)[1]
    scores = centered @ axes
    spread = scores.std(axis=0)

    def place(scores: Array) -> Items:
        if on_sphere:
            return Items(mean + scale * scores @ axes.T, "cosine")
        return Items(scores.astype(dtype), "euclidean")

    def noise(rng: np.random.Generator) -> Items:
        uniform = rng.random(scores.shape)  # matching the variances exactly takes their luck out of the gap
        return place((uniform - uniform.mean(axis=0)) * (spread / uniform.std(axis=0)))

    return _NullModel(place(scores), noise)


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
    places = [rng.choice(rows.shape[0], count, replace=False) for count in counts[counts > 0]]
    indices = np.concatenate([columns.indices[:0], *places])
    return type(columns)((columns.data, indices, columns.indptr), shape=rows.shape)
