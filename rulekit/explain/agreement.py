"""A consistency check on training people: do SHAP and LIME point the way that a rule does?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, softmax

from rulekit._privacy import FEWEST_PEOPLE
from rulekit.explain.attributions import Attributions
from rulekit.rules.rule import Condition, Rule

Verdict = Literal["agree", "disagree", "unclear"]

_PER_SIDE = 20
STANDARD_ERRORS = 3.0
NOISE_LEVEL = 2e-4  # strict, because a rule's conditions are the best of thousands tried
_PICKED_WITHOUT_RULES = 10
_ROUNDING = 1e-12

CONSISTENCY_NOTE = (
    "This is a consistency check on training people, not validation. SHAP and LIME say whether the "
    "model pushes each condition toward the rule's label, which it can do for noise. The exact "
    "test says whether each condition's tie to the label is beyond chance."
)
CONSISTENCY_METHOD = (
    "Rules were checked for consistency with a classifier, on training people and condition by "
    "condition. An explainer agreed with a condition if it pushed the covered people toward the "
    f"rule's label, and further than those who fail the condition by {STANDARD_ERRORS:g} standard "
    "errors; it disagreed if they fell that far short. Separately, each condition's association "
    "with the label, given the rule's other conditions, was tested by Fisher's and the "
    f"Mantel-Haenszel exact tests, at a two-sided level of {NOISE_LEVEL:g}."
)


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
        p_value: The exact test, in which no explainer has a part: see ``noise_p_value``.
    """

    condition: Condition
    verdict: Verdict
    reason: str
    covered: int
    failing: int
    p_value: float
    push: float | None = None
    contrast: float | None = None
    margin: float | None = None


@dataclass(frozen=True)
class RuleAgreement:
    """``agree`` if every condition does, ``disagree`` if any does, and otherwise ``unclear``."""

    verdict: Verdict
    conditions: tuple[ConditionAgreement, ...]

    @property
    def p_value(self) -> float:
        """The exact test of the weakest condition."""
        return max(part.p_value for part in self.conditions)

    @property
    def beyond_chance(self) -> bool:
        return self.p_value <= NOISE_LEVEL


@dataclass(frozen=True)
class Consistency:
    """One rule: each explainer's own direction and, apart from those, the exact test."""

    shap: Verdict
    lime: Verdict
    exact_test: Literal["passed", "not passed"]
    exact_p: float
    shap_conditions: tuple[ConditionAgreement, ...]
    lime_conditions: tuple[ConditionAgreement, ...]

    @classmethod
    def of(cls, shap: RuleAgreement, lime: RuleAgreement) -> Self:
        return cls(
            shap.verdict,
            lime.verdict,
            "passed" if shap.beyond_chance else "not passed",
            shap.p_value,
            shap.conditions,
            lime.conditions,
        )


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
    """Return a row each of ``n`` random people, then of enough others to judge each rule.

    Those make up 20 people covered by each rule and 20 who fail each condition, where ``X`` has
    them. They are not typical: take importances and summaries from ``Attributions.head(n)``.
    Rows with the same index are one person's.
    """
    shuffled = X.iloc[np.random.default_rng(seed).permutation(len(X))]
    shuffled = shuffled[~shuffled.index.duplicated()]
    chosen = np.arange(len(shuffled)) < n
    for rule in rules:
        for side in (rule.covers(shuffled), *(c.truth(shuffled) == 0 for c in rule.conditions)):
            chosen[np.flatnonzero(side)[:_PER_SIDE]] = True
    return shuffled[chosen]


