"""Class association rules, cut down to the few worth reading, as a classifier."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import check_choice, check_count
from rulekit.errors import InputError
from rulekit.rules.association.choice import choose_diverse
from rulekit.rules.association.exhaustive import Limits, best_by_lift
from rulekit.rules.association.items import ItemKind, ItemTable, item_table
from rulekit.rules.association.kernels import ItemSets
from rulekit.rules.association.search import Candidates, find_candidates
from rulekit.rules.base import RuleClassifier
from rulekit.rules.combine import logistic_model
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Rule

Ranking = Literal["diverse", "lift"]
MIN_SUPPORT, MIN_CONFIDENCE = 0.05, 0.8


@dataclass(frozen=True)
class Search:
    """What was searched, to be printed beside the rules.

    ``caps`` and ``notes`` are sentences on where the search was narrowed or relaxed, and
    ``reason`` says why there is no rule at all.
    """

    min_support: float
    min_confidence: float
    min_lift: float
    max_length: int
    items: str
    ranking: str
    min_people: int
    n_conditions: int
    considered: int = 0
    caps: tuple[str, ...] = ()
    relaxed: tuple[Hashable, ...] = ()
    notes: tuple[str, ...] = ()
    reason: str | None = None


class AssociationRuleClassifier(RuleClassifier):
    """At most ``n_rules`` class association rules, weighted by a penalised logistic fit.

    The limits and ``items`` are those of ``mine_rules``. ``search_`` records them and the search.

    Parameters
    ----------
    ranking : {"diverse", "lift"}
        With ``diverse``, every condition beats chance by a margin that allows for the search,
        and the classes take turns to add the rule that tells most about people whom their
        earlier rules miss. With ``lift``, the true top rules by lift, however alike.
    label : label or None
        Find rules for this class only.
    relax : bool
        With ``diverse``, search again for a minority class that gets no rule, with no limit on
        confidence and with ``min_support`` as a share of that class. Limits set stricter than the
        defaults are never relaxed.
    random_state : int or None
        Accepted like every rule learner's. The search draws no random numbers.

    Examples
    --------
    >>> X = pd.DataFrame({"memory": [0, 0.5, 1, 2] * 25})
    >>> miner = AssociationRuleClassifier(label="AD").fit(X, ["NC", "NC", "AD", "AD"] * 25)
    >>> [str(rule) for rule in miner.rules_]
    ['memory >= 1']
    """

    def __init__(
        self,
        n_rules: int = 10,
        min_support: float = MIN_SUPPORT,
        min_confidence: float = MIN_CONFIDENCE,
        min_lift: float = 1.0,
        max_length: int = 3,
        items: ItemKind = "thresholds",
        ranking: Ranking = "diverse",
        label: Hashable | None = None,
        relax: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.n_rules = n_rules
        self.min_support = min_support
        self.min_confidence = min_confidence
        self.min_lift = min_lift
        self.max_length = max_length
        self.items = items
        self.ranking = ranking
        self.label = label
        self.relax = relax
        self.random_state = random_state

    def _learn(self, X: pd.DataFrame, y: NDArray[Any], weights: NDArray[np.float64]) -> RuleModel:
        limits, labels = self._checked_limits(), self._wanted_classes()
        table = item_table(
            X, pd.Index(self.classes_).get_indexer(y), weights, self.bins_, self.items
        )
        search = Search(
            float(self.min_support),
            float(self.min_confidence),
            float(self.min_lift),
            int(self.max_length),
            self.items,
            self.ranking,
            min_people=limits.min_hits(len(X)),
            n_conditions=len(table.items),
        )
        if self.ranking == "lift":
            best, considered = best_by_lift(table, limits, self.n_rules, labels)
            chosen = list(zip(best.item_sets, best.labels, strict=True))
            search = replace(search, considered=considered)
        else:
            chosen, search = self._diverse(table, limits, labels, search)
        self.search_ = search if chosen else replace(search, reason=_why_none(search))
        rules = [Rule(table.conditions(items), self.classes_[label]) for items, label in chosen]
        return logistic_model("car", rules, X, y, weights)

    def _checked_limits(self) -> Limits:
        check_count("n_rules", self.n_rules)
        check_choice("ranking", self.ranking, get_args(Ranking))
        return Limits(
            self.min_support, self.min_confidence, self.min_lift, self.max_length, self.items
        )

    def _wanted_classes(self) -> list[int]:
        names = self.classes_.tolist()
        if self.label is None:
            return list(range(len(names)))
        if self.label not in names:
            raise InputError(f"`label` must be one of the classes {names}, not {self.label!r}.")
        return [names.index(self.label)]

    def _diverse(
        self, table: ItemTable, limits: Limits, labels: Sequence[int], search: Search
    ) -> tuple[list[tuple[ItemSets, int]], Search]:
        names, totals = self.classes_.tolist(), table.totals
        is_strict = limits.min_support > MIN_SUPPORT or limits.min_confidence > MIN_CONFIDENCE
        pools, relaxed, notes, considered = [], [], [], 0
        for label in labels:
            min_hits = limits.min_hits(int(totals.sum()))
            pool = find_candidates(table, label, limits, min_hits, limits.min_confidence)
            may_relax = self.relax and not is_strict and totals[label] < totals.max()
            if may_relax and not len(pool.item_sets):
                considered += pool.considered
                floor = 0 if len(totals) == 2 else 1 / len(totals)
                min_hits = limits.min_hits(int(totals[label]))
                pool = find_candidates(table, label, limits, min_hits, floor)
                if len(pool.item_sets):
                    relaxed.append(names[label])
                    notes.append(_why_relaxed(names[label], limits))
            if not len(pool.item_sets):
                notes.append(f"No rule for {names[label]} met the limits and beat chance.")
            considered += pool.considered
            pools.append(pool)
        caps = tuple(cap for pool in pools for cap in _caps(pool, names[pool.label]))
        return choose_diverse(table, pools, self.n_rules), replace(
            search, considered=considered, caps=caps, relaxed=tuple(relaxed), notes=tuple(notes)
        )


def _caps(pool: Candidates, name: Hashable) -> list[str]:
    return [
        f"For {name}, only the {extended:,} most promising of {worth:,} rules of length {length} "
        "were extended."
        for length, extended, worth in pool.narrowed
    ]


def _why_relaxed(name: Hashable, limits: Limits) -> str:
    return (
        f"No rule for {name} met the limits, so its rules are those that beat chance and cover "
        f"{100 * limits.min_support:g}% of that class, with a lower confidence."
    )


def _why_none(search: Search) -> str:
    beyond_chance = ", by more than chance would" if search.ranking == "diverse" else ""
    return (
        f"No rule of up to {search.max_length} conditions reached support {search.min_support:g} "
        f"({search.min_people:,} people), confidence {search.min_confidence:g} and lift "
        f"{search.min_lift:g}{beyond_chance}. Lower those limits to search further. "
        "Predictions are the base rate."
    )
