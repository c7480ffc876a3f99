"""Graphs with an exactly known power-law degree distribution, after Jeremy Kepner's "perfect power law".

Every name is imported on first use, so generating edges on the C backend loads neither numba nor SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastclust.powerlaw.adjacency import matrix as matrix
    from fastclust.powerlaw.chunks import edge_array as edge_array
    from fastclust.powerlaw.chunks import edge_chunks as edge_chunks
    from fastclust.powerlaw.cleaning import undirected as undirected
    from fastclust.powerlaw.cleaning import unweighted as unweighted
    from fastclust.powerlaw.cleaning import upper_correlation as upper_correlation
    from fastclust.powerlaw.cleaning import without_self_loops as without_self_loops
    from fastclust.powerlaw.fitting import Fit as Fit
    from fastclust.powerlaw.fitting import fit as fit
    from fastclust.powerlaw.generation import Edges as Edges
    from fastclust.powerlaw.generation import edges as edges
    from fastclust.powerlaw.histograms import degree_distribution as degree_distribution
    from fastclust.powerlaw.histograms import degrees as degrees
    from fastclust.powerlaw.histograms import poor_mans_alpha as poor_mans_alpha
    from fastclust.powerlaw.histograms import rebin as rebin
    from fastclust.powerlaw.model import Distribution as Distribution
    from fastclust.powerlaw.model import distribution as distribution
    from fastclust.powerlaw.sampling import correct_degrees as correct_degrees
    from fastclust.powerlaw.sampling import sample_edges as sample_edges
    from fastclust.powerlaw.tail.tail_fit import fit_tail as fit_tail
    from fastclust.powerlaw.targets import totals as totals

_HOMES = {
    "Distribution": "model",
    "Edges": "generation",
    "Fit": "fitting",
    "correct_degrees": "sampling",
    "degree_distribution": "histograms",
    "degrees": "histograms",
    "distribution": "model",
    "edge_array": "chunks",
    "edge_chunks": "chunks",
    "edges": "generation",
    "fit": "fitting",
    "fit_tail": "tail.tail_fit",
    "matrix": "adjacency",
    "poor_mans_alpha": "histograms",
    "rebin": "histograms",
    "sample_edges": "sampling",
    "totals": "targets",
    "undirected": "cleaning",
    "unweighted": "cleaning",
    "upper_correlation": "cleaning",
    "without_self_loops": "cleaning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastclust.powerlaw' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"fastclust.powerlaw.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
