"""The cumulative incidence of an event over time, with death as a competing risk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.evaluate.estimate import Z_95, Estimate, Proportion, ratio
from rulekit.rules.score.regression import fit_fine_gray
from rulekit.task.outcome import CENSORED, COMPETING, EVENT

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
class IncidenceCurve:
    """One group's curve, and how the follow-up of its ``n`` people ended.

    A group of under ten people has no ``points``, as each step would be someone's onset.
    """

    n: int
    events: int
    deaths: int
    censored: int
    points: tuple[IncidencePoint, ...]

    def at(self, years: float) -> Estimate:
        """Return the risk at a time on the grid."""
        risks = {point.years: point.risk for point in self.points}
        return risks[years] if risks else Estimate()


def cumulative_incidence(
    years: ArrayLike, status: ArrayLike, *, grid: Sequence[float] = HALF_YEARS
) -> IncidenceCurve:
    """Return the Aalen-Johansen estimate at each time of ``grid``.

    ``status`` is 0 censored, 1 the event or 2 competing. At a tie, the censored were still at risk.
    """
    times, endings = _endings(years, status)
    censored, events, deaths = endings.sum(axis=1).astype(int).tolist()
    n, points = censored + events + deaths, []
    for time in grid if n >= FEWEST_PEOPLE else ():
        risk = _risk(time, times, endings)
        at_risk, seen = endings[:, times >= time].sum(), endings[EVENT, times <= time].sum()
        estimate = risk.estimate if risk else Estimate()
        points.append(IncidencePoint(float(time), estimate, int(at_risk), int(seen)))
    return IncidenceCurve(n, events, deaths, censored, tuple(points))


def risk_by(years: ArrayLike, status: ArrayLike, horizon: float) -> Proportion | None:
    """Return ``cumulative_incidence`` at one time, or None beyond the follow-up."""
    return _risk(horizon, *_endings(years, status))


def hazard_ratio(truth: Floats, years: Floats, status: NDArray[np.intp]) -> Estimate:
    """Return Fine and Gray's ratio of those whose ``truth`` is 1 to those whose is 0.

    It is undefined unless each side holds ten people, and an event while the other is at risk.
    """
    sides = truth == 1, truth == 0
    for side, other in (sides, sides[::-1]):
        last = np.where(status[other] == COMPETING, np.inf, years[other]).max(initial=-1)
        if side.sum() < FEWEST_PEOPLE or not (years[side & (status == EVENT)] <= last).any():
            return Estimate()
    decided = ~np.isnan(truth)
    fit = fit_fine_gray(truth[decided, None], years[decided], status[decided])
    logs = fit.coefficients + np.array([0, -Z_95, Z_95]) * fit.standard_errors
    return Estimate(*np.exp(logs).tolist())


def _endings(years: ArrayLike, status: ArrayLike) -> tuple[Floats, Floats]:
    """Return the distinct times, and for each status how many people ended so at each."""
    times, ends = np.asarray(years, dtype=np.float64), np.asarray(status)
    if times.shape != ends.shape or not (np.isfinite(times) & (times >= 0)).all():
        raise InputError("Give each person a status and a follow-up time of zero years or more.")
    if not np.isin(ends, (CENSORED, EVENT, COMPETING)).all():
        raise InputError("A status must be 0 (censored), 1 (the event) or 2 (a competing event).")
    distinct, position = np.unique(times, return_inverse=True)
    endings = np.zeros((3, len(distinct)))
    np.add.at(endings, (ends.astype(int), position), 1)
    return distinct, endings


def _risk(years: float, times: Floats, endings: Floats) -> Proportion | None:
    # Past the last time the risk is still known, unless that follow-up ended by censoring.
    if not len(times) or (times[-1] < years and endings[CENSORED, -1]):
        return None
    leaving, so_far = endings.sum(axis=0), times <= years
    censored, events, deaths = endings[:, so_far]
    value, variance = _aalen_johansen(leaving[::-1].cumsum()[::-1][so_far], events, deaths)
    # With no event, or nothing else, there is no variance: count those whose fate is known.
    known = leaving.sum() - censored[times[so_far] < years].sum()
    return Proportion(value, float(value * (1 - value) / variance if 0 < value < 1 else known))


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
        people_to_screen: To fill both arms with covered people. Its interval allows for the
            uncertainty of both their event rate and their share.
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
    per_arm_all_interval: tuple[float, float] | None
    people_to_screen_interval: tuple[float, float] | None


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
        raise InputError(f"`risk_reduction` is {risk_reduction}; give a fraction such as 0.25.")
    if not 0.5 <= power < 1:
        raise InputError(f"`power` is {power}; give a fraction from 0.5 to under 1, such as 0.8.")
    per_arm = _sizes(event_rate, risk_reduction, power)
    for_all = _sizes(event_rate_all, risk_reduction, power)
    to_screen = _to_screen(per_arm, covered, at_risk)
    return TrialPlan(
        risk_reduction=risk_reduction,
        power=power,
        event_rate=event_rate,
        event_rate_all=event_rate_all,
        screened_per_enrolment=at_risk / covered if covered else None,
        per_arm=per_arm,
        per_arm_all=int(for_all.value) if for_all.value else None,
        people_to_screen=int(to_screen.value) if to_screen.value else None,
        saved=1 - per_arm.value / for_all.value if per_arm.value and for_all.value else None,
        per_arm_all_interval=for_all.interval,
        people_to_screen_interval=to_screen.interval,
    )


def _sizes(rate: Estimate, risk_reduction: float, power: float) -> Estimate:
    if not (rate.value and rate.low and rate.high):
        return Estimate()
    rates = rate.value, rate.high, rate.low  # the higher the rate, the smaller the trial
    return Estimate(*(_per_arm(control, risk_reduction, power) for control in rates))


def _to_screen(per_arm: Estimate, covered: int, at_risk: int) -> Estimate:
    """Join the limits of the size and of the share covered as independent errors of their logs."""
    if not (per_arm.value and per_arm.low and per_arm.high):
        return Estimate()
    share = covered / at_risk
    least, most = Proportion(share, at_risk).limits
    down = math.hypot(math.log(per_arm.value / per_arm.low), math.log(most / share))
    up = math.hypot(math.log(per_arm.high / per_arm.value), math.log(share / least))
    people = 2 * per_arm.value * at_risk / covered
    return Estimate(*(math.ceil(people * math.exp(shift)) for shift in (0, -down, up)))


def _per_arm(control: float, risk_reduction: float, power: float) -> int:
    """Return the size for the chi-squared test of two proportions, not corrected for continuity."""
    treated = control * (1 - risk_reduction)
    pooled = (control + treated) / 2
    spread_if_null = math.sqrt(2 * pooled * (1 - pooled))
    spread_if_real = math.sqrt(control * (1 - control) + treated * (1 - treated))
    needed = Z_95 * spread_if_null + ndtri(power) * spread_if_real
    return math.ceil((needed / (control - treated)) ** 2)
