"""Silhouettes (Rousseeuw, 1987), from blocks of distances that are summed as they are made."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.distance.diameters import group_by_label
from fastclust.evaluate.silhouette.distance_sources import checked_items
from fastclust.evaluate.silhouette.mean_distances import mean_distances
from fastclust.metrics.table import MetricName
from fastclust.runtime import checks
from fastclust.runtime.checks import Array


def silhouette(X: Any, labels: ArrayLike, *, metric: MetricName = "euclidean") -> Array:
    """Score how much nearer each row is to its own cluster than to the next, without holding a matrix.

    With `a` the row's mean distance to the rest of its cluster, and `b` the least of its mean distances to
    the other clusters, the score is ``(b - a) / max(a, b)``, as in scikit-learn's ``silhouette_samples``.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Or sparse rows, sets, strings or a square matrix, as the metric allows.
    labels : array-like of int, shape (n_rows,)
        At least two clusters. Rows labelled -1 are noise, and count in no other row's score.
    metric : str or compiled function

    Returns
    -------
    float64 array of shape (n_rows,)
        From -1 to 1. A row that is alone in its cluster scores 0, and noise scores NaN.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.silhouette([[0], [2], [10], [99]], [4, 4, 9, -1])
    array([0.8 , 0.75, 0.  ,  nan])
    """
    inputs = checked_items(X, metric)
    rows, offsets = group_by_label(checks.as_labels(labels, inputs.shape[0]))
    if len(offsets) < 3:
        raise ValueError(f"labels must name at least 2 clusters besides noise, got {min(len(rows), 1)}")
    own, nearest = mean_distances(inputs, rows, offsets)
    sizes = np.diff(offsets)
    larger = np.maximum(own, nearest)
    scores = np.full(inputs.shape[0], np.nan)
    has_score = (larger > 0) & (sizes > 1).repeat(sizes)
    scores[rows] = np.divide(nearest - own, larger, out=np.zeros(len(rows)), where=has_score)
    return scores
