"""The cumulative incidence of an event over time, with death as a competing risk."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rulekit.cohort.follow_up import CENSORED, DIED, EVENT
from rulekit.errors import InputError
from rulekit.evaluate.estimate import Estimate, Proportion, ratio
from rulekit.frames import Floats

HALF_YEARS = tuple(half / 2 for half in range(21))


@dataclass(frozen=True)
class IncidencePoint:
    """The risk of the event by ``years``, inclusive. It is undefined beyond the follow-up.

    ``at_risk`` people were followed for at least so long; ``events`` were seen by then.
    """

    years: float
    risk: Estimate
    at_risk: int
    events: int


@dataclass(frozen=True)
class Incidence:
    """One group's curve, and how the follow-up of its ``n`` people ended."""

    n: int
    events: int
    deaths: int
    censored: int
    points: tuple[IncidencePoint, ...]

    def at(self, years: float) -> Estimate:
        """Return the risk at a time on the grid."""
        return {point.years: point.risk for point in self.points}[years]


def cumulative_incidence(
    years: ArrayLike, status: ArrayLike, *, grid: Sequence[float] = HALF_YEARS
) -> Incidence:
    """Return the Aalen-Johansen estimate at each time of ``grid``.

    Args:
        years: For each person, the time of the event, of death or of the last contact.
        status: Which of those it was: 0 censored, 1 the event, 2 died without it. Someone
            censored at the time of another's event was at risk of it.
    """
    times, ends = np.asarray(years, dtype=np.float64), np.asarray(status)
    if times.shape != ends.shape or not (np.isfinite(times) & (times >= 0)).all():
        raise InputError("Give each person a status and a follow-up time of zero years or more.")
    if not np.isin(ends, (CENSORED, EVENT, DIED)).all():
        raise InputError("A status must be 0 (censored), 1 (the event) or 2 (died without it).")
    distinct, position = np.unique(times, return_inverse=True)
    endings = np.zeros((3, len(distinct)))
    np.add.at(endings, (ends.astype(int), position), 1)
    censored, events, deaths = endings.sum(axis=1).astype(int).tolist()
    points = tuple(_point(float(time), distinct, endings) for time in grid)
    return Incidence(len(times), events, deaths, censored, points)


def _point(years: float, times: Floats, endings: Floats) -> IncidencePoint:
    leaving = endings.sum(axis=0)
    at_risk, so_far = int(leaving[times >= years].sum()), times <= years
    censored, events, deaths = endings[:, so_far]
    risk = Estimate()
    # With nobody left the risk is still known if nobody was lost.
    if at_risk or (leaving.any() and not censored.any()):
        exposed = leaving[::-1].cumsum()[::-1][so_far]
        value, variance = _aalen_johansen(exposed, events, deaths)
        # With no event, or nothing else, there is no variance: count those whose fate is known.
        known = leaving.sum() - censored[times[so_far] < years].sum()
        size = value * (1 - value) / variance if 0 < value < 1 else known
        risk = Estimate(value, *Proportion(value, float(size)).limits)
    return IncidencePoint(years, risk, at_risk, int(events.sum()))


def _aalen_johansen(exposed: Floats, events: Floats, deaths: Floats) -> tuple[float, float]:
    """Return the incidence after the last of these times, and its delta-method variance."""
    ended = events + deaths
    free_before = np.cumprod(np.r_[1, 1 - ended / exposed])[:-1]
    steps = free_before * events / exposed
    to_come = steps[::-1].cumsum()[::-1] - steps
    variance = (
        to_come**2 * np.nan_to_num(ratio(ended, exposed * (exposed - ended)))
        + free_before**2 * events * (exposed - events) / exposed**3
        - 2 * to_come * free_before * events / exposed**2
    )
    return round(float(steps.sum()), 12), float(variance.sum())  # rounded, so that all is 1.0
