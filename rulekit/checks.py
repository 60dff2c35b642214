"""What an estimator is given besides its table, checked once: labels, weights and settings."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_consistent_length, column_or_1d

from rulekit.errors import InputError, unknown_name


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
        raise InputError(f"{setting} is {value!r}. Give a whole number, {least} or more.")


def check_choice(setting: str, value: Any, choices: Collection[str]) -> None:
    if value not in choices:
        raise unknown_name(setting, str(value), choices)


def check_share(setting: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{setting} is {value!r}. Give a fraction from 0 to 1.")
