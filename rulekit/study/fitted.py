"""Everything fitted for one task. Only training people reach a ``fit``."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from rulekit._caching import cached_property
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.evaluate.measures import class_probabilities, measures_with
from rulekit.evaluate.sample import class_shares
from rulekit.models.registry import find_model
from rulekit.models.resampling import RESAMPLERS
from rulekit.rules.base import RuleClassifier
from rulekit.rules.card import ScoreCard
from rulekit.rules.model import RuleModel, Side
from rulekit.rules.registry import make_learner
from rulekit.study.fitting import Choice, Trainer
from rulekit.study.overview import circular, counted
from rulekit.study.settings import Settings, TaskSettings
from rulekit.study.steps.selection import Selected, select_features, without_sparse
from rulekit.task.build import build_task
from rulekit.task.task import Task

FEWEST_IN_CLASS = 10
_FEWEST_TESTED = 5
_RESAMPLED_ROUNDS = 25  # of Boruta: later ones only settle borderline variables, at thrice the cost


class Analysis:
    """A training and a test task, with selection, classifiers and rules fitted on first use.

    ``selecting`` is another task's training people, whose selection is to be reused. The tasks
    of one study may share their ``selections``, by title, so that it is made only once. A
    ``resample`` of people who passed the checks of size is not held to them again.
    """

    def __init__(
        self,
        train: Task,
        test: Task,
        settings: Settings,
        selecting: Task | None = None,
        *,
        selections: dict[str, Selected] | None = None,
        resample: bool = False,
    ) -> None:
        if not resample:
            _check_size(train, test)
        self._is_resample = resample
        self.test, self.settings = test, settings
        self.n_jobs = settings.jobs or cpu_count()
        self._unfiltered, self.selecting = train, selecting
        self._selections = {} if selections is None else selections
        self._choices: dict[tuple[str, tuple[str, ...]], Choice] = {}
        self._classifiers: dict[tuple[str, tuple[str, ...]], Pipeline] = {}
        self._learners: dict[str, RuleClassifier] = {}

    @cached_property
    def selection(self) -> Selected:
        source = self.selecting or self._unfiltered
        if source.title not in self._selections:
            self._selections[source.title] = select_features(source, self.settings, self.n_jobs)
        return self._selections[source.title]

    @cached_property
    def train(self) -> Task:
        """The training people, without those who are mostly missing."""
        limit = self.settings.prepare.max_missing
        train = without_sparse(self._unfiltered, self.selection.usable, limit)
        if not self._is_resample:
            _check_size(train, self.test)
        return train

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

    def without_cdr(self) -> tuple[str, ...]:
        """Return the candidates that do not restate the diagnosis, if any of the others does."""
        candidates, restating = self.selection.summary.candidates, circular(self.train)
        others = tuple(name for name in candidates if name not in restating)
        return others if others != candidates else ()

    def resampled(self, train: Task, test: Task, settings: Settings) -> "Analysis":
        """Return the analysis of other people, with nothing yet fitted, on one core."""
        selecting = self.selecting
        if selecting is not None:
            selecting = selecting.take(selecting.y.index.difference(test.outcome.people))
        rounds = min(settings.selection.rounds, _RESAMPLED_ROUNDS)
        selection = settings.selection.model_copy(update={"rounds": rounds})
        one_core = settings.model_copy(update={"jobs": 1, "selection": selection})
        return Analysis(train, test, one_core, selecting, resample=True)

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
            train = self.train
            learner = make_learner(method, train, self.settings, self.n_jobs)
            columns = list(dict.fromkeys([*self.selected, *getattr(learner, "keep", ())]))
            learner.fit(train.X[columns], train.y, train.weights)
            if isinstance(learner.model_, ScoreCard):
                learner.model_ = learner.model_.knowing(train.codebook)
            if train.follow_up is not None and not self._is_resample:
                learner.model_ = _with_own_risks(learner.model_, train)
            self._learners[method] = learner
        return self._learners[method]

    def learners(self, methods: Sequence[str]) -> dict[str, RuleClassifier | None]:
        """Return each method's learner, or None where these people are too few for it."""
        for method in methods:
            with suppress(InputError):
                self.learner(method)
        return {method: self._learners.get(method) for method in methods}

    def _grid(self, model: str) -> dict[str, Sequence[Any]]:
        grid = find_model(model).grid if self.settings.tune else {}
        return {name: grid[name] for name in grid if name not in self.settings.parameters(model)}


def make_task(cohort: Cohort, settings: TaskSettings, known_levels: Codebook | None = None) -> Task:
    """Return the task that the settings name. ``known_levels`` are kept however rare they are."""
    options = settings.task_options()
    if not (settings.subset or cohort.target or cohort.event):  # a recipe's own task comes first
        options["subset"] = next(iter(settings.subsets), None)
    return build_task(cohort, **options, known_levels=known_levels)


def selecting_task(cohort: Cohort, task: Task, settings: Settings) -> Task | None:
    """Return the same subset at baseline, if a horizon task is to reuse its features."""
    if settings.selection.reuse_baseline and task.horizon and task.follow_up is None:
        return make_task(cohort, settings.model_copy(update={"horizon": 0}))
    return None


def split_task(task: Task, settings: Settings) -> tuple[Task, Task]:
    return task.split(settings.seed, by=settings.split, test_share=settings.test_share)


def held_out_analysis(
    task: Task,
    settings: Settings,
    selecting: Task | None,
    selections: dict[str, Selected] | None = None,
) -> Analysis:
    train, test = split_task(task, settings)
    selecting = selecting and split_task(selecting, settings)[0]
    return Analysis(train, test, settings, selecting, selections=selections)


def probabilities(model: Any, task: Task) -> NDArray[np.float64]:
    """Return a classifier's or rule model's (people, classes), in the task's order of classes."""
    return class_probabilities(model, task.X, task.classes)


def _with_own_risks(model: RuleModel, train: Task) -> RuleModel:
    """Give each side of each rule its own incidence, in place of the learner's weighted share."""
    measures = measures_with(train)
    order = [train.classes.index(str(label)) for label in model.classes]

    def own(side: Side | None, rows: NDArray[np.bool_]) -> Side | None:
        shares = measures.shares(rows)
        return side and replace(side, shares=shares and tuple(shares[place] for place in order))

    terms = (
        replace(
            term,
            when_true=own(term.when_true, truth == 1),
            when_false=own(term.when_false, truth == 0),
        )
        for term, truth in zip(model.terms, model.truths(measures.X).T, strict=True)
    )
    return replace(model, terms=tuple(terms))


def _check_size(train: Task, test: Task) -> None:
    counts, n_test = train.class_counts(), test.y.index.nunique()
    in_words = counted(counts)
    remedy = "Use more data, another `subset` or `horizon`, or a wider `where`."
    if sum(n > 0 for n in counts.values()) == 1:
        raise NotEnoughData(f"{train.title} has only one class in training ({in_words}). {remedy}")
    if min(counts.values(), default=0) < FEWEST_IN_CLASS or n_test < _FEWEST_TESTED:
        raise NotEnoughData(
            f"Too few people for {train.title}: {in_words} in training, and {n_test:,} to test on. "
            f"It needs {FEWEST_IN_CLASS} in each class, and {_FEWEST_TESTED} to test on. {remedy}"
        )
    test.check_followed("test people")
