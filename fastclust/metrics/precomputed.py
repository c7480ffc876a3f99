"""What distances that the user supplies must satisfy, allowing for the rounding of whatever computed them."""

import math
import warnings
from typing import Any

import numpy as np

from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array, read_only
from fastclust.runtime.memory import require_memory
from fastclust.runtime.threads import map_ranges

_ROUNDINGS = 100  # the error allowed, in epsilons; 1 - cosine_similarity errs by about 5 in float32
_MOST_ROUNDING = 0.01  # a cap on that error, as a share of a typical distance; only float16 reaches it
_ASYMMETRY = 1e-3  # the relative asymmetry that distances from float32 dot products can have
_SAMPLE_SIZE = 4096  # the entries from which a typical distance is estimated
_BAND_ROWS = 128  # the rows that are compared with their transpose at once


def as_square(data: Any) -> Array:
    """A square matrix of distances, which need not be symmetric."""
    matrix = checks.as_numbers(data, "X")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"with metric='precomputed', X must be square, got shape {matrix.shape}")
    return as_distances(matrix)


def as_condensed_or_symmetric(data: Any) -> Array:
    """A condensed vector or a symmetric matrix of distances, which is not empty."""
    given = checks.as_numbers(data, "X")
    if given.ndim == 1:
        n_items = count_condensed(len(given))
        if not len(given) or n_items * (n_items - 1) != 2 * len(given):
            raise ValueError(
                f"a 1-dimensional X must be condensed distances, but {len(given)} is no number of pairs; "
                "use reshape(-1, 1) for one feature"
            )
    elif given.ndim != 2 or len(given) != given.shape[1]:
        raise ValueError(f"with metric='precomputed', X must be square or condensed, got shape {given.shape}")
    if not given.size:
        raise ValueError(f"X is empty: its shape is {given.shape}")
    distances = as_distances(given)
    if given.ndim == 2 and not is_symmetric(distances):
        raise ValueError("with metric='precomputed', X must be symmetric")
    return distances


def count_condensed(n_pairs: int) -> int:
    """The most items that have no more than this many pairs."""
    return (1 + math.isqrt(1 + 8 * n_pairs)) // 2


def as_distances(given: Array) -> Array:
    """A matrix or a condensed vector as read-only floats, finite and not negative.

    Entries that only rounding made negative become 0, in a copy.
    """
    distances = checks.as_rows(given[None] if given.ndim == 1 else given, "X", allow_empty=True)
    distances = distances.reshape(given.shape)
    flat = distances.reshape(-1)

    def extremes(start: int, stop: int) -> tuple[float, float]:
        return flat[start:stop].min(initial=0), flat[start:stop].max(initial=0)

    bounds = np.array(map_ranges(extremes, len(flat), 1))
    if not np.isfinite(bounds).all():
        checks.require_finite(X=distances)
    if bounds.min() == 0:
        return distances
    require_memory(flat.nbytes, "a copy of X without negative entries", "first call X.clip(0, out=X)")
    cleaned = np.empty_like(flat)
    tolerance = _rounding_tolerance(given)

    def clean(start: int, stop: int) -> int:
        """Returns the place of the first entry that is truly negative, or one past the end."""
        np.maximum(flat[start:stop], 0, out=cleaned[start:stop])
        places = start + np.flatnonzero(flat[start:stop] < 0)
        return int(places[~_is_rounding(flat[places], tolerance)].min(initial=len(flat)))

    first = min(map_ranges(clean, len(flat), 2))
    if first < len(flat):
        row = np.unravel_index(first, given.shape)[0]
        raise ValueError(f"X has a negative distance in row {row}: {flat[first]:.3g} is more than rounding")
    return read_only(cleaned.reshape(given.shape))


def clean_block(block: Array, top: int) -> None:
    """Check what a user's function gave for the rows from `top` on. Negative rounding errors become 0."""
    valid = (block >= 0) & (block < math.inf)
    if valid.all():
        return
    valid[~valid] = _is_rounding(block[~valid], _rounding_tolerance(block))
    if not valid.all():
        row = top + valid.all(axis=1).argmin()
        raise ValueError(f"metric gave a distance that is negative, infinite or NaN, in row {row}")
    np.maximum(block, 0, out=block)


