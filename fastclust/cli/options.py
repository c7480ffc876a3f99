"""The options that several commands share, and what wraps every command."""

import dataclasses
import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from fastclust.cli.display import say

File = Annotated[
    Path,
    typer.Argument(
        help="Delimited text or JSON lines; Parquet, or a folder of it; .xlsx; .npy; - for standard input.",
        show_default=False,
    ),
]
Seed = Annotated[int | None, Option(min=0, help="Makes the result repeatable.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Metric = Annotated[
    str,
    Option(
        help="euclidean, cosine, correlation, manhattan, chebyshev, hamming, "
        "jaccard, haversine or levenshtein."
    ),
]
Plot = Annotated[Path | None, Option(help="Draw a picture to this .png, .svg or .pdf file.")]
Labelled = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        help="Write every row with its cluster: .csv, .tsv, .jsonl, .parquet; or labels: .npy.",
    ),
]
Scheduler = Annotated[
    str | None, Option(help="A Dask scheduler's address. Its workers must see the file at the same path.")
]
Find = Annotated[str | None, Option(help="Show every row that contains this text, and its cluster.")]


def _reading(*names: str, help: str, **settings: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="Reading the file", show_default=False, **settings)


def _choosing(help: str) -> Any:
    return Option(help=help, rich_help_panel="Features", show_default=False)


@dataclass
class Reading:
    """How to read a table, where the file does not make that clear."""

    delimiter: Annotated[str | None, _reading(help="Between fields: one character, tab or space.")] = None
    decimal: Annotated[str | None, _reading(help="The decimal mark: . or ,")] = None
    quoting: Annotated[
        str | None, _reading(help="A quote within quotes: double or backslash. Or none, if quotes are text.")
    ] = None
    comment: Annotated[str | None, _reading(help="What starts a line that is a comment; or none.")] = None
    encoding: Annotated[str, _reading(help="Such as cp1252 or utf-16. The default is UTF-8.")] = "utf-8"
    skip: Annotated[int | None, _reading(min=0, help="The lines above the header.")] = None
    header: Annotated[bool | None, _reading("--header/--no-header", help="Whether columns are named.")] = None
    sheet: Annotated[str | None, _reading(help="Of a workbook. The default is the largest.")] = None


@dataclass
class Choosing:
    """Which columns are features, and what each counts for."""

    columns: Annotated[
        str | None, _choosing("Names, or positions from 1. The default is the numeric ones.")
    ] = None
    exclude: Annotated[str | None, _choosing("Columns to leave out.")] = None
    weights: Annotated[
        str | None, _choosing("Factors after scaling, as in age=2,size=0.5. Others get 1.")
    ] = None
    scale: Annotated[
        str | None, _choosing("zscore, max, minmax, robust or none. Tables get zscore; .npy, none.")
    ] = None


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Make a command of a function, with an option for each field of its dataclass arguments.

    The files that the command writes appear only if all of it succeeds.
    """
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        parameter.name: parameter.annotation
        for parameter in parameters
        if dataclasses.is_dataclass(parameter.annotation)
    }
    spread = [parameter for parameter in parameters if parameter.name not in groups]
    spread += [field for group in groups.values() for field in inspect.signature(group).parameters.values()]

    @functools.wraps(function)
    def run(**given: Any) -> None:
        from fastclust.runtime.files import replacing_together

        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        outputs = [given[name] for name in ("output", "model", "plot") if given.get(name) is not None]
        with warnings.catch_warnings(), replacing_together(outputs):
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            try:
                function(**given)
            finally:
                sys.stdout.flush()

    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in spread]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return run
