"""k-means on a stream of batches, after Sculley (2010): each centre is the running mean of its rows."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.kmeans.in_memory_state import InMemoryState
from fastclust.cluster.kmeans.problem import InMemoryProblem
from fastclust.runtime.checks import FLOAT64, Array


class Update(NamedTuple):
    """The model after a batch, with that batch's labels and inertia."""

    centers: Array
    means: Array  # float64 and not normalised, so that small late steps are not rounded away
    weights: Array
    labels: Array
    inertia: float


def absorb(batch: InMemoryProblem, centers: Array, means: Array | None, weights: Array) -> Update:
    """Add a batch to clusters of these `weights`. Before the first batch, `means` is None."""
    data = batch.data
    data.dtype = centers.dtype  # the model keeps its dtype, whatever the batch's is
    state = InMemoryState(data, centers.copy(), batch.backend, n_steps=1)
    added = state.weigh() * data.weight_unit
    shares = np.divide(added, weights + added, out=np.zeros(len(added)), where=added > 0)
    means = centers.astype(FLOAT64) if means is None else means
    means = means + shares[:, None] * (state.means - means)
    moved = added > 0
    if data.spherical:
        moved &= means.any(axis=1)  # a mean of zero has no direction
    state.move_to(np.where(moved[:, None], data.project(means), centers))
    return Update(state.centers, means, weights + added, *batch.outcome(state))
