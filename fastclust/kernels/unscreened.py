"""Distances without a screen: to the centre that a row is labelled with or, for a few rows, to all."""

import math

import numpy as np

from fastclust.kernels.deciding_distance import (
    deciding_distance,
    in_form,
    is_faithful,
    is_nearer,
    lanes_in_form,
    partial_sums,
    squared_distance,
    too_close_to_call,
)
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.magnitudes import LARGEST_SAFE_FLOAT32, SMALLEST_SAFE_FLOAT32
from fastclust.simd.access import overlap, row_totals, scratch, store
from fastclust.simd.target import OCTET
from fastclust.simd.vector import bits, lowest_bit

_BATCH = 64


@kernel
def report_rows(X: Array, centers: Array, form: int, limit: float, labels: Array, distances: Array) -> bool:
    """Do what `report` does for every row, eight at a time. Return whether all the distances are valid."""
    sums = scratch(np.float64, _BATCH, OCTET)
    valid = True
    n_rows = X.shape[0]
    for start in range(0, n_rows, _BATCH):
        count = min(_BATCH, n_rows - start)
        for row in range(count & -OCTET):
            store(sums, (row, 0), partial_sums(X, start + row, centers, labels[start + row]))
        for row in range(0, count, OCTET):
            scalar_rows = (1 << min(count - row, OCTET)) - 1  # a mask of the rows that `report` must handle
            if row + OCTET <= count:
                squared = row_totals(sums, row)
                store(distances, start + row, lanes_in_form(squared, form))
                largest_safe = min(0.999 * limit, LARGEST_SAFE_FLOAT32)
                scalar_rows = bits(~((squared > SMALLEST_SAFE_FLOAT32) & (squared < largest_safe)))
            while scalar_rows:
                valid &= report(
                    X, start + row + lowest_bit(scalar_rows), centers, form, limit, labels, distances
                )
                scalar_rows &= scalar_rows - 1
    return valid


@kernel
def deciding_distances(X: Array, centers: Array, labels: Array, out: Array) -> None:
    """Write each row's deciding distance."""
    for i in range(X.shape[0]):
        out[i] = deciding_distance(X, i, centers, labels[i])


@subroutine
def report(
    X: Array, i: int, centers: Array, form: int, limit: float, labels: Array, distances: Array
) -> bool:
    """Write a row's distance, and label it -1 beyond the squared `limit`. Return whether it is valid."""
    label = labels[i]
    squared = squared_distance(X, i, centers, label)
    if too_close_to_call(squared, limit, X.shape[1]):
        squared = min(squared, deciding_distance(X, i, centers, label))  # either may have been reported
    labels[i] = label if squared <= limit else -1
    distances[i] = in_form(squared, form)
    return _fits_any_dtype(squared) or is_faithful(X, i, centers, label, squared, form, distances.itemsize)


@helper
def _fits_any_dtype(squared: float) -> bool:
    """A quick test that spares most squared distances the call to `is_faithful`."""
    return SMALLEST_SAFE_FLOAT32 < squared < LARGEST_SAFE_FLOAT32


@helper
def is_small(n_rows: int, n_centers: int, n_features: int) -> bool:
    """Whether measuring every pair is quicker than preparing a screen."""
    most_work = 200_000 if n_rows > 3 else 10**8  # so few rows can hardly repay preparing the centres
    return n_rows * n_centers * (n_features + 24) <= most_work


@kernel
def assign_directly(X: Array, centers: Array, form: int, labels: Array, distances: Array) -> bool:
    """Assign rows by measuring every pair. On bad input, return False so that the general path reports it."""
    n_rows = X.shape[0]
    n_centers, n_features = centers.shape
    if (
        X.shape[1] != n_features
        or not centers.size
        or labels.shape[0] != n_rows
        or distances.shape[0] != n_rows
        or not n_rows
    ):
        return False
    if (
        overlap(labels, distances)
        | overlap(labels, X)
        | overlap(labels, centers)
        | overlap(distances, X)
        | overlap(distances, centers)
    ):
        return False
    for i in range(n_rows):
        label, least = 0, math.inf
        for center in range(n_centers):
            squared = squared_distance(X, i, centers, center)
            if not squared < math.inf:
                return False
            if center == 0 or (
                squared <= least * 1.001 and is_nearer(X, i, centers, center, squared, label, least)
            ):
                label, least = center, squared
        labels[i] = label
        distances[i] = in_form(least, form)
        if not (_fits_any_dtype(least) or is_faithful(X, i, centers, label, least, form, distances.itemsize)):
            return False
    return True
