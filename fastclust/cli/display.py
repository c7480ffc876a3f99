"""Results go to standard output, as tables or as one JSON object. Messages go to standard error."""

import json
import math
import os
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from fastclust.runtime.extras import require_packages


def printable(text: str) -> str:
    """Users' text, without the control characters that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _write(text: str, stream: Any) -> None:
    encoding = stream.encoding or "utf-8"
    lines = "\n".join(map(printable, text.split("\n")))
    print(lines.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def say(*messages: str) -> None:
    for message in messages:
        _write(message, sys.stderr)


def shows_progress() -> bool:
    return sys.stderr.isatty()


class Display:
    """A command gives its results both ways, and this prints the one that was asked for."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.facts: dict[str, Any] = {}

    def __enter__(self) -> "Display":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self.as_json and error_type is None:
            print(json.dumps(_plain(self.facts), allow_nan=False))

    def record(self, **facts: Any) -> None:
        self.facts |= facts

    def text(self, text: str = "") -> None:
        if not self.as_json:
            _write(text, sys.stdout)

    def table(self, columns: Mapping[str, Collection[Any]]) -> None:
        """No cell is cut short: the table is as wide as it needs to be."""
        if self.as_json:
            return
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        from fastclust.evaluate.report import format_cell

        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for title, values in columns.items():
            is_text = all(isinstance(value, str | list) for value in values)
            table.add_column(Text(printable(title)), justify="left" if is_text else "right")
        for row in zip(*columns.values(), strict=True):
            table.add_row(*(Text("" if cell is None else printable(format_cell(cell))) for cell in row))
        console = Console(width=10**6, color_system=None)
        with console.capture() as capture:
            console.print(table)
        self.text("\n" + "\n".join(line.rstrip() for line in capture.get().splitlines()) + "\n")


def _plain(value: Any) -> Any:
    """What JSON can hold. NaN and infinity become null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def check_targets(*inputs: Path | None, **targets: Path | None) -> None:
    """Before any work: refuse to write over an input, twice to one file, or where it cannot be done."""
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
    if (plot := targets.get("plot")) is not None:
        if plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
            raise ValueError(f"--plot must end in .png, .svg, .pdf or .jpg; got {plot.name}")
        require_packages("--plot", "matplotlib")


def _is_in_folder(path: Path, folder: Path) -> bool:
    """A part may be a link to a file elsewhere."""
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
