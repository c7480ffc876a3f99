"""Hold each backend's kernels to the plain Python reference."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust import reference
from fastclust.backends import available_backends, load_backend
from fastclust.diagnostics.cases import Case
from fastclust.diagnostics.hostile import KINDS, hostile
from fastclust.distance.assignment import assign
from fastclust.distance.diameters import cluster_diameters, diameter
from fastclust.distance.pairwise import pairwise_distances
from fastclust.metrics.table import METRICS
from fastclust.powerlaw import distribution, edges
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT32, FLOAT64, Array, Seed
from fastclust.runtime.magnitudes import SMALLEST_DIVISOR
from fastclust.runtime.settings import config

_SHAPES = [(1, 1), (23, 2), (37, 9), (26, 35)]
_WIDE_SHAPE, _N_WIDE_CENTERS = (400, 70), 320  # enough for the byte screen
_REPEATED_ROWS = 1200  # enough for threads, pruning and dot products
_SUBJECT_KINDS, _SUBJECT_ROWS = ("noise", "ties", "offset"), 40
_MOST_REFERENCE_STEPS = 3 * 10**5


class Check(NamedTuple):
    """One line of a report. `mismatches` counts wrong indices, wrong distances, and errors raised."""

    backend: str
    kernel: str
    dtype: str
    n_cases: int
    mismatches: int
    worst_error: float  # relative
    worst_case: str


@dataclass(frozen=True, repr=False)
class Report:
    """What `verify` found. It prints as a table."""

    checks: tuple[Check, ...]

    @property
    def ok(self) -> bool:
        """Whether everything matched."""
        return not any(check.mismatches for check in self.checks)

    def __repr__(self) -> str:
        line = "{:<10}{:<20}{:<9}{:>6}{:>12}{:>13}  {}".format
        lines = [line("backend", "kernel", "dtype", "cases", "mismatches", "worst error", "worst case")]
        lines += [
            line(*check[:5], f"{check.worst_error:.1e}", check.worst_case).rstrip() for check in self.checks
        ]
        return "\n".join([*lines, "All match the reference." if self.ok else "MISMATCH"])


def verify(backend: str | None = None, *, data: ArrayLike | None = None, rng: Seed = 0) -> Report:
    """Check the kernels on this machine against the plain Python reference.

    The four shared kernels run on each backend, and those of every other subject on numba.
    Indices must be identical. Distances must be within 1e-4 in float32, and 1e-10 in float64.

    Parameters
    ----------
    backend : {"numba", "c", "reference"}, optional
        Defaults to every compiled backend that is built.
    data : array-like of shape (n_rows, n_features), optional
        Use a sample of these rows. The default is inputs built to be hard: near ties, duplicates, large
        offsets, outliers, extreme scales and ragged shapes.
    rng : int or numpy.random.Generator

    Returns
    -------
    Report
        It has `ok` and `checks`, and prints as a table of cases and worst errors.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.verify(data=[[0, 0], [3, 4], [1, 1]]).ok
    True
    """
    backends = (
        [name for name in available_backends() if name != "reference"] if backend is None else [backend]
    )
    for name in backends:
        load_backend(name)
    generator = checks.as_generator(rng)
    outcomes: dict[tuple[str, str, str], list[tuple[int, float, str]]] = {}
    cases = (
        _hostile_cases(generator) if data is None else _sampled_cases(checks.as_rows(data, "data"), generator)
    )
    for case in [*cases, *_edge_cases(int(generator.integers(2**32)))]:
        for name in backends:
            outcomes.setdefault((name, case.kernel, case.dtype.name), []).append(_try(case, name))
    if "numba" in backends:
        for case in _subject_cases(data, generator):
            outcomes.setdefault(("numba", case.kernel, case.dtype.name), []).append(_try(case, "numba"))
    lines = []
    for key, found in sorted(outcomes.items()):
        mismatches, errors, _ = zip(*found, strict=True)
        worst = max(found)
        lines.append(
            Check(*key, len(found), sum(mismatches), max(errors), worst[2] if any(worst[:2]) else "")
        )
    return Report(tuple(lines))


def _subject_cases(data: ArrayLike | None, rng: np.random.Generator) -> Iterator[Case]:
    from fastclust.diagnostics.subjects import other_cases, row_cases

    if data is None:
        for kind in _SUBJECT_KINDS:
            yield from row_cases(hostile(kind, _SUBJECT_ROWS, 5, FLOAT64, int(rng.integers(2**32))), kind)
        yield from other_cases(rng)
    else:
        X = checks.as_rows(data, "data")
        size = min(len(X), _SUBJECT_ROWS, max(4, 3000 // X.shape[1]))
        yield from row_cases(X[rng.choice(len(X), size, replace=False)], f"{size} rows of the data")


def _try(case: Case, backend: str) -> tuple[int, float, str]:
    """The number of mismatches, the worst relative error, and what to call the case."""
    try:
        with config(backend=backend):
            indices, distances = map(np.asarray, case.run(backend))
        expected = np.asarray(case.distances, FLOAT64)
        errors = np.maximum(np.abs(distances - expected) - case.slack, 0) / np.maximum(
            expected, SMALLEST_DIVISOR
        )
        n_wrong = np.sum(indices != case.indices) + np.sum(
            ~(errors <= (1e-4 if case.dtype == FLOAT32 else 1e-10))
        )
    except Exception as error:
        return 1, math.inf, f"{case.name}: {error!r}"
    return int(n_wrong), float(np.nan_to_num(errors, nan=math.inf).max(initial=0)), case.name


def _hostile_cases(rng: np.random.Generator) -> Iterator[Case]:
    seed = int(rng.integers(2**32))
    for dtype in (FLOAT32, FLOAT64):
        for kind in KINDS:
            for shape in _SHAPES:
                yield from _distance_cases(
                    hostile(kind, *shape, dtype, seed), f"{kind}, {shape[0]} x {shape[1]}"
                )
            rows = hostile(kind, *_WIDE_SHAPE, dtype, seed)
            yield _assignment(rows[-4:], rows[:_N_WIDE_CENTERS], "euclidean", f"{kind}, many centres")


def _sampled_cases(X: Array, rng: np.random.Generator) -> Iterator[Case]:
    checks.require_finite(data=X)
    size = min(len(X), max(4, math.isqrt(_MOST_REFERENCE_STEPS // (X.shape[1] + 10))))
    yield from _distance_cases(X[rng.choice(len(X), size, replace=False)], f"{size} rows of the data")


def _repeated(values: Any, axis: int = 0, size: int = _REPEATED_ROWS) -> Array:
    """The reference is slow, but its answer for repeated rows is its answer, repeated."""
    return np.take(values, np.arange(size), axis, mode="wrap")


def _assignment(X: Array, centers: Array, metric: str, name: str) -> Case:
    labels, distances = map(_repeated, reference.assign(X, centers, metric=metric))
    slack = 8 * float(np.finfo(X.dtype).eps) * METRICS[metric].on_directions
    return Case(
        "assign",
        X.dtype,
        name,
        lambda b: assign(_repeated(X), centers, metric=metric, backend=b),
        labels,
        distances,
        slack,
    )


def _distance_cases(X: Array, name: str) -> Iterator[Case]:
    for metric in ("euclidean", "sqeuclidean", "cosine"):
        yield from _cases_under(metric, X, f"{name}, {metric}")


def _cases_under(metric: str, X: Array, name: str) -> Iterator[Case]:
    assignment = _assignment(X, X[: 1 + len(X) // 3], metric, name)
    yield assignment

    def case(
        kernel: str, run: Callable[[dict[str, Any]], tuple[Any, Any]], indices: Any, distances: Any
    ) -> Case:
        return Case(
            kernel,
            X.dtype,
            name,
            lambda b: run({"metric": metric, "backend": b}),
            indices,
            distances,
            assignment.slack,
        )

    size = len(X) + 77
    rows = _repeated(X, size=size)
    matrix = _repeated(_repeated(reference.pairwise_distances(X, metric=metric), 0, size), 1, size)
    above = matrix[np.triu_indices(size, 1)]
    yield case("pairwise_distances", lambda how: ((), pairwise_distances(rows, **how)), (), matrix)
    yield case(
        "pairwise_distances", lambda how: ((), pairwise_distances(rows, condensed=True, **how)), (), above
    )
    distance, *pair = reference.diameter(X, metric=metric)
    yield case(
        "diameter", lambda how: ((found := diameter(_repeated(X), **how))[1:], found[0]), pair, distance
    )
    labels = [i % 4 - 1 for i in range(1, len(X) + 1)]
    widths = reference.cluster_diameters(X, labels, metric=metric)
    yield case("cluster_diameters", lambda how: ((), cluster_diameters(X, labels, **how)), (), widths)


def _edge_cases(seed: int) -> Iterator[Case]:
    def case(dmax: int, permute: str) -> Case:
        wanted = distribution(1.3, dmax, 20)
        expected = reference.powerlaw.edges([part.tolist() for part in wanted], permute=permute, rng=seed)[:2]
        run = lambda backend: (edges(wanted, permute=permute, rng=seed, backend=backend)[:2], ())  # noqa: E731
        return Case("powerlaw.edges", checks.INT32, f"degrees to {dmax}, {permute}", run, expected, ())

    yield from (case(dmax, permute) for dmax in (1, 40) for permute in ("both", "edges", "vertices", "none"))
    yield case(1000, "both")
