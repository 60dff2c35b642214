"""From a table to SIRUS's rules, ranked by how often a forest's trees hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rulekit.forest.binning import MISSING, ColumnBins, bin_table
from rulekit.forest.shallow import SMALLEST_NODE, bit_table
from rulekit.rules.base import as_repeats
from rulekit.rules.combine import Outcome
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.sirus_paths import Path, Span, Step, count_paths


class RuleForest:
    """A grown forest of depth-two trees, read as rules. ``counts`` says how many trees it took."""

    def __init__(
        self,
        X: pd.DataFrame,
        outcome: Outcome,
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
        table = bit_table(
            bin_table(X, self._bins)[:, rows],
            [column.size for column in self._bins],
            outcome.mass.argmax(axis=1)[rows],
            weights,
            np.random.default_rng(seed),
        )
        self._first_set, self._n_rows = table.first_set, len(rows)
        self.counts = count_paths(table, n_trees, mtry or default_mtry(len(bins)), seed, n_jobs)

    def rules(self, *, independent: bool) -> Iterator[tuple[Rule, float]]:
        """Yield rules with their frequencies, the most frequent first.

        If ``independent``, one that is a linear combination of earlier ones is passed over.
        """
        if self._n_rows < SMALLEST_NODE:
            return
        span = Span()
        for path, frequency in self.counts.ranked(self._first_set):
            if (not independent or path not in span) and (rule := self._labelled(path)):
                span.add(path)
                yield rule, frequency

    def _labelled(self, path: Path) -> Rule | None:
        """Return the path's rule, or None if it merely finds the people who were measured.

        That is when its label is enriched against everyone, yet commoner where the rule is false.
        """
        rule = Rule(tuple(map(self._condition, path)), None)
        truth, outcome = rule.truth(self._X), self._outcome
        label = outcome.most_enriched(truth == 1)
        if outcome.shares(truth == 1)[label] < outcome.shares(truth == 0)[label] - 1e-12:
            return None
        return replace(rule, label=outcome.classes[label])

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


def _by_outcome(column: ColumnBins, X: pd.DataFrame, outcome: Outcome) -> ColumnBins:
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
