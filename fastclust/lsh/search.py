"""Similar pairs and groups, from banded sketches. Every candidate is checked against its true similarity."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fastclust.kernels.duplicates import find_first_equal
from fastclust.kernels.union_find import label_sets
from fastclust.lsh import buckets as kernels
from fastclust.lsh.buckets import LshIndex
from fastclust.lsh.sets import as_sets
from fastclust.lsh.sketches import sketch_directions, sketch_sets
from fastclust.lsh.tokens import offsets_of
from fastclust.metrics.directions import directions
from fastclust.metrics.table import METRICS_WITH_SKETCHES, find_metric
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Csr, Seed, read_only
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_items, map_ranges

_LEAST_THRESHOLD = 0.01
_ITEMS_AT_ONCE = 2048  # the most in one call of a serial kernel, so that Ctrl-C gets through


class SimilarPairs(NamedTuple):
    """Pairs with ``i < j``, in order of `i` and then `j`."""

    i: Array
    j: Array
    similarities: Array


def similar_pairs(
    items: Any, threshold: float, *, metric: str = "jaccard", recall: float = 0.99, rng: Seed = 0
) -> SimilarPairs:
    """Find pairs whose similarity is at least `threshold`. Every pair returned has it; a few may be missed.

    Parameters
    ----------
    items : sequence of sets, or a dense or sparse matrix
        Under "jaccard", a row's tokens are its non-zero columns. Embeddings and other rows with few zeros
        would all be one set, and are refused: they need "cosine".
    threshold : float
        From 0.01 to 1.
    metric : {"jaccard", "cosine"}
    recall : float
        The least chance that a pair right at the threshold is found. More similar ones are likelier still.
    rng : int or numpy.random.Generator

    Returns
    -------
    i, j, similarities : arrays

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.lsh.similar_pairs([{1, 2, 3}, {7}, {1, 2, 3, 4}], 0.7)
    SimilarPairs(i=array([0]), j=array([2]), similarities=array([0.75]))
    """
    index = _build_index(items, threshold, metric, recall, rng)
    previous = _bucket_links(index)
    counts: list[int] = []

    def verify(start: int, stop: int) -> tuple[Array, Array]:
        room = 0
        count = 4 * (stop - start) + 1
        while count > room:
            total = sum(counts) + count
            require_memory(64 * total, f"over {total:,} pairs", "use lsh.cluster")
            room = count
            pairs = np.empty((count, 2), np.intp)
            values = np.empty(count)
            count = kernels.list_pairs(index, previous, start, stop, pairs, values)
        counts.append(count)
        return pairs[:count].copy(), values[:count].copy()

    parts = map_ranges(verify, len(previous), 20_000)
    pairs, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(pairs[:, 0] * len(previous) + pairs[:, 1])
    return SimilarPairs(pairs[order, 0], pairs[order, 1], values[order])


def cluster(
    items: Any,
    threshold: float,
    *,
    metric: str = "jaccard",
    link: str = "leader",
    min_size: int = 1,
    recall: float = 0.99,
    rng: Seed = 0,
) -> Array:
    """Group near-duplicates.

    Parameters
    ----------
    items, threshold, metric, recall, rng
        As in `similar_pairs`.
    link : {"leader", "component"}
        Under "leader", every member is within the threshold of its group's first item. "component"
        follows chains of similar pairs, which can join unrelated items.
    min_size : int
        Smaller groups get the label -1.

    Returns
    -------
    int32 array
        Groups are numbered in order of their first items.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.lsh.cluster([{1, 2, 3}, {7}, {1, 2, 3, 4}], 0.7, min_size=2)
    array([ 0, -1,  0], dtype=int32)
    """
    link = checks.as_choice(link, "link", ("leader", "component"))
    min_size = checks.as_count(min_size, "min_size")
    index = _build_index(items, threshold, metric, recall, rng)
    labels = np.arange(len(index.buckets))  # a union-find forest, until `label_sets`
    if link == "leader":
        heads = np.full_like(index.buckets, -1)
        step = partial(kernels.follow_leaders, index, heads, np.empty_like(index.buckets))
    else:
        previous = _bucket_links(index)
        step = partial(kernels.join_components, index, previous, previous.copy())
    for start in range(0, len(labels), _ITEMS_AT_ONCE):
        step(start, min(start + _ITEMS_AT_ONCE, len(labels)), labels)
    label_sets(labels)
    is_kept = np.bincount(labels) >= min_size
    return np.where(is_kept, is_kept.cumsum() - 1, -1).astype(np.int32)[labels]


def choose_bands(agreement: float, recall: float, sketch_size: int) -> tuple[int, int]:
    """The number and width of the widest bands that fit the sketch, if a column agrees with this probability.

    They aim at a third of the misses allowed, so that a measured recall is seldom under the one asked for.
    """
    for width in range(min(sketch_size, 64), 0, -1):
        hit = agreement**width
        n_bands = 1 if hit >= 1 else math.ceil(math.log((1 - recall) / 3) / math.log1p(-hit))
        if n_bands * width <= sketch_size:
            break
    return n_bands, width


def _build_index(items: Any, threshold: float, metric: str, recall: float, rng: Seed) -> LshIndex:
    entry = find_metric(checks.as_choice(metric, "metric", METRICS_WITH_SKETCHES))
    generator = checks.as_generator(rng)
    threshold = checks.as_real(threshold, "threshold", at_least=_LEAST_THRESHOLD)
    recall = checks.as_real(recall, "recall")
    if threshold > 1 or not 0 < recall < 1:
        raise ValueError(
            f"threshold must be at most 1, and recall between 0 and 1; got {threshold} and {recall}"
        )
    are_sets = entry.items == "sets"
    agreement = threshold if are_sets else 1 - math.acos(threshold) / math.pi  # of a column, at the threshold
    n_bands, width = choose_bands(agreement, recall, entry.sketch_size)
    checked = as_sets(items, "items") if are_sets else checks.as_matrix(items, "items", allow_empty=True)
    n_items = checked.shape[0] if isinstance(checked, Csr) else len(checked)
    require_memory(20 * n_bands * n_items, f"{n_bands} bands", "raise the threshold, or lower the recall")
    keys = np.empty((n_bands, n_items), np.int64)

    def take(rows: slice, sketches: Array) -> None:
        kernels.band_keys(np.ascontiguousarray(sketches), width, rows.start, keys)

    if isinstance(checked, np.ndarray) or (isinstance(checked, Csr) and not are_sets):
        checks.require_finite(items=checked)
        sketch_directions(checked, n_bands * width, generator, take)
        matrix = csr_array(checked.to_scipy() if isinstance(checked, Csr) else checked, copy=True)
        matrix.eliminate_zeros()
        units = directions(checks.as_csr(matrix, "items"))[0]
        return LshIndex(units, False, threshold, _buckets(keys))
    offsets = offsets_of(checked)
    hashes = np.empty(offsets[-1], np.int64)
    sketch_sets(checked, offsets, n_bands * width, generator, take, kept=hashes)
    buckets = _buckets(keys)
    _sort_compared_sets(hashes, offsets, buckets)
    sets = Csr(read_only(np.empty(0)), read_only(hashes), read_only(offsets), (n_items, 0))
    return LshIndex(sets, True, threshold, buckets)


def _sort_compared_sets(hashes: Array, offsets: Array, buckets: Array) -> None:
    """Sort the tokens of each set that shares a bucket. No other set is ever compared."""
    n_items = len(buckets)
    follows_another = buckets != np.arange(n_items)[:, None]
    is_compared = follows_another.any(axis=1)
    is_compared[buckets[follows_another]] = True
    compared = np.flatnonzero(is_compared)
    set_cost = 300 + 8 * len(hashes) / max(n_items, 1)
    map_ranges(
        lambda start, stop: kernels.sort_sets(hashes, offsets, compared[start:stop]), len(compared), set_cost
    )


def _buckets(keys: Array) -> Array:
    """For each item and band, the first item that has the same key."""
    firsts = np.empty(keys.shape, np.int32)
    map_items(lambda band: find_first_equal(keys[band], firsts[band]), range(len(keys)))
    return np.ascontiguousarray(firsts.T)


def _bucket_links(index: LshIndex) -> Array:
    """For each item and band, the item before it in its bucket, or -1."""
    previous = np.empty_like(index.buckets)
    kernels.link_buckets(index.buckets, np.full_like(index.buckets, -1), previous)
    return previous
