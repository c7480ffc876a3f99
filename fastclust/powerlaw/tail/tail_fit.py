"""The power-law tail of a sample, after Clauset, Shalizi and Newman, SIAM Review 51(4), 2009."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastclust.powerlaw.tail.bootstrap import p_value, population_of
from fastclust.powerlaw.tail.xmin_search import SortedSample, TailCandidate, best_tail, tabulate
from fastclust.runtime.checks import Array, Seed, as_count, as_generator, as_numbers, as_real, require_finite
from fastclust.runtime.memory import require_memory

_BYTES_PER_VALUE = 48
REJECTION_LEVEL = 0.1


@dataclass(frozen=True)
class TailFit:
    """The law ``p(x) ~ x**-alpha`` for ``xmin <= x <= xmax``, and how well it fits."""

    alpha: float
    xmin: float
    ks: float
    n_tail: int
    p_value: float | None
    xmax: float | None
    discrete: bool
    n_values: int
    n_zeros: int

    def __str__(self) -> str:
        kind = "Discrete" if self.discrete else "Continuous"
        span = f"x >= {self.xmin:.10g}" if self.xmax is None else f"{self.xmin:.10g} <= x <= {self.xmax:.10g}"
        zeros = f" ({self.n_zeros:,} zeros left out)" if self.n_zeros else ""
        if self.p_value is None:
            verdict = "not tested (pass n_bootstrap for a p-value)"
        else:
            outcome = "rejected" if self.p_value <= REJECTION_LEVEL else "not rejected"
            verdict = f"p = {self.p_value:.3f}, so a power law is {outcome}"
        return (
            f"{kind} power law for {span}: {self.n_tail:,} of {self.n_values:,} values{zeros}\n"
            f"alpha = {self.alpha:.4f}: the tail's density exponent, not the generator's slope\n"
            f"KS distance = {self.ks:.4f}; {verdict}"
        )


def fit_tail(
    values: ArrayLike,
    *,
    discrete: bool | None = None,
    xmin: float | None = None,
    xmax: float | None = None,
    n_bootstrap: int = 0,
    rng: Seed = None,
) -> TailFit:
    """Fit a power law to the largest values by maximum likelihood, and find where it begins.

    Parameters
    ----------
    values : array-like of shape (n,)
        Observations, such as each vertex's degree; not a histogram. Zeros are counted and left out.
    discrete : bool, optional
        Whether the law is on the integers. By default it is if every value is a whole number.
    xmin : float, optional
        Where the tail begins. By default, the value that gives the least Kolmogorov-Smirnov distance.
    xmax : float, optional
        Where the law is cut off. Larger values are left out, and alpha may then be 1 or less.
    n_bootstrap : int
        The number of synthetic sets behind the p-value. 2,500 give it to about 0.01.
    rng : seed or numpy.random.Generator, optional

    Returns
    -------
    TailFit
        ``alpha``, ``xmin``, the distance ``ks``, the tail's size ``n_tail``, and ``p_value``, which is None
        without a bootstrap and rejects the power law at 0.1 or less. ``alpha`` is the exponent of the
        density. It is not the slope given to `distribution`, whose tail has an exponent about 1 greater.

    Examples
    --------
    >>> degrees = np.repeat([0, 1, 2, 3, 4, 6, 10], [5, 80, 12, 4, 2, 1, 1])
    >>> print(fit_tail(degrees, xmin=1))
    Discrete power law for x >= 1: 100 of 105 values (5 zeros left out)
    alpha = 2.8386: the tail's density exponent, not the generator's slope
    KS distance = 0.0081; not tested (pass n_bootstrap for a p-value)
    """
    n_sets = 0 if n_bootstrap == 0 else as_count(n_bootstrap, "n_bootstrap")
    generator = as_generator(rng) if n_sets or rng is not None else None
    array = _as_sample(values)
    ordered = _sorted(array)
    discrete = _is_discrete(array, discrete)
    low, high = _as_range(xmin, xmax, discrete)
    n_zeros = int(ordered.searchsorted(0.0, "right"))
    kept = ordered[max(n_zeros, ordered.searchsorted(low)) : ordered.searchsorted(high, "right")]
    fixed = xmin is not None
    table = _tabulate_from(low if fixed else None, kept, None, high, discrete)
    if not len(kept) or kept[0] == high or (fit := best_tail(table, fixed)) is None:
        span = "" if xmin is None and xmax is None else " between xmin and xmax"
        raise ValueError(f"values has too few distinct positive values{span} to fit a power law")
    p = p_value(table, fit, fixed, n_sets, generator) if n_sets and generator else None
    return _result(table, fit, p, n_values=len(array), n_zeros=n_zeros)


def fit_counted_tail(
    values: Array, counts: Array, *, discrete: bool | None, xmin: float | None, n_bootstrap: int, rng: Seed
) -> TailFit:
    """`fit_tail` of ``np.repeat(values, counts)``, for a histogram that may be far too large to expand.

    The values must be sorted and not negative, and the counts positive.
    """
    discrete, fixed = _is_discrete(values, discrete), xmin is not None
    low, high = _as_range(xmin, None, discrete)
    is_kept = (values > 0) & (values >= low)
    table = _tabulate_from(low if fixed else None, values[is_kept], counts[is_kept], high, discrete)
    if not is_kept.any() or (fit := best_tail(table, fixed)) is None:
        raise ValueError("the histogram has too few distinct positive values to fit a power law")
    p = None
    if n_bootstrap:
        n_drawn = table.at_least[0] * population_of(table, fit, fixed).shares[-1]
        require_memory(_BYTES_PER_VALUE * n_drawn, "each synthetic set", "fit without a bootstrap")
        p = p_value(table, fit, fixed, n_bootstrap, as_generator(rng))
    return _result(table, fit, p, n_values=int(counts.sum()), n_zeros=int(counts[values == 0].sum()))


def _tabulate_from(
    xmin: float | None, values: Array, counts: Array | None, xmax: float, discrete: bool
) -> SortedSample:
    """The table of sorted values. A given `xmin` is its first entry, whether or not that was observed."""
    if xmin is None:
        return tabulate(values, xmax, discrete, counts)
    all_counts = np.empty(len(values) + 1, np.int64)
    all_counts[0] = 0
    all_counts[1:] = 1 if counts is None else counts
    return tabulate(np.append(xmin, values), xmax, discrete, all_counts)


def _result(
    table: SortedSample, fit: TailCandidate, p: float | None, *, n_values: int, n_zeros: int
) -> TailFit:
    xmin = table.values[fit.start]
    return TailFit(
        alpha=fit.alpha,
        xmin=int(xmin) if table.discrete else float(xmin),
        ks=fit.ks,
        n_tail=int(table.at_least[fit.start]),
        p_value=p,
        xmax=None if table.xmax == math.inf else table.xmax,
        discrete=table.discrete,
        n_values=n_values,
        n_zeros=n_zeros,
    )


def _as_sample(values: ArrayLike) -> Array:
    array = as_numbers(values, "values")
    if array.ndim == 2 and 1 in array.shape:  # such as the row sums of a sparse matrix
        array = array.ravel()
    if array.ndim != 1 or not len(array):
        raise ValueError(f"values must be 1-dimensional and not empty, got shape {array.shape}")
    require_memory(_BYTES_PER_VALUE * len(array), "the fit", "fit a random sample of the values")
    return array


def _sorted(array: Array) -> Array:
    """A sorted float64 copy. Its two ends show whether every value is finite and not negative."""
    ordered = array.astype(np.float64)
    ordered.sort()
    if not (ordered[0] >= 0 and ordered[-1] < math.inf):
        require_finite(values=array)
        raise ValueError(f"values must not be negative, but row {np.argmax(array < 0)} is")
    return ordered


def _is_discrete(array: Array, discrete: object) -> bool:
    """Check the argument `discrete` against the values, or infer it from them if it is None."""
    if discrete is not None and not isinstance(discrete, bool | np.bool_):
        raise TypeError(f"discrete must be True, False or None, got {discrete!r}")
    if discrete is not None and not discrete:
        return False
    if array.dtype.kind != "f" or not (fractional := array != np.floor(array)).any():
        return True
    if discrete:
        raise ValueError(
            f"values must be whole numbers if discrete=True, but row {fractional.argmax()} is not"
        )
    return False


def _as_range(xmin: float | None, xmax: float | None, discrete: bool) -> tuple[float, float]:
    """The checked limits, with 0 and infinity for None. Those of a discrete law are rounded inwards."""
    low = 0.0 if xmin is None else as_real(xmin, "xmin")
    high = math.inf if xmax is None else as_real(xmax, "xmax")
    if xmin is not None and not 0 < low < math.inf:
        raise ValueError(f"xmin must be positive and finite, got {xmin}")
    if discrete:
        low, high = float(np.ceil(low)), float(np.floor(high))
    if high <= low:
        raise ValueError(f"xmax must be above {'zero' if xmin is None else 'xmin'}, got {xmax}")
    return low, high
