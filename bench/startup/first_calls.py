"""python -m bench.startup.first_calls: each feature's first call in a new process, cold and warm."""

import os
import subprocess
import sys
import tempfile
import time

from bench import record

SETUP = """
import numpy as np, fastclust as fc
X = np.random.default_rng(0).random((1000, 4))
labels, words, ends = np.arange(1000) % 3, ["cat", "cart"], np.arange(20).reshape(2, 10) % 7
"""
CALLS = {
    "assign": "fc.assign(X, X[:50])",
    "pairwise_distances": "fc.pairwise_distances(X)",
    "diameter": "fc.diameter(X)",
    "kmeans": "fc.kmeans(X, 5, rng=0)",
    "nearest_neighbors": "fc.nearest_neighbors(X)",
    "levenshtein": "fc.pairwise_distances(words, metric='levenshtein')",
    "lsh.cluster": "fc.lsh.cluster(list(map(set, words)), 0.5)",
    "linkage, single": "fc.linkage(X)",
    "linkage, ward": "fc.linkage(X, 'ward')",
    "divisive": "fc.divisive(X, 5, rng=0)",
    "kmedoids": "fc.kmedoids(X, 5, rng=0)",
    "density_ratio": "fc.density_ratio(X, rng=0)",
    "silhouette": "fc.silhouette(X, labels)",
    "choose_k": "fc.choose_k(X, [2, 3], rng=0)",
    "powerlaw.matrix": "fc.powerlaw.matrix(1.3, 100, 10)",
    "powerlaw.fit": "fc.powerlaw.fit(1.3, 1000, 4000)",
    "powerlaw.fit_tail": "fc.powerlaw.fit_tail(1 / X[:, 0])",
    "graph.shortest_path": "fc.graph.shortest_path(fc.graph.Digraph.from_edges(*ends), 0, 3)",
}


def seconds(call, cache):
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", SETUP + call], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True
    )
    return time.perf_counter() - began


if __name__ == "__main__":
    for name in sys.argv[1:] or CALLS:
        with tempfile.TemporaryDirectory() as cache:
            empty, warm = seconds(CALLS[name], cache), seconds(CALLS[name], cache)
        row = {"job": name, "empty_cache_seconds": f"{empty:.1f}", "warm_cache_seconds": f"{warm:.1f}"}
        print(record.line(row), flush=True)
        record.save("first_calls", [row])
