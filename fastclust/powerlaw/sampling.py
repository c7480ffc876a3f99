"""Sampling edges, and estimating the true degrees from the sample."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import betaln

from fastclust.powerlaw.adjacency import as_adjacency
from fastclust.powerlaw.generation import Edges, as_edges
from fastclust.powerlaw.model import as_whole_numbers
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed
from fastclust.runtime.memory import require_memory

_GRID_SIZE = 600  # true degrees at which the posterior is evaluated
_TINY = np.finfo(np.float64).tiny


def sample_edges(edges: Any, fraction: float, *, rng: Seed = None) -> Edges:
    """Keep ``ceil(fraction * n_edges)`` edges, chosen uniformly without replacement.

    Parameters
    ----------
    edges : Edges or square matrix of counts
    fraction : float
        Above 0, and at most 1.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    Edges
        In their first order. The vertices keep their numbers, so some have no edge left.

    Examples
    --------
    >>> import fastclust as fc
    >>> graph = fc.powerlaw.edges(fc.powerlaw.distribution(1, 16, 4), rng=0)
    >>> len(graph.source), len(fc.powerlaw.sample_edges(graph, 0.1, rng=0).source)
    (80, 8)
    """
    fraction = _as_fraction(fraction)
    generator = checks.as_generator(rng)
    source, target, n_vertices = as_edges(edges if isinstance(edges, Edges) else _edges_of_matrix(edges))
    n_kept = math.ceil(fraction * len(source) * (1 - 2**-50))  # 0.07 * 100 is a little over 7 in floats
    kept = np.sort(generator.choice(len(source), n_kept, replace=False, shuffle=False))
    return Edges(source[kept], target[kept], n_vertices)


def correct_degrees(sampled_degrees: ArrayLike, fraction: float, *, method: str = "posterior") -> Array:
    """Estimate each vertex's true degree from its degree in a sample of the edges.

    Parameters
    ----------
    sampled_degrees : array of whole numbers
        Those of all the vertices, since "posterior" and "quantile" learn the distribution from them.
    fraction : float
        The share of edges that was kept. At 1, the degrees come back as they are.
    method : {"posterior", "quantile", "linear"}
        "posterior" is the median under a power-law prior with two regimes, fitted to the sample.
        "quantile" is Kepner's correction, which is undefined for large fractions and tiny samples.
        "linear" divides by `fraction`, and so overrates low degrees: most were seen by luck.

    Returns
    -------
    float64 array of the same shape
        0 stays 0.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.correct_degrees([0, 1, 3], 0.25, method="linear")
    array([ 0.,  4., 12.])
    """
    fraction = _as_fraction(fraction)
    method = checks.as_choice(method, "method", _METHODS)
    sampled = as_whole_numbers(checks.as_numbers(sampled_degrees, "sampled_degrees"), "sampled_degrees")
    corrected = sampled.astype(np.float64)
    is_seen = sampled > 0
    if fraction < 1 and is_seen.any():
        seen, inverse, counts = np.unique(corrected[is_seen], return_inverse=True, return_counts=True)
        if seen[-1] > fraction * 2**62:
            raise ValueError(f"fraction={fraction} implies more edges than int64 can count")
        corrected[is_seen] = _METHODS[method](seen, counts, fraction)[inverse]
    return corrected


def _as_fraction(value: object) -> float:
    fraction = checks.as_real(value, "fraction")
    if not 0 < fraction <= 1:
        raise ValueError(f"fraction must be above 0 and at most 1, got {value}")
    return fraction


def _edges_of_matrix(graph: Any) -> Edges:
    """A matrix's edges, each as often as it is counted."""
    entries = as_adjacency(graph, "edges").tocoo()
    counts = as_whole_numbers(entries.data, "the entries of edges")
    require_memory(16 * int(counts.sum()), f"{counts.sum():,} edges", "use unweighted first")
    return Edges(entries.row.repeat(counts), entries.col.repeat(counts), entries.shape[0])


# Each method takes the distinct sampled degrees `seen`, in rising order, and the `counts` of vertices that
# have them. It returns an estimate of the true degree for each.


