"""SIRUS: the few rules that a forest of shallow trees finds most often."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import count, islice, takewhile
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from rulekit._validation import check_choice, check_count
from rulekit.errors import InputError
from rulekit.rules.base import RuleClassifier, draw_seed
from rulekit.rules.combine import ClassWeights, logistic_model, mean_model
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Rule
from rulekit.rules.sirus.forest import RuleForest, default_mtry
from rulekit.rules.sirus.paths import TARGET_OVERLAP, PathCounts
from rulekit.rules.sirus.tuning import best_p0, cross_validate_p0

_COMBINERS = {"logistic": logistic_model, "mean": mean_model}
_POOL, _RESERVED = 5, 2


class SirusClassifier(RuleClassifier):
    """Stable and interpretable rule set (Bénard, Biau, Da Veiga and Scornet, 2021).

    Beyond the published method it takes missing values, weights, and three or more classes. The
    rules do not depend on ``n_jobs``, on the order of rows, or on that of a DataFrame's columns.

    Parameters
    ----------
    n_rules : int
        The most rules kept, unless ``p0`` is given.
    n_trees : int or None
        None grows batches of 1,000 until another forest would share 95% of the frequent rules,
        and warns if 100,000 trees are not enough.
    combine : {"logistic", "mean"}
        ``logistic`` weighs the rules by a penalised fit, which gives calibrated risks. ``mean``
        averages their then and else shares, as published.
    p0 : float, "cv" or None
        Keep instead the rules found in more than this share of trees, at most ``max_rules``.
        ``cv`` chooses it by ``cv_repeats`` repetitions of ten-fold cross-validation over rows.
    mtry : int or None
        The columns tried at each node. None is a third of them, and then, once one rule is
        decisive, a rule with a condition that is no better than chance is passed over. A number,
        or ``combine="mean"``, keeps such rules, as R's ``sirus`` does.

    Attributes
    ----------
    model_ : RuleModel
        The rules, also listed in ``rules_``, and their weights.
    n_trees_ : int
        The number of trees grown.
    overlap_ : float
        The share of the frequent rules that another forest would pick.
    p0_ : float or None
        The threshold used.
    cv_results_ : DataFrame or None
        For ``p0="cv"``, the size, stability and error at each threshold.

    Examples
    --------
    >>> X = pd.DataFrame({"memory": [0, 0.5, 1, 2] * 25, "sex": [1, 1, 2, 2, 2] * 20})
    >>> sirus = SirusClassifier(n_rules=1).fit(X, ["NC", "NC", "AD", "AD"] * 25)
    >>> print(sirus.rules_[0], "->", sirus.rules_[0].label)
    memory < 1 -> NC
    """

    def __init__(
        self,
        n_rules: int = 10,
        *,
        n_trees: int | None = None,
        combine: Literal["logistic", "mean"] = "logistic",
        p0: float | Literal["cv"] | None = None,
        max_rules: int = 25,
        cv_repeats: int = 10,
        mtry: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_rules = n_rules
        self.n_trees = n_trees
        self.combine = combine
        self.p0 = p0
        self.max_rules = max_rules
        self.cv_repeats = cv_repeats
        self.mtry = mtry
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _learn(self, X: pd.DataFrame, y: NDArray[Any], weights: NDArray[np.float64]) -> RuleModel:
        self._check_settings()
        seed = draw_seed(self.random_state)
        self.p0_, self.cv_results_ = self._choose_p0(X, y, weights, seed)
        forest = RuleForest(
            X,
            ClassWeights.of(y, weights),
            self.bins_,
            n_trees=self.n_trees,
            seed=seed,
            mtry=self.mtry,
            n_jobs=self.n_jobs,
        )
        self.n_trees_, self.overlap_ = len(forest.trees), PathCounts.of(forest.trees).overlap()
        if self.n_trees is None and self.overlap_ < TARGET_OVERLAP:
            warnings.warn(
                f"SIRUS stopped at its cap of {self.n_trees_:,} trees, where another forest would "
                f"share under {TARGET_OVERLAP:.0%} of the frequent rules. For more, set n_trees "
                "(sirus.n_trees in the settings).",
                ConvergenceWarning,
                stacklevel=3,
            )
        ranked = forest.rules(tested=self.mtry is None and self.combine != "mean")
        if (p0 := self.p0_) is not None:
            kept = dict(islice(takewhile(lambda x: x[1] > p0, ranked), self.max_rules))
        elif len(self.classes_) > 2:
            kept = _of_each_class(dict(islice(ranked, _POOL * self.n_rules)), self.n_rules)
        else:
            kept = dict(islice(ranked, self.n_rules))
        model = _COMBINERS[self.combine]("sirus", list(kept), X, y, weights)
        terms = tuple(replace(term, frequency=kept[term.rule]) for term in model.terms)
        return replace(model, terms=terms)

    def _choose_p0(
        self, X: pd.DataFrame, y: NDArray[Any], weights: NDArray[np.float64], seed: int
    ) -> tuple[float | None, pd.DataFrame | None]:
        if self.p0 != "cv":
            return self.p0, None
        results = cross_validate_p0(
            clone(self).set_params(p0=0.0, random_state=seed, n_jobs=None),
            X,
            y,
            weights,
            # No rule of one condition is found much more often than its column is tried.
            highest=max(1 / 3, (self.mtry or default_mtry(X.shape[1])) / X.shape[1]),
            n_repeats=self.cv_repeats,
            seed=seed,
            n_jobs=self.n_jobs,
        )
        return best_p0(results), results

    def _check_settings(self) -> None:
        for name in ("n_rules", "max_rules", "cv_repeats"):
            check_count(name, getattr(self, name))
        for name in ("n_trees", "mtry"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if (self.mtry or 0) > len(self.bins_):
            raise InputError(
                f"`mtry` is {self.mtry}, but there are only {len(self.bins_)} columns."
            )
        check_choice("combine", self.combine, _COMBINERS)
        if self.p0 not in (None, "cv") and not (isinstance(self.p0, Real) and 0 <= self.p0 < 1):
            raise InputError(
                f"`p0` is a share of the trees, from 0 up to 1, or 'cv'. It cannot be {self.p0!r}."
            )


def _of_each_class(ranked: dict[Rule, float], n_rules: int) -> dict[Rule, float]:
    """Keep each class's first rules, or the commonest would be the label of nearly all."""
    turns: dict[Hashable, Iterator[int]] = defaultdict(count)
    chosen = sorted(ranked, key=lambda rule: next(turns[rule.label]) >= _RESERVED)[:n_rules]
    return {rule: frequency for rule, frequency in ranked.items() if rule in chosen}
