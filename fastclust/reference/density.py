"""Density-ratio clustering, once the background is drawn and the threshold chosen."""

import math
from collections.abc import Sequence

Points = Sequence[Sequence[float]]


def density_ratio(
    rows: Points, background: Points, threshold: float, size: int, n_links: int
) -> tuple[list[set[int]], list[float]]:
    """The connected regions of rows that score `threshold` or more, and each row's score.

    The `size` nearest points vote, the nearer with more weight, unless the row is well beyond their own
    `size` nearest. Two rows are connected if each is among the other's `n_links` nearest rows.
    """
    pool = [*rows, *background]
    near = [
        sorted((math.dist(point, other), j) for j, other in enumerate(pool) if j != i)[:size]
        for i, point in enumerate(pool)
    ]
    scores = []
    for neighbors in near[: len(rows)]:
        for_data, against = 0.0, float(size)
        for rank, (distance, j) in enumerate(neighbors):
            if distance > 1.15 * near[j][-1][0]:
                continue
            if j < len(rows):
                for_data += size - rank
            else:
                against += size - rank
        ratio = (for_data / len(rows)) / (against / len(background))
        scores.append(ratio / (1 + ratio))

    links = [[j for _, j in neighbors if j < len(rows)][:n_links] for neighbors in near]
    regions: list[set[int]] = []
    for i, score in enumerate(scores):
        if score >= threshold:
            touched = [region for region in regions if any(j in region and i in links[j] for j in links[i])]
            regions = [region for region in regions if region not in touched] + [{i}.union(*touched)]
    return sorted(regions, key=min), scores
