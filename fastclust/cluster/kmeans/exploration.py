"""The default schedule: seed on a sample, explore cheaply, then finish with Lloyd's iteration on every row.

Which stages run depends on the shape of the input alone, and each decides by exact distances. So a seed
gives one result on every CPU and number of threads.
"""

from collections.abc import Callable

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.in_memory_state import Partition
from fastclust.cluster.kmeans.lloyd import Run, lloyd
from fastclust.cluster.kmeans.local_search import search_swaps
from fastclust.cluster.kmeans.minibatch import MOST_PASSES, minibatches
from fastclust.cluster.kmeans.regroup import MANY_CLUSTERS, MERGE_DISCOUNT, regroup
from fastclust.cluster.kmeans.regroup_kernels import sample_by_cost
from fastclust.cluster.kmeans.splits import Sample
from fastclust.runtime.checks import FLOAT64, Array
from fastclust.runtime.magnitudes import SMALLEST_SAFE_SQUARE
from fastclust.runtime.threads import map_blocks

_FEWEST_SEEDING_ROWS = 500
_ROWS_PER_CLUSTER = 400  # enough to place a centre; the rest count from the first Lloyd iteration on
_LEAST_WORK_FOR_BATCHES = 2**22  # rows x features x clusters
_SWAP_BUDGET, _MOST_SWAPS = 400_000, 40  # roughly, cycles for one sweep after each swap
_REGROUPING_ROWS_PER_CLUSTER = 50
LEAST_SHARE = 0.1  # after mini-batches, a smaller gain is not worth unsettling the centres for
MOST_REGROUPINGS = 12
LARGE_GAIN = 0.03  # of the loss: on plain data, Lloyd's iteration gains less after the last regrouping
_STEPS_BETWEEN_REGROUPINGS, _STEPS_AFTER_A_GAMBLE = 3, 8


