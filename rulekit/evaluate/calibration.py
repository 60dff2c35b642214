"""Whether predicted risks come true as often as they say."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.evaluate.estimate import Estimate, defined, rate, ratio
from rulekit.evaluate.influence import Statistic
from rulekit.evaluate.sample import Sample, checked_risks

MOST_BINS = 10
_SMALLEST_RISK = 1e-6  # a risk of exactly 0 or 1 has no log-odds
_MOST_STEPS = 100

RiskScale = Literal["logit", "cloglog"]


@dataclass(frozen=True)
class RiskBin:
    """Rows of similar predicted risk: their mean risk, and the share that had the outcome."""

    n: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    """The calibration of one class's risk: its ``bins`` from low to high, and its mean.

    The ``slope`` is undefined if the risks are all equal, or separate the outcomes completely.
    """

    label: Hashable
    bins: tuple[RiskBin, ...]
    predicted: float | None
    observed: Estimate
    slope: Estimate
    intercept: Estimate


def calibration(
    y: ArrayLike,
    proba: ArrayLike,
    classes: Sequence[Hashable],
    *,
    weights: ArrayLike | None = None,
    people: ArrayLike | None = None,
) -> Calibration:
    """Assess the risk of the last class against the rest."""
    outcome, risk = checked_risks(y, proba, classes)
    sample = Sample.of(len(risk), weights, people)
    counted = sample.weight > 0
    outcome, risk, sample = outcome[counted], risk[counted], sample.where(counted)
    fitted: Any = outcome.astype(float), risk, "logit", sample.weight
    mean_risk = defined(ratio((risk * sample.weight).sum(), sample.weight.sum()).item())
    return Calibration(
        label=classes[-1],
        bins=tuple(
            RiskBin(
                n=int(rows.sum()),
                predicted=float(np.average(risk[rows], weights=sample.weight[rows])),
                observed=rate(outcome[rows], sample.where(rows)),
            )
            for rows in risk_bins(risk, sample.person)
        ),
        predicted=mean_risk if sample.n_people >= FEWEST_PEOPLE else None,
        observed=rate(outcome, sample),
        slope=calibration_slope(*fitted).estimate(sample.person),
        intercept=calibration_intercept(*fitted).estimate(sample.person),
    )


def shift_prevalence(
    proba: ArrayLike, from_shares: Sequence[float], to_shares: Sequence[float]
) -> Floats:
    """Return the probabilities for a population with other class shares, by Bayes' rule.

    The shares are in the order of the columns, as ``sample.class_shares`` gives them. A row that
    was certain of a class that the new population lacks gets the new shares.
    """
    chances = np.asarray(proba, dtype=np.float64)
    old, new = np.asarray(from_shares), np.asarray(to_shares)
    one_each = old.shape == new.shape == chances.shape[1:]
    if not (one_each and (old > 0).all() and (new >= 0).all() and new.any()):
        raise InputError("Give a share for each class in both populations, above 0 in the first.")
    shifted = chances * (new / old)
    shifted[~shifted.any(axis=1)] = new
    return shifted / shifted.sum(axis=1, keepdims=True)


def risk_bins(risk: Floats, people: ArrayLike | None = None) -> list[NDArray[np.bool_]]:
    """Cut at the deciles, passing over a cut that would leave too few people on either side."""
    sample = Sample.of(len(risk), None, people)
    if sample.n_people < FEWEST_PEOPLE:
        return []
    deciles = np.quantile(risk, np.arange(1, MOST_BINS) / MOST_BINS, method="inverted_cdf")
    # A decile inside a run of equal risks may cut on both sides of it, or a run at the top, such
    # as a rule model's highest risk, would swallow whatever lies below it.
    tied = [cut for cut in deciles if (risk == cut).sum() * MOST_BINS >= len(risk)]
    bins, left = [], np.ones(len(risk), dtype=bool)
    for cut in np.unique([*deciles, *np.nextafter(tied, -np.inf)]):
        below, above = left & (risk <= cut), risk > cut
        if min(sample.where(below).n_people, sample.where(above).n_people) >= FEWEST_PEOPLE:
            bins.append(below)
            left = above
    return [*bins, left]


def calibration_intercept(
    outcome: Floats, risk: Floats, link: RiskScale, weights: ArrayLike = 1.0
) -> Statistic:
    """Return the shift of the linked risks that fits best. Above 0, the risks are too low."""
    return _last_coefficient(outcome, np.ones((len(risk), 1)), _linked(risk, link), link, weights)


def calibration_slope(
    outcome: Floats, risk: Floats, link: RiskScale, weights: ArrayLike = 1.0
) -> Statistic:
    """Return the slope of the outcome on the linked risks. Under 1, they are too extreme.

    With "logit" this is logistic regression. With "cloglog" it is least squares, for an
    ``outcome`` of pseudo-values, as in van Geloven et al. (2022).
    """
    linked = _linked(risk, link)
    if not len(risk) or np.ptp(linked) < 1e-9:
        return Statistic.undefined(len(risk))
    design = np.column_stack([np.ones(len(risk)), (linked - linked.mean()) / linked.std()])
    # A flat line is a safe start, however extreme the risks are.
    flat = _linked(np.full(len(risk), outcome.mean()), link)
    slope = _last_coefficient(outcome, design, flat, link, weights)
    return Statistic(slope.value / linked.std(), slope.influence / linked.std())


def _linked(risk: Floats, link: RiskScale) -> Floats:
    risk = risk.clip(_SMALLEST_RISK, 1 - _SMALLEST_RISK)
    return logit(risk) if link == "logit" else np.log(-np.log1p(-risk))


def _last_coefficient(
    outcome: Floats, design: Floats, offset: Floats, link: RiskScale, weights: ArrayLike
) -> Statistic:
    """Fit by Fisher scoring. A fit that runs away, as under complete separation, is undefined."""
    coefficients = previous = np.zeros(design.shape[1])
    weight, reach = np.reshape(weights, (-1, 1)), 0.5
    for _ in range(_MOST_STEPS if len(outcome) and np.ptp(outcome) > 1e-9 else 0):
        linear = (offset + design @ coefficients).clip(-30, 30)
        if link == "logit":
            fitted = expit(linear)
            gradient, instrument = fitted * (1 - fitted), design * weight
        else:
            hazard = np.exp(linear)
            fitted, gradient = -np.expm1(-hazard), np.exp(linear - hazard)
            instrument = design * weight * gradient[:, None]
        information = instrument.T @ (design * gradient[:, None])
        if np.linalg.det(information) < 1e-30:
            break
        leverage = instrument @ np.linalg.inv(information)
        residual = outcome - fitted
        step = residual @ leverage
        if (longest := np.abs(step).max()) < 1e-7:
            return Statistic(float(coefficients[-1] + step[-1]), leverage[:, -1] * residual)
        reach *= 0.5 if step @ previous < 0 else 1.5  # a step back means that the last overshot
        coefficients, previous = coefficients + step * min(reach / longest, 1), step
    return Statistic.undefined(len(offset))