def rule_agreement(
    rule: Rule, attributions: Attributions, X: pd.DataFrame, y: ArrayLike
) -> RuleAgreement:
    """Judge each condition: does its variable push the covered people toward the rule's label?

    A condition agrees if the covered are pushed toward the label, and clearly further than those
    who fail it; it disagrees if they fall clearly short. A model learns a little from any noise
    that it sees, and attributions report that faithfully, so read ``beyond_chance`` too. That
    comes from ``X`` and ``y``, the training people, alone.
    """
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
        method: tuple(dict.fromkeys(name for rule in learned for name in rule.variables))
        for method, learned in rules.items()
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
    if unknown := [name for name in rule.variables if name not in attributions.variables]:
        p_value = noise_p_value(condition, rule, X, y) if set(unknown) <= set(X) else 1.0
        reason = f"the model lacks {unknown[0]}"
        return ConditionAgreement(condition, "unclear", reason, 0, 0, p_value)
    p_value, place = noise_p_value(condition, rule, X, y), attributions.place_of(rule.label)
    # A push is from the average. LIME's coefficients have the same signs, but no common origin.
    values = attributions.fit.centred if attributions.fit else attributions.values
    pushes = values[:, attributions.variables.index(condition.variable), place]
    sides = rule.covers(attributions.rows), condition.truth(attributions.rows) == 0
    covered, failing = (pushes[side] for side in sides)
    sizes = len(covered), len(failing)
    if min(sizes) < FEWEST_PEOPLE:
        reason = f"under {FEWEST_PEOPLE} people are covered, or fail the condition"
        return ConditionAgreement(condition, "unclear", reason, *sizes, p_value)
    push, contrast = float(covered.mean()), float(covered.mean() - failing.mean())
    variance = sum(side.var(ddof=1) / len(side) for side in (covered, failing))
    if attributions.fit:
        # Everyone shares LIME's draws, so their error does not average out over people.
        truth, noise = condition.truth(X), attributions.fit.noise[:, place].mean()
        variance += noise * sum(1 / max(np.mean(truth == side), 1 / len(X)) for side in (0, 1))
    margin = max(STANDARD_ERRORS * float(np.sqrt(variance)), _ROUNDING)
    verdict, reason = _verdict(push, contrast, margin)
    return ConditionAgreement(condition, verdict, reason, *sizes, p_value, push, contrast, margin)


def _verdict(push: float, contrast: float, margin: float) -> tuple[Verdict, str]:
    if abs(contrast) <= margin:
        return "unclear", "it has no clear push either way"
    if contrast < 0:
        return "disagree", "it pushes away from the label"
    if push <= 0:
        return "unclear", "it helps, but the covered are still pushed away from the label"
    return "agree", "it pushes toward the label"


def noise_p_value(condition: Condition, rule: Rule, X: pd.DataFrame, y: ArrayLike) -> float:
    """Return an exact two-sided p-value for the condition, given the rest of its rule.

    One test is Fisher's, among the people who meet the other conditions. The other adds the
    remaining people as a second stratum (the exact Mantel-Haenszel test), which finds a weak effect
    that holds for everyone. The smaller p-value is doubled. A repeated person counts once.
    """
    others = [part for part in rule.conditions if part != condition]
    truth, has_label = condition.truth(X), np.asarray(y) == rule.label
    counted = ~np.isnan(truth) & ~X.index.duplicated()
    inside = Rule(tuple(others), None).covers(X) if others else np.ones(len(X), dtype=bool)
    hits, chances, tails = 0, np.ones(1), []
    for stratum in (counted & inside, counted & ~inside):
        place, more = _hits_by_chance(truth[stratum] == 1, has_label[stratum])
        hits, chances = hits + place, np.convolve(chances, more)
        tails += [chances[: hits + 1].sum(), chances[hits:].sum()]
    return float(min(len(tails) * min(tails), 1))


def _hits_by_chance(
    holds: NDArray[np.bool_], has_label: NDArray[np.bool_]
) -> tuple[int, NDArray[np.float64]]:
    """Return the hypergeometric law of people with both, and where the seen count lies in it."""
    n, n_holds, n_label = len(holds), holds.sum(), has_label.sum()
    both = np.arange(max(n_holds + n_label - n, 0), min(n_holds, n_label) + 1)
    cells = np.array([both, n_holds - both, n_label - both, n - n_holds - n_label + both])
    return int((holds & has_label).sum() - both[0]), softmax(-gammaln(cells + 1).sum(axis=0))
