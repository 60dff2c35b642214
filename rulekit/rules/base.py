"""What every rule learner shares as a scikit-learn classifier."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from rulekit._validation import checked_frame, checked_labels
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError
from rulekit.forest.binning import fit_bins
from rulekit.rules.model import RuleModel
from rulekit.rules.spans import spans_of
from rulekit.task.class_order import mild_to_severe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_REPEATED_ROWS = 1_000_000


class RuleEstimator(BaseEstimator):
    """An estimator that keeps a ``RuleModel`` as ``model_``, and shows, draws and saves it."""

    columns_: list[str]
    model_: RuleModel

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of what the rules add: see ``RuleModel.feature_importances_``."""
        return self._model().feature_importances_.reindex(self.columns_, fill_value=0).to_numpy()

    def to_frame(self) -> pd.DataFrame:
        """Return the rules as a table: see ``RuleModel.to_frame``."""
        return self._model().to_frame()

    def save(self, path: str | Path, codebook: Codebook | None = None, **about: Any) -> Path:
        """Write the model as JSON: see ``RuleModel.save``."""
        return self._model().save(path, codebook, **about)

    def plot(self, ax: "Axes | None" = None, codebook: Codebook | None = None) -> "Axes":
        """Draw each rule's weight, or a card's points, and return the Axes."""
        return self._model().plot(ax, codebook)

    def _model(self) -> RuleModel:
        check_is_fitted(self, "model_")
        return self.model_

    def __repr__(self, *args: Any, **kwargs: Any) -> str:
        call: str = super().__repr__(*args, **kwargs)
        return f"{call}\n{self.model_!r}" if hasattr(self, "model_") else call

    def _repr_html_(self) -> str:
        return self.model_._repr_html_() if hasattr(self, "model_") else self._repr_html_inner()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


class RuleClassifier(ClassifierMixin, RuleEstimator, ABC):
    """A classifier whose whole prediction is a ``RuleModel``. A subclass writes ``_learn``.

    ``X`` may hold missing values and categories, and ``y`` any labels. Fitting sets ``classes_``
    (sorted), ``positive_`` (the ill one), ``bins_`` (each column's cut points), ``model_`` and its
    ``rules_``.
    """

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
        frame, labels, given = self._training(X, y, sample_weight)
        rows, weights = as_repeats(given)
        self.bins_ = fit_bins(frame.iloc[rows])
        model = self._learn(frame, labels, np.bincount(rows, weights).astype(float))
        self.model_ = replace(model, spans=spans_of(frame, model.variables))
        self.rules_ = list(self.model_.rules)
        return self

    def _training(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[pd.DataFrame, NDArray[Any], NDArray[np.float64]]:
        """Set the classes, and return the rows of positive weight, with columns sorted by name."""
        frame = checked_frame(self, X, reset=True)
        classes, places, weights = checked_labels(self, frame, y, sample_weight)
        if not (present := weights > 0).all():
            frame, places, weights = frame[present], places[present], weights[present]
        self.classes_ = classes[np.flatnonzero(np.bincount(places))]
        if len(self.classes_) < 2:
            raise InputError(
                "The outcome has only one class. Rules need two or more to tell apart."
            )
        self.positive_ = positive_class(self.classes_.tolist(), y)
        return frame[sorted(frame.columns)], classes[places], weights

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


def positive_class(classes: Sequence[Any], y: Any = None) -> Any:
    """Return the ill class: the last of an ordered categorical ``y``, else as its words say.

    Where neither tells, it is the last of ``classes``.
    """
    if isinstance(dtype := getattr(y, "dtype", None), pd.CategoricalDtype) and dtype.ordered:
        return [label for label in dtype.categories.tolist() if label in list(classes)][-1]
    return (mild_to_severe(classes) or list(classes))[-1]


def as_repeats(weights: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return row numbers, and weights for them with a mean of one, that stand for ``weights``.

    Whole-number weights are repeated rows, up to a million in all. Others are relative.
    """
    rows = np.arange(len(weights))
    if (weights % 1 == 0).all() and weights.sum() <= _MOST_REPEATED_ROWS:
        return np.repeat(rows, weights.astype(int)), np.ones(int(weights.sum()))
    return rows, weights / weights.mean()


def as_evidence(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale weights to sum to Kish's effective sample size, or unequal ones make noise convince."""
    return weights * (weights.sum() / (weights @ weights))


def draw_seed(random_state: Any) -> int:
    """Return one seed from scikit-learn's ``random_state``: None, a number or a generator."""
    return int(check_random_state(random_state).randint(2**31 - 1))
