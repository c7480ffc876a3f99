"""`fit_tail` for a histogram, whose counts may be far too large to list each value."""

import numpy as np

from fastclust.powerlaw.tail.bootstrap import p_value, population_of
from fastclust.powerlaw.tail.tail_fit import BYTES_PER_VALUE, TailFit, _as_range, _is_discrete
from fastclust.powerlaw.tail.xmin_search import best_tail, tabulate
from fastclust.runtime.checks import Array, Seed, as_generator
from fastclust.runtime.memory import require_memory


def fit_counted_tail(
    values: Array, counts: Array, *, discrete: bool | None, xmin: float | None, n_bootstrap: int, rng: Seed
) -> TailFit:
    """The fit to ``np.repeat(values, counts)``. Values are sorted and not negative, and counts positive."""
    discrete, fixed = _is_discrete(values, discrete), xmin is not None
    low, high = _as_range(xmin, None, discrete)
    kept = (values > 0) & (values >= low)
    start = 0 if fixed else 1  # a given xmin starts the table, whether or not it was observed
    table = tabulate(np.append(low, values[kept])[start:], high, discrete, np.append(0, counts[kept])[start:])
    if not kept.any() or (fit := best_tail(table, fixed)) is None:
        raise ValueError("the histogram has too few distinct positive values to fit a power law")
    if n_bootstrap:
        n_drawn = table.at_least[0] * population_of(table, fit, fixed).shares[-1]
        require_memory(BYTES_PER_VALUE * n_drawn, "each synthetic set", "fit without a bootstrap")
    return TailFit(
        alpha=fit.alpha,
        xmin=(int if discrete else float)(table.values[fit.start]),
        ks=fit.ks,
        n_tail=int(table.at_least[fit.start]),
        p_value=p_value(table, fit, fixed, n_bootstrap, as_generator(rng)) if n_bootstrap else None,
        xmax=None,
        discrete=discrete,
        n_values=int(counts.sum()),
        n_zeros=int(counts[values == 0].sum()),
    )
