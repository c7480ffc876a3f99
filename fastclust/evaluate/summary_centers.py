"""The middle of each cluster, and how it differs from the rest. `data` is an array, CSR matrix or list."""

from typing import Any

import numpy as np

from fastclust.distance.pairwise import pairwise_distances
from fastclust.evaluate.silhouette.mean_distances import mean_distances
from fastclust.metrics.directions import directions
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.subsets import take
from fastclust.metrics.table import ARC, MetricName
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_items

_TINY = np.finfo(FLOAT64).tiny


def locate(
    inputs: Inputs, data: Any, groups: list[Array], metric: MetricName
) -> tuple[Any, Array, Array, Array]:
    """Each group's centre (None unless the items are rows), radius, and nearest and farthest member."""
    entry = inputs.metric
    has_mean = entry.is_continuous
    if has_mean:
        require_memory(48 * len(groups) * data.shape[1], "the clusters' centres", "drop unused features")

    def measure(group: Array) -> tuple[Any, float, int, int]:
        if has_mean:
            center = _center(inputs, members := data[group], group)
            distances = pairwise_distances(center[None], members, metric=metric)[0]
            exemplar = group[distances.argmin()]
        else:
            center = None
            exemplar = group[mean_distances(inputs, group, np.array([0, len(group)]))[0].argmin()]
            if entry.items == "matrix":
                distances = data[group, exemplar]
            else:
                sides = take(data, group), take(data, np.array([exemplar]))
                distances = pairwise_distances(*sides, metric=metric, dtype=FLOAT64)[:, 0]
        return center, float(distances.max()), exemplar, group[distances.argmax()]

    found = map_items(measure, groups) if has_mean else map(measure, groups)  # medoids use the threads
    centers, radii, exemplars, farthest = map(np.array, zip(*found, strict=True))
    if not has_mean and entry.items not in ("strings", "matrix"):
        centers = data[exemplars]
    return centers, radii, exemplars, farthest


def _center(inputs: Inputs, members: Any, group: Array) -> Array:
    if inputs.metric.form == ARC:
        x, y, z = inputs.X[group].mean(axis=0)
        return np.array([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    if not inputs.metric.on_directions:
        return _mean(members)
    units = directions(inputs.subset(group).X).rows
    mean = _mean(units.to_scipy() if isinstance(units, checks.Csr) else units)
    return mean / (np.linalg.norm(mean) or 1)


def feature_deviations(data: Any, groups: list[Array]) -> Array:
    """Each group's means less those of all the groups' rows, in standard deviations of the latter."""
    require_memory(40 * len(groups) * data.shape[1], "the clusters' means", "drop unused features")
    means, spreads = map(np.array, zip(*map_items(lambda group: _moments(data[group]), groups), strict=True))
    sizes = np.array([len(group) for group in groups])
    shares, gaps = sizes / sizes.sum(), means - means[0]  # exactly 0 for a constant feature
    gaps -= shares @ gaps
    overall = np.hypot.reduce(np.hypot(gaps, spreads) * np.sqrt(shares)[:, None])
    return np.divide(gaps, overall, out=np.zeros_like(gaps), where=overall > 0)


def _mean(members: Any) -> Array:
    """Each feature's mean, which for a constant feature is exact."""
    if isinstance(members, np.ndarray):
        gaps = np.subtract(members, members[0], dtype=FLOAT64)
        return members[0] + np.einsum("ij->j", gaps) / len(members)
    first, features = members[[0]].toarray()[0].astype(FLOAT64), members.indices
    gaps = np.bincount(features, members.data - first[features], len(first)) - _count_zeros(members) * first
    return first + gaps / members.shape[0]


def _moments(members: Any) -> tuple[Array, Array]:
    """Each feature's mean and standard deviation. Gaps are squared in a unit that keeps them in range."""
    mean, (n_rows, n_features) = _mean(members), members.shape
    if isinstance(members, np.ndarray):
        gaps = np.abs(members - mean)
        unit = np.einsum("ij->j", gaps) + _TINY
        gaps /= unit
        squares = np.einsum("ij,ij->j", gaps, gaps)
    else:
        features, n_zeros = members.indices, _count_zeros(members)
        gaps = np.abs(members.data - mean[features])
        unit = np.bincount(features, gaps, n_features) + np.abs(mean) + _TINY
        squares = (
            np.bincount(features, (gaps / unit[features]) ** 2, n_features) + n_zeros * (mean / unit) ** 2
        )
    return mean, unit * np.sqrt(squares / n_rows)


def _count_zeros(members: Any) -> Array:
    return members.shape[0] - np.bincount(members.indices, minlength=members.shape[1])
