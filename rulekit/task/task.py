"""One question put to a cohort: predictors, outcome, and how these people came to be here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from rulekit._caching import cached_property
from rulekit.cohort.codebook import Codebook, Variable
from rulekit.errors import InputError, NotEnoughData, unknown_name
from rulekit.task.flow import FlowStep
from rulekit.task.outcome import Classes, Outcome, TimeToEvent
from rulekit.task.question import in_years
from rulekit.task.splitting import SplitBy, fold_numbers, held_out_people
from rulekit.task.subsets import PROGRESSED, STABLE, gives_risk

_FEWEST_STABLE = 5


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Everyone at risk in a time-to-event task, the lost included, and the flow that far."""

    times: TimeToEvent
    X: pd.DataFrame
    context: pd.DataFrame
    flow: tuple[FlowStep, ...]

    @property
    def outcome(self) -> pd.DataFrame:
        """Each person's ``years`` and ``status``."""
        return pd.DataFrame({"years": self.times.years, "status": self.times.status})

    def take(self, people: pd.Index) -> "FollowUp":
        rows = self.X.index.isin(people)
        return FollowUp(self.times.take(people), self.X[rows], self.context[rows], self.flow)


@dataclass(frozen=True, eq=False)
class Task:
    """Predictors and outcome, indexed and sorted by person.

    A person has one row, except in a table with repeated rows and no clock.

    Attributes
    ----------
    outcome : Classes or TimeToEvent
        Each row's class or, for everyone at risk, the time to the event.
    X : DataFrame
        Values at the index visit, as observed or converted from a newer test. Nominal variables
        have the category dtype. Over time, only people whose fate at the horizon was seen.
    context : DataFrame
        Never predictors: ``baseline`` (the first diagnosis), and those of ``severity``, ``age``,
        ``sex``, ``education``, ``race``, ``apoe``, ``site``, ``battery`` and ``follow_up`` (years)
        that the cohort records. ``landmarks`` gives the variable behind each.
    population : str
        Whom a probability from this task is about, to follow the word "among".
    flow : tuple of FlowStep
        From everyone in the cohort to the whole task, before any split.
    roster : DataFrame
        Everyone in the cohort, so that a split is the same for all its tasks.
    follow_up : FollowUp or None
        In a time-to-event task, the ``X`` and ``context`` of everyone at risk.
    names_ill_class : bool
        Whether the last class is known to be the ill one, or is merely last.
    notes : tuple of str
        What was converted or pooled.

    Examples
    --------
    >>> task = rulekit.synthetic_cohort("nacc", people=300).task("mci_ad")
    >>> train, test = task.split(seed=0)
    >>> task.classes, len(train.y) + len(test.y) == task.flow[-1].remaining
    (('MCI', 'AD'), True)
    """

    subset: str
    title: str
    horizon: float
    population: str
    outcome: Outcome
    X: pd.DataFrame = field(repr=False)
    context: pd.DataFrame = field(repr=False)
    codebook: Codebook = field(repr=False)
    landmarks: Mapping[str, Variable] = field(repr=False)
    flow: tuple[FlowStep, ...] = field(repr=False)
    roster: pd.DataFrame = field(repr=False)
    follow_up: FollowUp | None = field(default=None, repr=False)
    names_ill_class: bool = field(default=True, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)

    @property
    def classes(self) -> tuple[str, ...]:
        """From mild to severe. The last is the positive class."""
        return self.outcome.order if isinstance(self.outcome, Classes) else (STABLE, PROGRESSED)

    @cached_property
    def y(self) -> pd.Series:
        """The class of each row of ``X``, as an ordered categorical."""
        if isinstance(self.outcome, Classes):
            labels = self.outcome.labels
        else:
            labels = self.outcome.labels_at(self.horizon).loc[self.X.index]
        return labels.astype(pd.CategoricalDtype(self.classes, ordered=True)).rename("outcome")

    @cached_property
    def weights(self) -> pd.Series | None:
        """Censoring weights in a time-to-event task, estimated from this task's people alone."""
        if self.follow_up is None:
            return None
        weights = self.follow_up.times.at(self.horizon, self.follow_up.X).weights
        return None if weights is None else weights.loc[self.X.index]

    @property
    def is_risk(self) -> bool:
        """False where people are chosen by a future diagnosis, which only compares groups."""
        return gives_risk(self.subset, self.horizon)

    @property
    def repeated_people(self) -> np.ndarray | None:
        """Each row's person if some have several rows, so that resampling can go by person."""
        return None if self.y.index.is_unique else self.y.index.to_numpy()

    def class_counts(self) -> dict[str, int]:
        """Count the people in each class."""
        return {label: self.y.index[self.y == label].nunique() for label in self.classes}

    def check_followed(self, who: str) -> None:
        """Refuse a progression task in which too few were followed for the weights to work."""
        if isinstance(self.outcome, Classes):
            return
        followed = self.outcome.years.loc[self.y.index] >= self.horizon
        if (n := int((followed & (self.y == STABLE)).sum())) >= _FEWEST_STABLE:
            return
        raise NotEnoughData(
            f"Only {n} {who} stayed stable for {in_years(self.horizon)}, which is too few to stand "
            f"for those who were lost: {self.title} needs {_FEWEST_STABLE}. Use a shorter "
            "`horizon`, more data, or `split='person'`."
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
        fold = fold_numbers(self.outcome.strata().astype("str"), n_folds, seed)
        for number in range(n_folds):
            yield self._divide(fold.index[fold == number])

    def take(self, people: pd.Index) -> "Task":
        """Return the task for these people only."""
        kept = self.rows(self.X.index.isin(people))
        if self.follow_up is None:
            return kept
        follow_up = self.follow_up.take(people)
        return replace(kept, outcome=follow_up.times, follow_up=follow_up)

    def rows(self, keep: np.ndarray) -> "Task":
        """Return the task without some rows. Everyone stays at risk, so weights keep their size."""
        outcome = self.outcome
        if isinstance(outcome, Classes):
            outcome = Classes(outcome.labels[keep], outcome.order)
        return replace(self, X=self.X[keep], outcome=outcome, context=self.context[keep])

    def with_classes(self, classes: tuple[str, ...]) -> "Task":
        """Return the task with another cohort's classes, counting the people who fit none."""
        if self.follow_up is not None:
            return self
        kept = self.rows(self.y.isin(classes).to_numpy())
        remaining = kept.y.index.nunique()
        removed = self.flow[-1].remaining - remaining
        steps = (FlowStep("In another class", removed, remaining),) if removed else ()
        notes = (f"{removed:,} people in another class were left out.",) if removed else ()
        outcome = Classes(kept.y.astype("str"), classes)
        return replace(kept, outcome=outcome, flow=self.flow + steps, notes=self.notes + notes)

    def subgroups(self, *, at_risk: bool = False) -> pd.DataFrame:
        """Return sex, age band, education, race, APOE status and test battery in words.

        The rows are those of ``X`` or, if ``at_risk``, of ``outcome``.
        """
        context = self.follow_up.context if at_risk and self.follow_up else self.context
        groups = {}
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
        if "battery" in context:
            groups["test battery"] = context["battery"]
        return pd.DataFrame(groups, index=context.index)

    def _divide(self, test_people: pd.Index) -> tuple["Task", "Task"]:
        everyone = self.outcome.people
        return self.take(everyone[~everyone.isin(test_people)]), self.take(test_people)


def _bands(years: pd.Series, edges: list[int]) -> pd.Series:
    labels = [
        f"under {edges[0]}",
        *(f"{low} to {high - 1}" for low, high in pairwise(edges)),
        f"{edges[-1]} or more",
    ]
    return pd.cut(years, [-np.inf, *edges, np.inf], right=False, labels=labels)


def kept_variables(task: Task, keep: Sequence[str], items: int) -> tuple[str, ...]:
    """Return the variables that ``keep`` names, in any case or as a landmark such as "age"."""
    known = {key: variable.name for key, variable in task.landmarks.items()}
    known = {key: name for key, name in known.items() if name in task.codebook}
    known |= {name.lower(): name for name in task.codebook}
    for name in keep:
        if name.lower() not in known:
            raise unknown_name("predictor to `keep`:", name, task.codebook)
    kept = tuple(dict.fromkeys(n if n in task.codebook else known[n.lower()] for n in keep))
    if len(kept) > items:
        raise InputError(f"`keep` names {len(kept)} variables, but `items` allows only {items}.")
    return kept
