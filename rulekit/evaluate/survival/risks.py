"""Whether predicted risks come true, and whether acting on them would do good."""

from dataclasses import replace

import numpy as np

from rulekit._validation import Floats
from rulekit.evaluate.influence import Statistic
from rulekit.evaluate.survival.censoring import Fates


def brier(fates: Fates, risk: Floats) -> Statistic:
    """Return the mean squared difference between the risk and the outcome."""
    return fates.mean((fates.cases - risk) ** 2)


def observed_expected(fates: Fates, risk: Floats) -> Statistic:
    """Return the observed risk over the mean predicted one. Above 1, the risks are too low."""
    if not (expected := risk.mean()):
        return Statistic.undefined(len(risk))
    value = fates.risk.value / expected
    influence = (fates.risk.influence - value * (risk - expected) / len(risk)) / expected
    return Statistic(value, influence, "ratio", risk.sum())


def net_benefit(fates: Fates, risk: Floats, threshold: float) -> Statistic:
    """Return true positives per person, less false positives times the odds of ``threshold``."""
    benefit = np.where(fates.cases, 1, -threshold / (1 - threshold)) * (risk >= threshold)
    return replace(fates.mean(benefit), scale="linear")
