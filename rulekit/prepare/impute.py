"""Missing values filled from the training rows alone, never from the label."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from rulekit._validation import Floats, check_choice, checked_frame
from rulekit.cohort.codebook import Codebook, Level
from rulekit.prepare.base import FrameTransformer
from rulekit.prepare.columns import kind_of, level_counts, numbers_of
from rulekit.prepare.encode import Encoder

STRATEGIES = ("mean", "median", "knn", "iterative", "forest")
_ROUNDS = 5
_SETTLED = 1e-3
_MOST_PREDICTORS = 30  # for each column's model, so that the cost grows linearly with the columns


class Imputer(FrameTransformer):
    """Fill missing values, leaving observed ones as they are.

    A discrete column is filled only with levels seen in training, and a continuous one within its
    training range. A column that had no value in training is 0 for everyone.

    Parameters
    ----------
    strategy : {"mean", "median", "knn", "iterative", "forest"}
        ``mean`` or ``median`` for continuous columns, with the mode (the lowest, if tied) for the
        others. ``knn`` averages the five nearest training rows on standardised columns.
        ``iterative`` (Bayesian ridge) and ``forest`` (extra trees) predict each column that has
        gaps in training from the others, in turn.
    codebook : mapping of str to Variable, optional
        Gives each column's kind, as ``cohort.codebook`` does. Otherwise it is inferred.
    random_state : int, RandomState or None
        Seeds ``forest``.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"lives": ["alone", "family", "family", None]})
    >>> Imputer().fit_transform(X)["lives"].tolist()
    ['alone', 'family', 'family', 'family']
    """

    def __init__(
        self, strategy: str = "mean", codebook: Codebook | None = None, random_state: Any = 0
    ) -> None:
        self.strategy = strategy
        self.codebook = codebook
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("imputation strategy", self.strategy, STRATEGIES)
        frame = checked_frame(self, X, reset=True)
        known = frame.dropna(axis="columns", how="all")
        self.kinds_ = {name: kind_of(values, self.codebook) for name, values in known.items()}
        self.model_: Pipeline | None = None
        if self.strategy in ("mean", "median") or known.shape[1] < 2:
            self.fills_ = {name: self._typical(name, values) for name, values in known.items()}
        else:
            self._fit_model(known)
        return self

    def _typical(self, name: str, values: pd.Series) -> Level:
        if self.kinds_[name] == "continuous":
            return float(values.mean() if self.strategy == "mean" else values.median())
        levels, counts = level_counts(values)
        return levels[counts.argmax()]

    def _fit_model(self, known: pd.DataFrame) -> None:
        self.seen_ = {name: level_counts(values)[0] for name, values in known.items()}
        encoder = Encoder(self.codebook).fit(known)
        scaler = StandardScaler().set_output(transform="default")
        self.model_ = make_pipeline(encoder, scaler, self._new_imputer(encoder.sources_))
        self.model_.fit(known)

    def _new_imputer(self, sources: list[str]) -> Any:
        from sklearn.ensemble import ExtraTreesRegressor
        from sklearn.impute import KNNImputer
        from sklearn.linear_model import BayesianRidge

        if self.strategy == "knn":
            return KNNImputer()
        trees = ExtraTreesRegressor(
            20, min_samples_leaf=5, max_features=0.5, random_state=self.random_state
        )
        return ChainedImputer(trees if self.strategy == "forest" else BayesianRidge(), sources)

    def _transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        fills = self.fills_ if self.model_ is None else self._estimates(self.model_, frame)
        columns = {name: self._filled(name, values, fills) for name, values in frame.items()}
        return pd.DataFrame(columns, index=frame.index)

    def _estimates(self, model: Pipeline, frame: pd.DataFrame) -> dict[str, Any]:
        """Return an allowed value for every cell of each column."""
        encoder, scaler = model[0], model[1]
        block = np.asarray(scaler.inverse_transform(model.transform(frame[list(self.kinds_)])))
        sources = np.array(encoder.sources_)
        return {name: self._allowed(name, block[:, sources == name]) for name in self.kinds_}

    def _allowed(self, name: str, estimates: NDArray[np.float64]) -> NDArray[Any]:
        seen = self.seen_[name]
        if self.kinds_[name] == "nominal":
            return np.array(seen, dtype=object)[estimates.argmax(axis=1)]
        if self.kinds_[name] == "continuous":
            return np.clip(estimates[:, 0], seen[0], seen[-1])
        return np.array(seen)[np.abs(estimates - np.array(seen)).argmin(axis=1)]

    def _filled(self, name: str, values: pd.Series, fills: dict[str, Any]) -> Any:
        if name not in self.kinds_:
            return np.zeros(len(values))
        if self.kinds_[name] != "nominal":
            numbers = numbers_of(values)
            return np.where(np.isnan(numbers), fills[name], numbers)
        return _filled_levels(pd.Categorical(values), fills[name])


class ChainedImputer(TransformerMixin, BaseEstimator):
    """Predict each standardised column that has gaps from the other variables, in turn.

    scikit-learn's ``IterativeImputer`` would predict an indicator from its siblings, which fit it
    exactly in training but share its gaps. ``sources`` names the variable behind each column.
    """

    def __init__(self, regressor: Any, sources: list[str]) -> None:
        self.regressor = regressor
        self.sources = sources

    def fit(self, X: Floats, y: Any = None) -> Self:
        gaps, filled, sources = np.isnan(X), np.nan_to_num(X), np.array(self.sources)
        with np.errstate(invalid="ignore", divide="ignore"):  # a constant column
            closeness = np.nan_to_num(np.abs(np.corrcoef(filled.T)))
        fewest_first = np.argsort(gaps.sum(axis=0), kind="stable")
        self.models_ = []
        for _ in range(_ROUNDS):
            before = filled.copy()
            for column in fewest_first[gaps[:, fewest_first].any(axis=0)]:
                others = np.flatnonzero(sources != sources[column])
                others = others[np.argsort(-closeness[others, column])[:_MOST_PREDICTORS]]
                absent, inputs = gaps[:, column], filled[:, others]
                model = clone(self.regressor).fit(inputs[~absent], filled[~absent, column])
                filled[absent, column] = model.predict(inputs[absent])
                self.models_.append((column, others, model))
            if np.abs(filled - before).sum(axis=1).max() < _SETTLED * np.nanmax(np.abs(X)):
                break
        return self

    def transform(self, X: Floats) -> Floats:
        gaps, filled = np.isnan(X), np.nan_to_num(X)
        for column, others, model in self.models_:
            if (absent := gaps[:, column]).any():
                filled[absent, column] = model.predict(filled[np.ix_(absent, others)])
        return filled


def _filled_levels(cells: pd.Categorical, fills: Any) -> pd.Categorical:
    """Fill with one level, or one for each row, which these categories may not list yet."""
    gaps = cells.codes < 0
    if not gaps.any():
        return cells
    if np.ndim(fills) == 0 and fills in cells.categories:
        return cells.fillna(fills)
    needed = np.broadcast_to(np.asarray(fills, dtype=object), len(cells))[gaps]
    levels = pd.Index(list(dict.fromkeys([*cells.categories, *pd.unique(needed)])))
    codes = cells.codes.astype(np.intp)
    codes[gaps] = levels.get_indexer(needed)
    return pd.Categorical.from_codes(codes, levels)
