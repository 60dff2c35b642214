"""RuleFit, FIGS and SkopeRules from imodels, as learners of our rules.

imodels chooses the rules. They are then counted and weighted, like any others, on observed values.
"""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import Tags

from rulekit._threads import global_seed
from rulekit._validation import Floats, check_count
from rulekit.errors import InputError
from rulekit.rules.base import RuleClassifier, as_repeats, draw_seed
from rulekit.rules.combine import ClassWeights, logistic_model
from rulekit.rules.model import RuleModel
from rulekit.rules.ranks import NO_RANK, RankedTable, Scale
from rulekit.rules.rule import Condition, Rule

_FEWEST_COVERED = 5  # a smaller rule is no evidence, and could describe one participant


class Split(NamedTuple):
    """``design[:, column] > threshold`` if ``is_above``, else ``<=``."""

    column: int
    is_above: bool
    threshold: float


class Design:
    """What imodels sees: ranks, which survive its float32 and rounding, and level indicators.

    A missing value is filled by a draw from its column, since a spike of means would invite rules
    that only find the filled rows.
    """

    def __init__(self, table: RankedTable, seed: int) -> None:
        rng, columns = np.random.default_rng(seed), []
        self.sources: list[tuple[Scale, Any]] = []
        for scale, observed in zip(table.scales, table.ranks.T, strict=True):
            if len(scale.values) < 2:
                continue
            ranks, missing = observed.copy(), observed == NO_RANK
            ranks[missing] = rng.choice(observed[~missing], missing.sum())
            levels = scale.values if scale.is_nominal else [None]
            self.sources += [(scale, level) for level in levels]
            columns += [ranks == k for k in range(len(levels))] if scale.is_nominal else [ranks]
        self.matrix = np.array(columns, dtype=float).T
        self.classes, self.weights = table.classes, table.weights

    def condition(self, split: Split) -> Condition:
        scale, level = self.sources[split.column]
        if scale.is_nominal:
            levels = [other for other in scale.values if (other == level) == split.is_above]
            return Condition(scale.variable, "in", levels)
        cut = scale.cut_below(int(split.threshold) + 1)
        return Condition(scale.variable, ">=" if split.is_above else "<", cut)


class _ImodelsClassifier(RuleClassifier):
    _title: ClassVar[str]
    _takes_any_task: ClassVar[bool] = False

    def __init__(self, n_rules: int = 10, random_state: Any = 0) -> None:
        self.n_rules = n_rules
        self.random_state = random_state

    @abstractmethod
    def _paths(self, design: Design, seed: int) -> list[list[Split]]:
        """Fit the imodels estimator and return its rules, the best first."""

    def _learn(self, X: pd.DataFrame, y: NDArray[Any], weights: Floats) -> RuleModel:
        check_count("n_rules", self.n_rules)
        seed, outcome = draw_seed(self.random_state), ClassWeights.of(y, weights)
        design = Design(RankedTable.of(X, y, weights), seed)
        self._check_task(design)
        with global_seed(seed), warnings.catch_warnings(action="ignore"):  # of deprecated options
            paths = self._paths(design, seed) if design.sources else []
        people, _ = as_repeats(weights)  # heads: one heavily weighted person is not five
        rules, fewest = [], min(_FEWEST_COVERED, len(people) / 4)
        for path in filter(None, paths):
            unlabelled = Rule(tuple(map(design.condition, path)), None)
            covered = unlabelled.covers(X)
            if covered[people].sum() >= fewest:
                label = outcome.classes[outcome.most_enriched(covered)]
                rules.append(Rule(unlabelled.conditions, label))
        distinct = list(dict.fromkeys(rules))[: self.n_rules]
        return logistic_model(self._title.lower().removesuffix("rules"), distinct, X, y, weights)

    def _check_task(self, design: Design) -> None:
        if self._takes_any_task:
            return
        if len(self.classes_) > 2:
            raise InputError(
                f"Only binary classification is supported by {self._title}, and this task has "
                f"{len(self.classes_)} classes. Choose another method, or two of the classes."
            )
        if np.ptp(design.weights) > 0:
            raise InputError(
                f"{self._title} cannot weight people, as a task with censoring needs. "
                "Choose another method."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._takes_any_task
        return tags


class RuleFitClassifier(_ImodelsClassifier):
    """RuleFit (Friedman and Popescu, 2008), without linear terms. Two classes, unweighted."""

    _title = "RuleFit"

    def _paths(self, design: Design, seed: int) -> list[list[Split]]:
        import imodels

        fitted = imodels.RuleFitClassifier(
            max_rules=self.n_rules, include_linear=False, cv=False, random_state=seed
        ).fit(design.matrix, design.classes)

        def importance(rule: Any) -> float:
            return float(abs(rule.args[0]) * np.sqrt(rule.support * (1 - rule.support)))

        rules = sorted(fitted.rules_without_feature_names_, key=importance, reverse=True)
        return [_splits(rule) for rule in rules]


class SkopeClassifier(_ImodelsClassifier):
    """SkopeRules for the rarer of two classes, unweighted: the best by F1 per set of columns."""

    _title = "SkopeRules"

    def _paths(self, design: Design, seed: int) -> list[list[Split]]:
        import imodels

        is_rarer = design.classes == (design.classes.mean() <= 0.5)
        fitted = imodels.SkopeRulesClassifier(random_state=seed)
        fitted.fit(design.matrix, is_rarer.astype(int))

        def standing(rule: Any) -> tuple[float, str]:
            precision, recall = rule.args[:2]
            # imodels leaves ties in the order of a set of strings, which varies between runs.
            return round(1 / precision + 1 / recall, 9), rule.rule

        best: dict[frozenset[int], list[Split]] = {}
        for path in map(_splits, sorted(fitted.rules_without_feature_names_, key=standing)):
            best.setdefault(frozenset(split.column for split in path), path)
        return list(best.values())


class FigsClassifier(_ImodelsClassifier):
    """FIGS (Tan and others, 2022), with ``n_rules`` splits, for any classes and weights.

    Each leaf is a rule, except each tree's most ordinary leaf, which the others imply.
    """

    _title = "FIGS"
    _takes_any_task = True

    def _paths(self, design: Design, seed: int) -> list[list[Split]]:
        import imodels

        fitted = imodels.FIGSClassifier(max_rules=self.n_rules)
        fitted.fit(design.matrix, design.classes, sample_weight=design.weights)
        outcome = ClassWeights.of(design.classes, design.weights)

        def distance(leaf: tuple[list[Split], NDArray[np.bool_]]) -> float:
            return float(np.abs(outcome.shares(leaf[1]) - outcome.base_rate).sum())

        trees = [sorted(_leaves(tree, []), key=distance, reverse=True) for tree in fitted.trees_]
        return [path for leaves in trees for path, _ in leaves[:-1]]


def _splits(rule: Any) -> list[Split]:
    """Read an imodels rule, whose columns are named ``X_0``, ``X_1``; ``==`` means "everyone"."""
    return [
        Split(int(name.removeprefix("X_")), op == ">", float(threshold))
        for (name, op), threshold in rule.agg_dict.items()
        if op != "=="
    ]


def _leaves(node: Any, path: list[Split]) -> Iterator[tuple[list[Split], NDArray[np.bool_]]]:
    if node.left is None:
        yield path, node.idxs
        return
    for is_above, child in ((False, node.left), (True, node.right)):
        yield from _leaves(child, [*path, Split(int(node.feature), is_above, node.threshold)])
