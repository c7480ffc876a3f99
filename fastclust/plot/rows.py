"""Rows as points, with their centres."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from fastclust.distance.assignment import assign
from fastclust.plot.canvas import INK, PLAIN, add_legend, add_note, as_axes, as_names, colors_of
from fastclust.plot.plane import Plane, cells, plane_through
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.integers import signed
from fastclust.runtime.magnitudes import LARGEST_SAFE_LENGTH, SMALLEST_SAFE_LENGTH

MAX_POINTS = 20_000
_FEW_POINTS = 20  # about so many rows are drawn of a cluster that the sample would miss
_MOST_IN_LEGEND = 12  # clusters
_MOST_NUMBERED = 120  # centres


def clusters(
    X: Any,
    labels: ArrayLike,
    centers: ArrayLike | None = None,
    *,
    names: Iterable[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows in their clusters' colours, with the centres and the boundaries between them.

    Above two features the picture is the plane of the first two principal components. The boundaries
    are exact within that plane, so a row that lies off it may appear across one. Of more than 20,000 rows a
    fixed sample is drawn, with a few more for each rare cluster.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
    labels : array-like of shape (n_rows,)
        -1 is noise, and is grey.
    centers : array-like of shape (n_clusters, n_features), optional
        Row i is the centre of label i. Boundaries part the points by their nearest centre, which is
        right for k-means under the Euclidean and the cosine metric.
    names : sequence of str, optional
        The features' names. The default is a frame's columns.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.plot.clusters([[0, 1], [1, 1], [9, 5]], [0, 0, 1], names=["age", "pay"]).get_xlabel()
    'age'
    """
    rows, titles = _as_named_rows(X, names)
    numbers = signed(checks.as_labels(labels, rows.shape[0]))
    if centers is not None:
        centers = _as_centers(centers, rows, "centers")
        if numbers.max() >= len(centers):
            raise ValueError(f"labels go up to {numbers.max()}, but there are {len(centers)} centers")
    ax = as_axes(ax)
    sampled = _sample(len(numbers))
    rare = _rare_rows(numbers)
    plane = plane_through(_take(rows, sampled), titles)
    shown = np.concatenate([sampled, np.setdiff1d(rare, sampled)])
    shown = shown[np.argsort(numbers[shown] >= 0, kind="stable")]  # noise lies underneath
    _draw_rows(ax, plane, _take(rows, shown), numbers[shown], len(numbers))
    if centers is not None:
        _draw_centers(ax, plane, centers)
        return ax
    present = np.unique(numbers[shown])
    if len(present) <= _MOST_IN_LEGEND:
        dots = [Line2D([], [], linestyle="", marker="o", color=color) for color in colors_of(present)]
        texts = [str(label) if label >= 0 else "noise" for label in present]
        add_legend(ax, handles=dots, labels=texts, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def center_paths(
    X: Any, steps: Iterable[Any], *, names: Iterable[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the way that each centre went, from a hollow dot to its place in the last clustering.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
    steps : sequence
        What the `callback` of `kmeans` saw in one trial, or arrays of centres, or both.
    names : sequence of str, optional
        The features' names. The default is a frame's columns.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> X, start, steps = [[0, 0], [1, 1], [8, 0], [9, 1]], [[0, 0], [1, 1]], []
    >>> fit = fc.kmeans(X, 2, init=start, callback=steps.append)
    >>> ax = fc.plot.center_paths(X, [start, *steps])
    """
    rows, titles = _as_named_rows(X, names)
    steps = list(steps)
    if len({step.trial for step in steps if hasattr(step, "trial")}) > 1:
        raise ValueError("steps come from several trials: keep those with one value of step.trial")
    history = [_as_centers(getattr(step, "centers", step), rows, "steps") for step in steps]
    if len({len(centers) for centers in history}) != 1:
        raise ValueError("steps must hold at least one set of centres, and as many centres in each")
    ax = as_axes(ax)
    sample = _take(rows, _sample(rows.shape[0]))
    plane = plane_through(sample, titles)
    _draw_rows(ax, plane, sample, assign(sample, history[-1]).labels, rows.shape[0], alpha=0.3)
    paths = np.stack([plane.project(centers) for centers in history], axis=1)
    ax.add_collection(LineCollection(list(paths), colors=INK, linewidths=1, zorder=3))
    ax.scatter(paths[:, 1:, 0], paths[:, 1:, 1], s=5, color=INK, zorder=3)
    ax.scatter(paths[:, 0, 0], paths[:, 0, 1], s=25, facecolor="white", edgecolor=INK, zorder=3)
    _draw_centers(ax, plane, history[-1])
    return ax


def _as_named_rows(X: Any, names: Iterable[Any] | None) -> tuple[Array | Csr, list[Any]]:
    rows = checks.as_matrix(X, "X")
    checks.require_finite(X=rows)
    if names is None:
        names = getattr(X, "columns", (f"feature {number}" for number in range(rows.shape[1])))
    return rows, as_names(names, "names", rows.shape[1], "features")


def _as_centers(given: ArrayLike, rows: Array | Csr, name: str) -> Array:
    centers = checks.as_rows(given, name)
    checks.require_same_features(rows, centers, name)
    checks.require_finite(**{name: centers})
    return _squarable(centers, name)


def _sample(n_rows: int) -> Array:
    """Rows in a random order, so that no cluster is painted over the others."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, MAX_POINTS), replace=False)


def _rare_rows(labels: Array) -> Array:
    """A few rows of each cluster that a sample would all but miss."""
    present, sizes = np.unique(labels, return_counts=True)
    # For each cluster: the chance that a row needs in order to show, less what the sample already gives it.
    chances = min(_FEW_POINTS, MAX_POINTS / len(sizes)) / sizes - MAX_POINTS / len(labels)
    rows = np.flatnonzero(np.isin(labels, present[chances > 0]))
    return rows[np.random.default_rng(0).random(len(rows)) < chances[present.searchsorted(labels[rows])]]


def _take(rows: Array | Csr, chosen: Array) -> Any:
    return _squarable((rows.to_scipy() if isinstance(rows, Csr) else rows)[chosen], "X")


def _squarable(points: Any, name: str) -> Any:
    """The points as float64. Their squares must be representable, since the plane and the cells sum them."""
    largest = float(abs(points).max())
    if largest and not SMALLEST_SAFE_LENGTH < largest < LARGEST_SAFE_LENGTH:
        raise ValueError(f"the squares of {name} overflow or underflow: rescale the data")
    return points.astype(np.float64)


def _draw_rows(ax: Axes, plane: Plane, sample: Any, labels: Array, n_rows: int, alpha: float = 0.8) -> None:
    x, y = plane.project(sample).T
    if sample.shape[1] == 1:
        y = np.random.default_rng(0).uniform(-1, 1, len(x))  # spread out, to show the density
        ax.set_yticks([])
    area = np.clip(12_000 / len(x), 2.5, 30)
    ax.scatter(x, y, s=area, c=colors_of(labels), alpha=alpha, linewidths=0, rasterized=len(x) > 2000)
    ax.set_xlabel(plane.titles[0], **PLAIN)
    ax.set_ylabel(plane.titles[1], **PLAIN)
    if len(x) < n_rows:
        add_note(ax, f"{len(x):,} of {n_rows:,} rows")


def _draw_centers(ax: Axes, plane: Plane, centers: Array) -> None:
    sites = plane.project(centers)
    colors = colors_of(np.arange(len(centers)))
    is_numbered = len(sites) <= _MOST_NUMBERED
    area, font_size = (170, 8) if len(sites) <= 30 else (85, 6)
    if not is_numbered:
        area = 6
    ax.scatter(
        sites[:, 0], sites[:, 1], s=area, facecolor="white", edgecolor=colors, linewidths=1.2, zorder=4
    )
    if is_numbered:
        for label, (x, y) in enumerate(sites):
            ax.text(
                x, y, str(label), size=font_size, ha="center", va="center_baseline", clip_on=True, zorder=5
            )

    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())  # the cells fill this box, and must not widen it
    low, high = np.sort([ax.get_xlim(), ax.get_ylim()]).T
    polygons = cells(sites, plane.squared_heights(centers), low, high)
    tints = np.column_stack([colors, np.full(len(colors), 0.08)])
    ax.add_collection(PolyCollection(polygons, facecolors=tints, edgecolors="0.45", linewidths=0.6, zorder=0))
    if centers.shape[1] > 2:
        add_note(ax, "boundaries hold only in this plane")
