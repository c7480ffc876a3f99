"""Columns of latitudes and longitudes, and the lengths that they give to edges."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from fastclust.cli.tables.edges import EdgeList, node_names
from fastclust.cli.tables.features import read_numbers
from fastclust.cli.tables.numbers import kind_of
from fastclust.cli.tables.table import Table, listing
from fastclust.runtime.checks import Array

_EARTH_RADIUS_KM = 6371.0
_ANGLE_NAMES = re.compile(r"(?i)lat(itude)?([ _]deg)?"), re.compile(r"(?i)(lon|lng|long(itude)?)([ _]deg)?")


def latitude_first(columns: list[str]) -> list[str]:
    """Two columns of angles, swapped if their names say that the longitude leads."""
    is_swapped = len(columns) == 2 and all(map(re.fullmatch, _ANGLE_NAMES, columns[::-1]))
    return columns[::-1] if is_swapped else columns


def great_circles(edges: EdgeList, places: Table, listed: str | None) -> tuple[Array, list[str]]:
    """Each edge's length in km, or NaN; and notes on the table of `places`, whose columns may be `listed`."""
    columns = (
        _place_columns(edges, places) if listed is None else places.columns(listed, "--coordinate-columns")
    )
    if len(columns) != 3:
        raise ValueError(
            f"give --coordinate-columns NAME,LATITUDE,LONGITUDE, from {listing(places.cells.columns)}"
        )
    columns[1:] = latitude_first(columns[1:])
    degrees, notes = read_numbers(places, columns[1:])
    known = pl.DataFrame(
        [node_names(places, columns[0]), degrees[:, 0].alias("latitude"), degrees[:, 1].alias("longitude")]
    )
    known = known.drop_nulls().filter(pl.col("node").is_in(edges.names.implode())).unique()
    repeated = known["node"].filter(known["node"].is_duplicated())
    if len(repeated):
        raise ValueError(f"{places.name} gives {repeated[0]!r} two different places")
    if (known["latitude"].abs() > 90).any():
        raise ValueError(f"{columns[1]} is not a latitude in degrees: check --coordinate-columns")
    located = edges.names.to_frame().join(known, on="node", how="left", maintain_order="left")
    # A last row of NaN serves the missing ends, whose number is -1.
    angles = np.radians(np.vstack([located[:, 1:].to_numpy(), [np.nan, np.nan]]))
    used = f"Places come from the columns {', '.join(columns)} of {places.name}."
    return _haversine_km(angles, edges.source, edges.target), [used, *notes.values()]


def _haversine_km(angles: Array, i: Array, j: Array) -> Array:
    """The distances from the places `i` to the places `j`. The `angles` are radians, (n_places, 2)."""
    latitudes, longitudes = angles.T
    haversines = (
        np.sin((latitudes[i] - latitudes[j]) / 2) ** 2
        + np.cos(latitudes[i]) * np.cos(latitudes[j]) * np.sin((longitudes[i] - longitudes[j]) / 2) ** 2
    )
    return 2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversines.clip(max=1)))


def _place_columns(edges: EdgeList, places: Table) -> list[str]:
    """The column that names the most nodes; then latitude and longitude, by name or by their ranges."""
    names = places.cells.columns
    key = max(names, key=lambda name: edges.names.is_in(node_names(places, name).implode()).sum())
    if angles := places.matching(_ANGLE_NAMES):
        return [key, *angles]
    numeric = [name for name in names if name != key and kind_of(places.cells[name]) == "numbers"]
    values = read_numbers(places, numeric)[0]
    # Angles have fractions, and a longitude is told from a latitude by going beyond 90 degrees.
    largest: dict[str, Any] = {
        column.name: column.abs().max() for column in values if (column != column.floor()).any()
    }
    pairs = [
        [first, second]
        for first, second in pairwise(names)
        if first in largest and second in largest and largest[first] <= 90 < largest[second] <= 180
    ]
    return [key, *pairs[0]] if len(pairs) == 1 else []
