"""Each cluster in a line: its size, its extent, a typical member, and what sets it apart."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.distance.diameters import cluster_diameters, group_by_label
from fastclust.evaluate.silhouette.distance_sources import checked_items
from fastclust.evaluate.summary_centers import centers_and_radii, feature_deviations
from fastclust.evaluate.table_result import TableResult
from fastclust.metrics.table import MetricName
from fastclust.runtime import checks, items
from fastclust.runtime.checks import Array
from fastclust.runtime.integers import signed

_N_TOP_FEATURES = 3


@dataclass(frozen=True, repr=False, eq=False)
class Summary(TableResult):
    """The result of `summarize`. Arrays and lists have one entry for each of `clusters`."""

    clusters: Array
    sizes: Array
    centers: Any
    radii: Array
    diameters: Array
    exemplars: Array
    farthest: Array
    top_features: list[list[Any]]
    deviations: Array
    feature_names: list[Any]
    row_names: Any
    n_noise: int

    def headline(self) -> str:
        noise = f"; noise: {self.n_noise:,}" if self.n_noise else ""
        return f"Clusters: {len(self.sizes):,}; rows in them: {self.sizes.sum():,}{noise}."

    def table(self) -> dict[str, Collection[Any]]:
        table: dict[str, Collection[Any]] = {"cluster": self.clusters, "size": self.sizes}
        table |= {"radius": self.radii, "diameter": self.diameters}
        for title, rows in {"exemplar": self.exemplars, "farthest": self.farthest}.items():
            table[title] = rows if self.row_names is None else [self.row_names[row] for row in rows.tolist()]
        if self.feature_names:
            table["top features"] = [
                ", ".join(
                    f"{self.feature_names[j]} ({deviations[j]:+.1f})" for j in _top_features(deviations)
                )
                for deviations in self.deviations
            ]
        return table


def summarize(
    X: Any, labels: ArrayLike, *, metric: MetricName = "euclidean", feature_names: Sequence[Any] | None = None
) -> Summary:
    """Describe each cluster.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Or sparse rows, sets, strings or a square matrix, as the metric allows.
    labels : array-like of int, shape (n_rows,)
        Rows labelled -1 are noise, and are left out.
    metric : str or compiled function
    feature_names : sequence, optional
        Defaults to a frame's column names, else to the columns' positions.

    Returns
    -------
    Summary
        It prints as a table, and has ``to_frame()`` and these fields, in the sorted order of `clusters`:

        - `sizes`, and `diameters`, the largest distance between two members;
        - `centers`: the means, which under cosine and haversine lie on the sphere. Under hamming, jaccard,
          levenshtein or a function they are the medoids, and under precomputed the medoids' row numbers;
        - `radii`: the largest distance from a member to the centre;
        - `exemplars`, `farthest`: the row numbers of the members nearest to and farthest from the centre.
          The table shows a frame's index instead;
        - `deviations`: how far each feature's mean is from that of all clustered rows, in standard
          deviations, and `top_features`, the names of up to three with the largest of these.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.summarize([[0, 5], [1, 5], [5, 5], [9, 5]], [0, 0, 0, 1], feature_names=["age", "rooms"])
    Clusters: 2; rows in them: 4.
    cluster  size  radius  diameter  exemplar  farthest  top features
          0     3       3         5         1         2    age (-0.5)
          1     1       0         0         3         3    age (+1.5)
    """
    inputs = checked_items(X, metric)
    labels = checks.as_labels(labels, inputs.shape[0])
    rows, offsets = group_by_label(labels)
    if not len(rows):
        raise ValueError("labels must name at least 1 cluster besides noise")
    kind = inputs.metric.items
    data = inputs.named["X"]
    has_features = kind not in ("strings", "matrix") and not (kind == "sets" and items.holds_sets(X))
    names = _feature_names(X, feature_names, data.shape[1] if has_features else 0)
    data = data.to_scipy() if isinstance(data, checks.Csr) else data
    diameters = cluster_diameters(data, labels, metric=metric)
    groups = np.split(rows, offsets[1:-1])
    centers, radii, exemplars, farthest = centers_and_radii(inputs, data, groups, metric)
    if not has_features:
        given = range(len(labels)) if kind == "matrix" else list(X)
        centers = [given[row] for row in exemplars]
    if has_features and data.dtype.kind in "iuO":  # hamming keeps large integers
        data = data.astype(np.float64)
    deviations = feature_deviations(data, groups) if has_features else np.empty((len(groups), 0))
    index = getattr(X, "index", None)
    return Summary(
        clusters=signed(labels[rows[offsets[:-1]]]),
        sizes=np.diff(offsets),
        centers=centers,
        radii=radii,
        diameters=diameters,
        exemplars=exemplars,
        farthest=farthest,
        top_features=[[names[j] for j in _top_features(row)] for row in deviations],
        deviations=deviations,
        feature_names=names,
        row_names=None if callable(index) else index,
        n_noise=len(labels) - len(rows),
    )


def _feature_names(X: Any, given: Sequence[Any] | None, n_features: int) -> list[Any]:
    default = getattr(X, "columns", range(n_features)) if n_features else []
    names = list(default if given is None else given)
    if len(names) != n_features:
        raise ValueError(f"feature_names has {len(names)} names, but X has {n_features} features")
    return names


def _top_features(deviations: Array) -> list[int]:
    """The few features that deviate most, in either direction. Those that do not deviate are left out."""
    order = np.argsort(-np.abs(deviations), kind="stable")[:_N_TOP_FEATURES]
    return order[deviations[order] != 0].tolist()
