"""scikit-learn's chained imputation, made safe for one-hot columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

_ROUNDS = 5
_MOST_PREDICTORS = 30  # for each column's model, so that the cost grows linearly with the columns


class _OtherVariablesImputer(IterativeImputer):
    """Never predicts an indicator from its siblings, which fit it exactly but share its gaps."""

    sources: NDArray[np.str_]

    def _get_neighbor_feat_idx(self, n_features: int, feat_idx: int, abs_corr_mat: Any) -> Any:
        others = np.flatnonzero(self.sources != self.sources[feat_idx])
        if abs_corr_mat is None:
            return others
        return others[np.argsort(-abs_corr_mat[others, feat_idx])[:_MOST_PREDICTORS]]


def chained_imputer(sources: list[str], forest: bool, random_state: Any) -> IterativeImputer:
    """Return an imputer for columns that come from ``sources``, two or more variables in all."""
    trees = ExtraTreesRegressor(20, min_samples_leaf=5, max_features=0.5, random_state=random_state)
    imputer = _OtherVariablesImputer(
        trees if forest else None,
        max_iter=_ROUNDS,
        n_nearest_features=_MOST_PREDICTORS,
        skip_complete=True,
    )
    imputer.sources = np.array(sources)
    return imputer
