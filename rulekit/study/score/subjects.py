"""The rows that a card is fitted on or measured in, whichever the kind of outcome."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rulekit._caching import cached_property
from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.evaluate.survival.censoring import Codes, Fates, is_followed
from rulekit.rules.card import USUAL_YEARS
from rulekit.task.censoring import Flags
from rulekit.task.outcome import EVENT, TimeToEvent
from rulekit.task.splitting import fold_numbers
from rulekit.task.task import Task


@dataclass(frozen=True, eq=False)
class Subjects:
    """Predictors and outcomes, indexed by person.

    Attributes:
        status: CENSORED, EVENT or COMPETING. For two classes, EVENT marks the positive one.
        years: None for two classes.
        known: What a clinician knows without a card: ``age``, and ``severity`` (the CDR sum)
            or another ``scale``.
        groups: The subgroups, in words.
    """

    X: pd.DataFrame
    status: Codes
    years: Floats | None
    classes: tuple[str, ...]
    horizon: float
    known: pd.DataFrame
    groups: pd.DataFrame
    site: pd.Series | None

    @classmethod
    def of(cls, task: Task) -> Self:
        """Take everyone at risk, the lost included."""
        rows, outcome = task.follow_up or task, task.outcome
        if isinstance(outcome, TimeToEvent):
            status, years = outcome.status.to_numpy(np.intp), outcome.years.to_numpy(float)
        else:
            status, years = (task.y == task.classes[-1]).to_numpy(np.intp), None
        groups, site = task.subgroups(at_risk=True), rows.context.get("site")
        known = rows.context.filter(["age", "severity"]).select_dtypes("number")
        known = known.loc[:, known.notna().mean() > 0.5]
        if "severity" in known and task.landmarks["severity"].group != "cdr":
            known = known.rename(columns={"severity": "scale"})
        return cls(rows.X, status, years, task.classes, task.horizon, known, groups, site)

    def __len__(self) -> int:
        return len(self.status)

    def take(self, rows: Flags) -> Self:
        return replace(
            self,
            X=self.X[rows],
            status=self.status[rows],
            years=None if self.years is None else self.years[rows],
            known=self.known[rows],
            groups=self.groups[rows],
            site=None if self.site is None else self.site[rows],
        )

    def on(self, variables: list[str]) -> Self:
        return replace(self, X=self.X[variables])

    @cached_property
    def person(self) -> Codes | None:
        """Each row's person as a number, if some have several rows."""
        return None if self.X.index.is_unique else pd.factorize(self.X.index)[0]

    def count(self, rows: Flags) -> int:
        """Count the people, rather than the rows."""
        return int(rows.sum()) if self.person is None else len(np.unique(self.person[rows]))

    @property
    def events(self) -> int:
        return int((self.status == EVENT).sum())

    @property
    def has_enough(self) -> bool:
        """Whether there are ten people with the event and, of two classes, ten without."""
        cases = self.status == EVENT
        others = self.count(~cases) if self.years is None else len(self)
        return min(self.count(cases), others) >= FEWEST_PEOPLE

    @property
    def times(self) -> tuple[float, ...]:
        """The horizon, and those of 1, 3 and 5 years that ten people and an event reach."""
        if self.years is None:
            return (self.horizon,)
        first = self.years[self.status == EVENT].min(initial=np.inf)
        last = np.sort(self.years)[-FEWEST_PEOPLE:][0]
        return tuple(sorted({self.horizon, *(t for t in USUAL_YEARS if first <= t <= last)}))

    @property
    def last_time(self) -> float:
        """How far a card's slope is fitted. It is the same for every horizon up to five years."""
        return max(self.horizon, *USUAL_YEARS)

    def reaches(self, time: float) -> bool:
        return self.years is None or is_followed(time, self.years, self.status)

    def fates(self, time: float, strata: Codes | None = None) -> Fates:
        if self.years is None:
            return Fates(self.status == EVENT)
        return Fates.at(time, self.years, self.status, strata)

    def folds(self, n_folds: int, seed: int) -> Codes:
        """Deal people into folds, stratified by how their follow-up ended."""
        strata = pd.Series(self.status, self.X.index).groupby(level=0).max()
        return fold_numbers(strata, n_folds, seed).loc[self.X.index].to_numpy()
