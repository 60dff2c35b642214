"""When two fits have found the same rule, though their cut points moved with the sample."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rulekit.forest.binning import ColumnBins
from rulekit.rules.rule import Condition, Rule


class RuleKey(NamedTuple):
    """A rule's label, and its conditions as (variable, side, cut index or levels)."""

    conditions: tuple[tuple[str, str, Hashable], ...]
    label: Hashable


def rule_key(
    rule: Rule, bins: Sequence[ColumnBins], reference: Sequence[ColumnBins] = ()
) -> RuleKey:
    """Return what is equal for the same rule from two fits. ``bins`` are its own fit's ``bins_``.

    A threshold stands for its cut index: the number of its decile, or its rank on a short scale.
    A learner's own threshold takes the nearest decile, or the rank that parts the scale alike.
    Pass one fit's bins as ``reference`` for all the rules compared, and an unchanged threshold
    matches even where a rare value is absent or ties have moved it to another decile.
    """
    own, shared = ({column.variable: column for column in each} for each in (bins, reference))
    keys = []
    for condition in rule.conditions:
        name = condition.variable
        if condition.op == "in":
            keys.append((name, "in", condition.value))
        else:
            column = _aligned(own[name], shared.get(name, own[name]))
            keys.append((name, "<" if "<" in condition.op else ">=", _cut_index(condition, column)))
    return RuleKey(tuple(keys), rule.label)


def mean_dice(sets: Sequence[Collection[Hashable]]) -> float:
    """Return the mean over pairs of 2 * shared / (size + size), which is 1 for two empty sets."""
    return fmean(
        2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0
        for first, second in combinations(map(set, sets), 2)
    )


def _aligned(own: ColumnBins, reference: ColumnBins) -> ColumnBins:
    if own.discrete or reference.discrete:
        return reference
    known = dict(zip(reference.cuts, reference.cut_indices, strict=True))
    return replace(own, cut_indices=tuple(map(known.get, own.cuts, own.cut_indices)))


def _cut_index(condition: Condition, column: ColumnBins) -> int:
    if not column.cuts:
        return 0
    if column.discrete:
        cuts_passed = bisect_left if condition.op in ("<", ">=") else bisect_right
        return 1 + cuts_passed(column.cuts, condition.value)
    distances = np.abs(np.subtract(column.cuts, condition.value))
    return column.cut_indices[np.flatnonzero(distances == distances.min())[-1]]
