"""Centring rows: the correlation distance is the cosine distance between centred rows."""

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel

_EXTREME = 2.0**600  # rows beyond this or its inverse are rescaled, lest the mean overflow or underflow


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
        scale = 1.0
        if largest > _EXTREME:
            scale = 1 / _EXTREME
        elif largest < 1 / _EXTREME:
            scale = _EXTREME
        first = X[i, 0] * scale
        total = 0.0
        for feature in range(n_features):
            X[i, feature] = X[i, feature] * scale - first
            total += X[i, feature]
        mean = total / n_features
        for feature in range(n_features):
            X[i, feature] -= mean
