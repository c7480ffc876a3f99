"""Pictures that judge a clustering."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from fastclust.distance.diameters import group_by_label
from fastclust.evaluate.choose_k.choice import ERRORS_TO_COMPETE, Choice
from fastclust.evaluate.profile import Profile
from fastclust.plot.canvas import (
    GREY,
    INK,
    PLAIN,
    POINTS_PER_INCH,
    add_legend_below,
    add_note,
    as_axes,
    colors_of,
    height_in_points,
    shortened,
)
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.integers import signed

_N_QUANTILES = 200  # the most steps in a cluster's outline
_FONT_SIZE = 8  # points
_MOST_NAMED = 100  # a new figure grows until so many clusters have room for their numbers


def choose_k(result: Choice, *, ax: Axes | None = None) -> Axes:
    """Draw every score of `choose_k` against k, and ring each one's pick.

    The losses and the diameter are drawn as shares of their largest value. The title gives the verdict and
    its p-value.

    Parameters
    ----------
    result : the result of `fastclust.choose_k`
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> X = [[x + 100 * group] for x in range(20) for group in range(3)]
    >>> fc.plot.choose_k(fc.choose_k(X, range(1, 6), rng=0)).get_title("right")
    'best k by silhouette: 3 (p = 0.025)'
    """
    if not isinstance(result, Choice):
        raise TypeError(f"result must come from fastclust.choose_k, got {type(result).__name__}")
    ax = as_axes(ax)
    gap_unit = math.ceil(result.gap[np.isfinite(result.gap)].max(initial=1))
    loss_unit = max(result.inertia.max(), result.held_out.max()) or 1
    gap = result.gap / gap_unit
    margin = ERRORS_TO_COMPETE * result.gap_error / gap_unit
    gap_name = "gap" if gap_unit == 1 else f"gap / {gap_unit}"
    curves = {
        "silhouette": (result.silhouette, "silhouette", "C0-"),
        "gap": (gap, f"{gap_name} ± {ERRORS_TO_COMPETE} errors", "C1-"),
        "inertia": (result.inertia / loss_unit, "inertia", "C2-"),
        "held_out": (result.held_out / loss_unit, "held-out inertia", "C2--"),
        "diameter": (result.diameter / (result.diameter.max() or 1), "widest diameter", "C4-"),
    }
    marker = "." if len(result.ks) <= 30 else ""
    for criterion, (values, name, style) in curves.items():
        width = 2.5 if criterion == result.criterion else 1
        (line,) = ax.plot(result.ks, values, style, marker=marker, linewidth=width, label=name)
        picked = (result.ks == result.picks[criterion]) & (result.ks > 1)
        ax.scatter(result.ks[picked], values[picked], s=90, facecolor="none", edgecolor=line.get_color())
    ax.fill_between(result.ks, gap - margin, gap + margin, color="C1", alpha=0.15, linewidth=0)
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.axvline(result.best, color=INK, linestyle=":", linewidth=1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.set(xlabel="clusters, k", ylabel="score, or share of the largest")
    verdict = f"best k by {result.criterion}: {result.best}"
    if result.best == 1:
        verdict = "best k: 1, since no other beats noise"
    add_note(ax, f"{verdict} (p = {result.p_value:.3g})")
    add_legend_below(ax, ncols=3)
    return ax


def silhouette(scores: ArrayLike, labels: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw each cluster's silhouette scores in falling order, as a band whose thickness is its size.

    Parameters
    ----------
    scores : array-like of shape (n_rows,)
        From `fastclust.silhouette`.
    labels : array-like of shape (n_rows,)
        Rows labelled -1 are left out.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.plot.silhouette([0.8, 0.7, 0.0], [0, 0, 1]).get_title("right")
    'mean 0.50, over 3 rows'
    """
    values = checks.as_numbers(scores, "scores")
    if values.ndim != 1:
        raise ValueError(f"scores must have one value a row, as from silhouette; got shape {values.shape}")
    numbers = signed(checks.as_labels(labels, len(values)))
    wrong = (numbers >= 0) & ~(abs(values) <= 1)
    if wrong.any():
        raise ValueError(f"scores must be from -1 to 1, but row {wrong.argmax()} has {values[wrong][0]}")
    rows, offsets = group_by_label(numbers)
    if not len(rows):
        raise ValueError("labels must put at least one row in a cluster")
    values = values[rows].astype(np.float64)
    present = numbers[rows[offsets[:-1]]]
    sizes = np.diff(offsets)
    ax = _axes_for_clusters(ax, len(present))

    spacing = 0.15 * sizes.mean()
    tops = np.cumsum(sizes + spacing) - sizes
    groups = np.split(values, offsets[1:-1])
    outlines = [_outline(group) + np.array([0, top]) for group, top in zip(groups, tops, strict=True)]
    ax.add_collection(PolyCollection(outlines, color=colors_of(present), linewidths=0.3))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.axvline(values.mean(), color=INK, linestyle="--", linewidth=1)
    ax.set(
        xlabel="silhouette", xlim=(min(0, values.min()) - 0.05, 1), ylim=(tops[-1] + sizes[-1] + spacing, 0)
    )
    _name_clusters(ax, tops + sizes / 2, present)
    add_note(ax, f"mean {values.mean():.2f}, over {len(values):,} rows")
    return ax


