"""Centring rows: the correlation distance is the cosine distance between centred rows."""

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel


@kernel
def center_rows(X: Array) -> None:
    """Subtract from each finite float64 row its mean, in place.

    The row's first value is subtracted first. So a constant row becomes exactly zero, and a large offset
    costs no accuracy. Extreme rows are scaled by a power of two, which changes no direction.
    """
    n_features = X.shape[1]
    for i in range(X.shape[0]):
        largest = 0.0
        for feature in range(n_features):
            largest = max(largest, abs(X[i, feature]))
        scale = 2.0**-600 if largest > 2.0**600 else 2.0**600 if largest < 2.0**-600 else 1.0
        first, total = X[i, 0] * scale, 0.0
        for feature in range(n_features):
            X[i, feature] = X[i, feature] * scale - first
            total += X[i, feature]
        mean = total / n_features
        for feature in range(n_features):
            X[i, feature] -= mean
