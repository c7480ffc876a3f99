"""What drivers tell kernels, in terms that every backend shares."""

from typing import NamedTuple

from fastclust.runtime.checks import Array

# The forms in which a squared Euclidean distance is reported.
ROOT = 0  # euclidean
SQUARE = 1  # sqeuclidean
HALF = 2  # cosine, between unit rows


class MatrixPlan(NamedTuple):
    """How to compute a distance matrix. A squared distance is trusted between its floor and the ceiling."""

    form: int
    condensed: bool
    by_products: bool  # else by differences
    origin: Array  # in the rows' dtype, shape (1, n_features rounded up to 8), subtracted from every row
    cancellation: float  # the floor rises by this share of the two rows' squared lengths
    floor: float
    ceiling: float


class Stubs(NamedTuple):
    """The list in which each vertex appears as often as its degree, described bin by bin.

    Vertices are numbered in bin order, and listed in that order.
    """

    degrees: Array  # int64, all positive
    first_vertex: Array  # int64, per bin
    first_stub: Array  # int64, per bin, and then the length of the list
