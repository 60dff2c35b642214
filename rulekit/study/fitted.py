"""Everything fitted for one task. Only training people reach a ``fit``."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.sample import class_shares
from rulekit.models.registry import find_model
from rulekit.models.resampling import RESAMPLERS
from rulekit.rules.base import RuleClassifier
from rulekit.rules.model import RuleModel
from rulekit.study.fitting import Choice, Trainer
from rulekit.study.methods import make_learner
from rulekit.study.overview import counted
from rulekit.study.settings import Settings
from rulekit.study.steps.selection import Selected, select_features
from rulekit.task.task import Task

FEWEST_IN_CLASS = 10
_FEWEST_TESTED = 5


class Analysis:
    """A training and a test task, with selection, classifiers and rules fitted on first use.

    ``selecting`` is another task's training people, whose selection is to be reused.
    """

    def __init__(
        self, train: Task, test: Task, settings: Settings, selecting: Task | None = None
    ) -> None:
        _check_size(train, test)
        self.test, self.settings = test, settings
        self.n_jobs = settings.jobs or cpu_count()
        self._unfiltered, self._selecting = train, selecting
        self._choices: dict[tuple[str, tuple[str, ...]], Choice] = {}
        self._classifiers: dict[tuple[str, tuple[str, ...]], Pipeline] = {}
        self._learners: dict[str, RuleClassifier] = {}

    @cached_property
    def selection(self) -> Selected:
        selected = select_features(self._unfiltered, self.settings, self.n_jobs, self._selecting)
        _check_size(selected.train, self.test)
        return selected

    @property
    def train(self) -> Task:
        """The training people, without those who are mostly missing."""
        return self.selection.train

    @property
    def selected(self) -> list[str]:
        return list(self.selection.summary.selected)

    @cached_property
    def trainer(self) -> Trainer:
        return Trainer(self.train, self.settings, self.n_jobs)

    def feature_sets(self) -> dict[str, tuple[str, ...]]:
        summary = self.selection.summary
        if self.settings.selection.method == "none":
            return {"selected": summary.selected}
        return {"all": summary.candidates, "selected": summary.selected}

    def prepare(self, model: str, columns: Sequence[str]) -> None:
        """Make the tables that classifiers share, so that threads do not each make them."""
        untuned = Choice.of(model, columns, self.settings)
        self.trainer.prepare(untuned, folds=bool(self._grid(model)))

    def choice(self, model: str, columns: Sequence[str]) -> Choice:
        """Return how a classifier is set up, after any tuning on folds of the training people."""
        key = (model, tuple(columns))
        if key not in self._choices:
            untuned = Choice.of(model, columns, self.settings)
            self._choices[key] = self.trainer.tuned(untuned, self._grid(model))
        return self._choices[key]

    def classifier(self, model: str, columns: Sequence[str]) -> Pipeline:
        key = (model, tuple(columns))
        if key not in self._classifiers:
            self._classifiers[key] = self.trainer.fit(self.choice(model, columns))
        return self._classifiers[key]

    def tuned(self, model: str, columns: Sequence[str]) -> dict[str, Any]:
        """Return the hyperparameters that tuning chose, if it ran."""
        return {name: self.choice(model, columns).parameters[name] for name in self._grid(model)}

    def fitted_shares(self, model: str, columns: Sequence[str]) -> tuple[float, ...]:
        """Return the class shares that a classifier saw, which resampling changes."""
        rows = self.trainer.rows(self.choice(model, columns))
        return class_shares(rows.y, self.train.classes, weights=rows.weights)

    def mildest_peers(self, person: pd.DataFrame) -> tuple[pd.DataFrame, str]:
        """Return the others of the mildest class in training, on the same columns, and a name."""
        train, mildest = self.train, self.train.classes[0]
        is_peer = (train.y == mildest).to_numpy() & ~train.y.index.isin(person.index)
        return train.X.loc[is_peer, person.columns], f"the {mildest} group"

    def resampling_notes(self) -> tuple[str, ...]:
        if (resampler := self.settings.prepare.resampler) == "none":
            return ()
        return (
            f"The classifiers' training rows were evened out by {RESAMPLERS[resampler]}, so their "
            "probabilities overstate the rarer classes and are not risks. Rules, baselines and "
            "test people are never resampled.",
        )

    def learner(self, method: str) -> RuleClassifier:
        if method not in self._learners:
            train, columns = self.train, self.selected
            learner = make_learner(method, train, self.settings, self.n_jobs)
            self._learners[method] = learner.fit(train.X[columns], train.y, train.weights)
        return self._learners[method]

    def _grid(self, model: str) -> dict[str, Sequence[Any]]:
        grid = find_model(model).grid if self.settings.tune else {}
        return {name: grid[name] for name in grid if name not in self.settings.parameters(model)}


def make_task(cohort: Cohort, settings: Settings) -> Task:
    return cohort.task(
        settings.subset,
        settings.horizon,
        with_=settings.with_,
        without=settings.without,
        predictors=settings.predictors,
        where=settings.where,
        dementia=settings.dementia,
        keep_prevalent=settings.keep_prevalent,
        positive=settings.positive,
    )


def selecting_task(cohort: Cohort, task: Task, settings: Settings) -> Task | None:
    """Return the same subset at baseline, if a horizon task is to reuse its features."""
    if settings.selection.reuse_baseline and task.horizon and task.follow_up is None:
        return make_task(cohort, settings.model_copy(update={"horizon": 0}))
    return None


def split_task(task: Task, settings: Settings) -> tuple[Task, Task]:
    return task.split(settings.seed, by=settings.split, test_share=settings.test_share)


def held_out_analysis(task: Task, settings: Settings, selecting: Task | None) -> Analysis:
    train, test = split_task(task, settings)
    return Analysis(train, test, settings, selecting and split_task(selecting, settings)[0])


def probabilities(model: Any, task: Task) -> NDArray[np.float64]:
    """Return a classifier's or rule model's (people, classes), in the task's order of classes."""
    if isinstance(model, RuleModel):
        classes, X = list(model.classes), task.X
    else:
        classes, X = list(model.classes_), task.X[list(model.feature_names_in_)]
    return model.predict_proba(X)[:, [classes.index(label) for label in task.classes]]


def _check_size(train: Task, test: Task) -> None:
    counts, n_test = train.class_counts(), test.y.index.nunique()
    found = counted(counts)
    remedy = "Use more data, another --subset or --horizon, or a wider --where."
    if sum(n > 0 for n in counts.values()) == 1:
        raise NotEnoughData(f"{train.title} has only one class in training ({found}). {remedy}")
    if min(counts.values(), default=0) < FEWEST_IN_CLASS or n_test < _FEWEST_TESTED:
        raise NotEnoughData(
            f"Too few people for {train.title}: {found} in training, and {n_test:,} to test on. "
            f"It needs {FEWEST_IN_CLASS} in each class, and {_FEWEST_TESTED} to test on. {remedy}"
        )
    test.check_followed("test people")
