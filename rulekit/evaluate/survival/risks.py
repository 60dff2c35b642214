"""Whether predicted risks come true, and whether acting on them would do good."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from rulekit._validation import Floats
from rulekit.evaluate.calibration import SMALLEST_RISK
from rulekit.evaluate.survival.censoring import Fates
from rulekit.evaluate.survival.influence import Statistic

Link = Literal["logit", "cloglog"]
_MOST_STEPS = 50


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


def calibration_intercept(fates: Fates, risk: Floats, link: Link) -> Statistic:
    """Return the shift of the linked risks that fits best. Above 0, the risks are too low."""
    return _last_coefficient(fates, np.ones((len(risk), 1)), _linked(risk, link), link)


def calibration_slope(fates: Fates, risk: Floats, link: Link) -> Statistic:
    """Return the slope of the outcome on the linked risks. Under 1, they are too extreme.

    With "logit" this is logistic regression. With "cloglog" it is least squares on
    pseudo-values, as in van Geloven et al. (2022).
    """
    linked = _linked(risk, link)
    if np.ptp(linked) < 1e-9:
        return Statistic.undefined(len(risk))
    design = np.column_stack([np.ones(len(risk)), linked - linked.mean()])
    excess = _last_coefficient(fates, design, linked, link)
    return replace(excess, value=1 + excess.value)


def _linked(risk: Floats, link: Link) -> Floats:
    risk = risk.clip(SMALLEST_RISK, 1 - SMALLEST_RISK)
    return logit(risk) if link == "logit" else np.log(-np.log1p(-risk))


def _last_coefficient(fates: Fates, design: Floats, offset: Floats, link: Link) -> Statistic:
    """Fit by Fisher scoring. A fit that runs away, as under complete separation, is undefined."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(_MOST_STEPS if 0 < fates.risk.value < 1 - 1e-12 else 0):
        linear = (offset + design @ coefficients).clip(-30, 30)
        if link == "logit":
            fitted = expit(linear)
            gradient, instrument = fitted * (1 - fitted), design
        else:
            hazard = np.exp(linear)
            fitted, gradient = -np.expm1(-hazard), np.exp(linear - hazard)
            instrument = design * gradient[:, None]
        information = instrument.T @ (design * gradient[:, None])
        if np.linalg.det(information) < 1e-30:
            break
        leverage = instrument @ np.linalg.inv(information)
        residual = fates.pseudo_values - fitted
        step = residual @ leverage
        if (longest := np.abs(step).max()) < 1e-5:
            return Statistic(float(coefficients[-1] + step[-1]), leverage[:, -1] * residual)
        coefficients += step / max(longest, 1)
    return Statistic.undefined(len(offset))
