"""Choose, scale and weigh the columns to cluster on."""

import math
import numbers
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fastclust.estimators.base import is_plain_array, undone_on_error, without_array_subclass
from fastclust.estimators.columns import (
    column_bounds,
    flat_columns,
    in_fortran_order,
    is_narrow,
    is_rounding,
    multiply_columns,
    refuse_infinity,
    row_blocks,
    units_for,
)
from fastclust.runtime import checks
from fastclust.runtime.checks import Array
from fastclust.runtime.threads import map_items

_SCALERS = {"zscore": StandardScaler, "max": MaxAbsScaler, "minmax": MinMaxScaler, "robust": RobustScaler}
_UNSCALED = partial(StandardScaler, with_mean=False, with_std=False)
_SPARSE_METHODS = ("max", None)


class FeatureScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Put columns on one scale, then weigh them. Missing values stay missing.

    Parameters
    ----------
    method : {"zscore", "max", "minmax", "robust", None}
        scikit-learn's StandardScaler, MaxAbsScaler, MinMaxScaler or RobustScaler, or no scaling. Only "max"
        and None take sparse input. A column that is constant but for rounding is not stretched.
    weights : mapping or sequence, optional
        Multiplies the scaled columns: by column name or position, or one weight for each column. A column
        of weight 0, or absent from the mapping, is dropped unread. The rest keep their order.
    ordinal : mapping, optional
        By column name or position, the column's levels in order. They become 0, 1, 2 and so on.

    Attributes
    ----------
    columns_, weights_ : array
        The positions and weights of the columns that are kept.
    units_ : array
        What `scaler_` sees each kept column divided by: 1, or a power of two for extreme magnitudes.
    scaler_ : the fitted scikit-learn scaler
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import fastclust as fc
    >>> shirts = [["tee", 10, "small"], ["polo", 20, "large"], ["dress", 40, "medium"]]
    >>> sizes = {2: ["small", "medium", "large"]}
    >>> fc.FeatureScaler("max", weights={1: 2, 2: 1}, ordinal=sizes).fit_transform(shirts).tolist()
    [[0.5, 0.0], [1.0, 1.0], [2.0, 0.5]]
    """

    def __init__(
        self,
        method: str | None = "zscore",
        weights: Mapping[Any, float] | Sequence[float] | None = None,
        ordinal: Mapping[Any, Sequence[Any]] | None = None,
    ) -> None:
        self.method = method
        self.weights = weights
        self.ordinal = ordinal

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn each kept column's offset and scale."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """`fit`, then `transform`, reading `X` once."""
        return self._scaled(*self._fit(X))

    def transform(self, X: Any) -> Any:
        """The kept columns, scaled and weighed."""
        check_is_fitted(self)
        values = self._kept_columns(self._as_table(X, reset=False))
        refuse_infinity(values)
        return self._scaled(values, values)

    def inverse_transform(self, X: Any) -> Any:
        """Scaled rows, such as centres, in the units of the kept columns. Levels come back as ranks."""
        check_is_fitted(self)
        X = check_array(X, "csr", dtype=[np.float64, np.float32], ensure_all_finite="allow-nan", copy=True)
        if X.shape[1] != len(self.columns_):
            raise ValueError(f"X has {X.shape[1]} features, but FeatureScaler keeps {len(self.columns_)}")
        unweighted = multiply_columns(X, 1 / self.weights_)
        return multiply_columns(self.scaler_.inverse_transform(unweighted), self.units_)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the kept columns."""
        return super().get_feature_names_out(input_features)[self.columns_]

    def __getstate__(self) -> dict[str, Any]:
        """The scaler is stored as its method and its attributes, so that a pickle names no other class."""
        state = dict(super().__getstate__())
        if "scaler_" in state:
            method = next(name for name, kind in _SCALERS.items() if type(self.scaler_) is kind)
            state["scaler_"] = method, vars(self.scaler_)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        stored = state.get("scaler_")
        if isinstance(stored, tuple):  # version 0.1.0 stored the scaler itself
            method, attributes = stored
            self.scaler_ = _SCALERS[method]()
            vars(self.scaler_).update(attributes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self.method in _SPARSE_METHODS
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @undone_on_error
    def _fit(self, X: Any) -> tuple[Any, Any]:
        """Returns the kept columns twice: in the layout that is quickest to read, and as they came."""
        method = None if self.method is None else checks.as_choice(self.method, "method", _SCALERS)
        X = self._as_table(X, reset=True)
        names = list(getattr(X, "columns", []))
        weights = self._all_weights(names)
        self.columns_ = weights.nonzero()[0]
        self.weights_ = weights[self.columns_]
        self._ranks = self._all_ranks(names)
        given = self._kept_columns(X)
        values = in_fortran_order(given, copy=False) if is_narrow(given) else given
        low, high = column_bounds(values)
        if np.isinf([low, high]).any():
            refuse_infinity(values)
        self.units_ = np.ones(len(low)) if method is None else units_for(low, high, method)
        if method == "robust":
            _fit_units_to_quartiles(self.units_, values)
        make_scaler = _SCALERS[method] if method else _UNSCALED
        scaler = make_scaler(copy=False).set_output(transform="default")
        with _without_checks():
            is_extreme = (self.units_ != 1).any()
            self.scaler_ = scaler.fit(
                multiply_columns(values.copy(), 1 / self.units_) if is_extreme else values
            )
        if method in ("zscore", "minmax", "robust"):
            self._ignore_rounding(low / self.units_, high / self.units_, values.dtype == np.float32)
        return values, given

    def _ignore_rounding(self, low: Array, high: Array, in_float32: bool) -> None:
        """Divide a column that varies only by rounding by its size, or by 1, so that it stays flat."""
        scaler = self.scaler_
        is_flat, widths = flat_columns(low, high, in_float32)
        if self.method == "minmax":
            scaler.scale_[is_flat] = 1 / widths
            scaler.min_[is_flat] = -scaler.data_min_[is_flat] * scaler.scale_[is_flat]
            return
        if self.method == "robust":  # the middle half may be flat where the whole column is not
            scaler.scale_[is_rounding(scaler.scale_, scaler.center_, in_float32)] = 1
        scaler.scale_[is_flat] = widths

    def _scaled(self, values: Any, like: Any) -> Any:
        """A scaled and weighted copy of `values`, in the memory layout of `like`."""

        def scale(part: Any) -> Any:
            with _without_checks():
                return multiply_columns(
                    self.scaler_.transform(multiply_columns(part, 1 / self.units_)), self.weights_
                )

        def fill(block: slice) -> None:
            if is_narrow(out) and not out.flags.fortran:
                out[block] = scale(in_fortran_order(values[block], copy=True))
            else:
                out[block] = values[block]
                out[block] = scale(out[block])  # NumPy skips the copy if that worked in place

        if hasattr(values, "tocsr"):
            return scale(values.copy())
        out = np.empty_like(like, subok=False)
        map_items(fill, row_blocks(values))
        return out

    def _as_table(self, X: Any, *, reset: bool) -> Any:
        """A frame, array or CSR matrix, whose columns may still hold text."""
        if hasattr(X, "tocsr") and (self.method not in _SPARSE_METHODS or self.ordinal):
            raise TypeError("X is sparse: to keep it so, method must be 'max' or None, with no ordinal")
        is_table = hasattr(X, "columns") or is_plain_array(X)
        dtype = object if isinstance(X, list | tuple) else None
        options = {"accept_sparse": "csr", "dtype": dtype, "ensure_all_finite": False}
        return validate_data(
            self, without_array_subclass(X), reset=reset, skip_check_array=is_table, **options
        )

    def _position(self, key: Any, names: list[Any], argument: str) -> int:
        if key in names:
            return names.index(key)
        if isinstance(key, numbers.Integral) and 0 <= int(key) < self.n_features_in_:
            return int(key)
        known = ", ".join(map(str, names)) or f"0 to {self.n_features_in_ - 1}"
        raise ValueError(f"{argument} names the column {key!r}, but those of X are {known}")

    def _all_weights(self, names: list[Any]) -> Array:
        given: Any = self.weights
        weights = np.ones(self.n_features_in_)
        if hasattr(given, "items"):
            weights[:] = 0
            for key, weight in given.items():
                weights[self._position(key, names, "weights")] = checks.as_real(weight, f"weights[{key!r}]")
        elif given is not None:
            listed = checks.as_numbers(given, "weights")
            if listed.shape != weights.shape:
                raise ValueError(f"weights must have shape {weights.shape}, got {listed.shape}")
            weights[:] = listed
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise ValueError("weights must be finite, not negative, and not all zero")
        return weights

    def _all_ranks(self, names: list[Any]) -> dict[int, dict[Any, int]]:
        if not isinstance(self.ordinal, Mapping | None):
            raise TypeError("ordinal must map columns to their levels")
        ranks = {}
        for key, levels in (self.ordinal or {}).items():
            if isinstance(levels, str | set | frozenset) or len(set(levels)) != len(levels):
                raise ValueError(f"ordinal[{key!r}] must list distinct levels, in order")
            ranks[self._position(key, names, "ordinal")] = {level: rank for rank, level in enumerate(levels)}
        return ranks

    def _kept_columns(self, X: Any) -> Any:
        """The kept columns as floats. They may share memory with `X`."""
        if not self._ranks and hasattr(X, "iloc") and all(map(_is_numeric, X.dtypes)):
            X = X.to_numpy() if len(self.columns_) == X.shape[1] else X.iloc[:, self.columns_].to_numpy()
        elif hasattr(X, "columns") or X.dtype.kind in "OUS" or self._ranks:
            X = np.array([self._column_as_numbers(X, position) for position in self.columns_.tolist()]).T
        elif len(self.columns_) < X.shape[1]:
            X = X[:, self.columns_]
        if not X.shape[0]:
            raise ValueError(f"X is empty: its shape is {X.shape}")
        return X.astype(checks.compute_dtype(X.dtype), copy=False)

    def _column_as_numbers(self, X: Any, position: int) -> Array:
        """One column, with its levels replaced by their ranks and its missing values by NaN."""
        name = X.columns[position] if hasattr(X, "columns") else position
        column = _safe_indexing(X, position, axis=1)
        values = np.asarray(column)
        if values.dtype.kind in "biuf" and position not in self._ranks:
            return values
        cells = column.to_numpy(object, na_value=None) if hasattr(column, "isna") else values
        ranks = self._ranks.get(position)
        converted = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells.tolist()):
            if cell is None or (isinstance(cell, float) and math.isnan(cell)):
                continue
            try:
                converted[row] = float(cell) if ranks is None else ranks[cell]
            except (KeyError, ValueError):
                raise ValueError(
                    f"X has {cell!r} in row {row} of column {name!r}: list it among the column's levels in "
                    "ordinal, or drop the column through weights"
                ) from None
            except TypeError as error:
                raise TypeError(f"X has {cell!r} in row {row} of column {name!r}: {error}") from None
        return converted


def _fit_units_to_quartiles(units: Array, values: Array) -> None:
    """Take extreme units from the quartiles, or one huge value would make the rest look constant."""
    for column in np.flatnonzero(units != 1):
        low, high = np.nanquantile(values[:, [column]].astype(float) / 2, [0.25, 0.75], axis=0) * 2
        if high > low:
            units[column] = units_for(low, high, "robust")[0]


def _without_checks() -> Any:
    """A context in which scikit-learn skips the checks that were already made here."""
    return config_context(assume_finite=True, skip_parameter_validation=True)


def _is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"
