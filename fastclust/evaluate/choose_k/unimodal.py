"""Noise with one mode that keeps the data's skew, tails and correlations.

Each feature follows a unimodal density fitted to it (Grenander's estimator on either side of the mode), and
a Gaussian copula joins the features.
"""

from statistics import NormalDist

import numpy as np

from fastclust.runtime.checks import Array


class UnimodalNoise:
    """A source of sets of points like `points`, but with the valleys of every feature filled in."""

    def __init__(self, points: Array) -> None:
        n_rows = len(points)
        self.normal_scores = np.array([NormalDist().inv_cdf((i + 1) / (n_rows + 1)) for i in range(n_rows)])
        self.quantiles = [unimodal_quantiles(np.sort(column)) for column in points.T]
        ranks = points.argsort(axis=0, kind="stable").argsort(axis=0)
        scores = self.normal_scores[ranks]
        variances, axes = np.linalg.eigh(scores.T @ scores / (self.normal_scores @ self.normal_scores))
        self.mixing = axes * np.sqrt(np.maximum(variances, 0))

    def __call__(self, rng: np.random.Generator) -> Array:
        normal = self.mixing @ rng.standard_normal((len(self.mixing), len(self.normal_scores)))
        pairs = zip(normal, self.quantiles, strict=True)
        return np.array([np.interp(draws, self.normal_scores, quantiles) for draws, quantiles in pairs]).T


def unimodal_quantiles(sorted_values: Array) -> Array:
    """Respace sorted values so that the gaps between them only widen away from the mode.

    The mode is the middle of the shortest interval that holds a quarter of the values.
    """
    span = max(len(sorted_values) // 4, 1)
    mode = int((sorted_values[span:] - sorted_values[:-span]).argmin()) + span // 2
    gaps = np.diff(sorted_values)
    below = _isotonic(gaps[:mode][::-1])[::-1]
    above = _isotonic(gaps[mode:])
    return np.cumsum(np.concatenate([sorted_values[:1], below, above]))


def _isotonic(values: Array) -> Array:
    """The nearest sequence that never falls, by pooling adjacent violators."""
    totals: list[float] = []
    sizes: list[int] = []
    for value in values.tolist():
        total, size = value, 1
        while totals and totals[-1] * size > total * sizes[-1]:
            total += totals.pop()
            size += sizes.pop()
        totals.append(total)
        sizes.append(size)
    return np.divide(totals, sizes).repeat(sizes)
