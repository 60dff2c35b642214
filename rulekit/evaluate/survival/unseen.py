"""What a group's risk would be if some events went unseen, among the dead or among the lost."""

import numpy as np

from rulekit._validation import Floats
from rulekit.evaluate.survival.censoring import Codes, Fates
from rulekit.task.outcome import CENSORED, COMPETING, EVENT

UNSEEN_YEARS = 1.0
HAZARD_RATIO_OF_LOST = 2.0


def risk_with_onsets_before_death(time: float, years: Floats, status: Codes) -> float:
    """Suppose that events in the last year of life were missed, and came at the group's rate."""
    fates = Fates.at(time, years, status)
    rate = fates.cases.sum() / np.minimum(years, time).sum()
    missed = -np.expm1(-rate * np.minimum(years, UNSEEN_YEARS))
    return fates.mean(fates.cases + missed * ((status == COMPETING) & (years <= time))).value


def risk_with_iller_dropouts(
    time: float, years: Floats, status: Codes, hazard_ratio: float = HAZARD_RATIO_OF_LOST
) -> float:
    """Suppose that the lost went on to have a higher hazard than those who stayed.

    With a ratio of 1 this is the Aalen-Johansen estimate.
    """
    order = np.argsort(years)
    years, status = years[order], status[order]
    weights = Fates.at(time, years, status).weights
    cases = (status == EVENT) & (years <= time)
    later = np.searchsorted(years, years[(status == CENSORED) & (years < time)], side="right")
    events, everyone = (np.cumsum(each[::-1])[::-1][later] for each in (weights * cases, weights))
    risks = 1 - (1 - events / everyone).clip(0) ** hazard_ratio
    return float((cases.sum() + risks.sum()) / len(years))
