"""The perfect power-law degree distribution."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.memory import require_memory

_COUNT_LIMIT = 2**62


class Distribution(NamedTuple):
    """``counts[i]`` vertices have degree ``degrees[i]``."""

    degrees: Array
    counts: Array

    @property
    def n_vertices(self) -> int:
        """The sum of the counts."""
        return sum(map(int, self.counts))

    @property
    def n_edges(self) -> int:
        """The sum of all vertices' degrees."""
        return sum(int(degree) * int(count) for degree, count in zip(self.degrees, self.counts, strict=True))


def distribution(alpha: float, dmax: float, n_bins: int) -> Distribution:
    """Make a degree distribution that is a straight line on log-log axes.

    The degrees are ``n_bins + 1`` points from 1 to `dmax`, evenly spaced in their logarithm, rounded
    (halves up), with repeats dropped. Degree d has ``(dmax / d) ** alpha`` vertices, rounded likewise.

    Parameters
    ----------
    alpha : float
        The slope, above 0. Counts are per bin, so the tail's density has an exponent near ``alpha + 1``.
    dmax : float
        The largest degree, at least 1.
    n_bins : int

    Returns
    -------
    Distribution
        int64 arrays `degrees` and `counts`, with `n_vertices` and `n_edges`.

    Examples
    --------
    >>> import fastclust as fc
    >>> d = fc.powerlaw.distribution(1.3, 1000, 30)
    >>> d.n_vertices, d.n_edges
    (18187, 84078)
    """
    alpha = as_slope(alpha)
    dmax = checks.as_real(dmax, "dmax", at_least=1)
    n_bins = checks.as_count(n_bins, "n_bins")
    too_large = ValueError(f"alpha={alpha} and dmax={dmax} give more edges than int64 can count")
    if max(alpha, 1) * math.log2(dmax) >= math.log2(_COUNT_LIMIT):
        raise too_large
    n_bins = min(n_bins, int(saturating_bins(dmax)))
    require_memory(32 * n_bins, f"{n_bins:,} bins", "use fewer")
    # math.pow rounds alike on every CPU, where NumPy's vectorised power does not.
    degrees = sorted({math.floor(math.pow(dmax, step / n_bins) + 0.5) for step in range(n_bins + 1)})
    counts = [math.floor(math.pow(dmax / degree, alpha) + 0.5) for degree in degrees]
    result = Distribution(np.array(degrees, np.int64), np.array(counts, np.int64))
    if result.n_edges >= _COUNT_LIMIT:
        raise too_large
    return result


def saturating_bins(dmax: Any) -> Any:
    """A number of bins that makes every integer up to `dmax` a degree, so that more change nothing."""
    return np.ceil(2 * dmax * np.log(dmax)) + 1


def as_slope(alpha: object) -> float:
    """Check a user's `alpha`."""
    slope = checks.as_real(alpha, "alpha")
    if not 0 < slope < math.inf:
        raise ValueError(f"alpha must be positive and finite, got {slope}")
    return slope


def as_whole_numbers(values: Array, name: str) -> Array:
    """Check degrees or counts, and return them as int64."""
    valid = (values >= 0) & (values < np.float64(_COUNT_LIMIT))
    if values.dtype.kind == "f":
        valid &= values == np.floor(values)
    if not valid.all():
        row = np.argwhere(~np.atleast_1d(valid))[0]
        found = f"row {row[0]} has {np.atleast_1d(values)[tuple(row)]}"
        raise ValueError(f"{name} must be whole numbers from 0 to 2**62, but {found}")
    return values.astype(np.int64, copy=False)


def as_distribution(given: object) -> Distribution:
    """Check a user's ``(degrees, counts)``."""
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise TypeError("distribution must be a Distribution, or a pair (degrees, counts)")
    degrees, counts = (checks.as_numbers(values, "distribution") for values in given)
    if degrees.ndim != 1 or degrees.shape != counts.shape:
        raise ValueError("distribution must have one count for each degree")
    degrees = as_whole_numbers(degrees, "distribution's degrees")
    return Distribution(degrees, as_whole_numbers(counts, "distribution's counts"))
