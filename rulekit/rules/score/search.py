"""A score's two choices: which candidate rules, and how many points for each."""

from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rulekit._validation import Floats
from rulekit.rules.combine import merge_patterns, signed_ridge

MOST_POINTS = 5
_PRIOR_WEIGHT = 2.0
"""The log likelihood that a rule must gain over one that trees hold e times as often."""
_COST_OF_A_CONDITION, _COST_OF_A_POINT = 3.0, 0.1
"""The same for one more condition in a rule, and for one more point at the top of the scale."""
_RIDGE = 8.0
"""Stiffer than for other rule sets, since these rules were picked for their fit."""
_ROUNDING_ERROR = 1e-6


@dataclass(frozen=True)
class Fit:
    """Log odds of ``intercept + features @ slopes``, and the penalised loss that they reach."""

    intercept: float
    slopes: Floats
    loss: float


def fit_rising(features: Floats, mass: Floats, ridge: float = _RIDGE) -> Fit:
    """Fit the second class's risk to (rows, features), none of which may lower it."""
    patterns, merged = merge_patterns(features, mass)
    fitted = signed_ridge(patterns, merged, np.tile([-1.0, 1.0], (features.shape[1], 1)), ridge)
    odds = fitted[:, 1] - fitted[:, 0]
    scores = odds[0] + patterns @ odds[1:]
    loss = merged[:, 0] @ np.logaddexp(0, scores) + merged[:, 1] @ np.logaddexp(0, -scores)
    return Fit(odds[0], odds[1:], loss + ridge / 4 * odds[1:] @ odds[1:])


def log_prior(frequency: float, n_conditions: int) -> float:
    """Return a rule's standing before its fit is seen: higher if frequent, and if short."""
    return _PRIOR_WEIGHT * log(frequency) - _COST_OF_A_CONDITION * n_conditions


def choose_rules(features: Floats, mass: Floats, priors: Floats, n_rules: int) -> list[int]:
    """Return which columns of (people, candidates) ``features`` make the score.

    Rules are added one by one, then each may be swapped once. A candidate is judged by the
    likelihood it adds plus its ``log_prior``. Likelihood grows with the table and the prior does
    not, so the choice is greedy only where the data can bear it.
    """
    search = _Search(features, mass, priors)
    chosen: list[int] = []
    while len(chosen) < n_rules and (best := search.best_addition(chosen)) is not None:
        chosen.append(best)
    cost = search.cost(chosen)
    for outgoing in list(chosen):
        others = [column for column in chosen if column != outgoing]
        best = search.best_addition(others)
        if best is not None and best != outgoing:
            swapped_cost = search.cost([*others, best])
            if swapped_cost < cost - _ROUNDING_ERROR:
                chosen, cost = [*others, best], swapped_cost
    return chosen


def choose_points(features: Floats, mass: Floats) -> tuple[NDArray[np.int64], Fit]:
    """Return points from 0 to ``MOST_POINTS`` for each feature, and the fit of risk to the total.

    The fitted weights are rounded at many scales. Of two that fit alike, the smaller points win.
    """
    patterns, merged = merge_patterns(features, mass)
    slopes = fit_rising(patterns, merged).slopes
    if not (slopes > _ROUNDING_ERROR).any():
        return np.zeros(len(slopes), dtype=np.int64), fit_rising(patterns[:, :0], merged)
    scaled = np.arange(1, 1.5 * MOST_POINTS, 0.2)[:, None] * slopes / slopes.max()
    rounded = np.minimum(np.floor(scaled + 0.5 + _ROUNDING_ERROR), MOST_POINTS).astype(np.int64)
    options = np.unique(rounded // np.gcd.reduce(rounded, axis=1, keepdims=True), axis=0)
    fits = [
        fit_rising((patterns @ points)[:, None], merged, _RIDGE * (points @ points))
        for points in options
    ]
    best = np.argmin([fit.loss for fit in fits] + _COST_OF_A_POINT * options.max(axis=1))
    return options[best], fits[best]


class _Search:
    def __init__(self, features: Floats, mass: Floats, priors: Floats) -> None:
        self._features, self._mass, self._priors = features, mass, priors
        self._people = mass.sum(axis=1)

    def cost(self, chosen: list[int]) -> float:
        return fit_rising(self._features[:, chosen], self._mass).loss - self._priors[chosen].sum()

    def best_addition(self, chosen: list[int]) -> int | None:
        """Return the best candidate by the score test, which needs no refit for each of them."""
        features, kept = self._features, self._features[:, chosen]
        fit = fit_rising(kept, self._mass)
        risks = expit(fit.intercept + kept @ fit.slopes)
        variances = self._people * np.maximum(risks * (1 - risks), _ROUNDING_ERROR)
        design = np.vstack([np.ones(len(kept)), kept.T])
        weighted = design * variances
        products = np.vstack([self._mass[:, 1] - self._people * risks, weighted]) @ features
        gradients, shared = products[0], products[1:]
        own, hessian = np.einsum("i,ij,ij->j", variances, features, features), weighted @ design.T

        def unexplained(ridge: float) -> Floats:
            penalised = hessian + np.diag([0.0] + [ridge] * len(chosen))
            return own + ridge - (shared * np.linalg.solve(penalised, shared)).sum(axis=0)

        is_useful = (gradients > _ROUNDING_ERROR) & (unexplained(0) > _ROUNDING_ERROR * own)
        if not is_useful.any():
            return None
        # Two classes share one log odds, which halves the ridge.
        merits = gradients**2 / unexplained(_RIDGE / 2) / 2 + self._priors
        return int(np.argmax(is_useful & (merits >= merits[is_useful].max() - _ROUNDING_ERROR)))
