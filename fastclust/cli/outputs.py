"""The files that a command writes: checking their paths before any work, and saving a plot."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastclust.runtime.extras import require_packages


def check_targets(*inputs: Path | None, **targets: Path | None) -> None:
    """Refuse to write over an input, twice to one file, or where no file can be written."""
    from fastclust.runtime.files import require_writable

    taken = {"an input": [path for path in inputs if path is not None]}
    for option, path in targets.items():
        if path is None:
            continue
        for owner, others in taken.items():
            if any(_is_same_file(path, other) for other in others):
                raise ValueError(f"--{option} {path} would overwrite {owner}")
        if any(_is_in_folder(path, folder) for folder in taken["an input"] if folder.is_dir()):
            raise ValueError(f"--{option} {path} is in the input folder, all of whose files are its parts")
        if not Path(os.path.realpath(path)).parent.is_dir() or path.is_dir():
            raise ValueError(f"--{option} {path} must be a file in a folder that exists")
        require_writable(path)
        taken[f"--{option}"] = [path]
    plot = targets.get("plot")
    if plot is not None:
        if plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
            raise ValueError(f"--plot must end in .png, .svg, .pdf or .jpg; got {plot.name}")
        require_packages("--plot", "matplotlib")


def _is_in_folder(path: Path, folder: Path) -> bool:
    """Whether a path is inside a folder, or is the file that one of its parts links to."""
    from fastclust.cli.tables.parquet import parts_of

    is_inside = Path(os.path.realpath(path)).is_relative_to(folder.resolve())
    return is_inside or any(_is_same_file(path, part) for part in parts_of(folder))


def _is_same_file(path: Path, other: Path) -> bool:
    from fastclust.runtime.files import is_same_file

    return is_same_file(path, "/dev/stdin" if str(other) == "-" else other)


def save_plot(path: Path | None, draw: Callable[[Any], object], size: tuple[float, float] = (8, 6)) -> None:
    """Call ``draw(ax)``, if a picture was asked for."""
    if path is not None:
        from matplotlib.figure import Figure

        from fastclust.runtime.files import replacing

        figure = Figure(figsize=size, dpi=120, layout="constrained")
        draw(figure.add_subplot())
        with replacing(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower())
