"""Each cluster's centre and radius, and how its features' means differ from the overall means.

`data` is an array, a CSR matrix or a list, and each of `groups` holds the row numbers of one cluster.
"""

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


def centers_and_radii(
    inputs: Inputs, data: Any, groups: list[Array], metric: MetricName
) -> tuple[Any, Array, Array, Array]:
    """Each group's centre (None unless the items are rows), radius, and nearest and farthest member."""
    entry = inputs.metric
    has_mean = entry.is_continuous
    if has_mean:
        require_memory(48 * len(groups) * data.shape[1], "the clusters' centres", "drop unused features")

    def measure(group: Array) -> tuple[Any, float, int, int]:
        if has_mean:
            members = data[group]
            center = _center(inputs, members, group)
            distances = pairwise_distances(center[None], members, metric=metric)[0]
            exemplar = group[distances.argmin()]
        else:
            center = None
            to_others, _ = mean_distances(inputs, group, np.array([0, len(group)]))
            exemplar = group[to_others.argmin()]
            if entry.items == "matrix":
                distances = data[group, exemplar]
            else:
                sides = take(data, group), take(data, np.array([exemplar]))
                distances = pairwise_distances(*sides, metric=metric, dtype=FLOAT64)[:, 0]
        return center, float(distances.max()), exemplar, group[distances.argmax()]

    # Finding one medoid already uses all the threads.
    found = map_items(measure, groups) if has_mean else map(measure, groups)
    centers, radii, exemplars, farthest = map(np.array, zip(*found, strict=True))
    if not has_mean and entry.items not in ("strings", "matrix"):
        centers = data[exemplars]
    return centers, radii, exemplars, farthest


def _center(inputs: Inputs, members: Any, group: Array) -> Array:
    """The mean of the members. Under haversine and cosine it is projected onto the sphere."""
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
    moments = map_items(lambda group: _moments(data[group]), groups)
    means, spreads = map(np.array, zip(*moments, strict=True))
    sizes = np.array([len(group) for group in groups])
    shares = sizes / sizes.sum()
    differences = means - means[0]  # exactly 0 for a constant feature
    differences -= shares @ differences
    # The law of total variance, by `hypot` so that no square overflows.
    overall = np.hypot.reduce(np.hypot(differences, spreads) * np.sqrt(shares)[:, None])
    return np.divide(differences, overall, out=np.zeros_like(differences), where=overall > 0)


def _mean(members: Any) -> Array:
    """Each feature's mean, which for a constant feature is exact."""
    if isinstance(members, np.ndarray):
        differences = np.subtract(members, members[0], dtype=FLOAT64)
        return members[0] + np.einsum("ij->j", differences) / len(members)
    first = members[[0]].toarray()[0].astype(FLOAT64)
    features = members.indices
    stored = np.bincount(features, members.data - first[features], len(first))
    differences = stored - _count_zeros(members) * first
    return first + differences / members.shape[0]


def _moments(members: Any) -> tuple[Array, Array]:
    """Each feature's mean and standard deviation. Differences are scaled, so that squares stay in range."""
    mean = _mean(members)
    n_rows, n_features = members.shape
    if isinstance(members, np.ndarray):
        differences = np.abs(members - mean)
        unit = np.einsum("ij->j", differences) + _TINY
        differences /= unit
        squares = np.einsum("ij,ij->j", differences, differences)
    else:
        features = members.indices
        n_zeros = _count_zeros(members)
        differences = np.abs(members.data - mean[features])
        unit = np.bincount(features, differences, n_features) + np.abs(mean) + _TINY
        stored = np.bincount(features, (differences / unit[features]) ** 2, n_features)
        squares = stored + n_zeros * (mean / unit) ** 2
    return mean, unit * np.sqrt(squares / n_rows)


def _count_zeros(members: Any) -> Array:
    return members.shape[0] - np.bincount(members.indices, minlength=members.shape[1])
