"""``fastclust kmeans`` and ``assign``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fastclust as fc
from fastclust.cli.display import Display, say, shows_progress
from fastclust.cli.options import Choosing, File, Find, Json, Labelled, Plot, Reading, Scheduler, Seed
from fastclust.cli.outputs import save_plot

_MAX_COLUMNS_SHOWN = 12


def kmeans(
    file: File,
    *,
    k: Annotated[int, Option("--clusters", "-k", min=1, help="The number of clusters.", show_default=False)],
    trials: Annotated[int, Option(min=1, help="Keep the best of this many fits.")] = 1,
    select: Annotated[str, Option(help="The best by inertia, max-diameter or mean-diameter.")] = "inertia",
    metric: Annotated[str, Option(help="euclidean or cosine.")] = "euclidean",
    algorithm: Annotated[str, Option(help="auto, or lloyd for the textbook iteration.")] = "auto",
    max_iter: Annotated[int, Option(min=1)] = 300,
    cutoff: Annotated[float | None, Option(min=0, help="Stop once every scaled centre moves less.")] = None,
    profile: Annotated[
        str | None, Option(help="Columns to compare between clusters, against chance.")
    ] = None,
    find: Find = None,
    seed: Seed = None,
    output: Labelled = None,
    model: Annotated[Path | None, Option(help="Save the columns, scaling and centres, for assign.")] = None,
    plot: Plot = None,
    checkpoint: Annotated[
        Path | None, Option(help="Save progress here, and go on from it if it exists.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    choosing: Choosing,
    reading: Reading,
) -> None:
    """Cluster a table's rows around k means."""
    from fastclust.cli.dataset import check_output
    from fastclust.cli.sparse import chosen_rows
    from fastclust.cli.streaming import should_stream
    from fastclust.cli.tables.models import Model, save_model
    from fastclust.metrics.table import find_metric_with_mean
    from fastclust.runtime.checks import as_choice

    check_output(file, output=output, model=model, plot=plot, checkpoint=checkpoint)
    as_choice(select.replace("_", "-"), "--select", ("inertia", "max-diameter", "mean-diameter"))
    on_directions = find_metric_with_mean(metric, "--metric").on_directions
    options: dict[str, Any] = {
        "n_init": trials,
        "select": select.replace("-", "_"),
        "metric": metric,
        "algorithm": algorithm,
        "max_iter": max_iter,
        "cutoff": cutoff,
        "rng": seed,
        "checkpoint": checkpoint,
        "progress": shows_progress(),
    }
    needs_all_rows: dict[str, object] = {
        "--profile": profile,
        "--find": find,
        "--plot": plot,
        f"--select {select}": select != "inertia",
        "--scale robust": choosing.scale == "robust",
    }
    with Display(as_json) as display:
        if should_stream(file, scheduler, needs_all_rows):
            data, fit = _fit_streamed(display, file, k, options, output, scheduler, choosing, reading)
        else:
            table = _open(file, reading, find, output)
            data, profiled = chosen_rows(table, choosing, metric, profile, is_plotted=plot is not None)
            fit = _fit_in_memory(display, data, k, options, profiled)
            data.show_matches(display, find, fit.labels)
            data.write(output, fit.labels)
        if model is not None:
            save_model(model, Model(data.columns, data.scaling, metric, fit.centers))
        names = [name if data.scaling.method == "none" else f"{name}, scaled" for name in data.columns]
        regions = None if on_directions else fit.centers
        save_plot(plot, lambda ax: fc.plot.clusters(data.X, fit.labels, regions, names=names, ax=ax))


def _open(file: Path, reading: Reading, find: str | None, output: Path | None) -> Any:
    from fastclust.cli.dataset import open_table

    verbatim = find is not None or (output is not None and output.suffix != ".npy")
    return open_table(file, reading, verbatim=verbatim, output=output, dense=False)


