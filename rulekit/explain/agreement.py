"""Whether SHAP and LIME tell the same story as the rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rulekit.explain.attributions import Attributions
from rulekit.rules.rule import Condition, Rule

Verdict = Literal["agree", "disagree", "unclear"]

_PER_SIDE = 20
_FEWEST = 5
_STANDARD_ERRORS = 2.0
_PICKED_WITHOUT_RULES = 10


@dataclass(frozen=True)
class ConditionAgreement:
    """One condition of a rule, as one method sees it. Figures are on the method's scale.

    Attributes:
        reason: The verdict's ground, as a phrase.
        covered: The explained people whom the rule covers.
        failing: The explained people for whom this condition is false.
        push: The variable's mean attribution toward the rule's label, among the covered.
        contrast: ``push``, less the same mean among the failing.
        chance: The contrast that a variable of pure noise could reach.
    """

    condition: Condition
    verdict: Verdict
    reason: str
    covered: int
    failing: int
    push: float | None = None
    contrast: float | None = None
    chance: float | None = None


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


def rule_agreement(rule: Rule, attributions: Attributions, training: pd.DataFrame) -> RuleAgreement:
    """Judge each condition: does its variable push the covered people toward the rule's label?

    A model learns a little from any noise that it sees, and attributions report that faithfully,
    so a consistent sign proves nothing. A condition agrees only if the covered are pushed toward
    the label, and further than those who fail it by more than the model could have learned by
    chance from ``training``, the table it was fitted on. It disagrees if they fall as far short.
    """
    conditions = tuple(_judge(part, rule, attributions, training) for part in rule.conditions)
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
        used = [name for name, size in attributions.importance().items() if size > 1e-12]
        features[method] = tuple(used[:n_picked])
    picks = [names for names in features.values() if names]
    common = tuple(name for name in features["shap"] if all(name in names for names in picks))
    return FeatureAgreement(features, common, n_picked)


def _judge(
    condition: Condition, rule: Rule, attributions: Attributions, training: pd.DataFrame
) -> ConditionAgreement:
    unknown = [name for name in rule.variables if name not in attributions.variables]
    if unknown:
        return ConditionAgreement(condition, "unclear", f"the model lacks {unknown[0]}", 0, 0)
    pushes = attributions.to_frame(rule.label)[condition.variable].to_numpy()
    covered = pushes[rule.covers(attributions.rows)]
    failing = pushes[condition.truth(attributions.rows) == 0]
    sizes = len(covered), len(failing)
    trained = int(rule.covers(training).sum()), int((condition.truth(training) == 0).sum())
    if min(*sizes, *trained) < _FEWEST:
        reason = f"under {_FEWEST} people are covered, or fail the condition"
        return ConditionAgreement(condition, "unclear", reason, *sizes)
    push, contrast = float(covered.mean()), float(covered.mean() - failing.mean())
    variance = _noise_variance(attributions, rule, len(training)) * sum(1 / n for n in trained)
    variance += sum(side.var(ddof=1) / len(side) for side in (covered, failing))
    chance = _STANDARD_ERRORS * float(np.sqrt(variance))
    verdict, reason = _verdict(push, contrast, chance)
    return ConditionAgreement(condition, verdict, reason, *sizes, push, contrast, chance)


def _noise_variance(attributions: Attributions, rule: Rule, n_training: int) -> float:
    """Return the variance that one training person adds to a difference between two groups."""
    place = attributions.place_of(rule.label)
    risk = pd.Series(attributions.probabilities[:, place])
    if attributions.scale == "log-odds":
        return 1 / max(float(np.mean(risk * (1 - risk))), 1 / n_training)
    # Averaged over people who meet the same conditions, since a model that has memorised its
    # training people gives each a risk of 0 or 1, as if outcomes held no chance at all.
    risk = risk.groupby([part.truth(attributions.rows) == 1 for part in rule.conditions]).transform(
        "mean"
    )
    variance = max(float(np.mean(risk * (1 - risk))), 1 / n_training)
    if attributions.fit:
        variance += n_training * float(attributions.fit.noise[:, place].mean())
    return variance


def _verdict(push: float, contrast: float, chance: float) -> tuple[Verdict, str]:
    if contrast < -chance:
        return "disagree", "it pushes away from the label"
    if contrast <= chance:
        return "unclear", "its push is no larger than noise could give"
    if push <= 0:
        return "unclear", "it helps, but the covered are still pushed away from the label"
    return "agree", "it pushes toward the label"
