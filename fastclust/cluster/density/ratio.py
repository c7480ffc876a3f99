"""Density-ratio clustering: learn to tell the data from random background, and connect where that is easy."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.cluster.density.contrast import is_saturated, member_reach, require_contrast
from fastclust.cluster.density.neighborhoods import (
    N_CLOSE,
    Links,
    Neighborhoods,
    find_again,
    find_neighborhoods,
    link,
    vote,
)
from fastclust.cluster.density.piles import Piles, find_piles, row_keys
from fastclust.cluster.density.pool import Pool, Scale, draw_pool
from fastclust.cluster.density.regions import GROWING_REACH, calibrate, find_regions, grow
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed

_N_SHUFFLES = 15
_HIGHEST_FLOOR = 0.6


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


class Survey(NamedTuple):
    """A pool, with the radius of each point's neighbourhood."""

    pool: Pool
    radii: Array

    @property
    def is_data(self) -> Array:
        return np.arange(len(self.radii)) < self.pool.n_data

    @property
    def n_links(self) -> int:
        """Enough that a thread of rows seldom breaks at a random gap. One column has no way round a gap."""
        per_log = 4.4 if self.pool.points.shape[1] == 1 else 2.2
        return max(5, int(per_log * math.log(self.pool.n_data)))

    def scores(self, near: Neighborhoods) -> Array:
        return vote(near, self.radii, self.is_data[None], self.pool.oversampling)[0]

    def links(self, near: Neighborhoods, n_points: int) -> tuple[Links, Array]:
        """The links of the first points, and a score from their closest rows alone: noisy, but sharp."""
        links, n_closer = link(near, np.arange(n_points), self.is_data, self.n_links)
        for_data = self.pool.oversampling * (links.targets[:, :N_CLOSE] >= 0).sum(axis=1)
        return links, for_data / (for_data + n_closer + 2)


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
    """What it takes to score and label any point. If no column varies, there is nothing to survey."""

    scale: Scale
    threshold: float
    fitted: tuple[Survey, Clusters] | None
    piles: Piles | None = None

    def apply(self, X: Array, near: Neighborhoods | None = None) -> DensityRatio:
        """Score finite rows, and give those that score enough the label of the nearest row in the pool."""
        if self.fitted is None:
            return DensityRatio(np.full(len(X), -1, np.int32), np.full(len(X), 0.5))
        survey, clusters = self.fitted
        near = near or find_neighborhoods(self.scale.apply(X), survey.pool)
        scores, (links, close_scores) = survey.scores(near), survey.links(near, len(X))
        is_pooled = (near.centers >= 0) & (near.centers < survey.pool.n_data)
        nearest = np.where(is_pooled, near.centers, links.targets[:, 0])
        is_member = is_pooled | (links.lengths[:, 0] <= GROWING_REACH * clusters.longest[nearest])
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
    X, rng = checks.as_rows(X, "X"), checks.as_generator(rng)
    checks.as_choice(background, "background", ("uniform", "marginal"))
    if threshold is not None and (threshold := checks.as_real(threshold, "threshold")) > 1:
        raise ValueError(f"threshold must be at most 1, got {threshold}; a ratio r has the score r / (1 + r)")
    checks.require_finite(X=X)
    # Shuffled columns make piles of their own, as of zeros, and those in the data must stay to match them.
    piles = find_piles(X) if background == "uniform" else []
    if piles:
        return _in_row_order(*_fit_with_piles(X, piles, threshold, rng))
    return _in_row_order(*_fit(X, background, threshold, rng))


def _fit(
    X: Array, background: str, threshold: float | None, rng: np.random.Generator
) -> tuple[DensityModel, DensityRatio]:
    scale = Scale.of(X)
    if not len(scale.columns):
        model = DensityModel(scale, 0.5 if threshold is None else threshold, None)
        return model, model.apply(X)

    # A stream of its own, or data drawn from the same seed could recur as background.
    rng = np.random.default_rng(rng.integers(2**63, size=2))
    pool = draw_pool(rows := scale.apply(X), background, rng)
    near = find_neighborhoods(pool.points, pool)
    survey, clusters, threshold = _cluster(pool, near, threshold, rng)
    model = DensityModel(scale, threshold, (survey, clusters))
    return model, model.apply(X, find_again(rows, pool, near))


def _fit_with_piles(
    X: Array, piles: list[tuple[Array, int]], threshold: float | None, rng: np.random.Generator
) -> tuple[DensityModel, DensityRatio]:
    """Fit without the piles' excess copies. A pile joins the cluster that it lies in, or else is its own."""
    is_kept = np.ones(len(X), bool)
    for copies, n_usual in piles:
        is_kept[copies[n_usual:]] = False
    labels, scores = np.empty(len(X), np.int32), np.empty(len(X))
    model, (labels[is_kept], scores[is_kept]) = _fit(X[is_kept], "uniform", threshold, rng)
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
    (survey, clusters), (labels, scores) = model.fitted, result
    found, first_rows = np.unique(labels[labels >= 0], return_index=True)
    names = np.full(max(clusters.labels.max(), labels.max()) + 2, -1, np.int32)  # the last keeps -1 as it is
    names[found[first_rows.argsort()]] = np.arange(len(found))
    model = model._replace(fitted=(survey, clusters._replace(labels=names[clusters.labels])))
    if model.piles is not None:
        model = model._replace(piles=model.piles._replace(labels=names[model.piles.labels]))
    return model, DensityRatio(names[labels], scores)


def _cluster(
    pool: Pool, near: Neighborhoods, threshold: float | None, rng: np.random.Generator
) -> tuple[Survey, Clusters, float]:
    survey, n_data = Survey(pool, near.distances[:, -1].copy()), pool.n_data
    is_data, scores = survey.is_data, survey.scores(near)
    if threshold is None:
        shuffles = np.array([rng.permutation(is_data) for _ in range(_N_SHUFFLES)])
        by_chance = vote(near, survey.radii, shuffles, pool.oversampling)
        threshold, chance_mass = calibrate(near, shuffles, by_chance, survey.n_links)
        regions = find_regions(near, is_data, scores, threshold, survey.n_links)
        is_cluster = regions.masses > chance_mass
        floor = close_floor = _rim_floor(scores[n_data:], threshold)
    else:
        regions = find_regions(near, is_data, scores, threshold, survey.n_links)
        is_cluster = np.bincount(regions.labels) >= survey.n_links // 2
        floor, close_floor = threshold, 0.0
    labels = np.full(n_data, -1, np.int32)
    labels[regions.rows] = np.where(is_cluster[regions.labels], regions.labels, -1)
    links, close_scores = survey.links(near, n_data)
    labels = grow(labels, links, (scores[:n_data] >= floor) & (close_scores >= close_floor))
    require_contrast(pool.points[:n_data], near, labels, scores, rng)
    reach = member_reach(links, labels >= 0) if is_saturated(scores[:n_data][labels >= 0]) else None
    return survey, Clusters(labels, links.longest, floor, close_floor, reach), threshold


def _rim_floor(background_scores: Array, threshold: float) -> float:
    """The score at twice the density between clusters. There a row is as likely a member as scatter."""
    between = background_scores[background_scores < threshold]
    scatter = float(np.median(between)) if len(between) else threshold
    return min(2 * scatter / (1 + scatter), _HIGHEST_FLOOR)
