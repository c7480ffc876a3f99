"""Turn what users pass into contiguous arrays and plain numbers, or say what is wrong with it.

Finiteness is not checked here. Kernels notice a bad value during their first pass, and the driver
then calls `explain_failure` to find it.
"""

import numbers
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastclust.runtime.integers import signed, unrounded

Array = NDArray[Any]
Seed = int | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None

FLOAT32, FLOAT64, INT32 = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int32)
_SCAN_SIZE = 2**20  # values that `require_finite` tests at once, which bounds its temporary array


def as_rows(data: ArrayLike, name: str, *, allow_empty: bool = False) -> Array:
    """A read-only, C-contiguous float matrix, copied only if `data` is not one already."""
    array = as_numbers(data, name)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be 2-dimensional (rows by features), got shape {array.shape}; "
            "use reshape(-1, 1) for one feature, or reshape(1, -1) for one row"
        )
    if array.shape[1] == 0 or (len(array) == 0 and not allow_empty):
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    array = np.ascontiguousarray(array, compute_dtype(array.dtype))
    return read_only(array if array.flags.aligned else array.copy())


class Csr(NamedTuple):
    """A sparse matrix by rows, with sorted features and no duplicates."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]

    @property
    def dtype(self) -> np.dtype:
        return self.data.dtype

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.data, self.indices, self.indptr), shape=self.shape)


def as_matrix(data: Any, name: str, *, allow_empty: bool = False) -> Array | Csr:
    """`as_rows`, or a `Csr` for any of SciPy's sparse formats."""
    if not hasattr(data, "tocsr"):
        return as_rows(data, name, allow_empty=allow_empty)
    return as_csr(data, name, allow_empty=allow_empty)


def as_csr(data: Any, name: str, *, allow_empty: bool = True) -> Csr:
    """A `Csr` from sparse or dense rows."""
    if not hasattr(data, "tocsr"):
        from scipy.sparse import csr_array

        data = csr_array(as_rows(data, name, allow_empty=allow_empty))
    # A dense array of at most one item gives the same errors about shape and dtype as dense input would.
    placeholder = np.empty([min(size, 1) for size in data.shape], data.dtype)
    as_rows(placeholder, name, allow_empty=allow_empty)
    matrix = data.astype(compute_dtype(data.dtype), copy=False).tocsr()
    # The format check may modify its matrix, so it gets a new one that shares the user's arrays.
    matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
    try:
        matrix.check_format()
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    index_dtype = np.int32 if matrix.shape[1] < 2**31 else np.int64
    parts = matrix.data, matrix.indices.astype(index_dtype, copy=False), matrix.indptr.astype(np.int64)
    values, indices, indptr = (read_only(np.ascontiguousarray(part)) for part in parts)
    return Csr(values, indices, indptr, (int(matrix.shape[0]), int(matrix.shape[1])))


def compute_dtype(dtype: np.dtype) -> np.dtype:
    """float32 if it holds every value of `dtype` exactly, else float64."""
    widest_exact = 4 if dtype.kind == "f" else 2
    return FLOAT32 if dtype.itemsize <= widest_exact else FLOAT64


def as_numbers(data: ArrayLike, name: str) -> Array:
    """`data` as an array of real numbers, of any shape."""
    if type(data) is not np.ndarray:
        if hasattr(data, "tocsr"):
            raise TypeError(f"{name} is a sparse matrix, but dense data is required here")
        if hasattr(data, "filled") and np.ma.is_masked(data):
            data = np.ma.asarray(data, FLOAT64).filled(np.nan)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length") from error
    if array.dtype.kind == "O":
        return _convert_objects(array, name)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got dtype {array.dtype}")
    return array


def _convert_objects(array: Array, name: str) -> Array:
    with suppress(TypeError, ValueError, OverflowError):
        return array.astype(FLOAT64)
    # Convert again, row by row, so that the error can name the row.
    converted = np.empty(array.shape)
    for row, values in enumerate(np.atleast_1d(array)):
        try:
            np.atleast_1d(converted)[row] = values
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"{name} has a missing or non-numeric value in row {row}: {error}") from None
    return converted


