"""k-means from disk, and on two Dask workers."""

import functools
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import fastclust as fc
from bench import datasets
from bench.harness import Case, contender, need

FOLDER = tempfile.TemporaryDirectory()
PIECE, N_ITERATIONS = 10**6, 10


def sky_survey(n_rows):
    """A file of 7 features. Each million rows is a mixture's, with new noise."""
    rows = np.lib.format.open_memmap(path := Path(FOLDER.name, "rows.npy"), "w+", np.float32, (n_rows, 7))
    piece, rng = datasets.mixture(PIECE, 7), np.random.default_rng(5)
    for start in range(0, n_rows, PIECE):
        rows[start : start + PIECE] = piece + 0.3 * rng.standard_normal(piece.shape, np.float32)
    rows.flush()
    return path


@functools.cache
def client():
    distributed = need("distributed")
    return distributed.Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def on_workers(n_rows, n_features, k):
    X = datasets.mixture(n_rows, n_features)
    parts = client().scatter(np.split(X, 8))
    array = need("dask.array")
    blocks = [array.from_delayed(part, (n_rows // 8, n_features), X.dtype) for part in parts]
    return array.concatenate(blocks).persist(), datasets.start(X, k)


CASES = [
    Case("disk", "20M x 7, k=100", lambda: (sky_survey(20 * PIECE), 100), 2, is_long=True),
    Case("disk", "200M x 7, k=100", lambda: (sky_survey(200 * PIECE), 100), 2, is_long=True),
    Case(
        "dask",
        "10 iterations, 8M x 7, k=100",
        functools.partial(on_workers, 8 * PIECE, 7, 100),
        5,
        is_long=True,
    ),
]


@contender("disk", "fastclust")
def _(path, k):
    return fc.kmeans(path, k, rng=0, labels_out=path.with_name("labels.npy")).centers


@contender("disk", "MiniBatchKMeans")
def _(path, k):
    """Drawing a batch takes it time linear in the rows, so it gets a million, more than it will see."""
    X = np.load(path, mmap_mode="r")
    sample = X[np.sort(np.random.default_rng(0).choice(len(X), PIECE, replace=False))]
    model = need("sklearn.cluster").MiniBatchKMeans(k, random_state=0, compute_labels=False).fit(sample)
    with path.with_name("labels.bin").open("wb") as file:
        for start in range(0, len(X), PIECE):
            model.predict(X[start : start + PIECE]).tofile(file)
    return model.cluster_centers_


@contender("dask", "fastclust")
def _(X, start):
    return fc.kmeans(X, len(start), init=start, max_iter=N_ITERATIONS, tol=0).centers


@contender("dask", "dask-ml")
def _(X, start):
    model = need("dask_ml.cluster").KMeans(len(start), init=start, max_iter=N_ITERATIONS, tol=0)
    return model.fit(X).cluster_centers_


def peak_anonymous_bytes(path, k):
    """Of a new process that fits the file, as Linux reports it."""
    labels = str(path.with_name("again.npy"))
    code = f"import fastclust as fc; fc.kmeans({str(path)!r}, {k}, labels_out={labels!r})"
    peak = 0
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while process.poll() is None:
            sizes = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max([peak, *(1024 * int(size) for size in sizes)])
            time.sleep(0.01)
    assert process.returncode == 0
    return peak


def check_disk(centers, path, k, *, exact):
    if exact and sys.platform == "linux":
        print(f"anonymous memory: {(peak := peak_anonymous_bytes(path, k)) / 1e9:.2f} GB")
        assert peak <= 1e9
    X, loss = np.load(path, mmap_mode="r"), 0.0
    for start in range(0, len(X), PIECE):
        labels, squared = fc.assign(np.asarray(X[start : start + PIECE]), centers, metric="sqeuclidean")
        if exact:
            written = np.load(path.with_name("labels.npy"), mmap_mode="r")
            np.testing.assert_array_equal(written[start : start + PIECE], labels)
        loss += squared.sum(dtype=float)
    return loss


def check_dask(centers, X, start, *, exact):
    assert centers.shape == start.shape
    final, first = (
        fc.assign(X, points, metric="sqeuclidean").distances.sum(dtype=float).compute()
        for points in (centers, start)
    )
    assert final < first
    return final


CHECKS = {"disk": check_disk, "dask": check_dask}
