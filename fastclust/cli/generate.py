"""``fastclust powerlaw generate``"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import fastclust as fc


def generate(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .npy file: a source and a target per row.")
    ],
    alpha: Annotated[float, typer.Option(help="The slope. The tail's exponent is about 1 more.")] = 1.3,
    dmax: Annotated[float | None, typer.Option(help="The largest degree.")] = None,
    bins: Annotated[int, typer.Option("--bins", "--n-bins", min=1, help="With --dmax.")] = 30,
    vertices: Annotated[int | None, typer.Option(min=2, help="With --edges, instead of --dmax.")] = None,
    edges: Annotated[int | None, typer.Option(min=2, help="The nearest perfect power law is used.")] = None,
    permute: Annotated[str, typer.Option(help="both, edges, vertices or none.")] = "both",
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Write a random graph with exactly known degrees. It may be far larger than memory."""
    from fastclust.powerlaw.chunks import implicit_graph, save_npy

    if dmax is None and vertices is not None and edges is not None:
        wanted, dmax, bins = (
            (fit := fc.powerlaw.fit(alpha, vertices, edges)).distribution,
            fit.dmax,
            fit.n_bins,
        )
    elif dmax is not None and vertices is None and edges is None:
        wanted = fc.powerlaw.distribution(alpha, dmax, bins)
    else:
        raise ValueError("give either --dmax, or both --vertices and --edges")
    if output.suffix != ".npy":
        raise ValueError(f"--output must end in .npy, got {output.name}")
    graph = implicit_graph(wanted, permute, seed)
    save_npy(graph, output, progress=sys.stderr.isatty())
    if as_json:
        sizes = {"n_vertices": graph.n_vertices, "n_edges": graph.n_edges}
        print(json.dumps({**sizes, "alpha": alpha, "dmax": dmax, "n_bins": bins, "output": str(output)}))
    else:
        print(f"Wrote {graph.n_edges:,} edges among {graph.n_vertices:,} vertices to {output}.")
        print(f"Slope {alpha:g}, degrees up to {dmax:,.0f}, {bins} bins.")
