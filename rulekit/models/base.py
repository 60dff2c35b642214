"""What the classifiers share: distinct weighted rows, and libraries that may be absent."""

from abc import ABC, abstractmethod
from importlib import import_module
from types import ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rulekit._validation import Floats, checked_labels
from rulekit.errors import InputError


class Classifier(ClassifierMixin, BaseEstimator):
    """Predicts from its own ``predict_proba``."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class, or the first of those that tie."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]


class NumericClassifier(Classifier, ABC):
    """A classifier that sees only the distinct rows, and the weight of each class at each.

    So a weight of two is the same as a repeated row, and the order of the rows plays no part.
    Weights that average under one are scaled up to average one.
    """

    @abstractmethod
    def _fit(self, patterns: Floats, weights: Floats) -> None:
        """Learn from distinct rows in a shuffled order, and weights of shape (rows, classes)."""

    @abstractmethod
    def _probabilities(self, values: Floats) -> Floats: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        values = validate_data(self, X, dtype=np.float64)
        self.classes_, patterns, weights = labelled_patterns(self, values, y, sample_weight)
        self._fit(patterns, weights)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return a row for each of ``X``, and a column for each of ``classes_``."""
        check_is_fitted(self)
        return self._probabilities(validate_data(self, X, reset=False, dtype=np.float64, order="C"))


def labelled_patterns(
    estimator: BaseEstimator, values: Floats, y: Any, sample_weight: Any
) -> tuple[NDArray[Any], Floats, Floats]:
    """Return the classes that have weight, the distinct rows, and each class's weight at each."""
    classes, labels, weights = checked_labels(
        estimator, pd.DataFrame(values, copy=False), y, sample_weight
    )
    kept = weights > 0
    present, labels = np.unique(labels[kept], return_inverse=True)
    if len(present) < 2:
        raise InputError("The outcome has only one class. A classifier needs two or more.")
    return classes[present], *_patterns(values.compress(kept, axis=0), labels, weights[kept])


def _patterns(values: Floats, labels: NDArray[np.intp], weights: Floats) -> tuple[Floats, Floats]:
    """Merge equal rows of ``values``, which must be a copy in C order."""
    values += 0.0  # which turns -0.0 into 0.0
    as_bytes = values.view(np.dtype((np.void, values[0].nbytes))).ravel()
    ranked = as_bytes.argsort(kind="stable")  # np.unique is slower, and makes more copies
    ordered = values[ranked]
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    del ordered
    first = ranked[is_new]
    totals = np.zeros((len(first), labels.max() + 1))
    np.add.at(totals, (is_new.cumsum() - 1, labels[ranked]), weights[ranked])
    order = np.random.default_rng(0).permutation(len(first))
    return values[first[order]], totals[order] / min(1, totals.sum() / len(totals))


def studies_module(name: str, purpose: str) -> ModuleType:
    """Import a library of the ``studies`` extra, or say how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise InputError(
            f"{purpose} needs {name.partition('.')[0]}, which is not installed. "
            'Run: pip install "rulekit-ad[studies]"'
        ) from None
