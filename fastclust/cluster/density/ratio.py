"""Density-ratio clustering: learn to tell the data from random background, and connect where that is easy."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.cluster.density.contrast import is_saturated, member_link_ratio, require_contrast
from fastclust.cluster.density.neighborhoods import (
    N_CLOSE,
    Links,
    Neighborhoods,
    find_neighborhoods,
    link,
    update_neighborhoods,
    vote,
)
from fastclust.cluster.density.piles import Piles, find_piles, row_keys
from fastclust.cluster.density.pool import ColumnScale, PooledPoints, draw_pool
from fastclust.cluster.density.regions import MAX_LINK_RATIO, calibrate, find_regions, grow
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed

_N_SHUFFLES = 15  # permutations of the marks, which show what chance would give
_HIGHEST_FLOOR = 0.6  # the most that a row on a cluster's border is required to score


class DensityRatio(NamedTuple):
    """Each row's cluster, or -1, and its score."""

    labels: Array
    scores: Array


def density_ratio(
    X: ArrayLike,
    *,
    background: Literal["uniform", "marginal"] = "uniform",
    threshold: float | None = None,
    rng: Seed = None,
) -> DensityRatio:
    """Find the regions that hold more rows than random data would. It needs no number of clusters.

    The rows are marked 1 and pooled with random points marked 0. A vote of nearest neighbours estimates the
    mean mark, r / (1 + r), where r is the density of the rows over that of the background. Connected regions
    of high score are the clusters. The units of the columns do not matter.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
    background : {"uniform", "marginal"}
        Uniform over each column's range, less stray values, or the rows with each column shuffled. The
        second finds only what the columns do together.
    threshold : float from 0 to 1, optional
        The lowest score in a cluster. By default it comes from shuffling the marks: regions that chance could
        give are dropped, and the others take in their rims, down to twice the density of the scattered rows.
    rng : seed or Generator, optional

    Returns
    -------
    labels : int32 array
        Numbered in order of first row. Outliers get -1.
    scores : float64 array
        r / (1 + r): 0.5 where the rows are as dense as the background.

    Raises
    ------
    ValueError
        If the background is empty where the rows are, and no gap divides them, as with most embeddings.

    Examples
    --------
    >>> import fastclust as fc
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(500, noise=0.05, random_state=0)
    >>> int(fc.density_ratio(X, rng=0).labels.max()) + 1
    2
    """
    return fit_density(X, background, threshold, rng)[1]


class NeighborClassifier(NamedTuple):
    """Tells data from background by a vote of the pool. `radii` holds each voter's neighbourhood radius."""

    pool: PooledPoints
    radii: Array

    @property
    def is_data(self) -> Array:
        return np.arange(len(self.radii)) < self.pool.n_data

    @property
    def n_links(self) -> int:
        """Enough links that a chain of rows seldom breaks at a random gap.

        Data with one column needs more, since no other path leads round a gap.
        """
        per_log = 4.4 if self.pool.points.shape[1] == 1 else 2.2
        return max(5, int(per_log * math.log(self.pool.n_data)))

    def scores(self, near: Neighborhoods) -> Array:
        return vote(near, self.radii, self.is_data[None], self.pool.oversampling)[0]

    def links(self, near: Neighborhoods, n_points: int) -> tuple[Links, Array]:
        """The links of the first `n_points` points, and their close scores.

        A close score rests on the `N_CLOSE` nearest data rows alone. It is noisy, but blurs edges less.
        """
        links, n_closer = link(near, np.arange(n_points), self.is_data, self.n_links)
        data_votes = self.pool.oversampling * (links.targets[:, :N_CLOSE] >= 0).sum(axis=1)
        return links, data_votes / (data_votes + n_closer + 2)


class Clusters(NamedTuple):
    """The label and longest link of each row in the pool, and the scores that a member must reach.

    Where the background is empty, a point farther than `reach` times the longest link of its nearest row
    scores 0.
    """

    labels: Array
    longest: Array
    floor: float
    close_floor: float
    reach: float | None = None


class DensityModel(NamedTuple):
    """What it takes to score and label any point. If no column varies, `fitted` is None."""

    scale: ColumnScale
    threshold: float
    fitted: tuple[NeighborClassifier, Clusters] | None
    piles: Piles | None = None

    def apply(self, X: Array, near: Neighborhoods | None = None) -> DensityRatio:
        """Score finite rows, and give those that score enough the label of the nearest row in the pool."""
        if self.fitted is None:
            return DensityRatio(np.full(len(X), -1, np.int32), np.full(len(X), 0.5))
        classifier, clusters = self.fitted
        near = near or find_neighborhoods(self.scale.apply(X), classifier.pool)
        scores = classifier.scores(near)
        links, close_scores = classifier.links(near, len(X))
        is_pooled = (near.own_index >= 0) & (near.own_index < classifier.pool.n_data)
        nearest = np.where(is_pooled, near.own_index, links.targets[:, 0])
        is_member = is_pooled | (links.lengths[:, 0] <= MAX_LINK_RATIO * clusters.longest[nearest])
        if clusters.reach is not None:
            is_member &= is_pooled | (links.lengths[:, 0] <= clusters.reach * clusters.longest[nearest])
            scores[~is_member] = 0
        is_member &= (scores >= clusters.floor) & (close_scores >= clusters.close_floor)
        labels = np.where(is_member, clusters.labels[nearest], -1)
        if self.piles is not None:
            self.piles.overwrite(X, labels, scores)
        return DensityRatio(labels, scores)


