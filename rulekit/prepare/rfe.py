"""Recursive feature elimination (Guyon et al., 2002) of whole variables.

scikit-learn's RFE would remove a nominal variable's indicators one at a time, and could not refit
the imputation inside each fold.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags

from rulekit._validation import check_count, check_share, checked_frame, checked_labels
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError
from rulekit.prepare.base import ColumnSelector
from rulekit.prepare.encode import Encoder
from rulekit.prepare.impute import Imputer

Rows = NDArray[np.intp]


class RfeSelector(ColumnSelector):
    """Refit a classifier again and again, each time without its weakest variables.

    The classifier sees imputed, encoded and standardised columns. A variable's strength is the sum
    over its columns of ``feature_importances_``, or of squared ``coef_``.

    Parameters
    ----------
    estimator : classifier
        A classifier that has one of those two once fitted. It is cloned.
    n_features : int, optional
        How many variables to keep. None takes the number with the best mean score in cross-
        validation, the smallest if tied, with the elimination redone in each fold.
    step : float
        The share of the remaining variables removed each time, and at least one.
    cv : int or splitter
        A number of stratified folds, or a scikit-learn splitter, which gets ``fit``'s groups.
    scoring : str or callable
        A scikit-learn scorer or its name.
    n_jobs : int, optional
        The number of threads, which never changes the result.
    codebook : mapping of str to Variable, optional
        Gives each column's kind, as ``cohort.codebook`` does. Otherwise it is inferred.

    Attributes
    ----------
    selected_ : list of str
        The kept columns.
    dropped_ : dict
        Why each other column went.
    scores_ : dict
        The mean score for each number of variables. Empty if ``n_features`` is given.
    stages_ : Series
        How many of the successive fits each variable took part in.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["tau", "height", "pulse"])
    >>> y = np.where(X["tau"] > 0, "AD", "NC")
    >>> from sklearn.linear_model import LogisticRegression
    >>> RfeSelector(LogisticRegression(), n_features=1).fit(X, y).selected_
    ['tau']
    """

    def __init__(
        self,
        estimator: Any,
        n_features: int | None = None,
        step: float = 0.2,
        cv: Any = 5,
        scoring: Any = "balanced_accuracy",
        n_jobs: int | None = None,
        codebook: Codebook | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_features = n_features
        self.step = step
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.codebook = codebook

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        check_share("step", self.step)
        if self.n_features is not None:
            check_count("n_features", self.n_features, 1)
        frame = checked_frame(self, X, reset=True).sort_index(axis="columns")
        _, labels, weights = checked_labels(self, frame, y, sample_weight)
        search = _Elimination(self, frame, labels, None if sample_weight is None else weights)
        self.scores_ = {} if self.n_features else self._cross_validated(search, groups)
        size = self.n_features or max(sorted(self.scores_), key=self.scores_.__getitem__)
        reasons: dict[str, str] = {}
        before = list(frame.columns)
        self.stages_ = pd.Series(0, before)
        for kept, _, _ in search.stages(np.arange(len(frame)), size):
            reason = f"among the weakest of {len(before)} variables in recursive elimination"
            reasons |= dict.fromkeys(set(before) - set(kept), reason)
            before = kept
            self.stages_[kept] += 1
        self._drop(reasons)
        return self

    def _cross_validated(self, search: "_Elimination", groups: Any) -> dict[int, float]:
        folds = check_cv(self.cv, search.labels, classifier=True)
        scores = Parallel(self.n_jobs, prefer="threads")(
            delayed(search.scores)(train, test)
            for train, test in folds.split(search.frame, search.labels, groups)
        )
        return pd.DataFrame(scores).mean().round(12).to_dict()

    def _plotted(self) -> tuple[pd.Series, str, float | None]:
        return self.stages_, "Fits that the variable took part in", None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@dataclass(frozen=True, eq=False)
class _Elimination:
    """The elimination, on any subset of one table's rows."""

    settings: RfeSelector
    frame: pd.DataFrame
    labels: NDArray[np.intp]
    weights: NDArray[np.float64] | None

    def scores(self, train: Rows, test: Rows) -> dict[int, float]:
        score = check_scoring(self.settings.estimator, self.settings.scoring)
        return {
            len(kept): score(model, values[test], self.labels[test], **self._weights(test))
            for kept, model, values in self.stages(train, 1)
        }

    def stages(self, train: Rows, fewest: int) -> Iterator[tuple[list[str], Any, NDArray[Any]]]:
        """Yield the variables left, a model of them fitted on ``train``, and every row's input."""
        values, sources = self._prepared(train)
        kept = np.arange(self.frame.shape[1])
        while True:
            inside = np.isin(sources, kept)
            model, inputs = clone(self.settings.estimator), values[:, inside]
            model.fit(inputs[train], self.labels[train], **self._weights(train))
            yield list(self.frame.columns[kept]), model, inputs
            if len(kept) <= fewest:
                return
            strength = np.bincount(sources[inside], _column_strengths(model))[kept]
            size = max(fewest, len(kept) - max(1, int(self.settings.step * len(kept))))
            kept = np.sort(kept[np.argsort(-strength, kind="stable")[:size]])

    def _prepared(self, train: Rows) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        codebook = self.settings.codebook
        encoding = make_pipeline(Imputer(codebook=codebook), Encoder(codebook))
        values = encoding.fit(self.frame.take(train)).transform(self.frame).to_numpy()
        scaler = StandardScaler().fit(values[train], **self._weights(train))
        sources = self.frame.columns.get_indexer(encoding[-1].sources_)
        return np.asarray(scaler.transform(values)), sources

    def _weights(self, rows: Rows) -> dict[str, Any]:
        return {} if self.weights is None else {"sample_weight": self.weights[rows]}


def _column_strengths(model: Any) -> NDArray[np.float64]:
    if hasattr(model, "coef_"):
        return np.square(np.atleast_2d(model.coef_)).sum(axis=0)
    if hasattr(model, "feature_importances_"):
        return model.feature_importances_
    raise InputError(
        f"{type(model).__name__} has neither coef_ nor feature_importances_ to rank variables by. "
        "Use a forest, gradient boosting or a linear model such as SVC(kernel='linear')."
    )
