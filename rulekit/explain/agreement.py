"""Whether SHAP and LIME tell the same story as the rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rulekit.explain.attributions import Attributions
from rulekit.explain.chance import noise_p_value
from rulekit.rules.rule import Condition, Rule

Verdict = Literal["agree", "disagree", "unclear"]

_PER_SIDE = 20
_FEWEST = 5
STANDARD_ERRORS = 3.0
NOISE_LEVEL = 2e-4  # strict, because a rule's conditions are the best of thousands tried
_PICKED_WITHOUT_RULES = 10
_ROUNDING = 1e-12


@dataclass(frozen=True)
class ConditionAgreement:
    """One condition of a rule, as one method sees it. Figures are on the method's scale.

    Attributes:
        reason: The verdict's ground, as a phrase.
        covered: The explained people whom the rule covers.
        failing: The explained people for whom this condition is false.
        push: The variable's mean attribution toward the rule's label, among the covered.
        contrast: ``push``, less the same mean among the failing.
        margin: How far the choice of people, and LIME's draws, could move the contrast.
        p_value: The chance of so strong a tie to the label in training, if it were pure noise.
    """

    condition: Condition
    verdict: Verdict
    reason: str
    covered: int
    failing: int
    push: float | None = None
    contrast: float | None = None
    margin: float | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class RuleAgreement:
    """``agree`` if every condition does, ``disagree`` if any does, and otherwise ``unclear``."""

    verdict: Verdict
    conditions: tuple[ConditionAgreement, ...]


@dataclass(frozen=True)
class FeatureAgreement:
    """The variables that each method picks, and those that all pick, in SHAP's order.

    SHAP and LIME only rank, so each picks its top ``n_picked``: as many as the rule method that
    uses the most variables, which lets them confirm all of those and no more.
    """

    features: dict[str, tuple[str, ...]]
    common: tuple[str, ...]
    n_picked: int


def sample_people(
    X: pd.DataFrame, rules: Iterable[Rule], n: int = 300, seed: int = 0
) -> pd.DataFrame:
    """Return ``n`` random rows, then enough others to judge each rule.

    Those make up 20 people covered by each rule and 20 who fail each condition, where ``X`` has
    them. They are not typical: take importances and summaries from ``Attributions.head(n)``.
    """
    shuffled = X.iloc[np.random.default_rng(seed).permutation(len(X))]
    chosen = np.arange(len(X)) < n
    for rule in rules:
        for side in (rule.covers(shuffled), *(c.truth(shuffled) == 0 for c in rule.conditions)):
            chosen[np.flatnonzero(side)[:_PER_SIDE]] = True
    return shuffled[chosen]


def rule_agreement(
    rule: Rule, attributions: Attributions, X: pd.DataFrame, y: ArrayLike
) -> RuleAgreement:
    """Judge each condition: does its variable push the covered people toward the rule's label?

    A condition agrees if the covered are pushed toward the label, and clearly further than those
    who fail it; it disagrees if they fall clearly short. But a model learns a little from any noise
    that it sees, and attributions report that faithfully. So neither verdict is given if chance
    could explain the condition's tie to the label in ``X`` and ``y``, the training people.
    """
    if unknown := [name for name in rule.variables if name not in attributions.variables]:
        reason = f"the model lacks {unknown[0]}"
        parts = (ConditionAgreement(part, "unclear", reason, 0, 0) for part in rule.conditions)
        return RuleAgreement("unclear", tuple(parts))
    conditions = tuple(_judge(part, rule, attributions, X, y) for part in rule.conditions)
    verdicts = {condition.verdict for condition in conditions}
    if "disagree" in verdicts:
        return RuleAgreement("disagree", conditions)
    return RuleAgreement("agree" if verdicts == {"agree"} else "unclear", conditions)


def feature_agreement(
    rules: Mapping[str, Sequence[Rule]], shap: Attributions, lime: Attributions
) -> FeatureAgreement:
    """Return the table of picks. A method that picks nothing has no say in ``common``."""
    features = {
        method: tuple(dict.fromkeys(name for rule in found for name in rule.variables))
        for method, found in rules.items()
    }
    n_picked = max(map(len, features.values()), default=0) or _PICKED_WITHOUT_RULES
    for method, attributions in (("shap", shap), ("lime", lime)):
        used = [name for name, size in attributions.importance().items() if size > _ROUNDING]
        features[method] = tuple(used[:n_picked])
    picks = [names for names in features.values() if names]
    common = tuple(name for name in features["shap"] if all(name in names for names in picks))
    return FeatureAgreement(features, common, n_picked)


def _judge(
    condition: Condition, rule: Rule, attributions: Attributions, X: pd.DataFrame, y: ArrayLike
) -> ConditionAgreement:
    pushes = attributions.to_frame(rule.label)[condition.variable].to_numpy()
    sides = rule.covers(attributions.rows), condition.truth(attributions.rows) == 0
    covered, failing = (pushes[side] for side in sides)
    sizes = len(covered), len(failing)
    if min(sizes) < _FEWEST:
        reason = f"under {_FEWEST} people are covered, or fail the condition"
        return ConditionAgreement(condition, "unclear", reason, *sizes)
    push, contrast = float(covered.mean()), float(covered.mean() - failing.mean())
    variance = sum(side.var(ddof=1) / len(side) for side in (covered, failing))
    if attributions.fit:
        # Everyone shares LIME's draws, so their error does not average out over people.
        truth = condition.truth(X)
        noise = attributions.fit.noise[:, attributions.place_of(rule.label)].mean()
        variance += noise * sum(1 / max(np.mean(truth == side), 1 / len(X)) for side in (0, 1))
    margin = max(STANDARD_ERRORS * float(np.sqrt(variance)), _ROUNDING)
    p_value = noise_p_value(condition, rule, X, y)
    verdict, reason = _verdict(push, contrast, margin, p_value)
    return ConditionAgreement(condition, verdict, reason, *sizes, push, contrast, margin, p_value)


def _verdict(push: float, contrast: float, margin: float, p_value: float) -> tuple[Verdict, str]:
    if abs(contrast) <= margin:
        return "unclear", "it has no clear push either way"
    if p_value > NOISE_LEVEL:
        return "unclear", "the model could have learned its push by chance"
    if contrast < 0:
        return "disagree", "it pushes away from the label"
    if push <= 0:
        return "unclear", "it helps, but the covered are still pushed away from the label"
    return "agree", "it pushes toward the label"
