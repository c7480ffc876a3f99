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
    from fastclust.cli.dataset import open_table
    from fastclust.cli.tables.edges import read_edges

    if tour and (max_stops is not None or fewest_hops):
        raise ValueError("--tour takes neither --max-stops nor --fewest-hops")
    if not tour and len(nodes) != 2:
        raise ValueError(f"give two nodes, from and to, or --tour; got {len(nodes)}")
    table = open_table(file, reading, dense=False)
    edges = read_edges(table, source, target)
    costs = _costs(table, edges, weight, coordinates, coordinate_columns, reading)
    rows = _usable_rows(table, edges, costs, "coordinates" if coordinates else "a weight")
    n_left_out = len(table) - len(rows)
    if table.is_undirected and not undirected:
        say(f"{table.name} says that it is undirected, so edges are followed both ways.")
    kind = fc.graph.Graph if undirected or table.is_undirected else fc.graph.Digraph
    graph = kind.from_edges(edges.source[rows], edges.target[rows], costs[rows], n_nodes=len(edges.names))
    stops = [_node_number(node, edges) for node in nodes]
    path: Any
    if tour:
        path = fc.graph.tour(graph, stops, rng=seed)
    else:
        path = fc.graph.shortest_path(
            graph, stops[0], stops[1], weighted=not fewest_hops, max_stops=max_stops
        )
    with Display(as_json) as display:
        display.record(columns=edges.columns, n_edges=len(rows), n_left_out=n_left_out, nodes=None)
        display.text(f"Edges: {len(rows):,}, from {edges.columns[0]} to {edges.columns[1]}")
        if path is None:
            display.text("There is no such route.")
        else:
            unit = " km" if coordinates else ""
            has_costs = bool(coordinates or weight)
            names = edges.names[path.nodes].to_list()
            _show_route(display, table, names, rows[path.edges], costs, unit if has_costs else None)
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
    """Each row's cost, or NaN if it has none."""
    import numpy as np

    from fastclust.cli.dataset import open_table
    from fastclust.cli.tables.coordinates import great_circles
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


def _usable_rows(table: Any, edges: Any, costs: Any, cost_source: str) -> Any:
    """The rows that have both ends and a cost. The user is told of the others."""
    import numpy as np

    is_usable = edges.has_both_ends & ~np.isnan(costs)
    if not is_usable.all():
        count = f"{np.count_nonzero(~is_usable):,} of {len(table):,}"
        first = table.place(int(is_usable.argmin()))
        say(f"Left out {count} edges, which lack an end or {cost_source} (as in {first}).")
    if (costs < 0).any():
        raise ValueError(f"{table.name}, {table.place(int(np.argmax(costs < 0)))}: a cost is negative")
    return np.flatnonzero(is_usable)


def _node_number(node: str, edges: Any) -> int:
    number = edges.names.index_of(node.strip())
    if number is None:
        nearest = difflib.get_close_matches(node.upper(), edges.names.head(50_000).to_list(), 3)
        hint = (
            f"did you mean {', '.join(nearest)}?" if nearest else "check --source, --target and --no-header"
        )
        raise ValueError(f"{node!r} is not a node in the columns {' and '.join(edges.columns)}: {hint}")
    return number


def _show_route(
    display: Display, table: Any, nodes: list[str], rows: Any, costs: Any, unit: str | None
) -> None:
    """Show the total and each hop. A `unit` of None means that the edges have no costs to show."""
    cost = float(costs[rows].sum())
    display.record(nodes=nodes, hops=len(rows), cost=cost, lines=table.lines[rows], costs=costs[rows])
    hops = "1 hop" if len(rows) == 1 else f"{len(rows)} hops"
    if unit is None:
        total = ""
    elif unit and cost > 100:
        total = f", {cost:,.0f}{unit}"
    else:
        total = f", cost {cost:,.10g}{unit}"
    display.text(f"{'-'.join(nodes)}: {hops}{total}")
    if len(rows):
        cells = [list(map(str, filter(None, row))) for row in table.cells[rows].rows()]
        legs = {
            "from": nodes[:-1],
            "to": nodes[1:],
            "cost": costs[rows],
            table.unit: table.lines[rows],
            "edge": cells,
        }
        if unit is None:
            del legs["cost"]
        display.table(legs)
