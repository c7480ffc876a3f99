"""``fastclust choose-k``"""

import dataclasses
import re
from typing import Annotated

from typer import Option

import fastclust as fc
from fastclust.cli.display import Display, shows_progress
from fastclust.cli.options import Choosing, File, Json, Metric, Plot, Reading, Seed
from fastclust.cli.outputs import check_targets, save_plot

_DEFAULT_MAX_K = 12


def choose_k(
    file: File,
    *,
    ks: Annotated[
        str | None, Option("--ks", "-k", help="As in 2-20, or 5,10,15.", show_default="2-12")
    ] = None,
    criterion: Annotated[str, Option(help="What decides. The others' picks are shown too.")] = "silhouette",
    metric: Metric = "euclidean",
    seed: Seed = None,
    plot: Plot = None,
    as_json: Json = False,
    choosing: Choosing,
    reading: Reading,
) -> None:
    """Score several numbers of clusters, and pick one: 1 if the data is no better than noise."""
    from fastclust.cli.dataset import Dataset, open_table

    check_targets(file, plot=plot)
    data = Dataset.choose(open_table(file, reading, verbatim=False), choosing, metric)
    default_max_k = max(2, min(_DEFAULT_MAX_K, len(data.X) // 2))
    tried = _parse_ks(ks or f"2-{default_max_k}", len(data.X))
    result = fc.choose_k(
        data.X, tried, criterion=criterion, metric=metric, rng=seed, progress=shows_progress()
    )
    with Display(as_json) as display:
        data.describe(display)
        display.record(**dataclasses.asdict(result))
        display.table(result.table())
        display.text(result.headline())
        save_plot(plot, lambda ax: fc.plot.choose_k(result, ax=ax))


def _parse_ks(listed: str, n_rows: int) -> list[int]:
    """The sorted values of k in a list such as "2-5,10"."""
    spans = [re.fullmatch(r"\s*(\d+)\s*(?:(?:-|\.\.|:)\s*(\d+)\s*)?", part) for part in listed.split(",")]
    bounds = [(int(span[1]), int(span[2] or span[1])) for span in spans if span]
    if len(bounds) < len(spans) or not all(1 <= low <= high <= n_rows for low, high in bounds):
        raise ValueError(
            f"--ks takes numbers or ranges such as 2-20, from 1 to the {n_rows:,} rows; got {listed!r}"
        )
    return sorted({k for low, high in bounds for k in range(low, high + 1)})
