"""One question put to a cohort: predictors, outcome, and how these people came to be here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Codebook, Variable
from rulekit.errors import NotEnoughData
from rulekit.task.follow_up import FollowUp, censoring_weights
from rulekit.task.outcome import Classes, TimeToEvent
from rulekit.task.splitting import SplitBy, fold_numbers, held_out_people

_FEWEST_STABLE = 5


@dataclass(frozen=True)
class FlowStep:
    """A line of the participant flow: ``remaining`` is the line before, less ``removed``."""

    reason: str
    removed: int
    remaining: int


@dataclass(frozen=True, eq=False)
class Task:
    """Predictors and outcome, indexed and sorted by person.

    A person has one row, except in a table with repeated rows and no clock.

    Attributes:
        X: First-visit values as observed. Nominal variables have the category dtype.
        context: Never predictors: ``baseline`` (the first diagnosis), and those of ``severity``,
            ``age``, ``sex``, ``education``, ``race``, ``apoe``, ``site`` and ``follow_up`` (years)
            that the cohort records.
        landmarks: The variable behind ``severity``, ``age`` and the like.
        classes: From mild to severe. The last is the positive class.
        population: Whom a risk from this task is about, to follow the word "among".
        flow: From everyone in the cohort to the whole task, before any split.
        roster: Everyone in the cohort, so that a split is the same for all its tasks.
        follow_up: In a progression task, everyone at risk.
    """

    subset: str
    title: str
    horizon: float
    classes: tuple[str, ...]
    population: str
    X: pd.DataFrame = field(repr=False)
    y: pd.Series = field(repr=False)
    context: pd.DataFrame = field(repr=False)
    codebook: Codebook = field(repr=False)
    landmarks: Mapping[str, Variable] = field(repr=False)
    flow: tuple[FlowStep, ...] = field(repr=False)
    roster: pd.DataFrame = field(repr=False)
    follow_up: FollowUp | None = field(default=None, repr=False)

    @property
    def outcome(self) -> Classes | TimeToEvent:
        if self.follow_up is None:
            return Classes(self.y, self.classes)
        times = self.follow_up.outcome
        return TimeToEvent(times["years"], times["status"], "dementia", "death")

    @cached_property
    def weights(self) -> pd.Series | None:
        """Censoring weights in a progression task, estimated from this task's people alone."""
        if self.follow_up is None:
            return None
        return censoring_weights(self.follow_up, self.horizon).reindex(self.y.index)

    @property
    def repeated_people(self) -> np.ndarray | None:
        """Each row's person if some have several rows, so that resampling can go by person."""
        return None if self.y.index.is_unique else self.y.index.to_numpy()

    def class_counts(self) -> dict[str, int]:
        """Count the people in each class."""
        return {label: self.y.index[self.y == label].nunique() for label in self.classes}

    def check_followed(self, who: str) -> None:
        """Refuse a progression task in which too few were followed for the weights to work."""
        if self.follow_up is None or (n := int((self.y == "stable").sum())) >= _FEWEST_STABLE:
            return
        raise NotEnoughData(
            f"Only {n} {who} stayed stable for {self.horizon:g} years, which is too few to stand "
            f"for those who were lost: {self.title} needs {_FEWEST_STABLE}. Use a shorter "
            "--horizon, more data, or --split person."
        )

    def split(
        self, seed: int = 0, *, by: SplitBy = "person", test_share: float = 0.2
    ) -> tuple["Task", "Task"]:
        """Return the training task and the test task.

        The split is made on the whole cohort, so a person is on the same side in every task.
        By person it is stratified by first diagnosis.
        """
        return self._divide(held_out_people(self.roster, by, test_share, seed))

    def folds(self, n_folds: int, seed: int = 0) -> Iterator[tuple["Task", "Task"]]:
        """Yield the training and test task of each fold, by person and stratified by outcome."""
        strata = self.y if self.follow_up is None else self.follow_up.outcome["fate"]
        fold = fold_numbers(strata[~strata.index.duplicated()], n_folds, seed)
        for number in range(n_folds):
            yield self._divide(fold.index[fold == number])

    def take(self, people: pd.Index) -> "Task":
        """Return the task for these people only."""
        follow_up = self.follow_up and self.follow_up.take(people)
        return replace(self.rows(self.y.index.isin(people)), follow_up=follow_up)

    def rows(self, keep: np.ndarray) -> "Task":
        """Return the task without some rows. Everyone stays at risk, so weights keep their size."""
        return replace(self, X=self.X[keep], y=self.y[keep], context=self.context[keep])

    def with_classes(self, classes: tuple[str, ...]) -> "Task":
        """Return the task with another cohort's classes, counting the people who fit none."""
        kept = self.rows(self.y.isin(classes).to_numpy())
        remaining = kept.y.index.nunique()
        removed = self.flow[-1].remaining - remaining
        steps = (FlowStep("In another class", removed, remaining),) if removed else ()
        return replace(kept, classes=classes, flow=self.flow + steps)

    def subgroups(self) -> pd.DataFrame:
        """Return each person's sex, age band, education, race and APOE status in words."""
        context, groups = self.context, {}
        if "sex" in context:
            groups["sex"] = context["sex"]
        if "age" in context:
            groups["age"] = _bands(context["age"], [65, 75, 85])
        if "education" in context:
            schooling = context["education"]
            is_years = pd.api.types.is_float_dtype(schooling)
            groups["education"] = _bands(schooling, [13, 17]) if is_years else schooling
        if "race" in context:
            groups["race"] = context["race"]
        if "apoe" in context:
            groups["APOE e4"] = context["apoe"]
        return pd.DataFrame(groups, index=context.index)

    def _divide(self, test_people: pd.Index) -> tuple["Task", "Task"]:
        return self.take(self.roster.index.difference(test_people)), self.take(test_people)


def _bands(years: pd.Series, edges: list[int]) -> pd.Series:
    labels = [
        f"under {edges[0]}",
        *(f"{low} to {high - 1}" for low, high in pairwise(edges)),
        f"{edges[-1]} or more",
    ]
    return pd.cut(years, [-np.inf, *edges, np.inf], right=False, labels=labels)
