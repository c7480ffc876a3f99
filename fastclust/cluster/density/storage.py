"""A fitted model as dictionaries of arrays and numbers, so that its pickle names none of our classes.

The keys are the names of the classes' fields, and are a stored format. So a field keeps its name, and a new
one needs a default.
"""

from typing import Any

from fastclust.cluster.density.piles import Piles
from fastclust.cluster.density.pool import ColumnScale, PooledPoints
from fastclust.cluster.density.ratio import Clusters, DensityModel, NeighborClassifier


def as_plain_values(value: Any) -> Any:
    """Turn named tuples, at any depth, into dictionaries."""
    if hasattr(value, "_asdict"):
        return {name: as_plain_values(field) for name, field in value._asdict().items()}
    return tuple(map(as_plain_values, value)) if isinstance(value, tuple) else value


def model_from(stored: dict[str, Any]) -> DensityModel:
    """The model that `as_plain_values` was given."""
    fitted = None
    if stored["fitted"] is not None:
        classifier, clusters = stored["fitted"]
        pool = PooledPoints(**classifier["pool"])
        fitted = NeighborClassifier(pool, classifier["radii"]), Clusters(**clusters)
    piles = Piles(**stored["piles"]) if stored.get("piles") else None
    return DensityModel(ColumnScale(**stored["scale"]), stored["threshold"], fitted, piles)
