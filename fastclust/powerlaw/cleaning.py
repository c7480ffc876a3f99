"""The usual clean-ups of a multigraph. Each one changes the degree distribution."""

import itertools
from typing import Any

import numpy as np
from scipy.sparse import csr_array, triu, vstack

from fastclust.powerlaw.adjacency import as_adjacency
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_items

_PRODUCTS_PER_BLOCK = 2**22


def unweighted(A: Any) -> csr_array:
    """Count repeated edges once: every non-zero entry becomes 1.

    Parameters
    ----------
    A : Edges or square matrix

    Returns
    -------
    scipy.sparse.csr_array

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.unweighted([[1, 2], [0, 3]]).toarray().tolist()
    [[1, 1], [0, 1]]
    """
    A = as_adjacency(A)
    return csr_array((np.ones(A.nnz, np.int64), A.indices, A.indptr), shape=A.shape)


def undirected(A: Any, *, upper: bool = False) -> csr_array:
    """Forget the direction of edges: ``A + A.T``, in which a self loop counts twice.

    Parameters
    ----------
    A : Edges or square matrix
    upper : bool
        Keep only the diagonal and what is above it. Row sums are then not degrees: they count only the
        neighbours whose number is at least as high.

    Returns
    -------
    scipy.sparse.csr_array

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.undirected([[1, 2], [1, 0]]).toarray().tolist()
    [[2, 3], [3, 0]]
    """
    A = as_adjacency(A)
    return triu(A + A.T, format="csr") if upper else A + A.T


def without_self_loops(A: Any) -> csr_array:
    """Clear the diagonal.

    Parameters
    ----------
    A : Edges or square matrix

    Returns
    -------
    scipy.sparse.csr_array

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.without_self_loops([[1, 2], [1, 0]]).toarray().tolist()
    [[0, 2], [1, 0]]
    """
    A = as_adjacency(A)
    rows = np.arange(A.shape[0], dtype=A.indices.dtype).repeat(np.diff(A.indptr))
    A.data[A.indices == rows] = 0
    A.eliminate_zeros()
    return A


def upper_correlation(A: Any) -> csr_array:
    """Link the vertices that share a source: ``A.T @ A``, on and above the diagonal.

    Nothing is centred or scaled. A source with d targets gives about ``d**2 / 2`` entries.

    Parameters
    ----------
    A : Edges or square matrix

    Returns
    -------
    scipy.sparse.csr_array

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.powerlaw.upper_correlation([[1, 2], [1, 0]]).toarray().tolist()
    [[2, 2], [0, 4]]
    """
    A = as_adjacency(A)
    if not A.nnz:
        return A
    n_vertices = A.shape[0]
    row_lengths = np.diff(A.indptr)
    with np.errstate(over="ignore"):  # no entry exceeds the largest on the diagonal
        largest = np.bincount(A.indices, np.square(A.data, dtype=np.float64)).max()
    if largest >= (2**62 if A.dtype.kind == "i" else np.inf):
        raise ValueError(f"the correlation of A overflows {A.dtype}: rescale it, as float64")
    products = np.bincount(
        A.indices, row_lengths.repeat(row_lengths), n_vertices
    )  # for each row of the result
    n_entries = np.minimum(products, n_vertices).sum() / 2
    require_memory(32 * n_entries, f"up to {n_entries:,.0f} correlations", "use sample_edges first")

    # Multiply in blocks of rows, so that the lower triangle is never held whole and Ctrl-C gets through.
    blocks = (products.cumsum() - products) // max(_PRODUCTS_PER_BLOCK, n_vertices)
    spans = list(itertools.pairwise([0, *np.flatnonzero(np.diff(blocks)) + 1, n_vertices]))
    columns = A.T.tocsr()

    def upper_rows(span: tuple[int, int]) -> csr_array:
        start, stop = span
        return triu(columns[start:stop] @ A, start, format="csr")

    return vstack(map_items(upper_rows, spans), format="csr")
