"""From a list of rules to a ``RuleModel``: by a penalised logistic fit, or by the plain mean."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds, minimize

from rulekit._validation import Floats
from rulekit.rules.model import PerClass, RuleModel, Side, Term, truth_table
from rulekit.rules.rule import Rule

RIDGE = 4.0
"""The precision of the normal prior on each class's coefficient."""


@dataclass(frozen=True)
class ClassWeights:
    """The sorted classes, and as (people, classes) each person's weight under their own class."""

    classes: tuple[Hashable, ...]
    mass: Floats

    @classmethod
    def of(cls, y: ArrayLike, weights: ArrayLike | None = None) -> "ClassWeights":
        codes, classes = pd.factorize(np.asarray(y), sort=True)
        mass = np.zeros((len(codes), len(classes)), order="F")  # sums over people are quicker
        mass[np.arange(len(codes)), codes] = 1.0 if weights is None else np.asarray(weights)
        return cls(tuple(classes.tolist()), mass)

    @cached_property
    def base_rate(self) -> Floats:
        return self.mass.sum(axis=0) / self.mass.sum()

    def side(self, members: NDArray[np.bool_]) -> Side:
        return Side.of(int(np.count_nonzero(members)), members @ self.mass)

    def shares(self, members: NDArray[np.bool_]) -> Floats:
        """Return the class shares among ``members``, or the base rate if there is nobody."""
        return np.array(self.side(members).shares or self.base_rate)

    def most_enriched(self, covered: NDArray[np.bool_]) -> int:
        """Return the place of the class with the highest lift; the first of them on a tie."""
        base_rate = self.base_rate
        return int(np.argmax(self.shares(covered) / np.where(base_rate > 0, base_rate, 1)))

    def sound_label(self, truth: Floats) -> int | None:
        """Return ``most_enriched``, or None for a rule that merely finds who was measured.

        That is when the class is enriched against everyone, yet commoner where the rule is false.
        """
        label = self.most_enriched(truth == 1)
        return label if self.directions(truth[:, None])[0, label] >= 0 else None

    def chi_square(self, truth: Floats) -> float:
        """Return how far the class shares differ between where a rule is true and false."""
        table = np.array([(truth == 1) @ self.mass, (truth == 0) @ self.mass])
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / max(table.sum(), 1)
        held = expected > 0
        return float(((table - expected)[held] ** 2 / expected[held]).sum())

    def true_share(self, truth: Floats) -> float:
        """Return a rule's training mean: how often it is true where it is decided."""
        true, false = ((truth == 1) @ self.mass).sum(), ((truth == 0) @ self.mass).sum()
        return float(true / (true + false)) if true else 0.0

    def filled(self, truths: Floats) -> Floats:
        """Return (people, rules) ``truths`` with each undecided cell at its rule's mean."""
        return np.where(np.isnan(truths), [self.true_share(truth) for truth in truths.T], truths)

    def directions(self, truths: Floats) -> Floats:
        """Return (rules, classes): 1 where a class is commoner if the rule is true, -1 if rarer."""
        gaps = [self.shares(truth == 1) - self.shares(truth == 0) for truth in truths.T]
        return np.sign(np.round(gaps, 12)).reshape(-1, len(self.classes))

    def term(self, rule: Rule, truth: Floats, then: Floats, otherwise: Floats) -> Term:
        """Return the term that contributes its training mean where the rule is undecided."""
        undecided = otherwise + self.true_share(truth) * (then - otherwise)
        contributions = per_class(then), per_class(otherwise), per_class(undecided)
        return Term(rule, *contributions, self.side(truth == 1), self.side(truth == 0))


