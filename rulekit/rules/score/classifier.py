"""A score to add up by hand: a few rules with small points, and a table from total to risk."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rulekit._validation import Floats, check_count
from rulekit.errors import InputError
from rulekit.rules.association.classifier import AssociationRuleClassifier
from rulekit.rules.base import RuleClassifier, draw_seed
from rulekit.rules.combine import Outcome, per_class
from rulekit.rules.model import RuleModel, truth_table
from rulekit.rules.rule import Rule
from rulekit.rules.score.search import choose_points, choose_rules, log_prior
from rulekit.rules.sirus.forest import RuleForest

_N_TREES = 5000
_N_PATHS, _N_SPLITS, _N_MINED = 200, 100, 10


class RuleScoreClassifier(RuleClassifier):
    """At most ``n_rules`` rules, each worth 1 to 5 points, whose total gives the risk.

    Every rule is stated on its risky side and has one or two conditions. Candidates come from
    SIRUS's forest and from the association miner. It takes two classes only.

    Args:
        positive: The class whose risk the points raise. None is the last of ``classes_``.
    """

    def __init__(
        self,
        n_rules: int = 10,
        *,
        positive: Hashable | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_rules = n_rules
        self.positive = positive
        self.random_state = random_state
        self.n_jobs = n_jobs

    def card(self) -> pd.DataFrame:
        """Return the table from total ``points`` to the ``risk`` of the positive class."""
        check_is_fitted(self, "model_")
        return self.model_.card()

    def _learn(self, X: pd.DataFrame, y: NDArray[Any], weights: Floats) -> RuleModel:
        check_count("n_rules", self.n_rules)
        outcome = Outcome.of(y, weights)
        positive = self._positive_place(outcome.classes)
        frequencies = self._candidates(X, y, outcome, outcome.classes[positive])
        rules, features = _risky(list(frequencies), X, outcome, positive)
        mass = outcome.mass[:, [1 - positive, positive]]
        priors = np.array([log_prior(frequencies[rule], len(rule.conditions)) for rule in rules])
        chosen = choose_rules(features, mass, priors, self.n_rules)
        points, fit = choose_points(features[:, chosen], mass)
        worths = {rules[place]: int(worth) for place, worth in zip(chosen, points, strict=True)}
        unit = np.eye(2)[positive]
        terms = tuple(
            replace(
                outcome.term(rule, rule.truth(X), worth * fit.slopes[0] * unit, 0 * unit),
                points=worth,
            )
            for rule, worth in sorted(worths.items(), key=lambda pair: (-pair[1], str(pair[0])))
            if worth
        )
        intercept = per_class(fit.intercept * unit)
        return RuleModel(
            "score", outcome.classes, terms, intercept, "softmax", outcome.classes[positive]
        )

    def _positive_place(self, classes: tuple[Hashable, ...]) -> int:
        if len(classes) > 2:
            raise InputError(
                "Only binary classification is supported. A score gives the risk of one class "
                f"against another, and here there are {len(classes)}. Choose two, or use SIRUS."
            )
        if self.positive is None:
            return 1
        if self.positive not in classes:
            raise InputError(
                f"positive must be one of the classes {list(classes)}, not {self.positive!r}."
            )
        return classes.index(self.positive)

    def _candidates(
        self, X: pd.DataFrame, y: NDArray[Any], outcome: Outcome, label: Hashable
    ) -> dict[Rule, float]:
        """Return rules with their frequency in the forest. The miner's count as the rarest."""
        seed = draw_seed(self.random_state)
        forest = RuleForest(X, outcome, self.bins_, n_trees=_N_TREES, seed=seed, n_jobs=self.n_jobs)
        found: dict[Rule, float] = {}
        for conditions, frequency in chain(
            islice(forest.splits(), _N_SPLITS), islice(forest.paths(), _N_PATHS)
        ):
            found.setdefault(Rule(conditions, label), frequency)
        miner = AssociationRuleClassifier(
            _N_MINED, min_support=0.02, min_confidence=0.0, max_length=2, label=label
        )
        rarest = min(found.values(), default=1.0)
        for rule in miner.fit(X, y, outcome.mass.sum(axis=1)).rules_:
            found.setdefault(rule, rarest)
        return found

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _risky(
    rules: list[Rule], X: pd.DataFrame, outcome: Outcome, positive: int
) -> tuple[list[Rule], Floats]:
    """Return the rules that soundly raise the risk, and their truths with the undecided filled."""
    truths = truth_table(rules, X)
    kept = [place for place, truth in enumerate(truths.T) if outcome.sound_label(truth) == positive]
    return [rules[place] for place in kept], outcome.filled(truths[:, kept])
