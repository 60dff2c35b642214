"""FURIA's crisp rules for one class: RIPPER's covering and optimisation, by description length."""

from math import log2
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.rules.furia.growing import Grower, Mask, Rows, Test
from rulekit.rules.ranks import RankedTable

_SURPLUS_BITS = 64
_FOLDS = 3
_TINY = 1e-12


class RuleList:
    """The rules of one class, in the order found, and the rows that each covers."""

    def __init__(self, table: RankedTable, label: int, rng: np.random.Generator) -> None:
        self.grower, self.rng = Grower(table, label), rng
        self.is_positive, self.weights = self.grower.is_positive, table.weights
        self.totals = np.bincount(self.is_positive, self.weights, minlength=2)
        self.n_tests = sum(len(s.values) * (1 if s.is_nominal else 2) for s in table.scales)
        self.rules: list[list[Test]] = []
        self.masks: list[Mask] = []

    def learn(self, n_rounds: int) -> list[list[Test]]:
        self._cover_the_rest()
        for _ in range(n_rounds):
            for place in range(len(self.rules)):
                self._improve(place)
            self._cover_the_rest()
            self._drop_unprofitable()
        return self.rules

    def _cover_the_rest(self) -> None:
        covered = self._union(self.masks)
        rule_bits = sum(map(self._rule_bits, self.rules))
        least = rule_bits + self._data_bits(self._weigh(covered))
        while (self.is_positive & ~covered).any():
            rule = self.grower.grow([], np.flatnonzero(~covered))
            if not rule:
                return
            mask = self.grower.covers(rule)
            negatives, positives = self._weigh(mask & ~covered)
            covered |= mask
            rule_bits += self._rule_bits(rule)
            bits = rule_bits + self._data_bits(self._weigh(covered))
            if bits > least + _SURPLUS_BITS or negatives >= positives:
                return
            least = min(least, bits)
            self.rules.append(rule)
            self.masks.append(mask)

    def _improve(self, place: int) -> None:
        """Keep the shortest description of the rule, its revision and its replacement."""
        earlier, first_later = self._union(self.masks[:place]), self._first_to_cover(place + 1)
        growing, pruning = self._split(np.flatnonzero(~earlier))
        pruning = pruning[first_later[pruning] == len(self.rules)]
        old = self.rules[place]
        grown = [
            self.grower.prune(self.grower.grow(start, growing), pruning) for start in (old, [])
        ]
        variants = [(rule, self.grower.covers(rule)) for rule in (old, *grown) if rule]

        def bits(variant: tuple[list[Test], Mask]) -> float:
            covered = earlier | variant[1]
            added = self._weigh_by_rule(first_later, ~covered)
            total = self._weigh(covered) + added.sum(axis=0)
            rule_bits = self._rule_bits(variant[0])
            for later in range(place + 1, len(self.rules)):
                if self._is_profitable(later, added[later], total):
                    rule_bits += self._rule_bits(self.rules[later])
                else:
                    total = total - added[later]
            return rule_bits + self._data_bits(total)

        self.rules[place], self.masks[place] = min(variants, key=bits)

    def _drop_unprofitable(self) -> None:
        added = self._weigh_by_rule(self._first_to_cover(0), np.ones_like(self.is_positive))
        for place in reversed(range(len(self.rules))):
            if not self._is_profitable(place, added[place], added.sum(axis=0)):
                del self.rules[place], self.masks[place]
                added = self._weigh_by_rule(self._first_to_cover(0), np.ones_like(self.is_positive))

    def _is_profitable(
        self, place: int, added: NDArray[np.float64], total: NDArray[np.float64]
    ) -> bool:
        saved = self._data_bits(total - added) - self._data_bits(total)
        return bool(added[0] < added[1] and saved > self._rule_bits(self.rules[place]))

    def _split(self, rows: Rows) -> tuple[Rows, Rows]:
        """Return rows to grow on and rows to prune on, with the same share of positives."""
        rows = self.rng.permutation(rows)
        rows = rows[np.argsort(self.is_positive[rows], kind="stable")]
        is_pruning = np.arange(len(rows)) % _FOLDS == _FOLDS - 1
        return np.sort(rows[~is_pruning]), rows[is_pruning]

    def _union(self, masks: list[Mask]) -> Mask:
        return np.logical_or.reduce([np.zeros_like(self.is_positive), *masks])

    def _first_to_cover(self, start: int) -> NDArray[np.intp]:
        """Return for each row the first rule from ``start`` to cover it, else the rules' number."""
        first = np.full(len(self.weights), len(self.rules))
        for place in reversed(range(start, len(self.rules))):
            first[self.masks[place]] = place
        return first

    def _weigh(self, members: Mask) -> NDArray[Any]:
        """Return the weight of (negatives, positives)."""
        return np.bincount(self.is_positive, self.weights * members, minlength=2)

    def _weigh_by_rule(self, first: NDArray[np.intp], members: Mask) -> NDArray[Any]:
        n_cells = 2 * len(self.rules) + 2
        cells = np.bincount(2 * first + self.is_positive, self.weights * members, n_cells)
        return cells.reshape(-1, 2)[:-1]

    def _rule_bits(self, rule: list[Test]) -> float:
        length = len(rule)
        length_bits = log2(length) + 2 * log2(log2(length)) if length > 1 else 0.0
        return 0.5 * (length_bits + _subset_bits(self.n_tests, length, length / self.n_tests))

    def _data_bits(self, covered: NDArray[np.float64]) -> float:
        """Return the cost of naming the errors, given the (negatives, positives) covered."""
        total, inside = self.totals.sum(), covered.sum()
        outside, share = total - inside, self.totals[1] / total
        false_alarms, misses = covered[0], self.totals[1] - covered[1]
        errors = false_alarms + misses
        if inside > outside:
            expected = share * errors, misses
        else:
            expected = false_alarms, (1 - share) * errors
        sides = zip((inside, outside), (false_alarms, misses), expected, strict=True)
        bits = [_subset_bits(n, wrong, mean / n) for n, wrong, mean in sides if n > _TINY]
        return log2(total + 1) + sum(bits)


def _subset_bits(n: float, chosen: float, rate: float) -> float:
    rate = min(max(rate, _TINY), 1 - _TINY)
    return -chosen * log2(rate) - (n - chosen) * log2(1 - rate)