def fit_density(
    X: ArrayLike, background: str, threshold: float | None, rng: Seed
) -> tuple[DensityModel, DensityRatio]:
    """The model behind `density_ratio`, and its result."""
    X = checks.as_rows(X, "X")
    rng = checks.as_generator(rng)
    checks.as_choice(background, "background", ("uniform", "marginal"))
    if threshold is not None:
        threshold = checks.as_real(threshold, "threshold")
        if threshold > 1:
            raise ValueError(
                f"threshold must be at most 1, got {threshold}; a ratio r has the score r / (1 + r)"
            )
    checks.require_finite(X=X)
    # Shuffled columns make piles of their own, as of zeros, and those in the data must stay to match them.
    piles = find_piles(X) if background == "uniform" else []
    if piles:
        return _in_row_order(*_fit_with_piles(X, piles, threshold, rng))
    return _in_row_order(*_fit(X, background, threshold, rng))


def _fit(
    X: Array, background: str, threshold: float | None, rng: np.random.Generator
) -> tuple[DensityModel, DensityRatio]:
    scale = ColumnScale.of(X)
    if not len(scale.columns):
        model = DensityModel(scale, 0.5 if threshold is None else threshold, None)
        return model, model.apply(X)

    # Start a new random stream. Otherwise data drawn from the same seed could recur as background.
    rng = np.random.default_rng(rng.integers(2**63, size=2))
    rows = scale.apply(X)
    pool = draw_pool(rows, background, rng)
    near = find_neighborhoods(pool.points, pool)
    classifier, clusters, threshold = _cluster(pool, near, threshold, rng)
    model = DensityModel(scale, threshold, (classifier, clusters))
    return model, model.apply(X, update_neighborhoods(rows, pool, near))


def _fit_with_piles(
    X: Array, piles: list[tuple[Array, int]], threshold: float | None, rng: np.random.Generator
) -> tuple[DensityModel, DensityRatio]:
    """Fit without the piles' excess copies. A pile joins the cluster that it lies in, or else is its own."""
    is_kept = np.ones(len(X), bool)
    for copies, n_usual in piles:
        is_kept[copies[n_usual:]] = False
    labels, scores = np.empty(len(X), np.int32), np.empty(len(X))
    model, result = _fit(X[is_kept], "uniform", threshold, rng)
    labels[is_kept], scores[is_kept] = result
    firsts, counts = np.array([(copies[0], len(copies)) for copies, _ in piles]).T
    pile_scores = np.maximum(scores[firsts], counts / (counts + 1))
    is_own = (labels[firsts] < 0) & (pile_scores >= (threshold or 0))
    unused = is_kept.sum() + np.arange(len(piles))  # no region has so high a number
    found = Piles(row_keys(X[firsts]), np.where(is_own, unused, labels[firsts]), pile_scores)
    found.overwrite(X, labels, scores)
    return model._replace(piles=found), DensityRatio(labels, scores)


def _in_row_order(model: DensityModel, result: DensityRatio) -> tuple[DensityModel, DensityRatio]:
    """Number the clusters in order of first row."""
    if model.fitted is None:
        return model, result
    classifier, clusters = model.fitted
    labels, scores = result
    found, first_rows = np.unique(labels[labels >= 0], return_index=True)
    # The extra last entry maps the label -1 to itself.
    new_labels = np.full(max(clusters.labels.max(), labels.max()) + 2, -1, np.int32)
    new_labels[found[first_rows.argsort()]] = np.arange(len(found))
    model = model._replace(fitted=(classifier, clusters._replace(labels=new_labels[clusters.labels])))
    if model.piles is not None:
        model = model._replace(piles=model.piles._replace(labels=new_labels[model.piles.labels]))
    return model, DensityRatio(new_labels[labels], scores)


def _cluster(
    pool: PooledPoints, near: Neighborhoods, threshold: float | None, rng: np.random.Generator
) -> tuple[NeighborClassifier, Clusters, float]:
    """Score the pool, keep the regions that count as clusters, and grow them over their borders."""
    classifier = NeighborClassifier(pool, radii=near.distances[:, -1].copy())
    n_data = pool.n_data
    is_data = classifier.is_data
    scores = classifier.scores(near)
    if threshold is None:
        shuffles = np.array([rng.permutation(is_data) for _ in range(_N_SHUFFLES)])
        by_chance = vote(near, classifier.radii, shuffles, pool.oversampling)
        threshold, chance_mass = calibrate(near, shuffles, by_chance, classifier.n_links)
        regions = find_regions(near, is_data, scores, threshold, classifier.n_links)
        is_cluster = regions.masses > chance_mass
        floor = close_floor = _border_floor(scores[n_data:], threshold)
    else:
        regions = find_regions(near, is_data, scores, threshold, classifier.n_links)
        is_cluster = np.bincount(regions.labels) >= classifier.n_links // 2
        floor, close_floor = threshold, 0.0
    labels = np.full(n_data, -1, np.int32)
    labels[regions.rows] = np.where(is_cluster[regions.labels], regions.labels, -1)
    links, close_scores = classifier.links(near, n_data)
    may_join = (scores[:n_data] >= floor) & (close_scores >= close_floor)
    labels = grow(labels, links, may_join)
    require_contrast(pool.points[:n_data], near, labels, scores, rng)
    reach = member_link_ratio(links, labels >= 0) if is_saturated(scores[:n_data][labels >= 0]) else None
    return classifier, Clusters(labels, links.longest, floor, close_floor, reach), threshold


def _border_floor(background_scores: Array, threshold: float) -> float:
    """The score at twice the density between clusters. There a row is as likely a member as noise."""
    between = background_scores[background_scores < threshold]
    scatter = float(np.median(between)) if len(between) else threshold
    return min(2 * scatter / (1 + scatter), _HIGHEST_FLOOR)
