"""Classifiers fitted on one group of people, and compared on folds within that group."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from rulekit._caching import cached_property
from rulekit._validation import Floats
from rulekit.errors import NotEnoughData
from rulekit.evaluate.metrics import accuracy_and_auc
from rulekit.models.registry import classifier_steps, preparation_steps
from rulekit.models.resampling import Rows, resample
from rulekit.study.overview import counted
from rulekit.study.settings import FitSettings, SelectionSettings
from rulekit.task.task import Task

_TABLES_KEPT = 8


@dataclass(frozen=True)
class Choice:
    """All that decides a classifier, apart from the people it is fitted on."""

    model: str
    columns: tuple[str, ...]
    imputer: str
    resampler: str
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: str, columns: Sequence[str], settings: FitSettings) -> Self:
        imputer, resampler = settings.prepare.imputer, settings.prepare.resampler
        return cls(model, tuple(columns), imputer, resampler, settings.parameters(model))


class Fitter:
    """Fits on ``train`` alone. Imputing can cost more than a classifier, so choices share it."""

    def __init__(self, train: Task, settings: FitSettings, n_jobs: int) -> None:
        self.train, self._settings, self._n_jobs = train, settings, n_jobs
        # A cache around a method would make a cycle, and keep its tables until a collection.
        self.prepared = lru_cache(_TABLES_KEPT)(partial(_prepared, train, settings))

    def fit(self, choice: Choice) -> Pipeline:
        """Return a fitted pipeline that takes raw columns. Predicting never resamples."""
        preparation, _ = self.prepared(choice.columns, choice.imputer)
        return Pipeline([*preparation.steps, *self.fit_encoded(choice).steps])

    def fit_encoded(self, choice: Choice) -> Pipeline:
        """Return the fitted steps that follow the preparation."""
        codebook, seed = self.train.codebook, self._settings.seed
        steps = classifier_steps(choice.model, codebook, seed, choice.parameters, self._n_jobs)
        rows = self.rows(choice)
        weights = {} if rows.weights is None else {"classifier__sample_weight": rows.weights}
        return Pipeline(steps).fit(rows.X, rows.y, **weights)

    def rows(self, choice: Choice) -> Rows:
        preparation, encoded = self.prepared(choice.columns, choice.imputer)
        train, seed, sources = self.train, self._settings.seed, preparation[-1].sources_
        return resample(
            choice.resampler, encoded, train.y, train.weights, sources=sources, seed=seed
        )


class Fold(Fitter):
    """Some of the training people, and the others of them that a choice is judged on."""

    def __init__(self, train: Task, held_out: Task, settings: FitSettings, n_jobs: int) -> None:
        super().__init__(train, settings, n_jobs)
        self.held_out = held_out
        self.encoded = lru_cache(_TABLES_KEPT)(partial(_encoded, self.prepared, held_out))

    def predict(self, choice: Choice) -> Floats:
        """Return (held-out people, classes), in the task's order of classes."""
        model = self.fit_encoded(choice)
        order = [list(model.classes_).index(label) for label in self.train.classes]
        return model.predict_proba(self.encoded(choice.columns, choice.imputer))[:, order]

    def auc(self, proba: Floats) -> float:
        """Return the held-out people's weighted AUC, as ``measure`` does but with no interval."""
        auc = accuracy_and_auc(self.held_out, proba)[1]
        return np.nan if auc is None else auc


class Trainer(Fitter):
    """The training people, with the folds on which every choice is made."""

    @cached_property
    def folds(self) -> list[Fold]:
        pairs = inner_folds(self.train, self._settings)
        return [Fold(*pair, self._settings, self._n_jobs) for pair in pairs]

    def prepare(self, choice: Choice, *, folds: bool) -> None:
        """Make now the tables that this choice needs, in the ``folds`` too if it is to be tuned."""
        self.prepared(choice.columns, choice.imputer)
        for fold in self.folds if folds else ():
            fold.encoded(choice.columns, choice.imputer)

    def auc(self, choice: Choice) -> float:
        return float(np.mean([fold.auc(fold.predict(choice)) for fold in self.folds]))

    def tuned(self, choice: Choice, grid: Mapping[str, Sequence[Any]]) -> Choice:
        """Return the choice with the grid's point of highest mean AUC, or the first that ties."""
        points = ParameterGrid(dict(grid))
        tried = [replace(choice, parameters={**choice.parameters, **point}) for point in points]
        return max(tried, key=self.auc) if grid else choice


def inner_folds(train: Task, settings: SelectionSettings) -> list[tuple[Task, Task]]:
    """Divide the training people by person, with every class on both sides of every fold."""
    pairs = list(train.folds(settings.inner_folds, settings.seed))
    if any(min(side.class_counts().values()) == 0 for pair in pairs for side in pair):
        counts = counted(train.class_counts())
        raise NotEnoughData(
            f"{counts} in training are too few for {len(pairs)} folds. Lower `inner_folds`."
        )
    return pairs


def _prepared(
    train: Task, settings: FitSettings, columns: tuple[str, ...], imputer: str
) -> tuple[Pipeline, pd.DataFrame]:
    cleaning = settings.outliers, settings.prepare.rare_share, imputer
    preparation = Pipeline(preparation_steps(train.codebook, settings.seed, *cleaning))
    return preparation, preparation.fit_transform(train.X[list(columns)], train.y)


def _encoded(
    prepared: Callable[..., Any], task: Task, columns: tuple[str, ...], imputer: str
) -> pd.DataFrame:
    return prepared(columns, imputer)[0].transform(task.X[list(columns)])
