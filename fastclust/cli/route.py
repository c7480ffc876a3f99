"""``fastclust route``"""

import difflib
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fastclust as fc
from fastclust.cli.display import Display, say
from fastclust.cli.options import Json, Reading, Seed


def route(
    file: Annotated[
        Path, Argument(help="An edge list: a table, or a Matrix Market file.", show_default=False)
    ],
    nodes: Annotated[
        list[str], Argument(help="From and to; or, with --tour, all to visit.", show_default=False)
    ],
    *,
    source: Annotated[
        str | None, Option(help="The column where edges start: a name, or a position from 1.")
    ] = None,
    target: Annotated[
        str | None, Option(help="The column where they end. The default is the first two.")
    ] = None,
    weight: Annotated[str | None, Option(help="The column of costs. Without any, each edge costs 1.")] = None,
    coordinates: Annotated[
        Path | None, Option(help="Or a table of the nodes' places: costs are then km.")
    ] = None,
    coordinate_columns: Annotated[
        str | None, Option(help="Its name, latitude and longitude columns.")
    ] = None,
    max_stops: Annotated[int | None, Option(min=0, help="The most nodes between the two ends.")] = None,
    fewest_hops: Annotated[bool, Option("--fewest-hops", help="Let cost only settle ties.")] = False,
    tour: Annotated[
        bool, Option("--tour", help="The cheapest round trip through all the nodes given.")
    ] = False,
    undirected: Annotated[bool, Option("--undirected", help="Follow edges both ways.")] = False,
    seed: Seed = None,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Find the cheapest route in an edge list. Exits with 1 if there is none."""
    import numpy as np

    from fastclust.cli.dataset import open_table
    from fastclust.cli.tables.edges import read_edges

    if tour and (max_stops is not None or fewest_hops):
        raise ValueError("--tour takes neither --max-stops nor --fewest-hops")
    if not tour and len(nodes) != 2:
        raise ValueError(f"give two nodes, from and to, or --tour; got {len(nodes)}")
    table = open_table(file, reading, dense=False)
    edges = read_edges(table, source, target)
    costs = _costs(table, edges, weight, coordinates, coordinate_columns, reading)
    rows = np.flatnonzero(edges.is_whole & ~np.isnan(costs))
    if n_left_out := len(table) - len(rows):
        lack = "coordinates" if coordinates else "a weight"
        first = table.place(int(np.argmax(~edges.is_whole | np.isnan(costs))))
        say(f"Left out {n_left_out:,} of {len(table):,} edges, which lack an end or {lack} (as in {first}).")
    if (costs < 0).any():
        raise ValueError(f"{table.name}, {table.place(int(np.argmax(costs < 0)))}: a cost is negative")
    if table.is_undirected and not undirected:
        say(f"{table.name} says that it is undirected, so edges are followed both ways.")
    kind = fc.graph.Graph if undirected or table.is_undirected else fc.graph.Digraph
    g = kind.from_edges(edges.source[rows], edges.target[rows], costs[rows], n_nodes=len(edges.names))
    stops = [_number_of(node, edges) for node in nodes]
    path: Any = (
        fc.graph.tour(g, stops, rng=seed)
        if tour
        else fc.graph.shortest_path(g, stops[0], stops[1], weighted=not fewest_hops, max_stops=max_stops)
    )
    with Display(as_json) as display:
        display.record(columns=edges.columns, n_edges=len(rows), n_left_out=n_left_out, nodes=None)
        display.text(f"Edges: {len(rows):,}, from {edges.columns[0]} to {edges.columns[1]}")
        if path is None:
            display.text("There is no such route.")
        else:
            unit = " km" if coordinates else "" if weight else None
            _show(display, table, edges.names[path.nodes].to_list(), rows[path.edges], costs, unit)
            if tour:
                display.record(optimal=path.optimal)
                display.text(
                    "This is the cheapest." if path.optimal else "This is good, but may not be the cheapest."
                )
    if path is None:
        raise typer.Exit(1)


def _costs(
    table: Any, edges: Any, weight: str | None, places: Path | None, columns: str | None, reading: Reading
) -> Any:
    import numpy as np

    from fastclust.cli.dataset import open_table
    from fastclust.cli.tables.edges import great_circles
    from fastclust.cli.tables.features import read_numbers

    if weight is not None and places is not None:
        raise ValueError("give --weight or --coordinates, not both")
    if places is not None:
        costs, notes = great_circles(edges, open_table(places, Reading(encoding=reading.encoding)), columns)
        say(*notes)
    elif weight is not None:
        values, strays = read_numbers(table, [table.column(weight, "--weight")])
        costs = values.to_series().to_numpy().astype(float)
        say(*strays.values())
    else:
        return np.ones(len(table))
    if np.isnan(costs).all():
        raise ValueError(f"no edge has a cost: check {'--weight' if weight else '--coordinate-columns'}")
    return costs


def _number_of(node: str, edges: Any) -> int:
    if (number := edges.names.index_of(node.strip())) is None:
        nearest = difflib.get_close_matches(node.upper(), edges.names.head(50_000).to_list(), 3)
        hint = (
            f"did you mean {', '.join(nearest)}?" if nearest else "check --source, --target and --no-header"
        )
        raise ValueError(f"{node!r} is not a node in the columns {' and '.join(edges.columns)}: {hint}")
    return number


def _show(display: Display, table: Any, nodes: list[str], rows: Any, costs: Any, unit: str | None) -> None:
    cost = float(costs[rows].sum())
    display.record(nodes=nodes, hops=len(rows), cost=cost, lines=table.lines[rows], costs=costs[rows])
    total = (
        ""
        if unit is None
        else f", {cost:,.0f}{unit}"
        if unit and cost > 100
        else f", cost {cost:,.10g}{unit}"
    )
    display.text(f"{'-'.join(nodes)}: {len(rows)} hop{'s' * (len(rows) != 1)}{total}")
    if len(rows):
        cells = [list(map(str, filter(None, row))) for row in table.cells[rows].rows()]
        legs = {
            "from": nodes[:-1],
            "to": nodes[1:],
            "cost": costs[rows],
            table.unit: table.lines[rows],
            "edge": cells,
        }
        display.table(
            {title: column for title, column in legs.items() if title != "cost" or unit is not None}
        )
