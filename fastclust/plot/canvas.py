"""What all pictures share: axes, the clusters' colours, and the handling of users' names."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS, Colormap, ListedColormap, hsv_to_rgb, to_rgba_array
from numpy.typing import ArrayLike

from fastclust.runtime.checks import Array

INK, GREY = "0.15", "0.7"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # for text that holds a user's name

_FIRST_COLORS = to_rgba_array([code for name, code in TABLEAU_COLORS.items() if name != "tab:gray"])[:, :3]
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_LONGEST_NAME = 40
# Control characters, surrogates and non-characters. No font draws them, and most make an .svg invalid.
_UNDRAWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def as_axes(ax: Axes | None, height: float | None = None) -> Axes:
    """The caller's axes, or those of a new figure that is at least `height` inches tall."""
    if ax is None:
        from matplotlib import pyplot  # not at the top: callers with their own axes need no backend

        width, usual = pyplot.rcParams["figure.figsize"]
        return pyplot.subplots(figsize=(width, max(usual, height or 0)), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be a matplotlib Axes, got {type(ax).__name__}")
    return ax


def height_in_points(ax: Axes) -> float:
    """The room for lines of text along the vertical axis."""
    return 72 * ax.bbox.height / ax.figure.dpi


def colors_of(labels: ArrayLike) -> Array:
    """An RGB row for each label. It depends on the label alone, so all pictures agree. Noise is grey."""
    numbers = np.asarray(labels)
    if numbers.dtype == object:  # beyond int64
        numbers = np.where(numbers < 0, -1, numbers % 2**32)
    numbers = numbers.astype(np.int64)
    shades = numbers * _GOLDEN_RATIO % 1, 0.9 - 0.35 * (numbers % 2), 0.92 - 0.16 * (numbers % 3)
    colors = hsv_to_rgb(np.stack(shades, axis=-1))
    is_early = numbers < len(_FIRST_COLORS)
    colors[is_early] = _FIRST_COLORS[numbers[is_early]]
    colors[numbers < 0] = float(GREY)
    return colors


def as_names(names: Iterable[Any], argument: str, count: int, what: str) -> list[Any]:
    """A list of `count` names, by position."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"{argument} must be a sequence of names, got {names!r}")
    if len(listed := list(names)) != count:
        raise ValueError(f"{argument} must name each of the {count:,} {what}, but has {len(listed):,}")
    return listed


def shortened(name: object) -> str:
    """One line that leaves room for the picture. Names often differ only at the end, so that is kept."""
    text = " ".join(_UNDRAWABLE.sub(" ", str(name)).split())
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 13]}…{text[-12:]}"


def add_note(ax: Axes, text: str) -> None:
    """Say what the picture leaves out, above it and clear of a short title."""
    ax.set_title(
        "; ".join(filter(None, [ax.get_title("right"), text])), loc="right", fontsize="small", color="0.4"
    )


def add_legend(ax: Axes, **options: Any) -> None:
    """A legend whose entries are plain text."""
    for text in ax.legend(fontsize="small", **options).get_texts():
        text.set(**PLAIN)


def add_legend_below(ax: Axes, ncols: int) -> None:
    """A legend under the horizontal axis's title, where it hides nothing."""
    add_legend(ax, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4.2, ncols=ncols, frameon=False)


def dark_part(name: str, start: float) -> Colormap:
    """A colour map without its pale end, on which a count of one would not show."""
    return ListedColormap(colormaps[name](np.linspace(start, 1, 256)))
