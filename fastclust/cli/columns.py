"""From a command's options, or a saved model, to a table's columns, their weights and their scaling."""

import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from fastclust.cli.display import say
from fastclust.cli.options import Choosing
from fastclust.cli.tables.table import Table, find_column, folded, listing, positional_names, split_names
from fastclust.cli.tables.vectors import feature_names
from fastclust.runtime.checks import Array


def selection(
    table: Table, choosing: Choosing, reserved: Mapping[str, str]
) -> tuple[list[str] | None, dict[str, str], dict[str, float]]:
    """The columns that were listed, if any; those to leave out, with reasons; and the weights given."""
    chosen = None if choosing.columns is None else table.columns(choosing.columns, "--columns")
    excluded = {name: reason for name, reason in reserved.items() if name not in (chosen or [])}
    excluded |= dict.fromkeys(table.columns(choosing.exclude or "", "--exclude"), "excluded")
    weights = _parse_weights(table, choosing.weights or "", chosen)
    excluded |= {name: "weight 0" for name, weight in weights.items() if not weight}
    return chosen, excluded, {name: weight for name, weight in weights.items() if weight}


def _parse_weights(table: Table, listed: str, chosen: list[str] | None) -> dict[str, float]:
    """Weights are given as NAME=WEIGHT, or as one bare number for each chosen column."""
    items = split_names(listed, [])
    if chosen is not None and len(items) == len(chosen) and "=" not in "".join(items):
        items = [f"{name}={item}" for name, item in zip(chosen, items, strict=True)]
    weights = {}
    for item in items:
        name, _, number = item.rpartition("=")
        weight = pl.Series([number.strip()]).cast(pl.Float64, strict=False)[0]
        if not name or weight is None or not 0 <= weight < math.inf:
            raise ValueError(f"--weights takes NAME=WEIGHT, with a weight of 0 or more; got {item!r}")
        weights[table.column(name.strip(), "--weights")] = weight
    return weights


def weights_of(names: list[str], weights: dict[str, float]) -> Array:
    """The weight of each feature, given the name of its column."""
    unused = [name for name in weights if name not in names]
    if unused:
        raise ValueError(
            f"--weights names {listing(unused)}, which is not among the features: "
            f"{listing(dict.fromkeys(names))}"
        )
    return np.array([weights.get(name, 1.0) for name in names])


def model_columns(table: Table, wanted: list[str]) -> list[str]:
    """A model's columns, as this table spells them."""
    if table.is_array and table.cells.width == len(wanted) and not set(wanted) <= set(table.cells.columns):
        return table.cells.columns
    owner = f"the model does not fit: {table.name}"
    if list(table.widths.values()) == [len(wanted)] and wanted == positional_names(len(wanted)):
        return list(table.widths)  # the model is of an array
    # The model's features v[0], v[1] and so on all come from the column of vectors v.
    vectors = {folded(name) for name in table.widths}
    stems = {name: stem for name in wanted if folded(stem := name.rpartition("[")[0]) in vectors}
    names = dict.fromkeys(stems.get(name, name) for name in wanted)
    found = [find_column(table.cells.columns, name, owner, by_position=False) for name in names]
    if len(set(found)) < len(found):
        raise ValueError(f"{owner} has one column for two of the model's: {max(found, key=found.count)!r}")
    features = feature_names(table, found)
    if stems and list(map(folded, features)) != list(map(folded, wanted)):
        raise ValueError(f"{owner} has {len(features)} features in {listing(found)}, not {len(wanted)}")
    unexpected = [name for name in found if name in table.widths]
    if unexpected and not stems:
        raise ValueError(f"{owner} has vectors in {listing(unexpected)}, where the model has one number")
    return found


def default_scale(table: Table, columns: list[str]) -> str:
    """Columns get z-scores, but the features of an array or a vector share one unit, and are not scaled."""
    scalars = [name for name in columns if name not in table.widths]
    has_vectors = len(scalars) < len(columns)
    if has_vectors and scalars:
        say(f"Beside vectors, nothing is scaled: {listing(scalars)} may need --weights or --scale.")
    return "none" if table.is_array or has_vectors else "zscore"
