"""The distance from each row to the centre that it is labelled with."""

import numpy as np

from fastclust.kernels.access import row_totals, scratch, store
from fastclust.kernels.exact import (
    deciding_distance,
    in_form,
    is_faithful,
    lanes_in_form,
    partial_sums,
    squared_distance,
    too_close_to_call,
)
from fastclust.kernels.target import OCTET
from fastclust.kernels.vector import bits, lowest_bit
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel, subroutine

_BATCH = 64


@kernel
def report_rows(X: Array, centers: Array, form: int, limit: float, labels: Array, distances: Array) -> bool:
    """`report` every row, and return whether all the distances are valid."""
    sums, valid, n_rows = scratch(np.float64, _BATCH, OCTET), True, X.shape[0]
    for start in range(0, n_rows, _BATCH):
        count = min(_BATCH, n_rows - start)
        for row in range(count & -OCTET):
            store(sums, (row, 0), partial_sums(X, start + row, centers, labels[start + row]))
        for row in range(0, count, OCTET):
            awkward = (1 << min(count - row, OCTET)) - 1
            if row + OCTET <= count:
                squared = row_totals(sums, row)
                store(distances, start + row, lanes_in_form(squared, form))
                awkward = bits(~((squared > 1e-30) & (squared < min(0.999 * limit, 1e30))))
            while awkward:
                valid &= report(X, start + row + lowest_bit(awkward), centers, form, limit, labels, distances)
                awkward &= awkward - 1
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
        squared = deciding_distance(X, i, centers, label)
    labels[i], distances[i] = label if squared <= limit else -1, in_form(squared, form)
    return 1e-30 < squared < 1e30 or is_faithful(X, i, centers, label, squared, form, distances.itemsize)
