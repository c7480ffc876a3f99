"""The sparse matrix that counts the edges between each pair of vertices."""

from scipy.sparse import csr_array

from fastclust.kernels.csr import group_edges
from fastclust.powerlaw.merging import merge_repeats
from fastclust.runtime.checks import Array
from fastclust.runtime.memory import require_memory


def count_edges(source: Array, target: Array, n_vertices: int) -> csr_array:
    """The canonical matrix of edges that are known to be valid."""
    n_edges = len(source)
    require_memory(18 * n_edges + 8 * n_vertices, f"a matrix of {n_edges:,} edges", "use edge_chunks")
    by_source = group_edges(source, target, n_vertices, with_rows=False)
    A = csr_array(merge_repeats(by_source), shape=(n_vertices, n_vertices))
    A.has_canonical_format = True
    return A
