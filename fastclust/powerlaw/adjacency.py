"""Graphs as sparse matrices of edge counts."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fastclust.powerlaw.edge_counts import count_edges
from fastclust.powerlaw.generation import Edges, edges
from fastclust.powerlaw.model import distribution
from fastclust.runtime import checks
from fastclust.runtime.checks import Seed


def matrix(alpha: float, dmax: float, n_bins: int, *, permute: str = "both", rng: Seed = None) -> csr_array:
    """Generate the adjacency matrix of a perfect power-law graph.

    It is ``edges(distribution(alpha, dmax, n_bins), permute=permute, rng=rng).to_matrix()``.

    Parameters
    ----------
    alpha, dmax, n_bins
        As in `distribution`. `alpha` is the slope of the counts per bin, not the tail's exponent.
    permute, rng
        As in `edges`.

    Returns
    -------
    scipy.sparse.csr_array
        int64 counts of edges, in canonical form. Row sums and column sums each have the distribution.

    Examples
    --------
    >>> import fastclust as fc
    >>> A = fc.powerlaw.matrix(1.3, 1000, 30, rng=0)
    >>> A.shape, int(A.sum())
    ((18187, 18187), 84078)
    """
    return count_edges(*edges(distribution(alpha, dmax, n_bins), permute=permute, rng=rng))


def as_adjacency(graph: Any, name: str = "A") -> csr_array:
    """Copy a graph into a canonical, square int64 or float64 matrix with no stored zeros."""
    if isinstance(graph, Edges):
        return graph.to_matrix()
    if not hasattr(graph, "tocsr"):
        graph = checks.as_numbers(graph, name)
    if graph.ndim != 2 or graph.shape[0] != graph.shape[1]:
        raise ValueError(f"{name} must be Edges or a square matrix, got shape {graph.shape}")
    if graph.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got dtype {graph.dtype}")
    # Widen first, because repeated entries of a narrow dtype would wrap around as they are summed.
    A = csr_array(graph.astype(np.float64 if graph.dtype.kind == "f" else np.int64))
    A.sum_duplicates()
    A.eliminate_zeros()
    valid = (A.data > 0) & (A.data < np.inf)
    if not valid.all():
        row = A.indptr.searchsorted(valid.argmin(), "right") - 1
        raise ValueError(f"{name} has a negative, infinite or missing value in row {row}")
    if A.dtype.kind == "i" and A.data.sum(dtype=np.float64) >= 2**62:
        raise ValueError(f"{name} has more edges than int64 can count; convert it to float64")
    return A
