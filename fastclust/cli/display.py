"""Results go to standard output, as tables or as one JSON object. Messages go to standard error."""

import json
import math
import sys
from collections.abc import Collection, Mapping
from typing import Any


def printable(text: str) -> str:
    """Users' text, without the control characters that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _write(text: str, stream: Any) -> None:
    encoding = stream.encoding or "utf-8"
    lines = "\n".join(map(printable, text.split("\n")))
    print(lines.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def say(*messages: str) -> None:
    """Write messages to standard error."""
    for message in messages:
        _write(message, sys.stderr)


def shows_progress() -> bool:
    return sys.stderr.isatty()


class Display:
    """Prints a command's results: what it `record`s under --json, and otherwise its `text` and `table`s."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.facts: dict[str, Any] = {}

    def __enter__(self) -> "Display":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self.as_json and error_type is None:
            print(json.dumps(_json_safe(self.facts), allow_nan=False))

    def record(self, **facts: Any) -> None:
        self.facts |= facts

    def text(self, text: str = "") -> None:
        if not self.as_json:
            _write(text, sys.stdout)

    def table(self, columns: Mapping[str, Collection[Any]]) -> None:
        """Print columns side by side, as wide as they need to be, so that no cell is cut short."""
        if self.as_json:
            return
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        from fastclust.evaluate.table_result import format_cell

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


def _json_safe(value: Any) -> Any:
    """What JSON can hold. NaN and infinity become null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _json_safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_json_safe, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
