"""k-medoids, over a matrix whose entry [i][j] is the distance from item i to item j as a medoid."""

import math
from collections.abc import Iterable, Sequence

Matrix = Sequence[Sequence[float]]


def loss(matrix: Matrix, medoids: Sequence[int]) -> float:
    """The sum of the distances from the items to their nearest medoids."""
    return math.fsum(min(row[medoid] for medoid in medoids) for row in matrix)


def best_swap(matrix: Matrix, medoids: Sequence[int], candidates: Iterable[int] | None = None) -> list[int]:
    """The medoids of least loss within one swap of `medoids`. They are unchanged if no swap lowers it."""
    choices = [list(medoids)]
    if candidates is None:
        candidates = range(len(matrix))
    for candidate in candidates:
        choices += [[candidate if medoid == old else medoid for medoid in medoids] for old in medoids]
    return min(choices, key=lambda choice: loss(matrix, choice))


def pam(matrix: Matrix, medoids: Sequence[int]) -> list[int]:
    """Make the best swap until none lowers the loss."""
    while True:
        better = best_swap(matrix, medoids)
        if better == list(medoids):
            return better
        medoids = better
