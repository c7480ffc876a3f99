"""The four kernels, for your own ``@njit`` code.

They are serial and exact, fill arrays that you own, and keep their own compiler options, so
``fastmath=True`` in the caller is safe. Inputs are C-contiguous float32 or float64. Bad shapes and bad
values raise ValueError. For cosine, normalise the rows and halve the squared distances.

Examples
--------
>>> import numba, numpy as np
>>> from fastclust import jit
>>> @numba.njit
... def widest(X):
...     return jit.diameter(X)[0]
>>> widest(np.array([[0.0, 0.0], [3.0, 4.0]]))
5.0
"""

from fastclust.jit.distances import assign, cluster_diameters, diameter, pairwise_distances
from fastclust.jit.graphs import power_law_edges

__all__ = ["assign", "cluster_diameters", "diameter", "pairwise_distances", "power_law_edges"]
