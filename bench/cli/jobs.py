"""The command line from end to end, in a new process: (path, k) -> inertia."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from bench.datasets import mixture
from bench.harness import Case, contender

FOLDER = tempfile.TemporaryDirectory()
PEER = """
import sys, pandas
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
X = StandardScaler().fit_transform(pandas.read_csv(sys.argv[1]))
print(KMeans(int(sys.argv[2]), random_state=0).fit(X).inertia_)
"""


def csv_file(n_rows, n_components):
    path = Path(FOLDER.name, "rows.csv")
    pl.DataFrame(mixture(n_rows, 10, float, n_components).round(5)).write_csv(path)
    return path


CASES = [
    Case(
        "command", "kmeans on a CSV of 5M x 10, k=20", lambda: (csv_file(5 * 10**6, 200), 20), 3, is_long=True
    ),
    Case("command", "the same with 8 groups, k=8", lambda: (csv_file(5 * 10**6, 8), 8), 3, is_long=True),
    Case("command", "kmeans on a CSV of 5k x 10, k=8", lambda: (csv_file(5000, 8), 8), 1.5),
]


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True).stdout


@contender("command", "fastclust")
def _(path, k):
    return json.loads(python("-m", "fastclust", "kmeans", path, "-k", k, "--seed", 0, "--json"))["inertia"]


@contender("command", "pandas and scikit-learn")
def _(path, k):
    return float(python("-c", PEER, path, k))


def check(inertia, path, k, *, exact):
    assert 0 < inertia < 10 * pl.scan_csv(path).select(pl.len()).collect().item()  # that of one cluster
    return inertia


CHECKS = {"command": check}
