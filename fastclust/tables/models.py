"""The JSON file of a k-means model: its columns, scaling and centres."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.files import replacing
from fastclust.tables.scaling import Scaling

_FORMAT, _VERSION = "fastclust-kmeans", 1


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
    try:
        content = json.loads(path.read_bytes())
        if (content["format"], content["version"]) != (_FORMAT, _VERSION):
            raise ValueError(
                f"it is {content['format']} version {content['version']}, not version {_VERSION}"
            )
        columns, scaling = list(map(str, content["columns"])), content["scaling"]
        numbers = np.array([scaling["offsets"], scaling["factors"], *content["centers"]], np.float64)
        if numbers.shape[1:] != (len(columns),) or len(numbers) < 3 or not np.isfinite(numbers).all():
            raise ValueError("its numbers do not match its columns")
        return Model(columns, Scaling(scaling["method"], *numbers[:2]), content["metric"], numbers[2:])
    except (ValueError, TypeError, KeyError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path.name} is not a model that this fastclust can read: {reason}") from None
