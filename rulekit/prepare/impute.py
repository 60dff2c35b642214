"""Missing values filled from the training rows alone, never from the label."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from rulekit._validation import check_choice, checked_frame
from rulekit.cohort.codebook import Codebook, Level
from rulekit.prepare.base import FrameTransformer
from rulekit.prepare.columns import kind_of, level_counts, numbers_of
from rulekit.prepare.encode import Encoder

STRATEGIES = ("mean", "median", "knn", "iterative", "forest")


class Imputer(FrameTransformer):
    """Fill missing values, leaving observed ones as they are.

    A discrete column is filled only with levels seen in training, and a continuous one within its
    training range. A column that had no value in training is 0 for everyone.

    Args:
        strategy: ``mean`` or ``median`` for continuous columns, with the mode (the lowest, if
            tied) for the others. ``knn`` averages the five nearest training rows on standardised
            columns. ``iterative`` (Bayesian ridge) and ``forest`` (extra trees) predict each
            column that has gaps in training from the others, in turn.
        random_state: Seeds ``forest``.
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
        self.model_ = make_pipeline(encoder, StandardScaler(), self._new_imputer(encoder.sources_))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the rounds are fixed by design
            self.model_.fit(known)

    def _new_imputer(self, sources: list[str]) -> Any:
        from sklearn.impute import KNNImputer

        from rulekit.prepare.chained import chained_imputer

        if self.strategy == "knn":
            return KNNImputer()
        return chained_imputer(sources, self.strategy == "forest", self.random_state)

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


def _filled_levels(cells: pd.Categorical, fills: Any) -> pd.Categorical:
    """Fill with one level, or one for each row, which these categories may not list yet."""
    gaps = cells.codes < 0
    if not gaps.any():
        return cells
    needed = np.broadcast_to(np.asarray(fills, dtype=object), len(cells))[gaps]
    levels = pd.Index(list(dict.fromkeys([*cells.categories, *pd.unique(needed)])))
    codes = cells.codes.astype(np.intp)
    codes[gaps] = levels.get_indexer(needed)
    return pd.Categorical.from_codes(codes, levels)
