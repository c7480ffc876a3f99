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

INK = "0.15"  # the near-black of lines and markers
GREY = "0.7"
POINTS_PER_INCH = 72
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # for text that holds a user's name

_FIRST_COLORS = to_rgba_array([code for name, code in TABLEAU_COLORS.items() if name != "tab:gray"])[:, :3]
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples modulo 1 spread evenly, which keeps hues apart
_LONGEST_NAME = 40
_KEPT_AT_END = 12  # characters of a name that is shortened
# Control characters, surrogates and non-characters. No font draws them, and most make an .svg invalid.
_UNDRAWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def as_axes(ax: Axes | None, height: float | None = None) -> Axes:
    """The caller's axes, or those of a new figure that is at least `height` inches tall."""
    if ax is None:
        from matplotlib import pyplot  # not at the top: callers with their own axes need no backend

        width, default_height = pyplot.rcParams["figure.figsize"]
        _, ax = pyplot.subplots(figsize=(width, max(default_height, height or 0)), layout="constrained")
        return ax
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be a matplotlib Axes, got {type(ax).__name__}")
    return ax


def height_in_points(ax: Axes) -> float:
    """The room for lines of text along the vertical axis."""
    return POINTS_PER_INCH * ax.bbox.height / ax.figure.dpi


def colors_of(labels: ArrayLike) -> Array:
    """An RGB row for each label. It depends on the label alone, so all pictures agree. Noise is grey."""
    numbers = np.asarray(labels)
    if numbers.dtype == object:  # beyond int64
        numbers = np.where(numbers < 0, -1, numbers % 2**32)
    numbers = numbers.astype(np.int64)
    hue = (numbers * _GOLDEN_RATIO) % 1
    saturation = 0.9 - 0.35 * (numbers % 2)
    brightness = 0.92 - 0.16 * (numbers % 3)
    colors = hsv_to_rgb(np.stack([hue, saturation, brightness], axis=-1))
    is_early = numbers < len(_FIRST_COLORS)
    colors[is_early] = _FIRST_COLORS[numbers[is_early]]
    colors[numbers < 0] = float(GREY)
    return colors


def as_names(names: Iterable[Any], argument: str, count: int, what: str) -> list[Any]:
    """A list of `count` names, by position."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"{argument} must be a sequence of names, got {names!r}")
    listed = list(names)
    if len(listed) != count:
        raise ValueError(f"{argument} must name each of the {count:,} {what}, but has {len(listed):,}")
    return listed


def shortened(name: object) -> str:
    """A name as one short line. Names often differ only at the end, so a long one loses its middle."""
    text = " ".join(_UNDRAWABLE.sub(" ", str(name)).split())
    if len(text) <= _LONGEST_NAME:
        return text
    return f"{text[: _LONGEST_NAME - _KEPT_AT_END - 1]}…{text[-_KEPT_AT_END:]}"


def add_note(ax: Axes, text: str) -> None:
    """Add a remark in small type above the picture, on the right, where it is clear of a short title."""
    notes = filter(None, [ax.get_title("right"), text])
    ax.set_title("; ".join(notes), loc="right", fontsize="small", color="0.4")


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
