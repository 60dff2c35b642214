"""Whether predicted risks come true as often as they say."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.evaluate.estimate import Z_95, Estimate, defined, rate, ratio
from rulekit.evaluate.sample import Sample, checked_risks

MOST_BINS = 10
SMALLEST_RISK = 1e-6  # a risk of exactly 0 or 1 has no log-odds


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
    log_odds = logit(risk.clip(SMALLEST_RISK, 1 - SMALLEST_RISK))
    has_both = outcome.any() and not outcome.all()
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
        slope=_slope(outcome, log_odds, sample) if has_both else Estimate(),
        intercept=_intercept(outcome, log_odds, sample) if has_both else Estimate(),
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


def _slope(outcome: NDArray[np.bool_], log_odds: Floats, sample: Sample) -> Estimate:
    cases, others = log_odds[outcome], log_odds[~outcome]
    if min(cases.max() - others.min(), others.max() - cases.min()) < 1e-9:
        return Estimate()
    spread = log_odds.std()
    scaled = (log_odds[:, None] - log_odds.mean()) / spread
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    fitted = fit.fit(scaled, outcome, sample.weight).predict_proba(scaled)[:, 1]
    error = _robust_error(np.column_stack([np.ones(len(scaled)), scaled]), outcome, fitted, sample)
    return _normal(fit.coef_.item() / spread, error / spread)


def _intercept(outcome: NDArray[np.bool_], log_odds: Floats, sample: Sample) -> Estimate:
    def excess(shift: float) -> float:
        return float((sample.weight * (outcome - expit(log_odds + shift))).sum())

    shift = brentq(excess, -60, 60)
    constant = np.ones((len(outcome), 1))
    return _normal(shift, _robust_error(constant, outcome, expit(log_odds + shift), sample))


def _robust_error(
    design: Floats, outcome: NDArray[np.bool_], fitted: Floats, sample: Sample
) -> float:
    """Return the sandwich standard error, by person, of a logistic fit's last coefficient."""
    information = np.einsum("i,ij,ik->jk", sample.weight * fitted * (1 - fitted), design, design)
    leverage = (design * np.linalg.inv(information)[-1]).sum(axis=1)
    return float(np.sqrt((sample.by_person(leverage * (outcome - fitted)) ** 2).sum()))


def _normal(value: float, error: float) -> Estimate:
    return Estimate(float(value), float(value - Z_95 * error), float(value + Z_95 * error))
