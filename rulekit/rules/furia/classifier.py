"""FURIA: fuzzy unordered rule induction (Hühn and Hüllermeier, 2009)."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import Floats, check_count
from rulekit.rules.base import RuleClassifier, draw_seed
from rulekit.rules.combine import ClassWeights, per_class
from rulekit.rules.furia.covering import RuleList
from rulekit.rules.furia.growing import AT_MOST, EQUAL, Test
from rulekit.rules.furia.model import FuriaModel, Prefix, prefix_memberships
from rulekit.rules.model import Term
from rulekit.rules.ranks import RankedTable, Scale
from rulekit.rules.rule import Condition, Rule

_ROUNDING = 1e-9


class FuriaClassifier(RuleClassifier):
    """Rules for each class against the rest, whose numeric bounds fade out at a fuzzy ``edge``.

    ``FuriaModel`` says how they vote. A rule's counts use its crisp core. Departures from the
    published method: cuts and edges are the shortest decimals that keep the training partition,
    no bound serves only to exclude missing values, and an undecided rule adds its training mean.

    Parameters
    ----------
    n_rounds : int, default 2
        How many times the rules are revised after the first covering.
    random_state : int, default 0
        Seeds the split into growing and pruning rows.
    max_rows : int or None, default 50,000
        Rules are searched for on at most this many rows, spread evenly over the classes and
        values. Their edges and certainties come from every row.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> print(rulekit.FuriaClassifier().fit(X, y).rules_[0])
    petal length (cm) <= 2
    """

    def __init__(
        self, n_rounds: int = 2, random_state: Any = 0, *, max_rows: int | None = 50_000
    ) -> None:
        self.n_rounds = n_rounds
        self.random_state = random_state
        self.max_rows = max_rows

    def _learn(self, X: pd.DataFrame, y: NDArray[Any], weights: Floats) -> FuriaModel:
        check_count("n_rounds", self.n_rounds)
        table, outcome = RankedTable.of(X, y, weights), ClassWeights.of(y, weights)
        searched = _thinned(table, self.max_rows)
        rng = np.random.default_rng(draw_seed(self.random_state))
        # The certainty factor's prior is worth two people, so the weights must count people.
        weights = weights * table.weights.sum() / weights.sum()
        terms, steps = [], []
        for place, label in enumerate(outcome.classes):
            positive = outcome.mass[:, place] > 0
            for tests in RuleList(searched, place, rng).learn(self.n_rounds):
                conditions = _fuzzified(_merged(tests), table.scales, X, positive, weights)
                steps.append(_with_certainties(conditions, X, positive, weights))
                terms.append(_term(Rule(tuple(conditions), label), steps[-1], X, outcome))
        shares = per_class(outcome.base_rate)
        return FuriaModel(
            "furia", outcome.classes, tuple(terms), shares, "vote", None, tuple(steps)
        )


def _thinned(table: RankedTable, max_rows: int | None) -> RankedTable:
    """More rows give more rules, each dearer to find, so a full search is nearly quadratic."""
    if max_rows is None:
        return table
    check_count("max_rows", max_rows)
    if len(table.classes) <= max_rows:
        return table
    rows = np.arange(max_rows) * len(table.classes) // max_rows  # the table is sorted
    return RankedTable(table.scales, table.ranks[rows], table.classes[rows], table.weights[rows])


def _merged(tests: list[Test]) -> list[Test]:
    """Put a later bound on the same side of a column, which is tighter, in the earlier's place."""
    return list({(test.column, test.relation): test for test in tests}.values())


def _crisp(test: Test, scale: Scale) -> Condition:
    if test.relation == EQUAL:
        return Condition(scale.variable, "in", [scale.values[test.rank]])
    if test.relation == AT_MOST:
        return Condition(scale.variable, "<=", scale.cut_above(test.rank))
    return Condition(scale.variable, ">=", scale.cut_below(test.rank))


def _fuzzified(
    tests: list[Test],
    scales: list[Scale],
    X: pd.DataFrame,
    positive: NDArray[np.bool_],
    weights: Floats,
) -> list[Condition]:
    """Give each bound in turn the edge of greatest purity, the purest bound first."""
    conditions = [_crisp(test, scales[test.column]) for test in tests]
    admits = np.array([condition.truth(X) == 1 for condition in conditions])
    waiting = [place for place, test in enumerate(tests) if test.relation != EQUAL]
    previous = 0.0
    while waiting:
        offers = {}
        for place in waiting:
            rows = np.delete(admits, place, axis=0).all(axis=0)
            values = X[conditions[place].variable].to_numpy()
            rows &= ~np.isnan(values)
            offers[place] = _purest_edge(
                conditions[place], values[rows], positive[rows], weights[rows]
            )
        place = max(waiting, key=lambda place: round(offers[place][0], 9))
        purity, edge = offers[place]
        has_fallen, previous = purity < previous - _ROUNDING, purity
        scale = scales[tests[place].column]
        conditions[place] = _with_edge(tests[place], scale, None if has_fallen else edge)
        admits[place] = conditions[place].membership(X) > 0
        waiting.remove(place)
    return conditions


def _purest_edge(
    bound: Condition, values: Floats, positive: NDArray[np.bool_], weights: Floats
) -> tuple[float, float | None]:
    """Return the highest purity and its edge, the widest on a tie; None if no value lies beyond."""
    sign = 1.0 if bound.op == "<=" else -1.0
    edges, groups = np.unique(np.maximum(sign * values, sign * bound.value), return_inverse=True)
    distances = edges - sign * bound.value
    is_beyond = distances > 0
    if not is_beyond.any():
        return float(weights @ positive / weights.sum()), None

    def membership_sums(row_weights: Floats) -> Floats:
        at = np.bincount(groups, row_weights)
        return at.cumsum()[is_beyond] - (at * distances).cumsum()[is_beyond] / distances[is_beyond]

    purities = membership_sums(weights * positive) / membership_sums(weights)
    widest = np.flatnonzero(purities >= purities.max() - _ROUNDING)[-1]
    return float(purities[widest]), float(sign * edges[is_beyond][widest])


def _with_edge(test: Test, scale: Scale, edge: float | None) -> Condition:
    """Return the bound that fades out at ``edge``, or failing that at the next training value."""
    is_upper = test.relation == AT_MOST
    nearest = test.rank + 1 if is_upper else test.rank - 1
    rank = nearest if edge is None else bisect_left(scale.values, edge)
    crisp = _crisp(test, scale)
    short = scale.cut_below(rank) if is_upper else scale.cut_above(rank)
    is_beyond = short > crisp.value if is_upper else short < crisp.value
    return replace(crisp, edge=short if is_beyond else scale.values[rank])


def _with_certainties(
    conditions: list[Condition], X: pd.DataFrame, positive: NDArray[np.bool_], weights: Floats
) -> tuple[Prefix, ...]:
    weighted = np.nan_to_num(prefix_memberships(conditions, X)) * weights
    prior = weights @ positive / weights.sum()
    certainties = (2 * prior + weighted @ positive) / (2 + weighted.sum(axis=1))
    return tuple(map(Prefix, conditions, certainties.tolist()))


def _term(rule: Rule, steps: tuple[Prefix, ...], X: pd.DataFrame, outcome: ClassWeights) -> Term:
    then = steps[-1].certainty * np.array([label == rule.label for label in outcome.classes])
    return outcome.term(rule, rule.truth(X), then, np.zeros_like(then))
