"""Seeded synthetic inputs, and the public data sets in the folder named by FASTCLUST_DATA."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest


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


def path(name):
    if "FASTCLUST_DATA" not in os.environ:
        pytest.skip("FASTCLUST_DATA is not set")
    return Path(os.environ["FASTCLUST_DATA"], name)


def mnist(dtype=np.float32):
    pixels = gzip.decompress(path("vectors/t10k-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784).astype(dtype)


def sift(dtype=np.float32):
    return np.loadtxt(path("vectors/sift-dataset-5k.tsv.gz"), dtype, usecols=range(128))


def letter(dtype=np.float32):
    return np.loadtxt(path("vectors/letter.txt.gz"), dtype, skiprows=1)


def sipu(name, dtype=np.float32):
    return np.loadtxt(path(f"benchmarks/sipu/{name}.data.gz"), dtype)


def birch1(dtype=np.float32):
    return sipu("birch1", dtype)


def start(X, k):
    """Centres near random rows. The jitter removes ties."""
    rng = np.random.default_rng(3)
    rows = X[rng.choice(len(X), k, replace=False)]
    return (rows + 1e-3 * X[:5000].std() * rng.standard_normal(rows.shape)).astype(X.dtype)
