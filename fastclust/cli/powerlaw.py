"""``fastclust powerlaw generate`` and ``fit``"""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import fastclust as fc
from fastclust.cli.display import Display, say, shows_progress
from fastclust.cli.options import Json, Plot, Reading, Scheduler, Seed
from fastclust.cli.outputs import check_targets, save_plot


def generate(
    output: Annotated[Path, Option("--output", "-o", help="A .npy file, or a new .parquet folder.")],
    alpha: Annotated[float, Option(help="The slope. The tail's exponent is about 1 more.")] = 1.3,
    dmax: Annotated[float | None, Option(help="The largest degree.")] = None,
    bins: Annotated[int, Option("--bins", "--n-bins", min=1, help="With --dmax.")] = 30,
    vertices: Annotated[int | None, Option(min=2, help="With --edges, instead of --dmax.")] = None,
    edges: Annotated[int | None, Option(min=2, help="The nearest perfect power law is used.")] = None,
    permute: Annotated[str, Option(help="both, edges, vertices or none.")] = "both",
    seed: Seed = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write a random graph with exactly known degrees. It may be far larger than memory."""
    from fastclust.powerlaw.chunks import implicit_graph, save_npy

    if dmax is None and vertices is not None and edges is not None:
        nearest = fc.powerlaw.fit(alpha, vertices, edges)
        wanted = nearest.distribution
        dmax = nearest.dmax
        bins = nearest.n_bins
    elif dmax is not None and vertices is None and edges is None:
        wanted = fc.powerlaw.distribution(alpha, dmax, bins)
    else:
        raise ValueError("give either --dmax, or both --vertices and --edges")
    graph = implicit_graph(wanted, permute, seed)
    if output.suffix.lower() == ".parquet":
        from fastclust.cli.streaming import save_parts

        save_parts(graph, output, scheduler)
    elif output.suffix.lower() == ".npy" and scheduler is None:
        save_npy(graph, output, progress=shows_progress())
    else:
        raise ValueError(f"--output must end in .parquet, or without --scheduler in .npy; got {output.name}")
    with Display(as_json) as display:
        display.record(
            n_vertices=graph.n_vertices, n_edges=graph.n_edges, alpha=alpha, dmax=dmax, n_bins=bins
        )
        display.text(f"Wrote {graph.n_edges:,} edges among {graph.n_vertices:,} vertices to {output}.")
        display.text(f"Slope {alpha:g}, degrees up to {dmax:,.0f}, {bins} bins.")


def fit(
    file: Annotated[
        Path | None, Argument(help="An edge list, a histogram, or a column of values.", show_default=False)
    ] = None,
    *,
    source: Annotated[
        str | None, Option(help="The column where edges start. The default is the first.")
    ] = None,
    target: Annotated[str | None, Option(help="The column where they end.")] = None,
    direction: Annotated[str, Option(help="Fit the out degrees, or the in degrees.")] = "out",
    column: Annotated[
        str | None, Option(help="Fit the tail of this column's values, not of degrees.")
    ] = None,
    counts: Annotated[str | None, Option(help="In a histogram, the column that counts each value.")] = None,
    discrete: Annotated[
        bool | None, Option("--discrete/--continuous", show_default="kept numbers are discrete")
    ] = None,
    xmin: Annotated[float | None, Option(help="Where the tail starts. The default is the best fit.")] = None,
    bootstrap: Annotated[int, Option(min=0, help="Synthetic sets for the tail's p-value.")] = 0,
    alpha: Annotated[float | None, Option(help="The slope. The default comes from the graph.")] = None,
    vertices: Annotated[
        int | None, Option(min=2, help="With --alpha and --edges, instead of a file.")
    ] = None,
    edges: Annotated[int | None, Option(min=2)] = None,
    method: Annotated[str, Option(help="bisect, certified, sampled, heuristic or broyden.")] = "bisect",
    seed: Seed = None,
    plot: Plot = None,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Fit a power law to the tail of some values; for a graph, also find the nearest perfect power law."""
    from fastclust.cli.dataset import open_table
    from fastclust.cli.tables.histograms import DEGREE, histogram_columns

    check_targets(file, plot=plot)
    if counts is not None and (source or target):
        raise ValueError("give --counts for a histogram, or --source and --target for edges, not both")
    options: dict[str, Any] = {"discrete": discrete, "xmin": xmin, "n_bootstrap": bootstrap, "rng": seed}
    with Display(as_json) as display:
        model = tail = values = frequencies = None
        if file is not None:
            table = open_table(file, reading, dense=False)
            pair = None if source or target else histogram_columns(table, column, counts)
            if pair:
                values, frequencies, tail = _fit_histogram(display, table, pair, options)
                is_graph = bool(DEGREE.fullmatch(pair[0])) and not (values % 1).any()
            else:
                is_graph = column is None and table.cells.width > 1
                if is_graph:
                    values = _degrees(display, table, source, target, direction)
                else:
                    values = _values(table, column)
                tail = fc.powerlaw.fit_tail(values, **options)
            display.record(tail=dataclasses.asdict(tail))
            display.text(str(tail).replace("pass n_bootstrap", "give --bootstrap"))
            if is_graph:
                vertices = vertices or tail.n_values
                edges = edges or int(values.sum() if frequencies is None else values @ frequencies)
                alpha = _slope(values, frequencies) if alpha is None else alpha
        elif alpha is None or vertices is None or edges is None:
            raise ValueError("give a file, or all of --alpha, --vertices and --edges")
        if alpha is not None and vertices is not None and edges is not None:
            model = fc.powerlaw.fit(alpha, vertices, edges, method=method, rng=seed)
            _record_model(display, model)
            display.text(f"\n{model}")
        save_plot(plot, lambda ax: _draw(ax, values, frequencies, model, tail))


def _record_model(display: Display, model: Any) -> None:
    facts = dataclasses.asdict(model)
    facts["n_vertices"] = model.distribution.n_vertices
    facts["n_edges"] = model.distribution.n_edges
    facts["distribution"] = model.distribution._asdict()
    display.record(fit=facts)


def _fit_histogram(display: Display, table: Any, columns: list[str], options: dict[str, Any]) -> Any:
    """Returns the values, their counts, and the fit of their tail."""
    from fastclust.cli.tables.histograms import read_histogram
    from fastclust.powerlaw.tail.tail_fit import fit_counted_tail

    values, counts, notes = read_histogram(table, columns)
    reading = f"Read as a histogram, in which {columns[1]} says how often each {columns[0]} occurs"
    say(f"{reading}; --source and --target, or --column, override that.", *notes)
    display.record(columns=columns, histogram=True)
    return values, counts, fit_counted_tail(values, counts, **options)


def _degrees(display: Display, table: Any, source: str | None, target: str | None, direction: str) -> Any:
    from fastclust.cli.tables.edges import read_edges

    edges = read_edges(table, source, target)
    kept = edges.has_both_ends
    if not kept.all():
        say(f"Left out {(~kept).sum():,} of {len(table):,} edges that lack an end.")
    graph = fc.powerlaw.Edges(edges.source[kept], edges.target[kept], len(edges.names))
    display.record(columns=edges.columns, n_vertices=graph.n_vertices, n_edges=len(graph.source))
    ends = " to ".join(edges.columns)
    display.text(f"{len(graph.source):,} edges from {ends}, among {graph.n_vertices:,} vertices\n")
    return fc.powerlaw.degrees(graph, direction=direction)


def _values(table: Any, column: str | None) -> Any:
    from fastclust.cli.tables.features import choose_features

    features = choose_features(table, [table.column(column or "1", "--column")], {})
    say(*features.notes)
    return features.values.to_series().to_numpy()


def _distribution(degrees: Any, counts: Any) -> Any:
    return fc.powerlaw.degree_distribution(
        degrees if counts is None else fc.powerlaw.Distribution(degrees, counts)
    )


def _slope(degrees: Any, counts: Any) -> float | None:
    """The slope of the degree distribution, or None if it cannot be estimated."""
    try:
        return fc.powerlaw.poor_mans_alpha(_distribution(degrees, counts))
    except ValueError as error:
        say(f"No perfect power law was fitted; give --alpha for one. {error}")
        return None


def _draw(ax: Any, values: Any, counts: Any, model: Any, tail: Any) -> None:
    from fastclust.runtime.memory import require_memory

    if model is None:
        if counts is not None:
            require_memory(32 * tail.n_values, f"a plot of {tail.n_values:,} values", "leave out --plot")
            values = values.repeat(counts)
        fc.plot.tail(values, tail, ax=ax)
    else:
        observed = model.distribution if values is None else _distribution(values, counts)
        fc.plot.degrees(observed, fit=model, ax=ax)