def read_only(array: Array) -> Array:
    """A read-only view. Kernels take all inputs read-only, or numba would compile them twice."""
    view = array.view()
    view.setflags(write=False)
    return view


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    """One finite, non-negative float64 weight per row, not all zero; or None."""
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}")
    weights = np.full(n_rows, weights, FLOAT64)
    require_finite(sample_weight=weights)
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative in row {np.argmax(weights < 0)}")
    if not weights.any():
        raise ValueError("sample_weight must have at least one weight above zero")
    return weights


def as_labels(labels: ArrayLike, n_rows: int) -> Array:
    """One integer per row, -1 being noise."""
    array = as_numbers(labels, "labels")
    if array.shape != (n_rows,):
        raise ValueError(f"labels must have shape ({n_rows},), got {array.shape}")
    if array.dtype.kind == "f":
        require_finite(labels=array)
        fractional = array != np.floor(array)
        if fractional.any():
            raise ValueError(f"labels must be integers, but row {fractional.argmax()} is not")
        exact = unrounded(labels, array)
        if exact is not array:
            array = signed(exact) if exact.min() >= -1 else exact
    if n_rows and array.min() < -1:
        raise ValueError(f"labels must be -1 (noise) or more, but row {np.argmax(array < -1)} is not")
    return array


def as_output(out: object, name: str, shape: tuple[int, ...], dtype: DTypeLike, *inputs: Array) -> Array:
    """`out`, checked to have the shape, dtype and layout that a kernel writes, and to overlap no input."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array, got {type(out).__name__}")
    if out.shape != shape or out.dtype != dtype:
        raise ValueError(f"{name} must be {np.dtype(dtype)} of shape {shape}, got {out.dtype} {out.shape}")
    if not out.flags.carray:
        raise ValueError(f"{name} must be writable, aligned and C-contiguous")
    if any(np.may_share_memory(out, other) for other in inputs):
        raise ValueError(f"{name} must not share memory with another argument")
    return out


def float_dtype(out: object, default: np.dtype) -> np.dtype:
    """The dtype of `out` if kernels can write distances in it, else the default."""
    return out.dtype if isinstance(out, np.ndarray) and out.dtype in (FLOAT32, FLOAT64) else default


def as_count(value: object, name: str) -> int:
    """A positive integer."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if int(value) < 1:
        raise ValueError(f"{name} must be at least 1, got {value}")
    return int(value)


def as_cluster_count(value: object, n_rows: int) -> int:
    """A number of clusters that `n_rows` can fill."""
    count = as_count(value, "n_clusters")
    if count > n_rows:
        raise ValueError(f"n_clusters={count} is more than the rows of X (n_samples={n_rows})")
    return count


def as_real(value: object, name: str, *, at_least: float = 0) -> float:
    """A number, not NaN, of `at_least` or more."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not float(value) >= at_least:
        raise ValueError(f"{name} must be at least {at_least}, got {value}")
    return float(value)


def as_choice(value: object, name: str, choices: Collection[str]) -> str:
    """One of the strings in `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def as_generator(rng: Seed) -> np.random.Generator:
    """A random generator, from any value of `rng` that Scientific Python's SPEC 7 allows."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a seed, a Generator or None: {error}") from None


def require_same_features(X: Array | Csr, other: Array | Csr, name: str) -> None:
    """Refuse two matrices of different widths."""
    if X.shape[1] != other.shape[1]:
        raise ValueError(f"X has {X.shape[1]} features, but {name} has {other.shape[1]}")


def require_finite(**arrays: Array | Csr) -> None:
    """Refuse NaN and infinity, naming the argument and the first row that has one."""
    for name, given in arrays.items():
        array = given.data if isinstance(given, Csr) else given
        if array.dtype.kind != "f":
            continue
        step = max(1, _SCAN_SIZE * len(array) // max(1, array.size))
        for start in range(0, len(array), step):
            finite = np.isfinite(array[start : start + step])
            if not finite.all():
                row = start + np.argwhere(~finite)[0, 0]
                if isinstance(given, Csr):
                    row = given.indptr.searchsorted(row, "right") - 1
                raise ValueError(f"{name} contains NaN, infinity or a missing value in row {row}")


def explain_failure(**arrays: Array | Csr) -> NoReturn:
    """Raise the reason why a kernel reported an invalid distance: a non-finite value, or else the scale."""
    require_finite(**arrays)
    raise ValueError(
        f"the distances of {' and '.join(arrays)} overflow or underflow: rescale the data, "
        "or convert float32 to float64"
    )
