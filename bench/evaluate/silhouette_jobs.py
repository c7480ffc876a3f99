"""The cases, contenders and check for silhouettes."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

import fastclust as fc
from bench import datasets
from bench.datasets import mixture, noise
from bench.harness import Case, contender, real, synthetic


def silhouettes(data, k, goal, metric="euclidean"):
    def arguments():
        X = data[1]()
        return X, fc.assign(X, datasets.start(X, k)).labels, metric

    return Case("silhouette", f"{data[0]}, {metric}, k={k}", arguments, goal, is_long=True)


CASES = [
    silhouettes(synthetic(mixture, 20_000, 16), 20, 15),
    silhouettes(synthetic(mixture, 20_000, 16, np.float64), 20, 15),
    silhouettes(real(datasets.letter), 26, 15),
    silhouettes(synthetic(noise, 10_000, 2), 500, 2),
    silhouettes(("mnist 10k", lambda: datasets.mnist()[:10_000]), 10, 2),
    silhouettes(synthetic(mixture, 10_000, 32), 20, 2, "cosine"),
    silhouettes(synthetic(mixture, 10_000, 32), 20, 2, "manhattan"),
]


@contender("silhouette", "fastclust")
def _(X, labels, metric):
    return fc.silhouette(X, labels, metric=metric)


@contender("silhouette", "scikit-learn")
def _(X, labels, metric):
    return silhouette_samples(X, labels, metric=metric)


def check_silhouettes(scores, X, labels, metric, *, exact):
    """A sample of rows, against SciPy's distances in float64."""
    sizes = np.bincount(labels)
    for row in range(0, len(X), len(X) // 20):
        sums = np.bincount(labels, cdist(X[[row]], X, metric.replace("manhattan", "cityblock"))[0])
        others = (sizes > 0) & (np.arange(len(sizes)) != labels[row])
        own, nearest = sums[labels[row]] / max(sizes[labels[row]] - 1, 1), min(sums[others] / sizes[others])
        expected = (nearest - own) / max(nearest, own) if sizes[labels[row]] > 1 else 0
        assert abs(scores[row] - expected) < (1e-5 if exact else 1e-3)


CHECKS = {"silhouette": check_silhouettes}
