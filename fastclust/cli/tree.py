"""``fastclust tree``"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from typer import Option

import fastclust as fc
from fastclust.cli.display import Display, printable
from fastclust.cli.options import Choosing, File, Find, Json, Labelled, Metric, Plot, Reading
from fastclust.cli.outputs import save_plot

_MAX_LEAVES_SHOWN = 100
_BRANCHES_SHOWN = 30  # of a tree with more leaves than that


def tree(
    file: File,
    *,
    method: Annotated[
        str | None,
        Option(
            help="single, complete, average, weighted, ward, centroid or median.",
            show_default="ward; average under other metrics",
        ),
    ] = None,
    metric: Metric = "euclidean",
    k: Annotated[int | None, Option("--clusters", "-k", min=1, help="Cut the tree into so many.")] = None,
    height: Annotated[float | None, Option(min=0, help="Or cut it at this height.")] = None,
    names: Annotated[
        str | None, Option(help="The column that names rows. The default is the first text.")
    ] = None,
    find: Find = None,
    output: Labelled = None,
    plot: Plot = None,
    as_json: Json = False,
    choosing: Choosing,
    reading: Reading,
) -> None:
    """Merge a table's rows into a hierarchy, and draw its dendrogram."""
    import numpy as np

    from fastclust.cli.dataset import Dataset, check_output, open_table
    from fastclust.metrics.table import find_metric

    check_output(file, output=output, plot=plot)
    is_cut = k is not None or height is not None
    if (k is not None and height is not None) or (not is_cut and (output or find)):
        raise ValueError("give one of -k and --height, to cut the tree into clusters")
    table = open_table(file, reading, output=output)
    names = None if names is None else table.column(names, "--names")
    data = Dataset.choose(table, choosing, metric, {} if names is None else {names: "names the rows"})
    used = method or ("ward" if find_metric(metric).is_euclidean else "average")
    Z = fc.linkage(data.X, used, metric)
    leaves = data.names(names).to_list()
    labels = fc.cut(Z, n_clusters=k, height=height) if is_cut else None

    with Display(as_json) as display:
        data.describe(display)
        display.record(method=used, metric=metric, linkage=Z, names=leaves)
        remark = " (the default)" if method is None else ""
        display.text(f"Linkage: {used}{remark}, under the {metric} metric\n")
        display.text("\n".join(_drawing(Z, leaves, labels)))
        if labels is not None:
            sizes = np.bincount(labels)
            display.record(sizes=sizes, labels=data.features.spread(labels, len(table)))
            display.table({"cluster": range(len(sizes)), "size": sizes})
            data.show_matches(display, find, labels)
            data.write(output, labels)
        n_clusters = None if labels is None else int(labels.max()) + 1
        save_plot(plot, lambda ax: fc.plot.dendrogram(Z, labels=leaves, n_clusters=n_clusters, ax=ax), (9, 7))


def _drawing(Z: Any, names: Sequence[str], labels: Any) -> Iterator[str]:
    """A dendrogram on its side, with each merge's height. A large tree shows only its top."""
    n_leaves = len(names)
    lowest_shown = n_leaves if n_leaves <= _MAX_LEAVES_SHOWN else 2 * n_leaves - _BRANCHES_SHOWN

    def draw(node: int, first: str, rest: str) -> Iterator[str]:
        """The lines of a subtree. The `first` prefix starts its first line, and `rest` the others."""
        if node >= lowest_shown:
            left, right, height, _ = Z[node - n_leaves]
            yield f"{first}{height:.4g}"
            yield from draw(int(left), f"{rest}|- ", f"{rest}|  ")
            yield from draw(int(right), f"{rest}`- ", f"{rest}   ")
        elif node < n_leaves:
            yield first + printable(names[node]) + ("" if labels is None else f"  [cluster {labels[node]}]")
        else:
            size = int(Z[node - n_leaves, 3])
            while node >= n_leaves:
                node = int(Z[node - n_leaves, 0])
            yield f"{first}{size:,} rows, such as {printable(names[node])}"

    return draw(2 * n_leaves - 2, "", "")
