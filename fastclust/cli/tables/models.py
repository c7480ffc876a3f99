"""The JSON file of a k-means model: its columns, scaling and centres."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastclust.cli.tables.scaling import Scaling
from fastclust.cli.tables.table import prefixed_errors
from fastclust.metrics.table import METRICS_WITH_MEANS
from fastclust.runtime.checks import Array, as_choice
from fastclust.runtime.files import replacing

_FORMAT = "fastclust-kmeans"
_VERSION = 1
_JSON_TYPES = {str: "a string", float: "a number", list: "a list", dict: "an object"}


class Model(NamedTuple):
    columns: list[str]
    scaling: Scaling
    metric: str
    centers: Array  # scaled


def save_model(path: Path, model: Model) -> None:
    method, offsets, factors = model.scaling
    content = {
        "format": _FORMAT,
        "version": _VERSION,
        "columns": model.columns,
        "scaling": {"method": method, "offsets": offsets.tolist(), "factors": factors.tolist()},
        "metric": model.metric,
        "centers": model.centers.tolist(),
    }
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1) + "\n", "utf-8")


def load_model(path: Path) -> Model:
    """The model in a file, once every field is known to be of the right type and shape."""
    with prefixed_errors(
        f"{path.name} is not a model that this fastclust can read", ValueError, RecursionError
    ):
        # As floats, whole numbers that are too large become infinite, and are refused like any others.
        return _model_of(json.loads(path.read_bytes(), parse_int=float))


def _model_of(content: object) -> Model:
    if _field(content, "format", str) != _FORMAT:
        raise ValueError(f"its format is not {_FORMAT}")
    version = _field(content, "version", float)
    if version != _VERSION:
        raise ValueError(f"it is of version {version:g}, not version {_VERSION}")
    columns = _columns(_field(content, "columns", list))
    metric = as_choice(_field(content, "metric", str), "its metric", METRICS_WITH_MEANS)
    scaling = _field(content, "scaling", dict)
    method = _field(scaling, "method", str)
    offsets = _numbers(_field(scaling, "offsets", list), "offsets", len(columns))
    factors = _numbers(_field(scaling, "factors", list), "factors", len(columns))
    centers = [
        _numbers(center, f"centers[{position}]", len(columns))
        for position, center in enumerate(_field(content, "centers", list))
    ]
    if not centers:
        raise ValueError("it has no centers")
    return Model(columns, Scaling(method, offsets, factors), metric, np.array(centers))


def _field(content: object, name: str, kind: type) -> Any:
    if not isinstance(content, dict) or name not in content:
        raise ValueError(f"it has no {name!r}")
    if not isinstance(content[name], kind):
        raise ValueError(f"{name!r} must be {_JSON_TYPES[kind]}")
    return content[name]


def _columns(names: list[Any]) -> list[str]:
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError("'columns' must list one or more names, each as a string")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"it names the column {name!r} more than once")
    return names


def _numbers(values: object, name: str, n_columns: int) -> Array:
    """One finite number for each column. NumPy alone would also take "1" and true for numbers."""
    if not isinstance(values, list) or len(values) != n_columns:
        raise ValueError(f"{name} must list one number for each of the {n_columns} columns")
    if set(map(type, values)) != {float} or not np.isfinite(numbers := np.array(values)).all():
        raise ValueError(f"{name} has a value that is not a finite number")
    return numbers