def _outline(scores: Array) -> Array:
    """The outline of the sorted scores, in no more steps than the eye can tell apart."""
    n_steps = min(len(scores), _N_QUANTILES)
    levels = np.sort(scores)[np.linspace(len(scores) - 1, 0, n_steps).round().astype(int)]
    return np.column_stack([[0, *levels.repeat(2), 0], np.linspace(0, len(scores), n_steps + 1).repeat(2)])


def profile(result: Profile, *, ax: Axes | None = None) -> Axes:
    """Draw each cluster's mean of a column, highest first, beside what chance gives a group of its size.

    Parameters
    ----------
    result : the result of `fastclust.profile`
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.plot.profile(fc.profile([1, 3, 7, 9], [0, 0, 1, 1], name="pay", rng=0)).get_xlabel()
    'mean of pay'
    """
    if not isinstance(result, Profile):
        raise TypeError(f"result must come from fastclust.profile, got {type(result).__name__}")
    order = np.argsort(-result.means, kind="stable")
    positions = np.arange(len(order))
    present = result.clusters[order]
    ax = _axes_for_clusters(ax, len(order))
    size = np.clip(0.8 * height_in_points(ax) / len(order), 3.5, 10)
    band = "95% of random groups of that size"
    ax.hlines(positions, result.low[order], result.high[order], color="0.82", linewidth=size, label=band)
    ax.axvline(result.overall_mean, color=INK, linestyle="--", linewidth=1, label="mean of all")
    ax.scatter(result.means[order], positions, s=size**2, c=colors_of(present), linewidths=0, zorder=3)
    ax.set_xlabel("mean" if result.name is None else f"mean of {shortened(result.name)}", **PLAIN)
    ax.set_ylim(len(order) - 0.5, -0.5)
    _name_clusters(ax, positions, present)
    ax.grid(axis="y", color="0.93")
    ax.set_axisbelow(True)
    shares = f"{result.explained:.1%} of variance explained; {result.chance:.1%} by chance"
    add_note(ax, f"{shares} (p = {result.p_value:.3g})")
    add_legend_below(ax, ncols=2)
    return ax


def _axes_for_clusters(ax: Axes | None, n_clusters: int) -> Axes:
    """Axes that, if they are new, are tall enough to number the clusters."""
    return as_axes(ax, height=1.3 * _FONT_SIZE * min(n_clusters, _MOST_NAMED) / POINTS_PER_INCH)


def _name_clusters(ax: Axes, positions: Array, clusters: Array) -> None:
    """Number the clusters down the side, skipping any number that would overlap the one above."""
    line_height = _FONT_SIZE * np.ptp(ax.get_ylim()) / height_in_points(ax)
    named = [0]
    for index, position in enumerate(positions):
        if position - positions[named[-1]] >= line_height:
            named.append(index)
    ax.set_yticks(positions[named], clusters[named].astype(str), size=_FONT_SIZE)
    ax.set_ylabel("cluster")