def require_zero_diagonal(matrix: Array) -> None:
    """Refuse a matrix in which an item is not at 0 from itself.

    A Euclidean distance from dot products is the root of a rounding error there, so that much is allowed.
    """
    tolerance = math.sqrt(_ROUNDINGS * np.finfo(matrix.dtype).eps) * _typical_distance(matrix)
    diagonal = matrix.diagonal()
    apart = (diagonal > _ROUNDINGS * np.finfo(matrix.dtype).eps) & ~_is_rounding(diagonal, tolerance)
    if apart.any():
        raise ValueError(f"X must hold distances, but row {apart.argmax()} is not at 0 from itself")


def warn_of_similarities(matrix: Array) -> None:
    """Warn if each item scores high with itself, as it does in a square matrix of similarities."""
    diagonal = matrix.diagonal()
    if diagonal.min() > 0 and (diagonal >= matrix.mean(axis=1)).all() and diagonal.max() > matrix.min():
        message = "X looks like a matrix of similarities, but metric='precomputed' takes distances"
        warnings.warn(message, stacklevel=4)


def looks_like_distances(X: Any) -> bool:
    """Whether rows that are about to be taken as points are probably a matrix of distances."""
    is_square = isinstance(X, np.ndarray) and X.shape[0] == X.shape[1] > 1 and X.dtype.kind == "f"
    return bool(is_square and not X.diagonal().any() and X.min() == 0 < X.max() and is_symmetric(X))


def is_symmetric(matrix: Array) -> bool:
    """Whether it is symmetric, to within the rounding that other libraries' distances have."""
    typical = _typical_distance(matrix)

    def check(start: int, stop: int) -> bool:
        for top in range(start, stop, _BAND_ROWS):
            upper = matrix[top : top + _BAND_ROWS, top:]
            lower = matrix[top:, top : top + _BAND_ROWS].T
            if (upper != lower).any():
                gaps = np.abs(upper - lower)
                tolerance = _ASYMMETRY * max(upper.max(), typical)
                if not _is_rounding(gaps[~(gaps <= tolerance)], tolerance).all():
                    return False
        return True

    return all(map_ranges(check, len(matrix), len(matrix), multiple=_BAND_ROWS))


def _typical_distance(distances: Array) -> float:
    """The median of a sample's positive entries. The largest could be a mark for "unreachable"."""
    size = distances.size
    places = (
        np.arange(size)
        if size <= _SAMPLE_SIZE
        else np.random.default_rng(0).integers(size, size=_SAMPLE_SIZE)
    )
    sample = distances.flat[places]
    sample = np.sort(sample[(sample > 0) & (sample < math.inf)])
    return float(sample[(len(sample) - 1) // 2]) if len(sample) else 0.0


def _rounding_tolerance(distances: Array) -> float:
    """The most that rounding leaves of a distance of 0. Integers have none."""
    if distances.dtype.kind != "f":
        return 0.0
    epsilon = float(max(np.finfo(distances.dtype).eps, np.finfo(FLOAT64).eps))
    return min(_ROUNDINGS * epsilon, _MOST_ROUNDING) * _typical_distance(distances)


def _is_rounding(errors: Array, tolerance: float) -> Array:
    """Which errors are at most `tolerance`, or are what ``1 - similarity`` leaves.

    The latter are a few whole steps of the floats just below 1, however small the other distances are,
    and whatever dtype they were converted to afterwards.
    """
    sizes = np.abs(errors.astype(FLOAT64))
    is_rounding = sizes <= tolerance
    for epsilon in (float(np.finfo(dtype).eps) for dtype in (FLOAT32, FLOAT64)):
        steps = np.minimum(sizes, 1) / (epsilon / 2)
        is_rounding |= (steps <= 2 * _ROUNDINGS) & (steps == np.floor(steps))
    return is_rounding
