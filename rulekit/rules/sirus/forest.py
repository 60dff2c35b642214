"""From a table to SIRUS's rules, ranked by how often a forest's trees hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtri

from rulekit.forest.binning import MISSING, ColumnBins, bin_table
from rulekit.forest.shallow import bootstraps
from rulekit.rules.base import as_repeats
from rulekit.rules.combine import ClassWeights
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.sirus.paths import Basis, Path, PathCounts, Step, grow_forest

_CHANCE, _MOST_BY_CHANCE = 0.001, 100
_DECISIVE = 1e-8  # where every rule is weak, a test only swaps weak rules for lucky ones


class RuleForest:
    """A grown forest of depth-two trees, read as rules."""

    def __init__(
        self,
        X: pd.DataFrame,
        outcome: ClassWeights,
        bins: Sequence[ColumnBins],
        *,
        n_trees: int | None,
        seed: int,
        mtry: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._X, self._outcome = X, outcome
        self._bins = [_by_outcome(column, X, outcome) for column in bins]
        rows, weights = as_repeats(outcome.mass.sum(axis=1))
        drawn = bootstraps(
            bin_table(X, self._bins)[:, rows],
            [column.size for column in self._bins],
            outcome.mass.argmax(axis=1)[rows],
            weights,
            np.random.default_rng(seed),
        )
        self._first_set = drawn.table.first_set
        self.trees = grow_forest(drawn, n_trees, mtry or default_mtry(len(bins)), seed, n_jobs)
        self._counts = PathCounts.of(self.trees, settle_ties=True)

    def rules(self, *, tested: bool) -> Iterator[tuple[Rule, float]]:
        """Yield labelled rules with their frequencies, the most frequent first.

        Passed over are a linear combination of earlier ones, a slice of a steady trend, a rule that
        merely finds who was measured, and, of three or more classes, one whose label is not the
        commonest among those it covers. Once a rule is decisive, ``tested`` also passes over any
        with a condition that parts the classes no better than chance.
        """
        basis, outcome, critical, by_chance = Basis(), self._outcome, 0.0, 0
        chance, decisive = chdtri(len(outcome.classes) - 1, [_CHANCE, _DECISIVE])
        for path, frequency in self._counts.ranked(self._first_set):
            if path in basis or self._is_slice(rule := Rule(self._conditions(path), None)):
                continue
            truth = rule.truth(self._X)
            if (label := outcome.sound_label(truth)) is None:
                continue
            if critical and self._weakest(rule) < critical:
                by_chance += 1
                if by_chance > _MOST_BY_CHANCE:  # further down, luck alone would pass the test
                    return
            elif len(outcome.classes) == 2 or outcome.shares(truth == 1).argmax() == label:
                basis.add(path)
                if tested and outcome.chi_square(truth) > decisive:
                    critical = chance
                yield replace(rule, label=outcome.classes[label]), frequency

    def _weakest(self, rule: Rule) -> float:
        """Return the least chi-square of a condition, taken alone or where the other one holds."""
        truths = [condition.truth(self._X) for condition in rule.conditions]
        chi_square = self._outcome.chi_square
        return min(
            max(chi_square(own), chi_square(np.where(other == 1, own, np.nan)))
            for own, other in zip(truths, reversed(truths), strict=True)
        )

    def _is_slice(self, rule: Rule) -> bool:
        """Tell whether a rule is an interval whose label is commoner still on one side of it.

        Its sibling, which trees hold as often, then says the same with one bound.
        """
        if len(rule.conditions) == len(rule.variables):
            return False
        outcome, inside = self._outcome, rule.covers(self._X)
        label = outcome.most_enriched(inside)
        beside = [outcome.shares(bound.truth(self._X) == 0)[label] for bound in rule.conditions]
        return bool(max(beside) >= outcome.shares(inside)[label])

    def _conditions(self, path: Path) -> tuple[Condition, ...]:
        return tuple(map(self._condition, path))

    def _condition(self, step: Step) -> Condition:
        column = self._bins[step.column]
        if column.levels is None:
            return Condition(
                column.variable, ">=" if step.above else "<", column.cuts[step.cut - 1]
            )
        levels = column.levels[step.cut :] if step.above else column.levels[: step.cut]
        return Condition(column.variable, "in", levels)


def default_mtry(n_columns: int) -> int:
    return max(1, n_columns // 3)


def _by_outcome(column: ColumnBins, X: pd.DataFrame, outcome: ClassWeights) -> ColumnBins:
    """Order a nominal column's levels along the first principal axis of their class shares.

    With two classes that is by the second one's share (Coppersmith, Hong and Hosking, 1999).
    """
    if not column.levels:
        return column
    places = column.assign(X[column.variable])
    mass = np.array([np.bincount(places, one, MISSING + 1)[:MISSING] for one in outcome.mass.T]).T
    seen = np.flatnonzero(mass.any(axis=1))
    if not len(seen):
        return replace(column, levels=())
    totals = mass[seen].sum(axis=1, keepdims=True)
    shares = mass[seen] / totals
    centred = shares - mass.sum(axis=0) / mass.sum()
    axis = np.linalg.eigh(centred.T @ (totals * centred)).eigenvectors[:, -1]
    along = centred @ (axis if axis[-1] >= 0 else -axis)
    order = seen[np.argsort(along.round(12), kind="stable")]
    return replace(column, levels=tuple(column.levels[place] for place in order))
