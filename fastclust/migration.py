"""Opening pickles from version 0.1.0, which name classes by the modules that they were in."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

# What has moved: by the module that it was in, its new module and its names.
_MOVED = {
    "cluster.kmeans": ("cluster.kmeans.fit", ["KMeansResult"]),
    "cluster.lloyd": ("cluster.kmeans.lloyd", ["Step"]),
    "cluster.seeding": ("cluster.kmeans.seeding", ["Seeds"]),
    "density.ratio": ("cluster.density.ratio", ["DensityRatio"]),
    "distance.neighbors": ("neighbors.search", ["Neighbors", "Pairs"]),
    "distance.streamed": ("distance.streamed_assignment", ["_assign_block"]),  # in lazy Dask labels
    "evaluate.choice": ("evaluate.choose_k.choice", ["Choice"]),
    "medoids.kmedoids": ("cluster.kmedoids.kmedoids", ["KMedoidsResult"]),
    "powerlaw.tail": ("powerlaw.tail.tail_fit", ["TailFit"]),
    "splitting.divisive": ("cluster.divisive.divisive", ["DivisiveResult"]),
    "validation.verification": ("diagnostics.verification", ["Check", "Report"]),
}
# The named tuples that estimators held, with their fields. Estimators now hold dictionaries of the same.
_NOW_DICTIONARIES = {
    ("splitting.by_means", "Router"): ["planes", "children", "spherical"],
    ("density.pool", "Scale"): ["columns", "half_low", "half_width"],
    ("density.pool", "Pool"): ["points", "n_data"],
    ("density.ratio", "Survey"): ["pool", "radii"],
    ("density.ratio", "Clusters"): ["labels", "longest", "floor", "close_floor"],
    ("density.ratio", "DensityModel"): ["scale", "threshold", "fitted"],
}


@contextmanager
def reading_old_pickles() -> Iterator[None]:
    """Let `pickle` or `joblib` load what version 0.1.0 saved, inside a ``with`` block.

    Save the objects again afterwards, and they no longer need it.

    Examples
    --------
    >>> import pickle, fastclust as fc
    >>> with fc.reading_old_pickles(), open("model.pickle", "rb") as file:  # doctest: +SKIP
    ...     model = pickle.load(file)
    """
    with ExitStack() as undo:
        for old_home, (new_home, names) in _MOVED.items():
            for name in names:
                _lend(old_home, name, getattr(import_module(f"fastclust.{new_home}"), name), undo)
        for (old_home, name), fields in _NOW_DICTIONARIES.items():
            _lend(old_home, name, _maker_of_dictionaries(fields), undo)
        yield


def _lend(home: str, name: str, value: object, undo: ExitStack) -> None:
    """Put `value` where an old pickle looks for it, until `undo` ends."""
    home = f"fastclust.{home}"
    if home not in sys.modules:
        sys.modules[home] = ModuleType(home)
        undo.callback(sys.modules.pop, home)
    if not hasattr(module := sys.modules[home], name):
        setattr(module, name, value)
        undo.callback(delattr, module, name)


def _maker_of_dictionaries(fields: list[str]) -> type:
    """A class that is unpickled as a named tuple is, but gives a dictionary."""

    class Maker:
        def __new__(cls, *values: Any) -> Any:
            return dict(zip(fields, values, strict=True))

    return Maker
