"""python -m bench.sweep.growth [PATTERN]: how time and memory grow with ten times the rows. Linux only."""

import ctypes
import re
import sys
import time
from pathlib import Path

import numpy as np

import fastclust as fc
from bench import record
from bench.sweep.inputs import Shape, random_edges, rows, some_rows

LINEAR, QUADRATIC = 10, 100


def on_rows(run, n_features=17):
    """The call for n rows, with centres and labels to go with them."""

    def prepare(n):
        X = rows(Shape(n, n_features))
        centers = some_rows(X, 24)
        labels = fc.assign(X, centers).labels
        return lambda: run(X, centers, labels)

    return prepare


def on_graph(run):
    def prepare(n):
        graph = fc.graph.Digraph.from_edges(*random_edges(n))
        return lambda: run(graph)

    return prepare


def on_made(make, run):
    def prepare(n):
        made = make(n)
        return lambda: run(made)

    return prepare


def sets(n):
    return list(map(set, np.random.default_rng(0).integers(10**5, size=(n, 20)).tolist()))


# The usual size, what ten times as much must cost in time, and the call.
JOBS = {
    "assign": (10**6, LINEAR, on_rows(lambda X, C, y: fc.assign(X, C))),
    "kmeans": (500_000, LINEAR, on_rows(lambda X, C, y: fc.kmeans(X, 24, rng=0))),
    "divisive": (200_000, LINEAR, on_rows(lambda X, C, y: fc.divisive(X, 24, rng=0))),
    "diameter": (100_000, QUADRATIC, on_rows(lambda X, C, y: fc.diameter(X))),
    "nearest_neighbors, 3 features": (
        200_000,
        LINEAR,
        on_rows(lambda X, C, y: fc.nearest_neighbors(X, k=10), 3),
    ),
    "nearest_neighbors": (10_000, QUADRATIC, on_rows(lambda X, C, y: fc.nearest_neighbors(X, k=10))),
    "linkage, single, 3 features": (100_000, LINEAR, on_rows(lambda X, C, y: fc.linkage(X), 3)),
    "linkage, ward": (10_000, QUADRATIC, on_rows(lambda X, C, y: fc.linkage(X, "ward"))),
    "linkage, average": (2000, QUADRATIC, on_rows(lambda X, C, y: fc.linkage(X, "average"))),
    "kmedoids": (2000, QUADRATIC, on_rows(lambda X, C, y: fc.kmedoids(X, 24, rng=0))),
    "density_ratio, 3 features": (50_000, LINEAR, on_rows(lambda X, C, y: fc.density_ratio(X, rng=0), 3)),
    "silhouette": (10_000, QUADRATIC, on_rows(lambda X, C, y: fc.silhouette(X, y))),
    "summarize": (500_000, LINEAR, on_rows(lambda X, C, y: fc.summarize(X, y))),
    "profile": (100_000, LINEAR, on_rows(lambda X, C, y: fc.profile(X[:, 0], y, rng=0))),
    "choose_k": (100_000, LINEAR, on_rows(lambda X, C, y: fc.choose_k(X, range(2, 9), rng=0))),
    "lsh.cluster": (50_000, LINEAR, on_made(sets, lambda sets: fc.lsh.cluster(sets, 0.5))),
    "fit_tail": (
        10**6,
        LINEAR,
        on_made(np.random.default_rng(0).random, lambda u: fc.powerlaw.fit_tail(1 / u)),
    ),
    "graph, build": (
        500_000,
        LINEAR,
        on_made(random_edges, lambda edges: fc.graph.Digraph.from_edges(*edges)),
    ),
    "graph.distances": (500_000, LINEAR, on_graph(lambda graph: fc.graph.distances(graph, 0))),
    "graph.components": (500_000, LINEAR, on_graph(fc.graph.components)),
}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def cost(call):
    """The seconds that a second call takes, and the megabytes that it adds at its peak."""
    call()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, began = megabytes("VmRSS"), time.perf_counter()
    call()
    return time.perf_counter() - began, megabytes("VmHWM") - before


def main(pattern=""):
    for name, (size, order, prepare) in JOBS.items():
        if re.search(pattern, name):
            (seconds, memory), (more_seconds, more_memory) = (cost(prepare(n)) for n in (size, 10 * size))
            row = {
                "job": name,
                "rows": size,
                "seconds": f"{seconds:.3f}",
                "seconds_at_10x": f"{more_seconds:.2f}",
                "growth": round(more_seconds / seconds),
                "expected_growth": order,
                "mb": round(memory),
                "mb_at_10x": round(more_memory),
            }
            print(record.line(row), flush=True)
            record.save("growth", [row])


main(*sys.argv[1:])
