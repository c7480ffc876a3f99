"""Seeded synthetic inputs, and the public data sets in the folder named by FASTCLUST_DATA."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse


def noise(n, d, dtype=np.float32):
    return np.random.default_rng(1).standard_normal((n, d), dtype)


def mixture(n, d, dtype=np.float32, n_components=200):
    """Overlapping Gaussians of unequal weight and width, on features of unequal scale."""
    rng = np.random.default_rng(2)
    means, widths = rng.standard_normal((n_components, d)), rng.uniform(0.5, 1.2, (n_components, 1))
    members = rng.choice(n_components, n, p=rng.dirichlet(np.full(n_components, 2)))
    X = rng.standard_normal((n, d), dtype) * widths.astype(dtype)[members] + means.astype(dtype)[members]
    return X * rng.lognormal(0, 0.5, d).astype(dtype)


def sphere(n, d, dtype=np.float32):
    X = noise(n, d, dtype)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def photograph(dtype=np.float32):
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg").reshape(-1, 3).astype(dtype)


def patches(n, dtype=np.float32):
    """Random 7 x 7 pieces of a photograph, in three colours."""
    from sklearn.datasets import load_sample_image
    from sklearn.feature_extraction.image import extract_patches_2d

    pieces = extract_patches_2d(load_sample_image("china.jpg"), (7, 7), max_patches=n, random_state=0)
    return pieces.reshape(n, -1).astype(dtype)


def path(name):
    if "FASTCLUST_DATA" not in os.environ:
        pytest.skip("FASTCLUST_DATA is not set")
    return Path(os.environ["FASTCLUST_DATA"], name)


def mnist(dtype=np.float32):
    pixels = gzip.decompress(path("vectors/t10k-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784).astype(dtype)


def sift(dtype=np.float32):
    return np.loadtxt(path("vectors/sift-dataset-5k.tsv.gz"), dtype, usecols=range(128))


def news_embeddings(dtype=np.float32):
    return np.load(path("vectors/r8-minilm.npy")).astype(dtype)


def letter(dtype=np.float32):
    return np.loadtxt(path("vectors/letter.txt.gz"), dtype, skiprows=1)


def sipu(name, dtype=np.float32):
    return np.loadtxt(path(f"benchmarks/sipu/{name}.data.gz"), dtype)


def birch1(dtype=np.float32):
    return sipu("birch1", dtype)


def teeth():
    """The mammals' eight tooth counts."""
    lines = path("lecture/mammalTeeth.txt").read_text().splitlines()
    return np.array([list(line.split()[-1]) for line in lines if line.strip() and line[0] != "#"], int)


def words():
    return gzip.decompress(path("text/enable1.txt.gz").read_bytes()).decode().split()


def news(dtype=np.float32):
    """TF-IDF of the R8 news items."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    lines = gzip.decompress(path("text/r8-test-all-terms.txt.gz").read_bytes()).decode().splitlines()
    return TfidfVectorizer(dtype=dtype).fit_transform(line.split("\t")[1] for line in lines)


def documents(n, d, dtype=np.float32, length=60, n_topics=100):
    """Sparse rows of length 1. Words follow Zipf's law, half in a common order and half in their topic's."""
    from sklearn.preprocessing import normalize

    rng = np.random.default_rng(4)
    ranks = (d ** rng.random((n, length))).astype(np.int32) - 1
    ranks[:, ::2] = (ranks[:, ::2] + rng.integers(n_topics, size=(n, 1)) * (d // n_topics)) % d
    rows = np.arange(n, dtype=np.int32).repeat(length)
    return normalize(
        scipy.sparse.csr_array((rng.random(n * length, dtype), (rows, ranks.ravel())), shape=(n, d))
    )


def start(X, k):
    """Centres near random rows. The jitter removes ties."""
    rng = np.random.default_rng(3)
    rows = X[rng.choice(X.shape[0], k, replace=False)]
    rows = rows.toarray() if scipy.sparse.issparse(rows) else rows
    return (rows + 1e-3 * rows.std() * rng.standard_normal(rows.shape)).astype(X.dtype)


def texts(n, length):
    letters = np.random.default_rng(0).integers(97, 123, (n, length), np.uint32)
    return letters.view(f"U{length}").ravel().tolist()


#: Public data sets, each with the number of centres that it is timed at.
REAL = [
    (photograph, 64),
    (birch1, 100),
    (letter, 26),
    (sift, 256),
    (mnist, 100),
]
