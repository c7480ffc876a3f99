"""A Monte Carlo test of the hypothesis that the items are one cluster.

The data and 39 sets of noise are scored alike, and the p-value is the data's rank among the 40. No one kind
of noise stands for every single cluster: a box splits more cleanly than a Gaussian, and a long tail more
cleanly than a box. So points must beat both uniform and unimodal noise, and get the larger p-value.
`python -m bench.choice_calibration` measures the false alarms and the power.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fastclust.cluster.seeding import trial_generators
from fastclust.evaluate.choice_cleaning import dither, thin_copies
from fastclust.evaluate.choice_fits import Items
from fastclust.evaluate.choice_forms import (
    PrincipalAxes,
    are_symbols,
    are_wide_and_sparse,
    as_points,
    shuffled,
)
from fastclust.evaluate.choice_gap import log_shares
from fastclust.evaluate.choice_overlap import least_overlap
from fastclust.evaluate.choice_unimodal import UnimodalNoise
from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_items

LEVEL = 0.05
_N_DRAWS = 39
# These bound the cost. Shuffled items get less, since they are fitted under their own metric.
_SAMPLE, _SHUFFLED_SAMPLE, _SAMPLE_PER_CLUSTER = 1000, 300, 5
_K_RATIO, _SHUFFLED_K_RATIO = 1.2, 2.5
_AXES = 5  # further axes add more noise than signal: 8 missed the wine cultivars on 6 seeds of 30, 5 on none


def p_value_of_one_cluster(items: Items, ks: Array, rng: np.random.Generator) -> float:
    """The chance that noise clusters as well as the items do, at whichever of `ks` suits it best."""
    ks = ks[(ks > 1) & (ks < len(items))]
    if not len(ks):
        return 1.0
    if not are_symbols(items):
        return _test_as_points(items, ks, rng)
    p_value = _test_by_shuffling(items, ks, rng)
    if items.metric == "jaccard" and are_wide_and_sparse(items):
        # Shuffling varies the sizes of sets, so alone it takes random sets of one size for clusters.
        return max(p_value, _test_as_points(items, ks, rng))
    return p_value


def _test_by_shuffling(items: Items, ks: Array, rng: np.random.Generator) -> float:
    """The statistic is the share of the loss that is left, at the k where it is most unusual.

    Each k is standardised over all the sets, the data too, so that they stay exchangeable.
    """
    items = items.sample(max(_SHUFFLED_SAMPLE, _SAMPLE_PER_CLUSTER * ks[-1]), rng)
    ks = _spaced(ks, _SHUFFLED_K_RATIO)
    shares = log_shares([items, *(shuffled(items, rng) for _ in range(_N_DRAWS))], ks, rng, lambda: None)
    spread = shares.std(axis=0)
    lowest = ((shares - shares.mean(axis=0)) / np.where(spread > 0, spread, 1)).min(axis=1)
    return _p_value(lowest[0], lowest[1:])


def _p_value(observed: float, of_noise: ArrayLike) -> float:
    """The share of all the scores, the observed one too, that are as low as it."""
    return (1 + int(np.less_equal(of_noise, observed).sum())) / (1 + _N_DRAWS)


def _test_as_points(items: Items, ks: Array, rng: np.random.Generator) -> float:
    """The statistic is the overlap of the clusters, at the k where it is least."""
    sample = items.sample(max(_SAMPLE, _SAMPLE_PER_CLUSTER * ks[-1]), rng)
    points, on_sphere, distortion = as_points(sample, rng)
    points, ks = thin_copies(points, ks[-1]), _spaced(ks, _K_RATIO)
    if not on_sphere:
        points = dither(points, rng)
    if points.shape[1] > _AXES:
        points, on_sphere = PrincipalAxes(points).scores[:, -_AXES:], False
    # Embedding Manhattan distances lowered the overlap of noise by up to about this factor.
    observed = least_overlap(points, ks, rng) * (1 + distortion)
    box = PrincipalAxes(points)

    def against(noise: Callable[[np.random.Generator], Array]) -> float:
        def score(rng: np.random.Generator) -> float:
            drawn = noise(rng)
            if on_sphere:
                lengths = np.linalg.norm(drawn, axis=1, keepdims=True)
                drawn /= np.where(lengths > 0, lengths, 1)
            return least_overlap(drawn, ks, rng)

        return _p_value(observed, map_items(score, trial_generators(rng, _N_DRAWS)))

    return max(against(lambda rng: box.restore(box.uniform_scores(rng))), against(UnimodalNoise(points)))


def _spaced(ks: Array, ratio: float) -> Array:
    """The first k, and each later one that is at least `ratio` times the last one taken."""
    taken = [ks[0]]
    for k in ks[1:]:
        if k >= ratio * taken[-1]:
            taken.append(k)
    return np.array(taken)