def logistic_model(
    method: str,
    rules: Sequence[Rule],
    X: pd.DataFrame,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> RuleModel:
    """Weigh the rules by ridge logistic regression. The model's classes are ``y``'s, sorted.

    A rule may only push a class the way that it does on its own, so one that adds nothing to the
    others gets no weight rather than the opposite sign. A false rule contributes zero. With two
    classes the first one's score is always zero, so the second one's is its log odds.
    """
    outcome, truths = ClassWeights.of(y, sample_weight), truth_table(rules, X)
    patterns, mass = merge_patterns(outcome.filled(truths), outcome.mass)
    fitted = signed_ridge(patterns, mass, outcome.directions(truths))
    if len(outcome.classes) == 2:
        fitted = fitted - fitted[:, :1]
    terms = tuple(
        outcome.term(rule, truth, then, np.zeros_like(then))
        for rule, truth, then in zip(rules, truths.T, fitted[1:], strict=True)
    )
    return RuleModel(method, outcome.classes, terms, per_class(fitted[0]), "softmax")


def mean_model(
    method: str,
    rules: Sequence[Rule],
    X: pd.DataFrame,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> RuleModel:
    """Average the rules' then and else class shares, as SIRUS was published."""
    outcome, n_rules = ClassWeights.of(y, sample_weight), len(rules)
    terms = tuple(
        outcome.term(
            rule, truth, outcome.shares(truth == 1) / n_rules, outcome.shares(truth == 0) / n_rules
        )
        for rule, truth in zip(rules, truth_table(rules, X).T, strict=True)
    )
    intercept = np.zeros(len(outcome.classes)) if terms else outcome.base_rate
    return RuleModel(method, outcome.classes, terms, per_class(intercept), "identity")


def merge_patterns(features: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Return the distinct rows of ``features``, sorted, and the summed ``mass`` of each."""
    order = np.lexsort(features.T) if features.size else np.arange(len(features))
    ordered = features[order]
    starts = np.flatnonzero(np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)])
    return ordered[starts], np.add.reduceat(mass[order], starts)


def signed_ridge(features: Floats, mass: Floats, signs: Floats, ridge: float = RIDGE) -> Floats:
    """Fit softmax regression, with each coefficient zero or of its sign in (features, classes).

    Return (1 + features, classes): the intercepts, which are free, and then the coefficients.
    """
    weights, total = mass.sum(axis=1), mass.sum()
    means = weights @ features / total
    # Centring and scaling leave the optimum where it is, and make it far quicker to reach.
    scales = np.sqrt(np.r_[total, weights @ (features - means) ** 2 + 4 * ridge] / total)[:, None]
    design = np.vstack([np.ones(len(features)), (features - means).T]) / scales
    penalty = np.r_[0.0, np.full(len(means), ridge)][:, None] / scales**2 / total
    shares, people = np.ascontiguousarray(mass.T) / total, weights / total

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        coefficients = flat.reshape(len(design), -1)
        scores = coefficients.T @ design
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        sums = odds.sum(axis=0)
        loss = people @ np.log(sums) - np.vdot(shares, scores)
        gradient = design @ (odds * (people / sums) - shares).T + penalty * coefficients
        return loss + (penalty * coefficients**2).sum() / 2, gradient.ravel()

    start = np.zeros((len(design), mass.shape[1]))
    start[0] = np.log(np.maximum(mass.sum(axis=0) / total, np.finfo(float).tiny))
    free = np.full(mass.shape[1], np.inf)
    bounds = Bounds(
        np.r_[-free, np.where(signs < 0, -np.inf, 0).ravel()],
        np.r_[free, np.where(signs > 0, np.inf, 0).ravel()],
    )
    options = {"ftol": 1e-13, "gtol": 1e-8}
    optimum = minimize(
        loss_and_gradient,
        start.ravel(),
        jac=True,
        bounds=bounds,
        method="L-BFGS-B",
        options=options,
    )
    fitted = optimum.x.reshape(start.shape) / scales
    fitted[0] -= means @ fitted[1:]
    return fitted


def per_class(values: Floats) -> PerClass:
    return tuple((values + 0.0).tolist())  # never -0.0
