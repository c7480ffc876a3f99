"""Inputs on which an even sample of the rows misleads k-means. Each maker gives rows, weights and k."""

import numpy as np


def groups(rng, n_rows, n_features, n_groups):
    centers = 8 * rng.standard_normal((n_groups, n_features))
    return centers[rng.integers(n_groups, size=n_rows)] + rng.standard_normal((n_rows, n_features))


def one_sentinel(rng, n_rows, n_features):
    X = groups(rng, n_rows, n_features, 20)
    X[rng.integers(n_rows), 0] = 999_999
    return X, None, 21


def sentinels_of_many_sizes(rng, n_rows, n_features):
    X = groups(rng, n_rows, n_features, 10)
    X[rng.choice(n_rows, 6), rng.choice(n_features, 6)] = -9999, 99_999, -999_999, 9_999_999, 1e9, -1e11
    return X, None, 16


def sentinels_in_noise(rng, n_rows, n_features):
    X = rng.random((n_rows, n_features))
    X[rng.choice(n_rows, 5)] = 1e6
    return X, None, 8


def cauchy(rng, n_rows, n_features):
    return rng.standard_cauchy((n_rows, n_features)), None, 20


def lognormal(rng, n_rows, n_features):
    return rng.lognormal(0, 2, (n_rows, n_features)), None, 12


def groups_with_heavy_tails(rng, n_rows, n_features):
    return groups(rng, n_rows, n_features, 10) + rng.standard_t(1.7, (n_rows, n_features)), None, 30


def tiny_far_groups(rng, n_rows, n_features):
    X = groups(rng, n_rows, n_features, 8)
    X[:45] += 3000 * rng.standard_normal((15, n_features)).repeat(3, axis=0)
    return X, None, 23


def copies_of_one_row(rng, n_rows, n_features):
    X = groups(rng, n_rows, n_features, 15)
    X[rng.random(n_rows) > max(0.005, 100 / n_rows)] = 0.5
    return X, None, 16


def copies_by_zipfs_law(rng, n_rows, n_features):
    return groups(rng, 2000, n_features, 20)[rng.zipf(1.8, n_rows) % 2000], None, 20


def skewed_weights(rng, n_rows, n_features):
    return groups(rng, n_rows, n_features, 20), rng.lognormal(0, 4, n_rows), 30


def a_few_heavy_rows(rng, n_rows, n_features):
    weights = np.ones(n_rows)
    weights[rng.choice(n_rows, 12)] = 1e7
    return groups(rng, n_rows, n_features, 10), weights, 18


AWKWARD = [
    one_sentinel,
    sentinels_of_many_sizes,
    sentinels_in_noise,
    cauchy,
    lognormal,
    groups_with_heavy_tails,
    tiny_far_groups,
    copies_of_one_row,
    copies_by_zipfs_law,
    skewed_weights,
    a_few_heavy_rows,
]
