"""False alarms and power of `choose_k`'s test for clusters.

``python -m bench.evaluate.choose_k_calibration`` prints the tables of docs/judging.md.
Only the test is run, since the scores do not affect the verdict.
"""

import argparse

import numpy as np

from fastclust.evaluate.choose_k.cleaning import find_outliers
from fastclust.evaluate.choose_k.clusterable import ClusterableData
from fastclust.evaluate.choose_k.significance import LEVEL, p_value_of_one_cluster

KS = np.arange(2, 11)


def groups(rng, n, k, distance, d=2):
    """Unit Gaussians at the corners of a regular polygon, whose sides are `distance` long."""
    angles = 2 * np.pi * (np.arange(n) % k / k + rng.random())
    X = rng.standard_normal((n, d))
    X[:, :2] += distance / (2 * np.sin(np.pi / k)) * np.column_stack([np.cos(angles), np.sin(angles)])
    return X


def with_sentinel(X):
    X[0, 0] = 999_999
    return X


def correlated(rng, n, d):
    return rng.standard_normal((n, d)) @ rng.standard_normal((d, d)) / d**0.5


NOISE = {
    "Uniform square": lambda rng, n: rng.random((n, 2)),
    "Uniform line": lambda rng, n: rng.random((n, 1)),
    "Uniform, 10 features": lambda rng, n: rng.random((n, 10)),
    "Gaussian": lambda rng, n: rng.standard_normal((n, 2)),
    "Correlated Gaussian, 5 features": lambda rng, n: correlated(rng, n, 5),
    "Exponential": lambda rng, n: rng.exponential(size=(n, 2)),
    "Correlated log-normal, 3 features": lambda rng, n: np.exp(correlated(rng, n, 3)),
    "Student's t, 3 degrees of freedom": lambda rng, n: rng.standard_t(3, (n, 2)),
    "Whole numbers from 1 to 5": lambda rng, n: rng.integers(1, 6, (n, 2)).astype(float),
    "Uniform square, each row twice": lambda rng, n: rng.random((n // 2, 2)).repeat(2, axis=0),
    "Uniform square and a sentinel": lambda rng, n: with_sentinel(rng.random((n, 2))),
}
CLUSTERS = {
    "5 groups, 6 apart": lambda rng, n: groups(rng, n, 5, 6),
    "5 groups, 6 apart, and a sentinel": lambda rng, n: with_sentinel(groups(rng, n, 5, 6)),
    "5 groups, 4 apart": lambda rng, n: groups(rng, n, 5, 4),
    "2 groups, 6 apart": lambda rng, n: groups(rng, n, 2, 6),
    "2 groups, 4 apart": lambda rng, n: groups(rng, n, 2, 4),
    "2 groups, 3 apart": lambda rng, n: groups(rng, n, 2, 3),
    "3 groups, 6 apart, 10 features": lambda rng, n: groups(rng, n, 3, 6, 10),
    "A tenth of the rows, 8 apart": lambda rng, n: rng.normal(np.outer(np.arange(n) % 10 == 0, [8, 0])),
}


def rejection_rate(make, n_rows, n_trials):
    """The share of seeded data sets in which the test finds clusters."""
    n_rejected = 0
    for seed in range(n_trials):
        rng = np.random.default_rng([n_rows, seed])
        items = ClusterableData(make(rng, n_rows), "euclidean")
        inliers = items.subset(np.flatnonzero(~find_outliers(items, rng)))
        n_rejected += p_value_of_one_cluster(inliers, KS, rng) <= LEVEL
    return n_rejected / n_trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[30, 100, 300, 5000])
    parser.add_argument("--trials", type=int, default=60, help="for noise; clusters get a third as many")
    arguments = parser.parse_args()
    tables = ("False alarms", NOISE, arguments.trials), ("Power", CLUSTERS, arguments.trials // 3)
    for title, cases, n_trials in tables:
        print(f"| {title} | {' | '.join(f'{n:,} rows' for n in arguments.rows)} |")
        print("|---" * (len(arguments.rows) + 1) + "|")
        for name, make in cases.items():
            rates = [f"{rejection_rate(make, n, n_trials):.0%}" for n in arguments.rows]
            print(f"| {name} | {' | '.join(rates)} |", flush=True)
        print()


if __name__ == "__main__":
    main()
