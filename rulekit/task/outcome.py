"""What is predicted: a class, or the time to an event that another may forestall."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from rulekit.task.censoring import censoring_weights
from rulekit.task.subsets import PROGRESSED, STABLE

CENSORED, EVENT, COMPETING = 0, 1, 2
LOST, UNCLEAR = "lost", "unclear"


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
        """Return, for each person once, the group within which folds are dealt."""
        return self.labels[~self.labels.index.duplicated()]

    def for_fit(self) -> tuple[pd.Series, pd.Series | None]:
        """Return ``y`` and ``sample_weight`` for an estimator."""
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
        last_well, first_ill: Where onset is only known to lie between two visits, their times.
    """

    years: pd.Series = field(repr=False)
    status: pd.Series = field(repr=False)
    event: str = "the event"
    competing: str | None = None
    last_well: pd.Series | None = field(default=None, repr=False)
    first_ill: pd.Series | None = field(default=None, repr=False)

    @property
    def people(self) -> pd.Index:
        return self.years.index

    def take(self, people: pd.Index) -> Self:
        rows = self.years.index.isin(people)
        held = {name: value for name, value in vars(self).items() if isinstance(value, pd.Series)}
        return replace(self, **{name: series[rows] for name, series in held.items()})

    def strata(self) -> pd.Series:
        return self.status

    def for_fit(self) -> tuple[pd.DataFrame, None]:
        """Return ``y`` and ``sample_weight`` for an estimator."""
        return pd.DataFrame({"time": self.years, "event": self.status}), None

    def labels_at(self, horizon: float) -> pd.Series:
        """Return ``progressed`` or ``stable`` for each person whose fate by then was seen.

        Someone who met the competing event first never had the event, and so is stable.
        """
        fates = self.fates(horizon)
        return fates[fates.isin([STABLE, PROGRESSED])]

    def fates(self, horizon: float) -> pd.Series:
        """Return, for everyone: progressed, stable, lost or unclear.

        A fate is unclear if the event came between visits on either side of the horizon.
        """
        is_event = self.status == EVENT
        is_unclear = pd.Series(False, index=self.people)
        if self.last_well is not None and self.first_ill is not None:
            is_unclear = is_event & (self.last_well < horizon) & (self.first_ill > horizon)
        is_lost = (self.status == CENSORED) & (self.years < horizon)
        cases = [is_unclear, is_lost, is_event & (self.years <= horizon)]
        return pd.Series(np.select(cases, [UNCLEAR, LOST, PROGRESSED], STABLE), index=self.people)

    def at(self, horizon: float, X: pd.DataFrame | None = None) -> Classes:
        """Return the two classes at a horizon, weighted for those whose fate was not seen.

        The chance of being followed may depend on ``X``, which has a row for each person.
        """
        fates = self.fates(horizon)
        weights = censoring_weights(
            self.years.clip(upper=horizon).to_numpy(),
            progressed=((self.status == EVENT) & (self.years <= horizon)).to_numpy(),
            lost=(fates == LOST).to_numpy(),
            unclear=(fates == UNCLEAR).to_numpy(),
            horizon=horizon,
            X=pd.DataFrame(index=self.people) if X is None else X,
        )
        labels = self.labels_at(horizon)
        seen = pd.Series(weights, index=self.people).loc[labels.index]
        return Classes(labels, (STABLE, PROGRESSED), seen / seen.mean())


Outcome = Classes | TimeToEvent
"""Either kind has ``people``, ``take``, ``strata`` and ``for_fit``."""
