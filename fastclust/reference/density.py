"""Density-ratio clustering, once the background is drawn and the threshold chosen."""

import math
from collections.abc import Sequence

Points = Sequence[Sequence[float]]

#: A neighbour votes only from within this multiple of the distance to its own farthest neighbour.
MAX_RADIUS_RATIO = 1.15


def density_ratio(
    rows: Points, background: Points, threshold: float, size: int, n_links: int
) -> tuple[list[set[int]], list[float]]:
    """The connected regions of rows that score `threshold` or more, and each row's score.

    A row's `size` nearest points, of the data and the background, vote for their own kind. Nearer points
    have more weight. Two rows are connected if each is among the other's `n_links` nearest rows.
    """
    points = [*rows, *background]
    neighbors = [
        sorted((math.dist(point, other), j) for j, other in enumerate(points) if j != i)[:size]
        for i, point in enumerate(points)
    ]
    radii = [nearest[-1][0] for nearest in neighbors]
    scores = []
    for nearest in neighbors[: len(rows)]:
        data_votes = 0.0
        background_votes = float(size)  # never zero, so the ratio is finite
        for rank, (distance, j) in enumerate(nearest):
            if distance > MAX_RADIUS_RATIO * radii[j]:
                continue
            if j < len(rows):
                data_votes += size - rank
            else:
                background_votes += size - rank
        ratio = (data_votes / len(rows)) / (background_votes / len(background))
        scores.append(ratio / (1 + ratio))

    links = [[j for _, j in nearest if j < len(rows)][:n_links] for nearest in neighbors]
    regions: list[set[int]] = []
    for i, score in enumerate(scores):
        if score >= threshold:
            mutual = {j for j in links[i] if i in links[j]}
            touched = [region for region in regions if region & mutual]
            regions = [region for region in regions if region not in touched]
            regions.append({i}.union(*touched))
    return sorted(regions, key=min), scores