def _fit_in_memory(display: Display, data: Any, k: int, options: dict[str, Any], profiled: list[str]) -> Any:
    import numpy as np

    from fastclust.metrics.table import find_metric

    n_rows = len(data.features.rows)
    if k > n_rows:
        raise ValueError(f"-k {k} is more than the {n_rows:,} rows that can be clustered")
    fit = fc.kmeans(data.X, k, **options)
    sizes = np.bincount(fit.labels, minlength=k)
    centers = data.scaling.undo(fit.centers)
    # A direction has no place in the file's units, but a mean has.
    if find_metric(options["metric"]).on_directions:
        centers = data.means(fit.labels, sizes)
    data.describe(display)
    _show_fit(display, fit, data.columns, sizes, centers)
    for name in profiled:
        _show_profile(display, data, name, fit.labels, options["rng"])
    return fit


def _fit_streamed(
    display: Display,
    file: Path,
    k: int,
    options: dict[str, Any],
    output: Path | None,
    scheduler: str | None,
    choosing: Choosing,
    reading: Reading,
) -> tuple[Any, Any]:
    from fastclust.cli.streaming import ChunkedDataset, connected
    from fastclust.metrics.table import find_metric

    with connected(scheduler):
        data = ChunkedDataset.choose(file, choosing, reading)
        fit, sizes = data.cluster(k, output, scheduler is not None, **options)
    data.describe(display)
    _show_fit(display, fit, data.columns, sizes, data.scaling.undo(fit.centers))
    if find_metric(options["metric"]).on_directions:
        say("Each centre is shown as the point at length 1 in its scaled direction.")
    return data, fit


def _show_fit(display: Display, fit: Any, columns: list[str], sizes: Any, centers: Any) -> None:
    display.record(
        inertia=fit.inertia, n_iter=fit.n_iter, converged=fit.converged, sizes=sizes, centers=centers
    )
    ending = "" if fit.converged else ", without converging"
    display.text(f"Inertia: {fit.inertia:,.6g}, after {fit.n_iter} iterations{ending}")
    shown = dict(zip(columns[:_MAX_COLUMNS_SHOWN], centers.T, strict=False))
    counts = {"cluster ": range(len(sizes)), "size ": sizes}  # the space avoids a clash with a column's name
    display.table(counts | shown)
    if len(shown) < len(columns):
        display.text(f"These are the first {len(shown)} columns of the centres; --json has all.")


def _show_profile(display: Display, data: Any, name: str, labels: Any, seed: int | None) -> None:
    import dataclasses

    from fastclust.cli.tables.features import read_numbers

    values, notes = read_numbers(data.table, [name])
    say(*notes.values())
    column = values[name][data.features.rows]
    if column.count() < 2:
        raise ValueError(f"--profile needs a numeric column, but {name} is not one")
    result = fc.profile(column.to_numpy(), labels, rng=seed)
    result = dataclasses.replace(result, name=name)
    display.facts.setdefault("profile", dataclasses.asdict(result))  # the first one
    display.facts.setdefault("profiles", {})[name] = dataclasses.asdict(result)
    display.text(result.headline())
    display.table(result.table())


def assign(
    file: File,
    model: Annotated[Path, Option(help="A file from kmeans --model.", show_default=False)],
    *,
    find: Find = None,
    output: Labelled = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Give another file's rows to the clusters of a saved model. Columns are matched by name."""
    import numpy as np

    from fastclust.cli.dataset import check_output
    from fastclust.cli.sparse import model_rows
    from fastclust.cli.streaming import ChunkedDataset, connected, should_stream
    from fastclust.cli.tables.models import load_model

    check_output(file, model, output=output)
    saved = load_model(model)
    if should_stream(file, scheduler, {"--find": find}):
        with connected(scheduler), Display(as_json) as display:
            chunked = ChunkedDataset.for_model(file, saved, reading)
            chunked.describe(display)
            return _show_sizes(display, chunked.assign(saved, output, scheduler is not None))
    data = model_rows(_open(file, reading, find, output), saved)
    labels = fc.assign(data.X, saved.centers, metric=saved.metric).labels
    with Display(as_json) as display:
        data.describe(display)
        _show_sizes(display, np.bincount(labels, minlength=len(saved.centers)))
        if output is None:
            display.record(labels=data.features.spread(labels, len(data.table)))
        data.show_matches(display, find, labels)
        data.write(output, labels)


def _show_sizes(display: Display, sizes: Any) -> None:
    display.record(sizes=sizes)
    display.table({"cluster": range(len(sizes)), "size": sizes})
