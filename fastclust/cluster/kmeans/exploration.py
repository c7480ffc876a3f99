"""The default schedule: seed on a sample, explore cheaply, then finish with Lloyd's iteration on every row.

Which stages run depends on the shape of the input alone, and each decides by exact distances. So a seed
gives one result on every CPU and number of threads.
"""

from collections.abc import Callable

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.in_memory_state import InMemoryState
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
_SWAP_BUDGET = 400_000  # roughly, the cycles allowed for one sweep after each swap
_MOST_SWAPS = 40
_CROWDED_ROWS_PER_CLUSTER = 6  # with fewer rows than this, mini-batches are not used
_GOLDEN_FRACTION = 0.618  # spreads the blocks' sampling phases over [0, 1)
_REGROUPING_ROWS_PER_CLUSTER = 50
LEAST_SHARE = 0.1  # of a mean cluster's loss: after mini-batches, a smaller gain is not worth a move
MOST_REGROUPINGS = 12
LARGE_GAIN = 0.03  # of the loss: on plain data, Lloyd's iteration gains less after the last regrouping
_STEPS_BETWEEN_REGROUPINGS = 3
_STEPS_BEFORE_REVERTING = 8


def explore(
    data: DenseRows,
    n_clusters: int,
    choose_rows: Callable[[DenseRows, int, np.random.Generator], Array],
    backend: str,
    run: Run,
    rng: np.random.Generator,
) -> InMemoryState:
    """Seed, and then search for centres near a good minimum. The caller finishes with Lloyd's iteration."""
    n_usable = int(np.count_nonzero(data.weights)) or data.n_rows

    def draw_usable_rows(size: int) -> Array:
        drawn = rng.choice(n_usable, min(size, n_usable), replace=False)
        return np.flatnonzero(data.weights)[drawn] if n_usable < data.n_rows else drawn

    is_crowded = n_usable < _CROWDED_ROWS_PER_CLUSTER * n_clusters
    is_large = n_usable * data.n_features * n_clusters >= _LEAST_WORK_FOR_BATCHES
    batched = is_large and n_clusters > 1 and not is_crowded and run.remaining > 2 * MOST_PASSES

    sample_size = max((3 if batched else 8) * n_clusters, _FEWEST_SEEDING_ROWS)
    # Regrouping finds what the sample misses, if there are iterations left for it.
    can_regroup = run.remaining > _STEPS_BETWEEN_REGROUPINGS
    seeds_on_sample = can_regroup and 2 * sample_size <= n_usable
    sample = data.subset(draw_usable_rows(sample_size)) if seeds_on_sample else data
    centers = sample.take(choose_rows(sample, n_clusters, rng))
    rough_labels = None
    if n_clusters == 1:
        return InMemoryState(data, centers, backend, n_steps=2)

    sweep_cycles = n_usable * (40 + centers.size // 2)
    n_swaps = min(_SWAP_BUDGET // sweep_cycles, _MOST_SWAPS)
    if batched:
        centers, rows, labels = minibatches(
            data, centers, draw_usable_rows(_ROWS_PER_CLUSTER * n_clusters), run
        )
        if len(rows) == data.n_rows:
            rough_labels = np.empty_like(labels)
            rough_labels[rows] = np.maximum(labels, 0)
    elif n_swaps >= 3 and not data.spherical:
        centers = _improve_by_swaps(data, centers, draw_usable_rows(n_usable), rng.random((n_swaps, 2)))

    state = InMemoryState(data, centers, backend, run.remaining, rough_labels)
    if batched:
        _iterate_and_regroup(state, 1, LEAST_SHARE, run, rng)
    elif is_crowded and n_clusters >= MANY_CLUSTERS:  # hundreds of tentative moves at once never pay here
        _iterate_and_regroup(state, 1, LEAST_SHARE / 2, run, rng)
    elif data.spherical or n_swaps < 2 * n_clusters:
        _iterate_and_regroup(state, _STEPS_BETWEEN_REGROUPINGS, 0, run, rng)
        if run.trial == 0:  # later trials already try other minima
            _try_and_revert(state, 0, run, rng)
    return state


def improve(state: InMemoryState, run: Run, rng: np.random.Generator) -> None:
    """Run Lloyd's iteration from seeds that saw every row, and then keep the moves that lower its loss."""
    if _try_and_revert(state, LEAST_SHARE, run, rng):  # on text there is seldom a move to try
        _iterate_and_regroup(state, 1, LEAST_SHARE, run, rng)
        _try_and_revert(state, 0, run, rng)


def _iterate_and_regroup(
    state: InMemoryState, n_steps: int, least_share: float, run: Run, rng: np.random.Generator
) -> None:
    """Regroup after every `n_steps` of Lloyd's iteration while that pays, and then iterate to the end.

    A far row's cost hides every smaller gain until that row has a centre of its own. So whenever the loss
    has fallen far since the last regrouping, the search starts again.
    """
    while len(state.centers) > 1:
        for _ in range(MOST_REGROUPINGS):
            lloyd(state, run, n_steps)
            loss_at_last_search = state.loss()
            if not _regroup_once(state, 1, least_share, run, rng):
                break
        lloyd(state, run)
        if not state.loss() < (1 - LARGE_GAIN) * loss_at_last_search:
            return


def _try_and_revert(state: InMemoryState, least_share: float, run: Run, rng: np.random.Generator) -> bool:
    """Make moves that may lower the loss once nearby centres adjust, and revert them if they do not.

    Returns whether there was any move to try.
    """
    if len(state.centers) == 1:
        return False
    has_tried = False
    for _ in range(MOST_REGROUPINGS):
        lloyd(state, run)
        if run.remaining <= _STEPS_BEFORE_REVERTING + 2:
            break
        centers = state.centers
        loss = state.loss()
        if not _regroup_once(state, MERGE_DISCOUNT, least_share, run, rng):
            break
        has_tried = True
        lloyd(state, run, _STEPS_BEFORE_REVERTING)
        if not state.loss() < loss:
            _move_to(state, centers, run)
            break
    return has_tried


def _move_to(state: InMemoryState, centers: Array, run: Run) -> None:
    """Replace the centres, which counts as an iteration, if the run has one left."""
    if run.remaining:
        run.record(centers, state.move_to(centers))
        run.converged = False


def _improve_by_swaps(data: DenseRows, centers: Array, rows: Array, uniforms: Array) -> Array:
    """The centres after a local search by random swaps, one for each pair of `uniforms`."""
    X = data.X[rows].astype(FLOAT64)
    exact_centers = centers.astype(FLOAT64)
    search_swaps(X, data.weighted(np.ones(len(X)), rows), uniforms, exact_centers)
    return data.project(exact_centers)


def _regroup_once(
    state: InMemoryState,
    discount: float,
    least_share: float,
    run: Run,
    rng: np.random.Generator,
) -> bool:
    """Move centres if that gains `least_share` of a mean cluster's loss. Returns whether any moved.

    Costly rows are sure to be in the sample, so no far cluster is too small to be found.
    """
    data = state.data
    exact_centers = state.exact_centers.copy()
    loss = state.loss() / data.weight_unit
    total_weight = data.weights.sum() or data.n_rows
    size = _REGROUPING_ROWS_PER_CLUSTER * len(exact_centers)
    if not run.remaining or not loss > max(data.resolution * total_weight, SMALLEST_SAFE_SQUARE):
        return False
    measure = data.measurer(exact_centers)
    phase = rng.random()

    def sample_block(start: int, stop: int) -> Sample:
        squared = measure(state.labels, start, stop)
        rows = np.empty(stop - start, np.intp)
        sample_weights = np.empty(stop - start)
        own_phase = (phase + start * _GOLDEN_FRACTION) % 1
        count = sample_by_cost(
            squared,
            data.weights[start:stop],
            size / loss,
            size / total_weight,
            own_phase,
            rows,
            sample_weights,
        )
        return Sample(start + rows[:count], state.labels[start + rows[:count]], sample_weights[:count].copy())

    parts = map_blocks(sample_block, data.n_rows, data.measuring_cost)
    sample = Sample(*map(np.concatenate, zip(*parts, strict=True)))
    if not regroup(
        data, exact_centers, state.weigh(), sample, discount, least_share * loss / len(exact_centers)
    ):
        return False
    _move_to(state, data.project(exact_centers), run)
    return True