def _linear(seen: Array, counts: Array, fraction: float) -> Array:
    return seen / fraction


def _quantile(seen: Array, counts: Array, fraction: float) -> Array:
    """Interpolate from the median degree of a vertex seen once to the linear estimate."""
    median = seen_once(int(counts[seen == 1].sum()), seen[-1], fraction).median
    return seen / fraction * (fraction * median) ** (1 / seen)


class SeenOnce(NamedTuple):
    slope: float
    median: float


def seen_once(n_once: int, largest: float, fraction: float) -> SeenOnce:
    """The slope at which degrees 1 to 10 account for the vertices seen once, and their median degree."""
    advice = 'use method="posterior"'
    if n_once == 0 or largest == 1:
        raise ValueError(f'method="quantile" needs sampled_degrees of 1 and of more than 1; {advice}')
    low = math.log(n_once) / math.log(largest / fraction)
    high = math.log(n_once) / math.log(largest)
    slopes = low + 0.01 * np.arange((high - low) // 0.01 + 1)
    true_degrees = np.arange(1, 11)
    expected = fraction * true_degrees
    # For each slope and true degree: the share of the vertices seen once that it explains, by Poisson's law.
    log_shares = slopes[:, None] * np.log(largest / expected) + np.log(expected / n_once) - expected
    shares = np.exp(np.minimum(log_shares, 700)).cumsum(axis=1)
    best = np.abs(shares[:, -1] - 1).argmin()
    median = float(np.interp(0.5, shares[best], true_degrees, left=np.nan, right=np.nan))
    if not fraction * median < 1:
        raise ValueError(f'method="quantile" is undefined for this sample at fraction={fraction}; {advice}')
    return SeenOnce(float(slopes[best]), median)


def _posterior(seen: Array, counts: Array, fraction: float) -> Array:
    """Medians under the likeliest prior ``degree**-slope * min(1, knee / degree)``."""
    top = math.ceil((seen[-1] + 4 * math.sqrt(seen[-1])) / fraction)
    grid = np.geomspace(1, float(top), _GRID_SIZE)
    # A likelihood narrower than the grid's step needs a point at its peak.
    narrow = np.sqrt((1 - fraction) / seen) < grid[1] - 1
    support = np.unique(np.floor(np.concatenate([grid, seen[narrow] / fraction]) + 0.5))
    require_memory(40 * len(seen) * len(support), "the posterior", 'use method="linear"')
    likelihoods = _binomial(seen[:, None], support, fraction)
    visible = -np.expm1(support * math.log1p(-fraction))  # the chance that at least one edge is sampled
    log_support = np.log(support)
    widths = np.gradient(support)

    def prior(parameters: Array) -> Array:
        slope, log_knee = parameters
        return widths * np.exp(np.minimum(0, log_knee - log_support) - slope * log_support)

    def negative_log_likelihood(parameters: Array) -> float:
        weights = prior(parameters)
        evidence = np.einsum("kt,t", likelihoods, weights)  # not BLAS, whose sums depend on its threads
        return counts.sum() * math.log((weights * visible).sum()) - (counts * np.log(evidence + _TINY)).sum()

    bounds = (-2, 12), (0, 45)  # which keep the weights within float64
    fits = [
        minimize(negative_log_likelihood, (1.5, knee), method="Nelder-Mead", bounds=bounds)
        for knee in (1, 3, 5)
    ]
    best_fit = min(fits, key=lambda fit: fit.fun)
    cumulative = (likelihoods * prior(best_fit.x)).cumsum(axis=1)
    return support[(cumulative >= cumulative[:, -1:] / 2).argmax(axis=1)]


def _binomial(kept: Array, true_degrees: Array, fraction: float) -> Array:
    """The chance of keeping `kept` of `true_degrees` edges, up to a factor for each row."""
    lost = np.maximum(true_degrees - kept, 0)
    logs = lost * math.log1p(-fraction) - betaln(kept + 1, lost + 1) - np.log1p(true_degrees)
    logs[true_degrees < kept] = -np.inf
    return np.exp(logs - logs.max(axis=1, keepdims=True))


_METHODS = {"posterior": _posterior, "quantile": _quantile, "linear": _linear}
