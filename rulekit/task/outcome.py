"""What is predicted: a class, or the time to an event that another may forestall."""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import pandas as pd

CENSORED, EVENT, COMPETING = 0, 1, 2
STABLE, PROGRESSED = "stable", "progressed"


class Outcome(Protocol):
    """The outcome of each of a task's people."""

    @property
    def people(self) -> pd.Index: ...

    def take(self, people: pd.Index) -> Self:
        """Return the outcome of these people only."""

    def strata(self) -> pd.Series:
        """Return, for each person once, the group within which folds are dealt."""

    def for_fit(self) -> tuple[pd.Series | pd.DataFrame, pd.Series | None]:
        """Return ``y`` and ``sample_weight`` for an estimator of this kind of outcome."""


@dataclass(frozen=True, eq=False)
class Classes:
    """A label for each row. ``order`` runs from mild to severe, and ends on the positive class."""

    labels: pd.Series = field(repr=False)
    order: tuple[str, ...]
    weights: pd.Series | None = field(default=None, repr=False)

    @property
    def people(self) -> pd.Index:
        return self.labels.index.unique()

    def take(self, people: pd.Index) -> Self:
        rows = self.labels.index.isin(people)
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, labels=self.labels[rows], weights=weights)

    def strata(self) -> pd.Series:
        return self.labels[~self.labels.index.duplicated()]

    def for_fit(self) -> tuple[pd.Series, pd.Series | None]:
        return self.labels, self.weights


@dataclass(frozen=True, eq=False)
class TimeToEvent:
    """How and when the follow-up of everyone at risk ended, indexed by person.

    Attributes:
        years: From time zero.
        status: CENSORED, EVENT or COMPETING.
        event: The event in words, such as "dementia".
        competing: What forestalls it, such as "death". None if the cohort records nothing that
            does, in which case the dead count as lost.
    """

    years: pd.Series = field(repr=False)
    status: pd.Series = field(repr=False)
    event: str = "the event"
    competing: str | None = None

    @property
    def people(self) -> pd.Index:
        return self.years.index

    def take(self, people: pd.Index) -> Self:
        rows = self.years.index.isin(people)
        return replace(self, years=self.years[rows], status=self.status[rows])

    def strata(self) -> pd.Series:
        return self.status

    def for_fit(self) -> tuple[pd.DataFrame, None]:
        return pd.DataFrame({"time": self.years, "event": self.status}), None
