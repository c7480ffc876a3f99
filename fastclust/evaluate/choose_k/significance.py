"""A Monte Carlo test of the hypothesis that the items are one cluster.

The data and 39 sets of noise are scored alike, and the p-value is the data's rank among the 40. No one kind
of noise stands for every single cluster: a box splits more cleanly than a Gaussian, and a long tail more
cleanly than a box. So points must beat both uniform and unimodal noise, and get the larger p-value.
`python -m bench.evaluate.choose_k_calibration` measures the false alarms and the power.
"""

from collections.abc import Callable

import numpy as np

from fastclust.cluster.kmeans.seeding import trial_generators
from fastclust.evaluate.choose_k.cleaning import dither, thin_copies
from fastclust.evaluate.choose_k.clusterable import ClusterableData
from fastclust.evaluate.choose_k.gap import log_shares
from fastclust.evaluate.choose_k.overlap import mean_overlaps
from fastclust.evaluate.choose_k.representations import (
    PrincipalAxes,
    are_symbols,
    are_wide_and_sparse,
    as_points,
    shuffled,
)
from fastclust.evaluate.choose_k.unimodal import UnimodalNoise
from fastclust.runtime.checks import Array
from fastclust.runtime.magnitudes import ROUNDING_VARIANCE
from fastclust.runtime.threads import map_items

LEVEL = 0.05
_N_DRAWS = 39
# These bound the cost. Shuffled items get less, since they are fitted under their own metric.
_SAMPLE = 1000
_SHUFFLED_SAMPLE = 300
_SAMPLE_PER_CLUSTER = 5
_K_RATIO = 1.2  # the least ratio between successive values of k that are tested
_SHUFFLED_K_RATIO = 2.5
_AXES = 5  # further axes add more noise than signal: 8 missed the wine cultivars on 6 seeds of 30, 5 on none


def p_value_of_one_cluster(items: ClusterableData, ks: Array, rng: np.random.Generator) -> float:
    """The chance that noise clusters as well as the items do, at whichever of `ks` suits it best."""
    ks = ks[(ks > 1) & (ks < len(items))]
    if not len(ks):
        return 1.0
    if not are_symbols(items):
        return _test_as_points(items, ks, rng)
    p_value = _test_by_shuffling(items, ks, rng)
    if items.entry.items == "sets" and are_wide_and_sparse(items):
        # Shuffling varies the sizes of sets, so alone it takes random sets of one size for clusters.
        return max(p_value, _test_as_points(items, ks, rng))
    return p_value


def _test_by_shuffling(items: ClusterableData, ks: Array, rng: np.random.Generator) -> float:
    """The statistic is the share of the loss that is left, at the k where it is most unusual.

    Each k is standardised over all the sets, the data too, so that they stay exchangeable.
    """
    items = items.sample(max(_SHUFFLED_SAMPLE, _SAMPLE_PER_CLUSTER * ks[-1]), rng)
    ks = _thin_ks(ks, _SHUFFLED_K_RATIO)
    datasets = [items, *(shuffled(items, rng) for _ in range(_N_DRAWS))]
    shares = log_shares(datasets, ks, rng, lambda: None)
    spread = shares.std(axis=0)
    z_scores = (shares - shares.mean(axis=0)) / np.where(spread > 0, spread, 1)
    lowest = z_scores.min(axis=1)
    return float(_ranks(lowest)[0] / len(lowest))


def _ranks(scores: Array) -> Array:
    """For each score, how many are as low as it, itself included."""
    return (scores <= scores[:, None]).sum(axis=1)


def _p_value_of_overlaps(overlaps: Array) -> float:
    """The rank of the first set (row) by its overlap at its best k (column), as a share of all the sets.

    Sets are ranked by their least overlap, and by their least relative to each k's median. The better rank
    counts, and the other breaks ties. Alone, the first missed the wine cultivars on 10 seeds of 20, and the
    second missed a far group of 2% of the rows on all 20.
    """
    relative = overlaps / np.maximum(np.median(overlaps, axis=0), ROUNDING_VARIANCE)  # copies have none
    better, worse = np.sort([_ranks(overlaps.min(axis=1)), _ranks(relative.min(axis=1))], axis=0)
    return float(_ranks(better * len(overlaps) + worse)[0] / len(overlaps))


def _test_as_points(items: ClusterableData, ks: Array, rng: np.random.Generator) -> float:
    """The statistic is the overlap of the clusters of a quick k-means."""
    sample = items.sample(max(_SAMPLE, _SAMPLE_PER_CLUSTER * ks[-1]), rng)
    points, on_sphere, distortion = as_points(sample, rng)
    points = thin_copies(points, ks[-1])
    ks = _thin_ks(ks, _K_RATIO)
    if not on_sphere:
        points = dither(points, rng)
    if points.shape[1] > _AXES:
        points = PrincipalAxes(points).scores[:, -_AXES:]
        on_sphere = False
    # Embedding Manhattan distances lowered the overlap of noise by up to about this factor.
    observed = mean_overlaps(points, ks, rng) * (1 + distortion)
    box = PrincipalAxes(points)

    def p_value_against(noise: Callable[[np.random.Generator], Array]) -> float:
        def score(rng: np.random.Generator) -> Array:
            drawn = noise(rng)
            if on_sphere:
                lengths = np.linalg.norm(drawn, axis=1, keepdims=True)
                drawn /= np.where(lengths > 0, lengths, 1)
            return mean_overlaps(drawn, ks, rng)

        by_chance = map_items(score, trial_generators(rng, _N_DRAWS))
        return _p_value_of_overlaps(np.array([observed, *by_chance]))

    p_uniform = p_value_against(lambda rng: box.restore(box.uniform_scores(rng)))
    p_unimodal = p_value_against(UnimodalNoise(points))
    return max(p_uniform, p_unimodal)


def _thin_ks(ks: Array, ratio: float) -> Array:
    """The first k, and each later one that is at least `ratio` times the last one taken."""
    taken = [ks[0]]
    for k in ks[1:]:
        if k >= ratio * taken[-1]:
            taken.append(k)
    return np.array(taken)
