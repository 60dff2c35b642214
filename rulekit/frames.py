"""The one shape that estimators work on: a DataFrame of float64 and category columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from rulekit.errors import InputError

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
    X = X.rename(columns=str)
    if X.columns.has_duplicates:
        raise InputError(f"Two columns are named {X.columns[X.columns.duplicated()][0]!r}.")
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
        estimator.columns_ = list(frame.columns)
    elif isinstance(X, pd.DataFrame) and set(frame.columns) == set(estimator.columns_):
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