def explore(
    source: DenseRows,
    n_clusters: int,
    choose_rows: Callable[[DenseRows, int, np.random.Generator], Array],
    backend: str,
    run: Run,
    rng: np.random.Generator,
) -> Partition:
    """Find centres near a good minimum."""
    n_usable = int(np.count_nonzero(source.weights)) or source.n_rows

    def draw(size: int) -> Array:
        drawn = rng.choice(n_usable, min(size, n_usable), replace=False)
        return np.flatnonzero(source.weights)[drawn] if n_usable < source.n_rows else drawn

    batched = n_usable * source.n_features * n_clusters >= _LEAST_WORK_FOR_BATCHES
    is_crowded = n_usable < 6 * n_clusters
    batched &= n_clusters > 1 and not is_crowded and run.remaining > 2 * MOST_PASSES
    size = max((3 if batched else 8) * n_clusters, _FEWEST_SEEDING_ROWS)
    # Regrouping finds what the sample misses, if there are iterations left for it.
    can_regroup = run.remaining > _STEPS_BETWEEN_REGROUPINGS
    sample = source if 2 * size > n_usable or not can_regroup else source.subset(draw(size))
    centers, rough_labels = sample.take(choose_rows(sample, n_clusters, rng)), None
    if n_clusters == 1:
        return Partition(source, centers, backend, n_steps=2)
    n_swaps = min(_SWAP_BUDGET // (n_usable * (40 + centers.size // 2)), _MOST_SWAPS)
    if batched:
        centers, rows, labels = minibatches(source, centers, draw(_ROWS_PER_CLUSTER * n_clusters), run)
        if len(rows) == source.n_rows:
            rough_labels = np.empty_like(labels)
            rough_labels[rows] = np.maximum(labels, 0)
    elif n_swaps >= 3 and not source.spherical:
        centers = _swap(source, centers, draw(n_usable), rng.random((n_swaps, 2)))

    partition = Partition(source, centers, backend, run.remaining, rough_labels)
    if batched:
        _descend(partition, 1, LEAST_SHARE, run, rng)
    elif is_crowded and n_clusters >= MANY_CLUSTERS:  # hundreds of gambles at once never pay here
        _descend(partition, 1, LEAST_SHARE / 2, run, rng)
    elif source.spherical or n_swaps < 2 * n_clusters:
        _descend(partition, _STEPS_BETWEEN_REGROUPINGS, 0, run, rng)
        if run.trial == 0:  # further trials are gambles enough
            _gamble(partition, 0, run, rng)
    return partition


def improve(partition: Partition, run: Run, rng: np.random.Generator) -> None:
    """Run Lloyd's iteration from seeds that saw every row, and then keep the moves that lower its loss."""
    if _gamble(partition, LEAST_SHARE, run, rng):  # on text there is seldom a move to try
        _descend(partition, 1, LEAST_SHARE, run, rng)
        _gamble(partition, 0, run, rng)


def _descend(
    partition: Partition, n_steps: int, least_share: float, run: Run, rng: np.random.Generator
) -> None:
    """Regroup after every `n_steps` of Lloyd's iteration while that pays, and then iterate to the end.

    A far row's cost hides every smaller gain until that row has a centre of its own. So whenever the loss
    has fallen far since the last regrouping, the search starts again.
    """
    while len(partition.centers) > 1:
        for _ in range(MOST_REGROUPINGS):
            lloyd(partition, run, n_steps)
            searched_at = partition.loss()
            if not _regroup_all(partition, 1, least_share, run, rng):
                break
        lloyd(partition, run)
        if not partition.loss() < (1 - LARGE_GAIN) * searched_at:
            return


def _gamble(partition: Partition, least_share: float, run: Run, rng: np.random.Generator) -> bool:
    """Make moves that might pay once the neighbours have adjusted, and take them back if they do not.

    Returns whether there was any to try.
    """
    has_tried = False
    for _ in range(MOST_REGROUPINGS if len(partition.centers) > 1 else 0):
        lloyd(partition, run)
        if run.remaining <= _STEPS_AFTER_A_GAMBLE + 2:
            break
        centers, loss = partition.centers, partition.loss()
        if not _regroup_all(partition, MERGE_DISCOUNT, least_share, run, rng):
            break
        has_tried = True
        lloyd(partition, run, _STEPS_AFTER_A_GAMBLE)
        if not partition.loss() < loss:
            _move_to(partition, centers, run)
            break
    return has_tried


def _move_to(partition: Partition, centers: Array, run: Run) -> None:
    if run.remaining:
        run.record(centers, partition.move_to(centers))
        run.converged = False


def _swap(source: DenseRows, centers: Array, rows: Array, uniforms: Array) -> Array:
    X, points = source.X[rows].astype(FLOAT64), centers.astype(FLOAT64)
    search_swaps(X, source.weighted(np.ones(len(X)), rows), uniforms, points)
    return source.project(points)


def _regroup_all(
    partition: Partition,
    discount: float,
    least_share: float,
    run: Run,
    rng: np.random.Generator,
) -> bool:
    """Move centres if that gains `least_share` of a mean cluster's loss. Returns whether any moved.

    Costly rows are sure to be in the sample, so no far cluster is too small to be found.
    """
    source = partition.source
    points, loss = partition.points.copy(), partition.loss() / source.weight_unit
    total_weight, size = source.weights.sum() or source.n_rows, _REGROUPING_ROWS_PER_CLUSTER * len(points)
    if not run.remaining or not loss > max(source.resolution * total_weight, SMALLEST_SAFE_SQUARE):
        return False
    measure, phase = source.measurer(points), rng.random()

    def sample_block(start: int, stop: int) -> Sample:
        squared = measure(partition.labels, start, stop)
        rows, stand_for = np.empty(stop - start, np.intp), np.empty(stop - start)
        own_phase = (phase + start * 0.618) % 1
        count = sample_by_cost(
            squared, source.weights[start:stop], size / loss, size / total_weight, own_phase, rows, stand_for
        )
        return Sample(start + rows[:count], partition.labels[start + rows[:count]], stand_for[:count].copy())

    parts = map_blocks(sample_block, source.n_rows, source.measuring_cost)
    sample = Sample(*map(np.concatenate, zip(*parts, strict=True)))
    if not regroup(source, points, partition.weigh(), sample, discount, least_share * loss / len(points)):
        return False
    _move_to(partition, source.project(points), run)
    return True
