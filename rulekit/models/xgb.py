"""XGBoost with any labels. Its own classifier takes only 0, 1, 2 and so on."""

from typing import Any

import numpy as np

from rulekit._validation import Floats
from rulekit.models.base import NumericClassifier, studies_module


class XgbClassifier(NumericClassifier):
    """Gradient-boosted trees on complete numeric input. The arguments are XGBoost's own.

    Attributes:
        model_: The fitted ``xgboost.XGBClassifier``, whose labels are places in ``classes_``.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int = 3,
        learning_rate: float = 0.1,
        min_child_weight: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.min_child_weight = min_child_weight
        self.n_jobs = n_jobs

    def _fit(self, patterns: Floats, weights: Floats) -> None:
        rows, labels = np.nonzero(weights)
        chosen = self.get_params() | {"n_jobs": self.n_jobs or 1}
        self.model_ = xgboost().XGBClassifier(**chosen, max_bin=64)
        self.model_.fit(patterns[rows], labels, sample_weight=weights[rows, labels])

    def _probabilities(self, values: Floats) -> Floats:
        single = self.model_.predict_proba(values).astype(np.float64)
        return single / single.sum(axis=1, keepdims=True)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the total gain."""
        gains = self.model_.get_booster().get_score(importance_type="total_gain")
        totals = np.array([gains.get(f"f{place}", 0.0) for place in range(self.n_features_in_)])
        return totals / (totals.sum() or 1)


def xgboost() -> Any:
    return studies_module("xgboost", "The model xgb")
