"""Top-down clustering."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fastclust.cluster.divisive.by_means import MeansSplitter
from fastclust.cluster.divisive.by_medoids import MedoidSplitter
from fastclust.cluster.divisive.split_tree import Cluster, SplitTree
from fastclust.distance.diameters import diameter
from fastclust.metrics.table import MetricName, find_metric
from fastclust.runtime import checks
from fastclust.runtime.checks import Array, Seed
from fastclust.runtime.too_few_clusters import warn_if_too_few_clusters


class DivisiveResult(NamedTuple):
    """Each row's cluster, and the tree over the clusters."""

    labels: Array
    linkage: Array


def divisive(
    X: Any,
    n_clusters: int,
    *,
    split: str = "inertia",
    metric: MetricName = "euclidean",
    rng: Seed = None,
    progress: bool = False,
) -> DivisiveResult:
    """Start with one cluster, and split the worst in two until there are `n_clusters`.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Or sparse rows, sets, strings or a square matrix, as the metric allows.
    n_clusters : int
        If `X` has fewer distinct rows, there is one cluster for each, and a warning.
    split : {"inertia", "diameter"}
        Split the cluster that has the most inertia, or the widest one.
    metric : str or compiled function
        "euclidean", "sqeuclidean" and "cosine" split by 2-means, and inertia is as in `kmeans`. The others
        split around two medoids, and inertia is the sum of distances to the medoid. A group that is about
        as far from both medoids gets divided between them, which `kmedoids` and `linkage` avoid.
    rng : int or numpy.random.Generator, optional
    progress : bool
        Show a progress bar on standard error.

    Returns
    -------
    labels : int32 array of shape (n_rows,)
    linkage : array of shape (n_clusters - 1, 4)
        The tree in SciPy's format. Leaf `i` is the cluster labelled `i`, the last row is the first split,
        and a height is the inertia or diameter of the cluster that was split. So
        ``cut(linkage, n_clusters=j)[labels]`` is the clustering after ``j - 1`` splits.

    Examples
    --------
    >>> import fastclust as fc
    >>> labels, Z = fc.divisive([[0], [1], [10], [14]], 3, split="diameter", rng=0)
    >>> bool(labels[0] == labels[1]), Z[:, 2]
    (True, array([ 4., 14.]))
    """
    checks.as_choice(split, "split", ("inertia", "diameter"))
    splitter_class = MeansSplitter if find_metric(metric).has_mean else MedoidSplitter
    splitter = splitter_class(X, n_clusters, metric, checks.as_generator(rng))  # type: ignore[arg-type]
    tree = grow(splitter, split, metric, progress)
    return DivisiveResult(tree.labels(splitter.n_rows), tree.linkage())


def grow(
    splitter: MeansSplitter | MedoidSplitter, split: str, metric: MetricName, progress: bool
) -> SplitTree:
    """Grow a tree, ranking clusters by "inertia", "diameter" or "size"."""
    entry = find_metric(metric)

    def cluster_diameter(cluster: Cluster) -> float:
        members = entry.subset(splitter.X, splitter.order[cluster.start : cluster.stop])
        return diameter(members, metric=metric).distance

    ranks: dict[str, Callable[[Cluster], float]] = {
        "inertia": lambda cluster: cluster.inertia,
        "size": lambda cluster: cluster.stop - cluster.start,
        "diameter": cluster_diameter,
    }
    tree = SplitTree(splitter, splitter.n_clusters, ranks[split], progress)
    if isinstance(splitter, MeansSplitter):
        splitter.require_no_underflow(tree)
    kind = "directions" if entry.on_directions else "rows"
    warn_if_too_few_clusters(
        len(tree.leaves), splitter.n_clusters, f"X has too few distinct {kind}", stacklevel=3
    )
    return tree
