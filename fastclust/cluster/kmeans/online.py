"""k-means on a stream of batches, after Sculley (2010): each centre is the running mean of its rows."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.kmeans.in_memory_state import Partition
from fastclust.cluster.kmeans.problem import HeldProblem
from fastclust.runtime.checks import FLOAT64, Array


class Update(NamedTuple):
    """The model after a batch, and that batch's fit to it."""

    centers: Array
    means: Array  # float64 and not normalised, so that small late steps are not rounded away
    weights: Array
    labels: Array
    inertia: float


def absorb(batch: HeldProblem, centers: Array, means: Array | None, weights: Array) -> Update:
    """Add a batch to clusters that hold `weights` so far. The `means` start as the centres."""
    source = batch.source
    source.dtype = centers.dtype  # the model's precision outlasts any one batch's
    partition = Partition(source, centers.copy(), batch.backend, n_steps=1)
    added = partition.weigh() * source.weight_unit
    shares = np.divide(added, weights + added, out=np.zeros(len(added)), where=added > 0)
    means = centers.astype(FLOAT64) if means is None else means
    means = means + shares[:, None] * (partition.means - means)
    moved = (added > 0) & (means.any(axis=1) | (not source.spherical))
    partition.move_to(np.where(moved[:, None], source.project(means), centers))
    return Update(partition.centers, means, weights + added, *batch.outcome(partition))
