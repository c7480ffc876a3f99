"""An index: items that are prepared once, and searched many times."""

from typing import Any

from fastclust.metrics.inputs import Inputs
from fastclust.metrics.table import MetricName, find_metric
from fastclust.neighbors.collectors import ALL_PAIRS
from fastclust.neighbors.methods import PreparedRows, prepare_rows
from fastclust.neighbors.search import Neighbors, Pairs, find_nearest, find_pairs
from fastclust.runtime import checks, items
from fastclust.runtime.checks import Csr


class Index:
    """Items that are prepared once for exact searches.

    It keeps its own copy of them, is safe to use from many threads, and pickles as that copy alone.

    Parameters
    ----------
    Y : rows, sets or strings
    metric : str or compiled function

    Examples
    --------
    >>> import fastclust as fc
    >>> index = fc.Index([[0, 0], [3, 4], [9, 9]])
    >>> index.query([[3, 3]], k=2).indices
    array([[1, 0]])
    >>> index.within([[9, 9], [0, 1]], 1)
    Pairs(i=array([0, 1]), j=array([2, 0]), distances=array([0., 1.]))
    """

    def __init__(self, Y: Any, *, metric: MetricName = "euclidean") -> None:
        if find_metric(metric).items == "matrix":
            raise ValueError("a matrix of distances cannot be indexed: pass it to nearest_neighbors")
        self._metric = metric
        self._items = _copy_of(Y, metric)
        self._inputs = Inputs(metric, None, Y=self._items)
        self._inputs.require_items("Y")
        self._prepared: PreparedRows | None = prepare_rows(self._inputs) if self._inputs.screened else None

    def query(self, X: Any, k: int = 1, *, max_distance: float | None = None) -> Neighbors:
        """Find the `k` nearest items to each item of `X`, as ``nearest_neighbors(X, Y, k=k)`` does.

        A neighbour that is farther than `max_distance` gets the index -1, and keeps its distance.
        """
        if max_distance is not None:
            max_distance = checks.as_real(max_distance, "max_distance")
        return find_nearest(self._against(X), k, ALL_PAIRS, self._prepared, max_distance)

    def within(self, X: Any, radius: float) -> Pairs:
        """Find every item `i` of `X` and indexed item `j` that are no more than `radius` apart."""
        return find_pairs(self._against(X), radius, ALL_PAIRS, self._prepared)

    def _against(self, X: Any) -> Inputs:
        if self._inputs.screened and (queries := Inputs(self._metric, None, X=X)).screened:
            return queries.against(self._inputs)
        return Inputs(self._metric, None, X=X, Y=self._items)

    @property
    def items(self) -> Any:
        """The index's own copy of the items, which must not be changed."""
        return self._items

    def __len__(self) -> int:
        return self._inputs.shape[0]

    def __getstate__(self) -> dict[str, Any]:
        """What was prepared depends on the CPU, so it is made again when the index is loaded."""
        return {"items": self._items, "metric": self._metric}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Index.__init__(self, state["items"], metric=state["metric"])


def _copy_of(Y: Any, metric: MetricName) -> Any:
    """The checked items, in memory that the caller cannot change."""
    if find_metric(metric).items == "sets" and items.holds_sets(Y):
        return list(map(frozenset, Y))
    checked = Inputs(metric, None, Y=Y).named["Y"]
    return checked.to_scipy().copy() if isinstance(checked, Csr) else checked.copy()
