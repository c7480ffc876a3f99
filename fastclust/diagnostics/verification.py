"""Check each backend's kernels against the plain Python reference."""

import math
from collections import defaultdict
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
_WIDE_SHAPE = (400, 70)
_N_WIDE_CENTERS = 320  # with that many features, enough for the int8 screen
_REPEATED_ROWS = 1200  # enough for threads, pruning and dot products
_SUBJECT_KINDS = ("noise", "ties", "offset")
_SUBJECT_ROWS = 40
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


class _Outcome(NamedTuple):
    """The result of one case on one backend. Worse outcomes compare as greater."""

    mismatches: int
    worst_error: float  # relative
    case_name: str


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
        for check in self.checks:
            *leading_columns, worst_error, worst_case = check
            lines.append(line(*leading_columns, f"{worst_error:.1e}", worst_case).rstrip())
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
    if backend is None:
        backends = [name for name in available_backends() if name != "reference"]
    else:
        backends = [backend]
    for name in backends:
        load_backend(name)
    generator = checks.as_generator(rng)
    if data is None:
        distance_cases = _hostile_cases(generator)
    else:
        distance_cases = _sampled_cases(checks.as_rows(data, "data"), generator)
    outcomes: dict[tuple[str, str, str], list[_Outcome]] = defaultdict(list)
    for case in [*distance_cases, *_edge_cases(int(generator.integers(2**32)))]:
        for name in backends:
            outcomes[name, case.kernel, case.dtype.name].append(_try(case, name))
    if "numba" in backends:
        for case in _subject_cases(data, generator):
            outcomes["numba", case.kernel, case.dtype.name].append(_try(case, "numba"))
    return Report(tuple(_summarize(*key, outcomes[key]) for key in sorted(outcomes)))


def _summarize(backend: str, kernel: str, dtype: str, outcomes: list[_Outcome]) -> Check:
    mismatches = sum(outcome.mismatches for outcome in outcomes)
    worst_error = max(outcome.worst_error for outcome in outcomes)
    worst_case = max(outcomes).case_name if mismatches or worst_error else ""
    return Check(backend, kernel, dtype, len(outcomes), mismatches, worst_error, worst_case)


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


def _try(case: Case, backend: str) -> _Outcome:
    """Run a case and compare its results. An exception counts as one mismatch."""
    try:
        with config(backend=backend):
            indices, distances = map(np.asarray, case.run(backend))
        expected = np.asarray(case.distances, FLOAT64)
        absolute_errors = np.maximum(np.abs(distances - expected) - case.absolute_tolerance, 0)
        errors = absolute_errors / np.maximum(expected, SMALLEST_DIVISOR)
        tolerance = 1e-4 if case.dtype == FLOAT32 else 1e-10
        is_close = errors <= tolerance  # false for NaN
        n_wrong = np.sum(indices != case.indices) + np.sum(~is_close)
    except Exception as error:
        return _Outcome(1, math.inf, f"{case.name}: {error!r}")
    worst_error = float(np.nan_to_num(errors, nan=math.inf).max(initial=0))
    return _Outcome(int(n_wrong), worst_error, case.name)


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
    """Repeat `values` up to `size`, to make a large input or its answer from a small one.

    The reference is too slow for large inputs, but repeating rows only repeats their answers.
    """
    return np.take(values, np.arange(size), axis, mode="wrap")


def _assignment(X: Array, centers: Array, metric: str, name: str) -> Case:
    labels, distances = map(_repeated, reference.assign(X, centers, metric=metric))
    slack = 8 * float(np.finfo(X.dtype).eps) * METRICS[metric].on_directions
    return Case(
        "assign",
        X.dtype,
        name,
        lambda backend: assign(_repeated(X), centers, metric=metric, backend=backend),
        labels,
        distances,
        slack,
    )


def _distance_cases(X: Array, name: str) -> Iterator[Case]:
    for metric in dict.fromkeys(entry.name for entry in METRICS.values() if entry.has_mean):
        yield from _cases_under(metric, X, f"{name}, {metric}")


def _cases_under(metric: str, X: Array, name: str) -> Iterator[Case]:
    assignment = _assignment(X, X[: 1 + len(X) // 3], metric, name)
    yield assignment

    def case(kernel: str, run: Callable[[str], tuple[Any, Any]], indices: Any, distances: Any) -> Case:
        return Case(kernel, X.dtype, name, run, indices, distances, assignment.absolute_tolerance)

    size = len(X) + 77
    rows = _repeated(X, size=size)
    labels = [i % 4 - 1 for i in range(1, len(X) + 1)]  # three clusters, and noise

    def run_square(backend: str) -> tuple[Any, Any]:
        return (), pairwise_distances(rows, metric=metric, backend=backend)

    def run_condensed(backend: str) -> tuple[Any, Any]:
        return (), pairwise_distances(rows, condensed=True, metric=metric, backend=backend)

    def run_diameter(backend: str) -> tuple[Any, Any]:
        distance, *pair = diameter(_repeated(X), metric=metric, backend=backend)
        return pair, distance

    def run_cluster_diameters(backend: str) -> tuple[Any, Any]:
        return (), cluster_diameters(X, labels, metric=metric, backend=backend)

    matrix = reference.pairwise_distances(X, metric=metric)
    square = _repeated(_repeated(matrix, axis=0, size=size), axis=1, size=size)
    yield case("pairwise_distances", run_square, (), square)
    yield case("pairwise_distances", run_condensed, (), square[np.triu_indices(size, 1)])
    distance, *pair = reference.diameter(X, metric=metric)
    yield case("diameter", run_diameter, pair, distance)
    diameters = reference.cluster_diameters(X, labels, metric=metric)
    yield case("cluster_diameters", run_cluster_diameters, (), diameters)


def _edge_cases(seed: int) -> Iterator[Case]:
    def case(dmax: int, permute: str) -> Case:
        wanted = distribution(1.3, dmax, 20)
        expected = reference.powerlaw.edges([part.tolist() for part in wanted], permute=permute, rng=seed)[:2]

        def run(backend: str) -> tuple[Any, Any]:
            return edges(wanted, permute=permute, rng=seed, backend=backend)[:2], ()

        return Case("powerlaw.edges", checks.INT32, f"degrees to {dmax}, {permute}", run, expected, ())

    yield from (case(dmax, permute) for dmax in (1, 40) for permute in ("both", "edges", "vertices", "none"))
    yield case(1000, "both")
