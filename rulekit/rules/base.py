"""What every rule learner shares as a scikit-learn classifier."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from rulekit._validation import checked_frame, checked_labels
from rulekit.errors import InputError
from rulekit.forest.binning import fit_bins
from rulekit.rules.model import RuleModel

_MOST_REPEATED_ROWS = 1_000_000


class RuleClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose whole prediction is a ``RuleModel``. A subclass writes ``_learn``.

    ``X`` may hold missing values and categories, and ``y`` any labels. Fitting sets ``classes_``
    (sorted), ``bins_`` (each column's cut points), ``model_`` and its ``rules_``.
    """

    columns_: list[str]

    @abstractmethod
    def _learn(self, X: pd.DataFrame, y: NDArray[Any], weights: NDArray[np.float64]) -> RuleModel:
        """Check the settings and return the model. ``classes_`` and ``bins_`` are already set.

        ``X`` is as ``as_frame`` gives it, with its columns, like ``bins_``, sorted by name.
        ``y`` holds the caller's labels, and every weight is positive.
        """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the rules. Whole-number weights count as repeated rows, and zero as an absent one.

        Any other weights are relative, so their scale does not matter.
        """
        frame = checked_frame(self, X, reset=True)
        classes, places, weights = checked_labels(self, frame, y, sample_weight)
        present = weights > 0
        frame, labels = frame.loc[present, sorted(frame.columns)], classes[places[present]]
        self.classes_ = classes[np.unique(places[present])]
        if len(self.classes_) < 2:
            raise InputError(
                "The outcome has only one class. Rules need two or more to tell apart."
            )
        rows, weights_of_rows = as_repeats(weights[present])
        self.bins_ = fit_bins(frame.iloc[rows])
        self.model_ = self._learn(frame, labels, np.bincount(rows, weights_of_rows).astype(float))
        self.rules_ = list(self.model_.rules)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return (people, classes) in the order of ``classes_``, however much is missing."""
        check_is_fitted(self, "model_")
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            self.model_.require(X.columns)
        return self.model_.predict_proba(checked_frame(self, X, reset=False))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each person's most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def to_frame(self) -> pd.DataFrame:
        """Return the rules as a table: see ``RuleModel.to_frame``."""
        check_is_fitted(self, "model_")
        return self.model_.to_frame()

    def _repr_html_(self) -> str:
        return self.model_._repr_html_() if hasattr(self, "model_") else self._repr_html_inner()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


def as_repeats(weights: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return row numbers, and weights for them with a mean of one, that stand for ``weights``.

    Whole-number weights are repeated rows, up to a million in all. Others are relative.
    """
    rows = np.arange(len(weights))
    if (weights % 1 == 0).all() and weights.sum() <= _MOST_REPEATED_ROWS:
        return np.repeat(rows, weights.astype(int)), np.ones(int(weights.sum()))
    return rows, weights / weights.mean()


def draw_seed(random_state: Any) -> int:
    """Return one seed from scikit-learn's ``random_state``: None, a number or a generator."""
    return int(check_random_state(random_state).randint(2**31 - 1))
