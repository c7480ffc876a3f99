"""The plane on which rows are drawn, and the centres' cells in it."""

from typing import Any, NamedTuple

import numpy as np

from fastclust.plot.canvas import shortened
from fastclust.runtime.checks import Array

# Of the subspace iteration that finds the principal components.
_N_DIRECTIONS = 12
_N_ROUNDS = 8


class Plane(NamedTuple):
    """A point's coordinates are ``(point - origin) @ basis``. With one feature, the second is 0."""

    origin: Array
    basis: Array
    titles: tuple[str, str]

    def project(self, points: Any) -> Array:
        return _centered_product(points, self.origin, self.basis)

    def squared_heights(self, points: Array) -> Array:
        """How far the points lie off the plane, squared."""
        return np.square(points - self.origin - self.project(points) @ self.basis.T).sum(axis=1)


def plane_through(rows: Any, names: list[Any]) -> Plane:
    """The features themselves if they are one or two, else the first two principal components."""
    n_features = rows.shape[1]
    if n_features <= 2:
        titles = [*map(shortened, names), ""]
        return Plane(np.zeros(n_features), np.eye(n_features, 2), (titles[0], titles[1]))
    mean = rows.mean(axis=0)
    # Subspace iteration takes time linear in the features, and leaves sparse rows sparse.
    basis = np.random.default_rng(0).standard_normal((n_features, min(n_features, _N_DIRECTIONS)))
    for _ in range(_N_ROUNDS):
        scores = _centered_product(rows, mean, np.linalg.qr(basis)[0])
        basis = rows.T @ (scores - scores.mean(axis=0))
    basis = np.linalg.qr(basis)[0]
    scores = _centered_product(rows, mean, basis)
    eigenvalues, rotation = np.linalg.eigh(scores.T @ scores)
    basis = basis @ rotation[:, :-3:-1]  # the two largest eigenvalues come last
    leading = abs(basis).argmax(axis=0)
    basis *= np.sign(basis[leading, [0, 1]])  # each axis grows with its leading feature
    if isinstance(rows, np.ndarray):
        total = np.square(rows - mean).sum()
    else:
        total = rows.power(2).sum() - rows.shape[0] * (mean @ mean)
    first, second = (
        f"component {axis + 1}: {abs(eigenvalues[-1 - axis]) / (total or 1):.0%} of variance\n"
        f"led by {shortened(names[leading[axis]])}"
        for axis in range(2)
    )
    return Plane(mean, basis, (first, second))


def _centered_product(rows: Any, origin: Array, basis: Array) -> Array:
    return (rows - origin) @ basis if isinstance(rows, np.ndarray) else rows @ basis - origin @ basis


def cells(sites: Array, squared_heights: Array, low: Array, high: Array) -> list[Array]:
    """For each centre, the polygon of the box that is nearest to it. It may have no corners.

    The centres lie off the plane and project to `sites`, so this is a power diagram. Each cell starts as the
    box. While another centre is nearer to one of its corners, it is clipped by the bisector with that centre.
    """
    box = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
    polygons = []
    for site, squared_height in zip(sites, squared_heights, strict=True):
        other_sites = sites - site
        corners = box - site
        thresholds = (np.square(other_sites).sum(axis=1) + (squared_heights - squared_height)) / 2
        while len(corners):
            excess = corners @ other_sites.T - thresholds  # positive where the other centre is nearer
            if not excess.max() > 0:
                break
            other = excess.max(axis=0).argmax()
            corners = _clipped(corners, excess[:, other])
            thresholds[other] = np.inf  # so that rounding cannot select this centre again
        polygons.append(corners + site)
    return polygons


def _clipped(corners: Array, excess: Array) -> Array:
    """The part of a convex polygon where a linear function, given at its corners, is not positive."""
    kept = []
    for end in range(len(corners)):
        start = end - 1
        if (excess[start] > 0) != (excess[end] > 0):
            share = excess[start] / (excess[start] - excess[end])
            kept.append(corners[start] + share * (corners[end] - corners[start]))
        if excess[end] <= 0:
            kept.append(corners[end])
    return np.reshape(kept, (-1, 2))
