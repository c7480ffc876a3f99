"""Cheapest paths with a limit on hops, by Bellman-Ford. Each round scans the nodes that the last improved.

A *label* is a path: its last node and entry, its cost, and the label that it extends. A node's labels from
earlier rounds are kept, since a costlier path of fewer edges may be the one that fits the limit.
"""

import numpy as np

from fastclust.graph.adjacency import WORK_PER_CALL, Adjacency
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import kernel
from fastclust.runtime.memory import require_memory
from fastclust.simd.access import prefetch

_LABEL = np.dtype([("cost", np.float64), ("entry", np.int64), ("previous", np.int64), ("node", np.int64)])
_NO_LABEL = 0  # it has an infinite cost, so that any path beats it
_SOURCE_LABEL = 1
_NEXT, _ROUND_END, _N_LABELS, _ROUNDS_LEFT = range(4)  # the positions in the search's state


def hop_limited_path(
    adjacency: Adjacency, source: int, target: int, max_edges: int, hops_to_go: Array
) -> Array | None:
    """The entries of the cheapest path of at most `max_edges`, or None.

    `hops_to_go` is a lower bound on the edges from each node to the target.
    """
    weights = adjacency.summable_weights()
    n_nodes = adjacency.n_nodes
    labels = np.empty(n_nodes + 2, _LABEL)
    labels[_NO_LABEL] = np.inf, 0, 0, 0
    labels[_SOURCE_LABEL] = 0, 0, 0, source
    latest = np.zeros(n_nodes, np.int64)  # each node's newest label, at first _NO_LABEL
    latest[source] = _SOURCE_LABEL
    state = np.array([_SOURCE_LABEL, _SOURCE_LABEL, 2, max_edges], np.int64)
    while _advance(adjacency.indptr, adjacency.targets, weights, hops_to_go, labels, latest, state, target):
        if state[_ROUND_END] + n_nodes > len(labels):
            require_memory(2 * labels.nbytes, "the paths to compare", "lower max_stops")
            grown = np.empty(2 * len(labels), _LABEL)
            grown[: state[_N_LABELS]] = labels[: state[_N_LABELS]]
            labels = grown
    label = latest[target]
    if label == _NO_LABEL:
        return None
    arrivals, previous = labels["entry"], labels["previous"]
    entries = []
    while label != _SOURCE_LABEL:
        entries.append(arrivals[label])
        label = previous[label]
    return np.array(entries[::-1], np.int64)


@kernel
def _advance(
    indptr: Array,
    targets: Array,
    weights: Array,
    hops_to_go: Array,
    labels: Array,
    latest: Array,
    state: Array,
    goal: int,
) -> bool:
    """Follow about `WORK_PER_CALL` edges, and return whether the search must go on.

    A round adds at most one label for each node.
    """
    label, round_end, n_labels = state[_NEXT], state[_ROUND_END], state[_N_LABELS]
    rounds_left = state[_ROUNDS_LEFT]
    work = 0
    while work < WORK_PER_CALL:
        if label == round_end:
            if label == n_labels or not rounds_left:
                return False
            if n_labels + len(latest) > len(labels):
                work = WORK_PER_CALL  # leave it to the caller to make room
            round_end = n_labels
            rounds_left -= 1
            continue
        prefetch(indptr, labels[min(label + 16, n_labels - 1)].node)
        ahead = indptr[labels[min(label + 8, n_labels - 1)].node]
        prefetch(targets, ahead)
        prefetch(weights, ahead)
        node, cost_here = labels[label].node, labels[label].cost
        work += indptr[node + 1] - indptr[node]
        bound = labels[latest[goal]].cost
        for entry in range(indptr[node], indptr[node + 1]):
            child = targets[entry]
            if hops_to_go[child] > rounds_left:
                continue
            cost = cost_here + weights[entry]
            child_label = latest[child]
            if cost >= min(bound, labels[child_label].cost):
                continue
            if (
                child_label < round_end
            ):  # a label from an earlier round is kept, and one from this round is reused
                child_label = latest[child] = n_labels
                n_labels += 1
            path = labels[child_label]
            path.cost, path.entry, path.previous, path.node = cost, entry, label, child
        label += 1
    state[_NEXT], state[_ROUND_END], state[_N_LABELS] = label, round_end, n_labels
    state[_ROUNDS_LEFT] = rounds_left
    return True
