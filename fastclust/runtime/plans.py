"""What drivers tell kernels, in terms that every backend shares."""

from typing import NamedTuple

from fastclust.runtime.checks import Array

# The forms in which a squared Euclidean distance is reported.
ROOT = 0  # euclidean
SQUARE = 1  # sqeuclidean
HALF = 2  # cosine, between unit rows

MOST_FEATURES_BY_DIFFERENCES = 12  # in a distance matrix; dot products are faster beyond
BUCKET_SIZE = 2**15  # the most items that a shuffle's bucket gets on average, until the buckets run out
_MOST_BUCKETS = 2**16  # a bucket is chosen by 16 random bits


class MatrixPlan(NamedTuple):
    """How to compute a distance matrix.

    A squared distance from the tile is kept if it lies between `floor` and `ceiling`. Any other may have
    cancelled, underflowed or overflowed, and is computed again from differences in float64.
    """

    form: int  # ROOT, SQUARE or HALF
    condensed: bool  # whether only the entries above the diagonal are stored
    by_products: bool  # whether the tile sums dot products, rather than squared differences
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


def cancellation(n_features: int, itemsize: int, form: int) -> float:
    """The share of two rows' squared lengths below which dot products may miss the tolerance."""
    roundings = min(n_features, 64) + n_features / (64 if itemsize == 4 else 4) + 12
    per_rounding = 2.0**-24 / 1e-4 if itemsize == 4 else 2.0**-53 / 1e-10
    return roundings * per_rounding / (1.9 if form == ROOT else 0.99)


def bucket_count(n_items: int) -> int:
    """The number of buckets that a shuffle uses. Changing it would change the order that a seed gives."""
    n_buckets = 1
    while n_buckets * BUCKET_SIZE < n_items and n_buckets < _MOST_BUCKETS:
        n_buckets *= 2
    return n_buckets
