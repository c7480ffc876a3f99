"""k-medoids, over a matrix whose entry [i][j] is the distance from item i to item j as a medoid."""

import math
from collections.abc import Iterable, Sequence

Matrix = Sequence[Sequence[float]]


def loss(matrix: Matrix, medoids: Sequence[int]) -> float:
    """The sum of the distances from the items to their nearest medoids."""
    return math.fsum(min(row[medoid] for medoid in medoids) for row in matrix)


def best_swap(matrix: Matrix, medoids: Sequence[int], candidates: Iterable[int] | None = None) -> list[int]:
    """The best medoids within one swap of these. At a swap optimum, that is these."""
    choices = [list(medoids)]
    for candidate in range(len(matrix)) if candidates is None else candidates:
        choices += [[candidate if medoid == old else medoid for medoid in medoids] for old in medoids]
    return min(choices, key=lambda choice: loss(matrix, choice))


def pam(matrix: Matrix, medoids: Sequence[int]) -> list[int]:
    """Make the best swap until none lowers the loss."""
    while (better := best_swap(matrix, medoids)) != list(medoids):
        medoids = better
    return better
