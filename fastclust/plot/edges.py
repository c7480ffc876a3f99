"""The adjacency matrix as an image."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import EngFormatter, MaxNLocator

from fastclust.plot.canvas import add_note, as_axes, dark_part
from fastclust.powerlaw.adjacency import as_adjacency
from fastclust.powerlaw.generation import Edges, as_edges
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.memory import require_memory

_EDGES_AT_ONCE = 2**20
_COLORMAP = dark_part("magma_r", 0.15)


def adjacency(graph: Any, *, order: str | None = None, resolution: int = 200, ax: Axes | None = None) -> Axes:
    """Draw a graph's matrix as a grid of cells, each shaded by the logarithm of the edges in it.

    Every edge is counted, and the picture is as large for ten million as for ten. Empty cells are blank.

    Parameters
    ----------
    graph : Edges or square matrix
        For a `Digraph`, pass ``to_scipy(combine="count")``.
    order : {None, "degree"}
        "degree" sorts the rows by falling out-degree, and the columns by falling in-degree.
    resolution : int
        The most cells along a side.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.plot.adjacency([[0, 1], [0, 3]], order="degree").images[0].get_array().tolist()
    [[3.0, None], [1.0, None]]
    """
    if order is not None:
        checks.as_choice(order, "order", ["degree"])
    by_degree = order is not None
    resolution = checks.as_count(resolution, "resolution")
    if isinstance(graph, Edges):
        source, target, n_vertices = as_edges(graph)
        weights = None
    else:
        entries = as_adjacency(graph, "graph").tocoo()
        source, target, weights = entries.row, entries.col, entries.data
        n_vertices = entries.shape[0]
    if not n_vertices:
        raise ValueError("graph has no vertex")
    # Every cell spans the same whole number of vertices, since unequal cells would show as stripes.
    width = (n_vertices + resolution - 1) // resolution
    side = (n_vertices + width - 1) // width
    require_memory(64 * side**2, f"an image of {side:,} cells a side", "lower the resolution")
    ax = as_axes(ax)

    ranks = [_ranks(end, weights, n_vertices) for end in (source, target)] if by_degree else None
    counts = np.zeros(side**2)
    for start in range(0, len(source), _EDGES_AT_ONCE):
        span = slice(start, start + _EDGES_AT_ONCE)
        rows, columns = source[span], target[span]
        if ranks:
            rows, columns = ranks[0][rows], ranks[1][columns]
        cells = (rows // width).astype(np.int64) * side + columns // width
        counts += np.bincount(cells, None if weights is None else weights[span], side**2)

    least = counts[counts > 0].min() if counts.any() else 1
    norm = LogNorm(least, max(10 * least, counts.max()))
    far = side * width - 0.5
    grid = np.ma.masked_equal(counts.reshape(side, side), 0)
    image = ax.imshow(grid, _COLORMAP, norm, extent=(-0.5, far, far, -0.5), interpolation="nearest")
    unit = "edges" if width == 1 else f"edges per {width:,} by {width:,} vertices"
    ax.figure.colorbar(image, ax=ax, label=unit)
    for axis, end, degree in ((ax.yaxis, "source", "out"), (ax.xaxis, "target", "in")):
        axis.set_label_text(f"{end}, by falling {degree}-degree" if by_degree else end)
        axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axis.set_major_formatter(EngFormatter(sep=""))
    add_note(ax, f"{n_vertices:,} vertices, {counts.sum():,.12g} edges")
    return ax


def _ranks(ends: Array, weights: Array | None, n_vertices: int) -> Array:
    """Each vertex's rank by falling degree, counting these ends of the edges."""
    require_memory(32 * n_vertices, f"the order of {n_vertices:,} vertices", "number them without gaps")
    ranks = np.empty(n_vertices, ends.dtype)
    ranks[np.argsort(-np.bincount(ends, weights, n_vertices), kind="stable")] = np.arange(n_vertices)
    return ranks
