"""FURIA's crisp rules for one class: RIPPER's covering and optimisation, by description length."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.rules.furia.description import bits_if_thinned, data_bits, is_profitable, rule_bits
from rulekit.rules.furia.growing import Grower, Mask, Rows, Test, within
from rulekit.rules.ranks import RankedTable

_SURPLUS_BITS = 64
_FOLDS = 3


class RuleList:
    """The rules of one class, in the order found, and the rows that each covers.

    A row's owner is the place of the first rule to cover it, or the number of rules if none does.
    More rows give more rules, so owners are kept up to date and not found afresh for each rule.
    """

    def __init__(self, table: RankedTable, label: int, rng: np.random.Generator) -> None:
        self.grower, self.rng = Grower(table, label), rng
        self.is_positive, self.weights = self.grower.is_positive, table.weights
        self.all_rows = np.arange(len(self.weights))
        self.everyone = self._weigh(self.all_rows)
        self.n_tests = sum(len(s.values) * (1 if s.is_nominal else 2) for s in table.scales)
        self.rules: list[list[Test]] = []
        self.masks: list[Mask] = []

    def learn(self, n_rounds: int) -> list[list[Test]]:
        """Return the rules of a first covering, after ``n_rounds`` of revision."""
        self._cover(self.all_rows)
        for _ in range(n_rounds):
            self._cover(self._improve_each())
            self._drop_unprofitable()
        return self.rules

    def _cover(self, rows: Rows) -> None:
        """Add rules for these ``rows``, which no rule covers yet."""
        costs, covered = sum(map(self._cost, self.rules)), self.everyone - self._weigh(rows)
        least = costs + data_bits(self.everyone, *covered)
        while self.is_positive[rows].any() and (rule := self.grower.grow([], rows)):
            mask = self.grower.covers(rule)
            added = self._weigh(within(rows, mask))
            rows, costs, covered = within(rows, ~mask), costs + self._cost(rule), covered + added
            bits = costs + data_bits(self.everyone, *covered)
            if bits > least + _SURPLUS_BITS or added[0] >= added[1]:
                return
            least = min(least, bits)
            self.rules.append(rule)
            self.masks.append(mask)

    def _improve_each(self) -> Rows:
        """Improve each rule on the rows that earlier ones leave. Return those that all leave."""
        rows, owners = self.all_rows, self._owners(self.all_rows, 0)
        costs = np.array([self._cost(rule) for rule in self.rules])
        for place in range(len(self.rules)):
            freed = within(rows, owners == place)
            owners[freed] = self._owners(freed, place + 1)
            self._improve(place, rows, owners, costs[place + 1 :])
            rows = within(rows, ~self.masks[place])
        return rows

    def _improve(self, place: int, rows: Rows, owners: Rows, later_costs: NDArray[Any]) -> None:
        """Keep the shortest description of the rule, its revision and its replacement."""
        growing, pruning = self._split(rows)
        pruning = within(pruning, owners == len(self.rules))
        old = self.rules[place]
        grown = [
            self.grower.prune(self.grower.grow(start, growing), pruning) for start in (old, [])
        ]
        variants = [(old, self.masks[place])]
        variants += [(rule, self.grower.covers(rule)) for rule in grown if rule and rule != old]

        def bits(variant: tuple[list[Test], Mask]) -> float:
            rule, mask = variant
            owned = self._weigh_by_owner(within(rows, ~mask), owners)
            (negatives, positives), added = self.everyone - owned[-1], owned[place + 1 : -1]
            rest = bits_if_thinned(self.everyone, negatives, positives, added, later_costs)
            return round(self._cost(rule) + rest, 6)  # or rounding errors would settle a tie

        self.rules[place], self.masks[place] = min(variants, key=bits)

    def _drop_unprofitable(self) -> None:
        owners = self._owners(self.all_rows, 0)
        owned = self._weigh_by_owner(self.all_rows, owners)
        for place in reversed(range(len(self.rules))):
            (negatives, positives), cost = self.everyone - owned[-1], self._cost(self.rules[place])
            if not is_profitable(self.everyone, negatives, positives, owned[place], cost):
                del self.rules[place], self.masks[place]
                freed = np.flatnonzero(owners == place)
                owners -= owners > place
                owners[freed] = self._owners(freed, place)
                owned = self._weigh_by_owner(self.all_rows, owners)

    def _split(self, rows: Rows) -> tuple[Rows, Rows]:
        """Return rows to grow on and rows to prune on, with the same share of positives."""
        rows = self.rng.permutation(rows)
        rows = np.concatenate([within(rows, ~self.is_positive), within(rows, self.is_positive)])
        held_out = slice(_FOLDS - 1, None, _FOLDS)
        return np.sort(np.delete(rows, held_out)), rows[held_out]

    def _owners(self, rows: Rows, start: int) -> Rows:
        """Return the owners of ``rows`` among the rules from ``start`` on."""
        owners = np.full(len(rows), len(self.rules))
        for place in reversed(range(start, len(self.rules))):
            owners[self.masks[place][rows]] = place
        return owners

    def _weigh(self, rows: Rows) -> NDArray[Any]:
        """Return the weight of (negatives, positives)."""
        return np.bincount(self.is_positive[rows], self.weights[rows], minlength=2).astype(float)

    def _weigh_by_owner(self, rows: Rows, owners: Rows) -> NDArray[Any]:
        """Return that weight for each rule, and last for the rows that no rule covers."""
        cells = 2 * owners[rows] + self.is_positive[rows]
        sums = np.bincount(cells, self.weights[rows], 2 * len(self.rules) + 2)
        return sums.reshape(-1, 2).astype(float)

    def _cost(self, rule: list[Test]) -> float:
        return rule_bits(len(rule), self.n_tests)
