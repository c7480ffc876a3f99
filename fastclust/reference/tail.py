"""The Clauset-Shalizi-Newman fit: try every xmin, and keep the tail that is nearest to its fit."""

import math
from collections.abc import Sequence

N_TERMS = 200  # of an infinite sum, that are added one by one


def mass(alpha: float, low: float, high: float, discrete: bool) -> float:
    """The sum or the integral of x^-alpha from `low` to `high`."""
    if not discrete:
        if alpha == 1:
            return math.log(high / low)
        return (low ** (1 - alpha) - high ** (1 - alpha)) / (alpha - 1)
    if high < math.inf:
        return math.fsum(x**-alpha for x in range(int(low), int(high) + 1))
    # From `far` on, the sum is the integral plus the first terms of the Euler-Maclaurin formula.
    far = low + N_TERMS
    rest = mass(alpha, far, high, discrete=False) + far**-alpha * (0.5 + alpha / (12 * far))
    return mass(alpha, low, far - 1, discrete=True) + rest


def likeliest_alpha(tail: Sequence[float], xmin: float, xmax: float, discrete: bool) -> float:
    """The maximum-likelihood exponent, within -60 to 60, by ternary search of the concave log-likelihood."""
    mean_log = math.fsum(map(math.log, tail)) / len(tail)
    if not discrete and xmax == math.inf:
        return 1 + 1 / (mean_log - math.log(xmin))

    def log_likelihood(alpha: float) -> float:
        return -alpha * mean_log - math.log(mass(alpha, xmin, xmax, discrete))

    low = 1.0 if xmax == math.inf else -60.0  # an unbounded law needs an exponent above 1
    high = 60.0
    while (high - low) / 3 > 1e-9:
        third = (high - low) / 3
        if log_likelihood(low + third) < log_likelihood(high - third):
            low += third
        else:
            high -= third
    return low


def distance(tail: Sequence[float], alpha: float, xmin: float, xmax: float, discrete: bool) -> float:
    """The Kolmogorov-Smirnov distance: the largest gap between the CDFs of a sorted tail and of the law."""
    if discrete:
        points = {x + step for x in tail for step in (0, 1)}
        ranks = [(sum(x < point for x in tail), point) for point in points]
    else:
        ranks = list(enumerate(tail))
    total = mass(alpha, xmin, xmax, discrete)
    return max(abs(rank / len(tail) - 1 + mass(alpha, x, xmax, discrete) / total) for rank, x in ranks)


def fit_tail(
    values: Sequence[float], discrete: bool, xmin: float | None = None, xmax: float = math.inf
) -> tuple[float, float, float, int]:
    """The Kolmogorov-Smirnov distance, xmin, alpha and the size of the tail."""
    kept = sorted(x for x in values if 0 < x <= xmax)
    candidates = [x for x in sorted(set(kept))[:-1] if not discrete or x < xmax - 1]
    fits = []
    if xmin is not None:
        candidates = [xmin]
    for start in candidates:
        tail = [x for x in kept if x >= start]
        alpha = likeliest_alpha(tail, start, xmax, discrete)
        fits.append((distance(tail, alpha, start, xmax, discrete), start, alpha, len(tail)))
    return min(fits)
