"""``fastclust demo``"""

import time
from collections.abc import Callable
from typing import TypeVar

from rich.console import Console
from rich.table import Table

import fastclust as fc
from fastclust.runtime.extras import require_packages

Result = TypeVar("Result")


def demo() -> None:
    """Cluster handwritten digits and a photograph's pixels, and generate a power-law graph."""
    require_packages("The demo", "PIL")  # Pillow decodes the photograph
    import numpy as np
    from sklearn.datasets import load_digits, load_sample_image

    table = Table("Job", "Input", "Result", "Time")
    with Console(stderr=True).status("Running; the first run also compiles the kernels"):
        digits, classes = load_digits(return_X_y=True)
        fit, took = _timed(lambda: fc.kmeans(digits, 10, n_init=10, rng=0))
        purity = sum(np.bincount(classes[fit.labels == cluster]).max() for cluster in range(10)) / len(digits)
        result = f"inertia {fit.inertia:,.0f}; {purity:.0%} are their cluster's commonest digit"
        table.add_row("k-means, k=10, 10 trials", "1,797 digits x 64 pixels", result, took)

        (distance, i, j), took = _timed(lambda: fc.diameter(digits))
        table.add_row(
            "farthest pair",
            "the same digits",
            f"a {classes[i]} and a {classes[j]}, {distance:.1f} apart",
            took,
        )

        pixels = load_sample_image("china.jpg").reshape(-1, 3)
        fit, took = _timed(lambda: fc.kmeans(pixels, 64, rng=0))
        result = f"a palette with an RMS error of {(fit.inertia / pixels.size) ** 0.5:.1f} in 255"
        table.add_row("k-means, k=64", f"a photograph's {len(pixels):,} pixels", result, took)

        wanted = fc.powerlaw.distribution(1.3, 20_000, 45)
        graph, took = _timed(lambda: fc.powerlaw.edges(wanted, rng=0))
        exact = np.array_equal(np.unique(np.bincount(graph.source), return_counts=True), wanted)
        verdict = "exact" if exact else "WRONG"
        result = f"{len(graph.source):,} edges, {graph.n_vertices:,} vertices; degrees {verdict}"
        table.add_row("power-law graph", "slope 1.3, degrees to 20,000", result, took)
    Console().print(table)


def _timed(job: Callable[[], Result]) -> tuple[Result, str]:
    job()  # compiles the kernels, or loads them
    began = time.perf_counter()
    return job(), f"{(time.perf_counter() - began) * 1e3:,.0f} ms"
