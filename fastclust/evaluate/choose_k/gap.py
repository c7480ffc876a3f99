"""The gap statistic: how much more of the loss k clusters remove from the data than from noise like it.

After Tibshirani, Walther and Hastie (2001), but each loss is a share of the loss of one cluster, and the
noise has the data's variances rather than its range. So one Gaussian has no gap, and nor has one cluster.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclust.cluster.kmeans.seeding import trial_generators
from fastclust.evaluate.choose_k.clusterable import ClusterableData
from fastclust.evaluate.choose_k.representations import (
    PrincipalAxes,
    are_symbols,
    are_wide_and_sparse,
    as_points,
    shuffled,
)
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array
from fastclust.runtime.progress import ProgressBar

N_FOR_MEAN = 3  # the sets of noise that give its mean loss, at every k
_N_FOR_VARIANCE = 10  # the sets that give its variance
_N_ANCHORS = 4  # the values of k at which that variance is measured
SAMPLE_PER_CLUSTER = 40
_SAMPLE = 5000
_SHUFFLED_SAMPLE = 1000
_LEAST_SHARE = 1e-12  # of the loss of one cluster; a smaller loss is rounding error
_LEAST_ERROR = 1e-6
_ERROR_PER_DISTORTION = 0.35  # embedding alone opens gaps in noise that are about as wide as its distortion


class _NullModel(NamedTuple):
    """A sample of the items in the form that is compared with noise, and a source of that noise."""

    sample: ClusterableData
    noise: Callable[[np.random.Generator], ClusterableData]
    error: float = _LEAST_ERROR  # of that form, which no number of rows reduces


def gaps(
    items: ClusterableData, ks: Array, rng: np.random.Generator, bar: ProgressBar
) -> tuple[Array, Array]:
    """Each k's gap, and its standard error.

    The noise's mean loss jumps about with k, so it is found for every k. Its variance changes slowly but
    needs more sets of noise, so it is found for a few and interpolated.
    """
    sample, noise, model_error = _null_model(items, ks[-1], rng)
    references = [noise(rng) for _ in range(_N_FOR_VARIANCE)]
    counts = ks[ks > 1]
    gap, error = np.zeros(len(ks)), np.zeros(len(ks))
    if len(counts):
        shares = log_shares([sample, *references[:N_FOR_MEAN]], counts, rng, bar.advance)
        anchors = np.unique(np.geomspace(1, len(counts), _N_ANCHORS).round().astype(int)) - 1
        more = log_shares(references[N_FOR_MEAN:], counts[anchors], rng, lambda: None)
        variances = np.vstack([shares[1:, anchors], more]).var(axis=0, ddof=1)
        variances = np.maximum(variances, np.median(variances))  # one can be small by luck
        variances = np.interp(np.log(counts), np.log(counts[anchors]), variances)
        gap[ks > 1] = shares[1:].mean(axis=0) - shares[0]
        error[ks > 1] = np.sqrt(variances * (1 + 1 / N_FOR_MEAN))
    return gap, np.hypot(error, model_error)


def log_shares(
    datasets: list[ClusterableData], ks: Array, rng: np.random.Generator, on_fit: Callable[[], None]
) -> Array:
    """The log of each loss over that of one cluster, in an array of shape (n_datasets, n_ks)."""
    fits = [(dataset, k) for dataset in datasets for k in (1, *ks)]
    generators = trial_generators(rng, len(fits))

    def loss(task: int) -> float:
        dataset, k = fits[task]
        if k > 1:
            on_fit()
        return dataset.cluster(k, generators[task])[1]

    losses = np.reshape(datasets[0].map_fits(loss, range(len(fits)), ks[-1]), (len(datasets), -1))
    unclustered, clustered = losses[:, :1], losses[:, 1:]
    shares = np.divide(clustered, unclustered, out=np.ones_like(clustered), where=unclustered > 0)
    return np.log(np.maximum(shares, _LEAST_SHARE))


def _null_model(items: ClusterableData, most_clusters: int, rng: np.random.Generator) -> _NullModel:
    """Shuffled items, or uniform noise in a box along the principal axes, with the variance of each."""
    is_shuffled = are_symbols(items) or are_wide_and_sparse(items)
    size = _SHUFFLED_SAMPLE if is_shuffled else _SAMPLE
    sample = items.sample(max(size, SAMPLE_PER_CLUSTER * most_clusters), rng)
    if is_shuffled:
        return _NullModel(sample, functools.partial(shuffled, sample))
    points = as_points(sample, rng)
    box = PrincipalAxes(points.rows)
    # Noise in the rows' own dtype needs no second set of compiled kernels.
    dtype = FLOAT32 if sample.data.dtype == FLOAT32 else FLOAT64

    def as_dataset(scores: Array) -> ClusterableData:
        if points.on_sphere:
            return ClusterableData(box.restore(scores), "cosine")
        return ClusterableData(np.ascontiguousarray(scores, dtype), "euclidean")

    error = _LEAST_ERROR + _ERROR_PER_DISTORTION * points.distortion
    return _NullModel(as_dataset(box.scores), lambda rng: as_dataset(box.uniform_scores(rng)), error)
