"""The cumulative incidence of an event over time, with death as a competing risk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.evaluate.estimate import Z_95, Estimate, Proportion, ratio
from rulekit.task.follow_up import CENSORED, DIED, EVENT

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


@dataclass(frozen=True)
class TrialPlan:
    """Two equal arms compared on the share with the event by the horizon, at two-sided 5%.

    No allowance is made for dropout. A figure is None where its event rate is zero or unknown.

    Attributes:
        event_rate: Among the covered; ``event_rate_all`` is among everyone at risk.
        screened_per_enrolment: The people at risk for each one that is covered.
        per_arm: Enrolling the covered, with the sizes at the two limits of their event rate.
        per_arm_all: Enrolling everyone at risk.
        people_to_screen: To fill both arms with covered people.
        saved: The share of ``per_arm_all`` that is saved. Negative if the rule marks low risk.
    """

    risk_reduction: float
    power: float
    event_rate: Estimate
    event_rate_all: Estimate
    screened_per_enrolment: float | None
    per_arm: Estimate
    per_arm_all: int | None
    people_to_screen: int | None
    saved: float | None


def plan_trial(
    event_rate: Estimate,
    event_rate_all: Estimate,
    *,
    covered: int,
    at_risk: int,
    risk_reduction: float = 0.25,
    power: float = 0.8,
) -> TrialPlan:
    """Size a trial from the incidence at the horizon among the ``covered`` of those ``at_risk``.

    The treatment is taken to cut the risk by the same fraction, ``risk_reduction``, in everyone.
    """
    if not 0 < risk_reduction <= 1:
        raise InputError(f"The risk reduction is {risk_reduction}; give a fraction such as 0.25.")
    if not 0.5 <= power < 1:
        raise InputError(f"The power is {power}; give a fraction from 0.5 to under 1, such as 0.8.")
    per_arm, fewest, most, per_arm_all = (
        _per_arm(rate, risk_reduction, power) if rate else None
        for rate in (event_rate.value, event_rate.high, event_rate.low, event_rate_all.value)
    )
    return TrialPlan(
        risk_reduction=risk_reduction,
        power=power,
        event_rate=event_rate,
        event_rate_all=event_rate_all,
        screened_per_enrolment=at_risk / covered if covered else None,
        per_arm=Estimate(per_arm, fewest, most) if per_arm else Estimate(),
        per_arm_all=per_arm_all,
        people_to_screen=math.ceil(2 * per_arm * at_risk / covered) if per_arm else None,
        saved=1 - per_arm / per_arm_all if per_arm and per_arm_all else None,
    )


def _per_arm(control: float, risk_reduction: float, power: float) -> int:
    """Return the size for the chi-squared test of two proportions, not corrected for continuity."""
    treated = control * (1 - risk_reduction)
    pooled = (control + treated) / 2
    spread_if_null = math.sqrt(2 * pooled * (1 - pooled))
    spread_if_real = math.sqrt(control * (1 - control) + treated * (1 - treated))
    needed = Z_95 * spread_if_null + ndtri(power) * spread_if_real
    return math.ceil((needed / (control - treated)) ** 2)
