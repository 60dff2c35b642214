"""Checks at the public edge of the estimators: tables, labels, weights and parameters."""

from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_consistent_length,
    column_or_1d,
    validate_data,
)

from rulekit.errors import InputError, unknown_name

Floats = NDArray[np.float64]

_NUMBER_KINDS = {"boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"}


def is_nominal(values: pd.Series) -> bool:
    """Tell whether a column holds unordered levels: it has the category dtype, or holds text."""
    return pd.api.types.infer_dtype(values) not in _NUMBER_KINDS


def as_numbers(values: pd.Series) -> NDArray[np.float64]:
    """Return float64 with NaN for missing. A float32 0.7 becomes 0.7, not 0.699999988."""
    if values.dtype == np.float32:
        distinct, positions = np.unique(values.to_numpy(), return_inverse=True)
        return distinct.astype(str).astype(np.float64)[positions]
    return values.to_numpy(dtype=np.float64, na_value=np.nan)


def sorted_levels(levels: Iterable[Any]) -> list[Any]:
    """Return the levels in order, numbers before text."""
    return sorted(levels, key=lambda level: (isinstance(level, str), level))


def as_frame(X: Any) -> pd.DataFrame:
    """Return ``X`` with text column names, numbers as float64 and nominal columns as category.

    An array's columns are named ``x0``, ``x1`` and so on. Infinite values are refused.
    """
    if not isinstance(X, pd.DataFrame):
        cells = np.array(X, dtype=object) if isinstance(X, list) else X  # keeps numbers as numbers
        array = check_array(cells, dtype=None, ensure_all_finite=False)
        X = pd.DataFrame(array).add_prefix("x")
    if 0 in X.shape:
        raise InputError(f"The table has {len(X)} rows and {X.shape[1]} columns; it needs both.")
    X = named_frame(X)
    if X.columns.has_duplicates:
        raise InputError(f"Two columns are named {X.columns[X.columns.duplicated()][0]!r}.")
    kinds = X.dtypes.tolist()
    if all(isinstance(kind, np.dtype) and kind.char in "?bBhHiIlLqQd" for kind in kinds):
        numbers = X.to_numpy(np.float64, copy=True)  # at once, which is far quicker
        if not np.isinf(numbers).any():
            return pd.DataFrame(numbers, X.index, X.columns, copy=False)
    is_typed = all(isinstance(kind, pd.CategoricalDtype) or kind == np.float64 for kind in kinds)
    if is_typed and not np.isinf(X.select_dtypes(np.float64).to_numpy(np.float64)).any():
        return X.copy(deep=False)
    return pd.DataFrame({name: _typed(values) for name, values in X.items()}, index=X.index)


def named_frame(X: Any) -> pd.DataFrame:
    """Return ``X`` with the column names that ``as_frame`` gives. A DataFrame keeps its types."""
    if not isinstance(X, pd.DataFrame):
        return as_frame(X)
    return X if X.columns.inferred_type == "string" else X.rename(columns=str)


def checked_frame(estimator: BaseEstimator, X: Any, *, reset: bool) -> pd.DataFrame:
    """Return ``as_frame(X)``, recording its columns (``reset``) or checking them against fit's."""
    frame = as_frame(X)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    if reset:
        estimator.columns_ = frame.columns.tolist()
    if frame.columns.tolist() == estimator.columns_:
        return frame
    if isinstance(X, pd.DataFrame) and set(frame.columns) == set(estimator.columns_):
        # scikit-learn checks the order only of names that are text.
        return frame[estimator.columns_]
    return frame.set_axis(estimator.columns_, axis="columns")


def _typed(values: pd.Series) -> NDArray[np.float64] | pd.Categorical:
    if is_nominal(values):
        return pd.Categorical(values)
    numbers = as_numbers(values)
    if np.isinf(numbers).any():
        raise InputError(f"Column {values.name!r} holds infinity (inf). Make those cells missing.")
    return numbers


def checked_labels(
    estimator: BaseEstimator, frame: pd.DataFrame, y: Any, sample_weight: Any = None
) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.float64]]:
    """Return the sorted classes, each row's place among them, and each row's weight."""
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    check_consistent_length(frame, y)
    if missing := pd.isna(y).sum():
        raise InputError(f"The label is missing (NaN) in {missing} rows. Leave those rows out.")
    labels, classes = pd.factorize(y, sort=True)
    is_text = pd.api.types.infer_dtype(classes) == "string"
    check_classification_targets(labels if is_text else y)  # it sorts them, and text sorts slowly
    weights = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
    return classes.astype(y.dtype), labels, weights


def check_count(setting: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"`{setting}` is {value!r}. Give a whole number, {least} or more.")


def check_choice(setting: str, value: Any, choices: Collection[str]) -> None:
    if value not in choices:
        raise unknown_name(setting, str(value), choices)


def check_share(setting: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"`{setting}` is {value!r}. Give a fraction from 0 to 1.")
