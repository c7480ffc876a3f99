"""A permutation test of whether clusters differ in a column that they were not made from."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.distance.diameters import group_by_label
from fastclust.evaluate.table_result import TableResult
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array, Seed
from fastclust.runtime.integers import signed
from fastclust.runtime.memory import require_memory

_BAND = (0.025, 0.975)
_FEWEST_BLOCKS = 4096  # that `_random_sums` permutes
_BLOCKS_PER_CLUSTER = 8
_TIE = 1e-9  # shares of variance this close count as equal; it is far above their rounding error


@dataclass(frozen=True, repr=False, eq=False)
class Profile(TableResult):
    """The result of `profile`. Arrays have one entry for each of `clusters`."""

    name: str | None
    clusters: Array
    sizes: Array
    means: Array
    low: Array
    high: Array
    overall_mean: float
    explained: float
    chance: float
    chance_band: tuple[float, float]
    p_value: float
    n_missing: int
    n_noise: int

    @property
    def band(self) -> Array:
        """`low` and `high` side by side, of shape (n_clusters, 2)."""
        return np.column_stack([self.low, self.high])

    def headline(self) -> str:
        low, high = self.chance_band
        subject = "the variance" if self.name is None else f"the variance of {self.name}"
        text = (
            f"The clusters explain {self.explained:.1%} of {subject}.\n"
            f"Random partitions explain {low:.1%} to {high:.1%} (p = {self.p_value:.3g})."
        )
        counts = {"with no value": self.n_missing, "in no cluster": self.n_noise}
        left_out = ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)
        return f"{text}\nRows left out: {left_out}." if left_out else text

    def table(self) -> dict[str, Collection[Any]]:
        band = {"chance low": self.low, "chance high": self.high}
        return {"cluster": self.clusters, "size": self.sizes, "mean": self.means, **band}


def profile(
    values: ArrayLike,
    labels: ArrayLike,
    *,
    n_partitions: int = 999,
    name: str | None = None,
    rng: Seed = None,
) -> Profile:
    """Compare a column's means by cluster with those of random partitions of the same sizes.

    The test is fair only for a column that was not clustered on.

    Parameters
    ----------
    values : array-like of shape (n_rows,)
        Rows with NaN are left out, and counted.
    labels : array-like of int, shape (n_rows,)
        Rows labelled -1 are left out, and counted.
    n_partitions : int
        How many random partitions to draw. The p-value is at least ``1 / (n_partitions + 1)``.
    name : str, optional
        What to call the column. Defaults to a series' own name.
    rng : seed or Generator, optional

    Returns
    -------
    Profile
        It prints as a table, and has ``to_frame()`` and these fields:

        - `explained`: the share of the variance that lies between clusters, 0 for a constant column;
        - `chance`, `chance_band`: its mean over all partitions, and the middle 95% of the random ones;
        - `p_value`: the share of partitions, the given one included, that explain as much;
        - `clusters`, `sizes`, `means`: for each label that has a value, in sorted order;
        - `low`, `high`: the middle 95% of the means of random groups of each size;
        - `overall_mean`, `n_noise`, and `n_missing`, which counts only rows that are in a cluster.

    Examples
    --------
    >>> import fastclust as fc
    >>> found = fc.profile([1, 3, 7, 9, None], [0, 0, 1, 1, 1], rng=0)
    >>> found.means, round(found.explained, 3), found.n_missing
    (array([2., 8.]), 0.9, 1)
    """
    column = _as_column(values)
    labels = checks.as_labels(labels, len(column))
    n_partitions = checks.as_count(n_partitions, "n_partitions")
    generator = checks.as_generator(rng)
    rows, offsets = group_by_label(np.where(np.isnan(column), -1, signed(labels)))
    if not len(rows):
        raise ValueError("no row has both a number in values and a cluster in labels")
    sizes = np.diff(offsets)
    n_noise = int(np.count_nonzero(labels < 0))
    require_memory(24 * n_partitions * len(sizes), "the random partitions' means", "lower n_partitions")

    # Centre the values, and scale them by a power of two, so that squares neither overflow nor cancel.
    kept = column[rows]
    _, exponent = np.frexp(np.abs(kept).max())
    unit = 2.0 ** (int(exponent) - 1)
    kept /= unit
    means = np.add.reduceat(kept, offsets[:-1]) / sizes
    center = float(np.clip(kept.mean(), kept.min(), kept.max()))
    kept -= center
    kept -= kept.mean()  # removes the rounding error of `center`
    squares = float(np.square(kept).sum()) or 1.0
    explained = float(np.square(np.add.reduceat(kept, offsets[:-1])) @ (1 / sizes) / squares)

    random_sums = _random_sums(kept, offsets, n_partitions, generator)
    shares = np.minimum(np.square(random_sums) @ (1 / sizes) / squares, 1)
    low, high = (np.quantile(random_sums, _BAND, axis=0) / sizes + center) * unit
    least_share, most_share = np.quantile(shares, _BAND).tolist()
    n_as_good = int(np.count_nonzero(shares >= explained - _TIE * (explained + _TIE)))
    name = getattr(values, "name", None) if name is None else name
    return Profile(
        name=None if name in (None, "") else str(name),
        clusters=signed(labels[rows[offsets[:-1]]]),
        sizes=sizes,
        means=means * unit,
        low=low,
        high=high,
        overall_mean=center * unit,
        explained=min(explained, 1.0),
        chance=(len(sizes) - 1) / (len(rows) - 1) if kept.any() else 0.0,
        chance_band=(least_share, most_share),
        p_value=(1 + n_as_good) / (1 + n_partitions),
        n_missing=len(column) - len(rows) - n_noise,
        n_noise=n_noise,
    )


def _as_column(values: ArrayLike) -> Array:
    if hasattr(values, "isna") and not isinstance(getattr(values, "dtype", None), np.dtype):
        values = values.to_numpy(object, na_value=np.nan)  # type: ignore[union-attr]  # pandas' own NA
    column = checks.as_numbers(values, "values").astype(FLOAT64, copy=False)
    if column.ndim not in (1, 2) or column.size != len(column):
        raise ValueError(f"values must be one column, got shape {column.shape}")
    infinite = np.isinf(column)
    if infinite.any():
        raise ValueError(f"values contains infinity in row {infinite.argmax()}")
    return column.ravel()


def _random_sums(values: Array, offsets: Array, n_partitions: int, rng: np.random.Generator) -> Array:
    """The sums of random groups of the sizes that `offsets` mark, with one row for each partition.

    The values are shuffled once and cut into blocks. A partition permutes the blocks, and cuts the
    result at the offsets. Each is then uniformly random, at a cost that does not grow with the rows.
    """
    n_blocks = min(len(values), max(_FEWEST_BLOCKS, _BLOCKS_PER_CLUSTER * len(offsets)))
    running = np.concatenate([[0], rng.permutation(values).cumsum()])
    bounds = np.arange(n_blocks + 1) * len(values) // n_blocks
    lengths, totals = np.diff(bounds), np.diff(running[bounds])
    sums = np.empty((n_partitions, len(offsets) - 1))
    for partition in sums:
        order = rng.permutation(n_blocks)
        ends = lengths[order].cumsum()
        cut = ends.searchsorted(offsets[1:])  # the permuted block in which each group ends
        stops = bounds[order[cut] + 1]
        overshoot = running[stops] - running[stops - (ends[cut] - offsets[1:])]
        partition[:] = totals[order].cumsum()[cut] - overshoot
    return np.diff(sums, prepend=0)
