"""Choose, scale and weigh the columns to cluster on."""

import math
import numbers
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fastclust.estimators.base import plain
from fastclust.runtime import checks
from fastclust.runtime.checks import Array

_SCALERS = {"zscore": StandardScaler, "max": MaxAbsScaler, "minmax": MinMaxScaler, "robust": RobustScaler}
_UNSCALED = partial(StandardScaler, with_mean=False, with_std=False)
_KEEP_ZEROS = ("max", None)


class FeatureScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Put columns on one scale, then weigh them. Missing values stay missing.

    Parameters
    ----------
    method : {"zscore", "max", "minmax", "robust", None}
        scikit-learn's StandardScaler, MaxAbsScaler, MinMaxScaler or RobustScaler, or no scaling. Only "max"
        and None take sparse input.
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
        self.method, self.weights, self.ordinal = method, weights, ordinal

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn each kept column's offset and scale."""
        make = (
            _UNSCALED if self.method is None else _SCALERS[checks.as_choice(self.method, "method", _SCALERS)]
        )
        X = self._table(X, reset=True)
        names = list(getattr(X, "columns", []))
        weights = self._all_weights(names)
        self.columns_ = np.flatnonzero(weights)
        self.weights_, self._ranks = weights[self.columns_], self._all_ranks(names)
        values = self._numbers(X)
        self.units_ = np.ones(values.shape[1]) if self.method is None else _units(values, self.method)
        if (self.units_ != 1).any():
            values = _multiplied(values.copy(), 1 / self.units_)
        self.scaler_ = make(copy=False).set_output(transform="default").fit(values)
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns, scaled and weighed."""
        check_is_fitted(self)
        values = _multiplied(self._numbers(self._table(X, reset=False)).copy(), 1 / self.units_)
        return _multiplied(self.scaler_.transform(values), self.weights_)

    def inverse_transform(self, X: Any) -> Any:
        """Scaled rows, such as centres, in the units of the kept columns. Levels come back as ranks."""
        check_is_fitted(self)
        X = check_array(X, "csr", dtype=[np.float64, np.float32], ensure_all_finite="allow-nan", copy=True)
        if X.shape[1] != len(self.columns_):
            raise ValueError(f"X has {X.shape[1]} features, but FeatureScaler keeps {len(self.columns_)}")
        return _multiplied(self.scaler_.inverse_transform(_multiplied(X, 1 / self.weights_)), self.units_)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the kept columns."""
        return super().get_feature_names_out(input_features)[self.columns_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, self.method in _KEEP_ZEROS
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _table(self, X: Any, *, reset: bool) -> Any:
        """A frame, array or CSR matrix, whose columns may still hold text."""
        if hasattr(X, "tocsr") and (self.method not in _KEEP_ZEROS or self.ordinal):
            raise TypeError("X is sparse: to keep it so, method must be 'max' or None, with no ordinal")
        dtype = object if isinstance(X, list | tuple) else None
        options = {"accept_sparse": "csr", "dtype": dtype, "ensure_all_finite": False}
        return validate_data(self, plain(X), reset=reset, skip_check_array=hasattr(X, "columns"), **options)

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
            if (listed := checks.as_numbers(given, "weights")).shape != weights.shape:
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

    def _numbers(self, X: Any) -> Any:
        """The kept columns as floats. They may share memory with `X`."""
        if hasattr(X, "columns") or X.dtype.kind in "OUS" or self._ranks:
            X = np.array([self._column(X, position) for position in self.columns_.tolist()]).T
        elif len(self.columns_) < X.shape[1]:
            X = X[:, self.columns_]
        X = X.astype(checks.compute_dtype(X.dtype), copy=False)
        if not hasattr(X, "tocsr") and (infinite := np.isinf(X)).any():
            raise ValueError(f"X contains infinity in row {infinite.any(axis=1).argmax()}")
        return X

    def _column(self, X: Any, position: int) -> Array:
        name = X.columns[position] if hasattr(X, "columns") else position
        column = _safe_indexing(X, position, axis=1)
        values = np.asarray(column)
        if values.dtype.kind in "biuf" and position not in self._ranks:
            return values
        cells = column.to_numpy(object, na_value=None) if hasattr(column, "isna") else values
        ranks, converted = self._ranks.get(position), np.full(len(cells), np.nan)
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


def _units(X: Any, method: str) -> Array:
    """scikit-learn takes a column of tiny values for a constant, and squares huge ones."""
    if hasattr(X, "tocsr"):
        np.fmax.at(largest := np.zeros(X.shape[1]), X.indices, np.abs(X.data))
        spread = largest
    else:
        low, high = (extreme.reduce(X, initial=np.nan).astype(float) for extreme in (np.fmin, np.fmax))
        largest = np.maximum(high, -low)
        spread = largest if method == "max" else high / 2 - low / 2
    is_extreme = (largest > 1e15) | ((largest < 1) & (spread > 0) & (spread < 1e-3))
    return np.where(is_extreme, np.ldexp(1.0, np.frexp(largest)[1].clip(-1000, 1000)), 1.0)


def _multiplied(X: Any, factors: Array) -> Any:
    """Multiply the columns of an array or CSR matrix in place."""
    if hasattr(X, "tocsr"):
        X.data *= factors[X.indices]
    elif (factors != 1).any():
        X *= factors
    return X
