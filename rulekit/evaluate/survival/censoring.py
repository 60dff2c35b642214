"""Who has had the event by a given time, with weights that stand in for the people lost."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rulekit._caching import cached_property
from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.evaluate.influence import Statistic
from rulekit.task.censoring import Flags, dropout
from rulekit.task.outcome import CENSORED, EVENT

_FEWEST_TRIED, _MOST_STRATA = 3, 10
_PEOPLE_IN_A_STRATUM = 200

Codes = NDArray[np.intp]


class _Dropout:
    """The Kaplan-Meier curve of loss among ``rows``. At one time, events come before losses."""

    def __init__(self, rows: Codes, years: Floats, lost: Flags) -> None:
        self.rows, self.lost = rows, lost
        self.place = np.unique(years, return_inverse=True)[1]
        self.staying = np.maximum(len(rows) - np.bincount(self.place).cumsum(), 1)
        (self.hazard,), (followed,) = dropout(self.place, lost)
        self.weights = ~lost / followed[self.place]

    def influence(self, weighted: Floats) -> Floats:
        """Return each row's influence on a weighted sum by way of the others' weights."""
        later = (weighted.sum() - np.bincount(self.place, weighted).cumsum()) / self.staying
        expected = np.r_[0, np.cumsum(later * self.hazard)]
        return self.lost * later[self.place] - expected[self.place + self.lost]


@dataclass(frozen=True, eq=False)
class Fates:
    """Each row's outcome at one time. With no more than ``cases``, nobody was lost.

    Weighted means over these rows are those of a cohort without dropout. The weighted share of
    cases is the Aalen-Johansen estimate.
    """

    cases: Flags
    strata: tuple[_Dropout, ...] = field(default=(), repr=False)

    @classmethod
    def at(cls, time: float, years: Floats, status: Codes, strata: Codes | None = None) -> "Fates":
        """Return the outcomes by ``time``, inclusive. Dropout may differ between ``strata``.

        A competing event is a known outcome: that person never has the event.
        """
        lost, ended = (status == CENSORED) & (years < time), np.minimum(years, time)
        strata = np.zeros(len(years), dtype=np.intp) if strata is None else strata
        members = (np.flatnonzero(strata == stratum) for stratum in np.unique(strata))
        return cls(
            (status == EVENT) & (years <= time),
            tuple(_Dropout(rows, ended[rows], lost[rows]) for rows in members),
        )

    @cached_property
    def weights(self) -> Floats:
        """One over the chance of being followed until the outcome was known; 0 for the lost."""
        weights = np.ones(len(self.cases))
        for stratum in self.strata:
            weights[stratum.rows] = stratum.weights
        return weights

    def influence(self, derivative: Floats) -> Floats:
        """Return each row's influence, given a statistic's ``derivative`` by each weight."""
        weighted = self.weights * derivative
        influence = weighted.copy()
        for stratum in self.strata:
            influence[stratum.rows] += stratum.influence(weighted[stratum.rows])
        return influence

    def mean(self, values: Floats | Flags, among: Flags | None = None) -> Statistic:
        """Return the weighted mean of ``values``, taken to be a share."""
        among = np.ones(len(values), dtype=bool) if among is None else among
        weights = self.weights * among
        if not (total := weights.sum()):
            return Statistic.undefined(len(values))
        value = float(weights @ values / total)
        influence = self.influence(among * (values - value) / total)
        return Statistic(value, influence, "share", int(np.count_nonzero(weights)))

    @cached_property
    def risk(self) -> Statistic:
        return self.mean(self.cases)

    @cached_property
    def pseudo_values(self) -> Floats:
        """A stand-in for everyone's outcome, the lost included. With none lost it is 0 or 1."""
        return self.risk.value + len(self.cases) * self.risk.influence


def is_followed(time: float, years: Floats, status: Codes) -> bool:
    """Return whether enough people reach ``time`` to stand for any who were lost before it."""
    lost = (status == CENSORED) & (years < time)
    return bool((years >= time).sum() >= FEWEST_PEOPLE or not lost.any())


def dropout_strata(score: Floats, time: float, years: Floats, status: Codes) -> Codes:
    """Cut a risk score into up to ten strata that are each followed to ``time``.

    People at high risk drop out sooner. One curve of dropout for all would hide their events.
    """
    most = min(max(len(score) // _PEOPLE_IN_A_STRATUM, _FEWEST_TRIED), _MOST_STRATA)
    for n_strata in range(most if len(score) else 0, 1, -1):
        cuts: Sequence[float] = np.quantile(score, np.arange(1, n_strata) / n_strata).tolist()
        strata = np.searchsorted(cuts, score)
        members = (strata == stratum for stratum in np.unique(strata))
        if all(is_followed(time, years[rows], status[rows]) for rows in members):
            return strata
    return np.zeros(len(score), dtype=np.intp)
