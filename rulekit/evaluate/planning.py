"""What enrolling only the people that a rule covers would do for a prevention trial."""

import math
from dataclasses import dataclass

from scipy.special import ndtri

from rulekit.errors import InputError
from rulekit.evaluate.estimate import Z_95, Estimate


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
