"""What all the estimators do with their arguments."""

import functools
import numbers
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fastclust.metrics.identifiers import as_exact_matrix
from fastclust.metrics.table import MetricName, find_metric
from fastclust.runtime import checks, items

Method = TypeVar("Method", bound=Callable[..., Any])


def undone_on_error(fit: Method) -> Method:
    """Decorate a fitting method, so that an error leaves the estimator as it was.

    Otherwise the features of the new rows would be recorded beside the model of the old ones.
    """

    @functools.wraps(fit)
    def guarded(estimator: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(estimator))
        try:
            return fit(estimator, *args, **kwargs)
        except BaseException:
            vars(estimator).clear()
            vars(estimator).update(before)
            raise

    return cast(Method, guarded)


def validated(estimator: BaseEstimator, X: Any, *, reset: bool, metric: MetricName = "euclidean") -> Any:
    """Check `X`. Record its features if `reset`, or else compare them. Sets and strings have no features."""
    if not reset:
        check_is_fitted(estimator)
    entry = find_metric(metric)
    if entry.items == "strings" or (entry.items == "sets" and items.holds_sets(X)):
        return X
    if is_plain_array(X) and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == getattr(estimator, "n_features_in_", None):
            return as_exact_matrix(X, "X") if entry.takes_identifiers else checks.as_rows(X, "X")
    # Kernels find bad values at no cost, and the error then names the row.
    options = {"accept_sparse": True, "dtype": "numeric", "ensure_all_finite": False}
    checked = validate_data(estimator, without_array_subclass(X), reset=reset, **options)
    if hasattr(checked, "tocsr"):
        return checked
    return as_exact_matrix(X, "X") if entry.takes_identifiers else checks.as_rows(checked, "X")


def is_plain_array(X: Any) -> bool:
    """Whether `X` can skip scikit-learn's validation, which takes longer than labelling a small batch."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"


def without_array_subclass(X: Any) -> Any:
    """Convert the two kinds of array that scikit-learn mishandles.

    It would read the values under a mask, which are missing, and refuse a `numpy.matrix`.
    """
    return checks.as_numbers(X, "X") if isinstance(X, np.ma.MaskedArray | np.matrix) else X


def generator_from(random_state: Any) -> np.random.Generator:
    """A Generator for scikit-learn's `random_state`."""
    if isinstance(random_state, numbers.Integral | np.random.Generator):
        return checks.as_generator(random_state)  # type: ignore[arg-type]
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))
