"""Growing one crisp rule on ranks, by information gain."""

from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import kernel
from rulekit.rules.ranks import NO_RANK, RankedTable

AT_MOST, AT_LEAST, EQUAL = range(3)
FEWEST_POSITIVES = 2
_ROUNDING = 1e-9

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Test(NamedTuple):
    """A condition on ranks. A missing value fails it."""

    column: int
    relation: int
    rank: int

    def holds(self, ranks: NDArray[np.int32]) -> Mask:
        if self.relation == AT_MOST:
            return (ranks <= self.rank) & (ranks != NO_RANK)
        return ranks >= self.rank if self.relation == AT_LEAST else ranks == self.rank


class Grower:
    """Grows rules for one class against the rest. A rule is a list of tests, in order of growth."""

    def __init__(self, table: RankedTable, label: int) -> None:
        self.columns, self.weights = np.ascontiguousarray(table.ranks.T), table.weights
        self.is_positive = table.classes == label
        self.is_nominal = np.array([scale.is_nominal for scale in table.scales])
        self.starts = np.cumsum([0, *(len(scale.values) for scale in table.scales)])
        # The histogram has a line for every column's every rank, and a last for missing values.
        lines = np.where(table.ranks == NO_RANK, self.starts[-1], self.starts[:-1] + table.ranks)
        self.lines = lines.astype(np.uint32)

    def covers(self, rule: list[Test]) -> Mask:
        """Return where every test holds."""
        covered = np.ones(len(self.weights), bool)
        for test in rule:
            covered &= test.holds(self.columns[test.column])
        return covered

    def grow(self, start: list[Test], rows: Rows) -> list[Test]:
        """Add the test of greatest gain on ``rows`` until no negative is covered or none gains."""
        rule, rows = list(start), within(rows, self.covers(start))
        while True:
            best = _best_test(
                self.lines, rows, self.is_positive, self.weights, self.starts, self.is_nominal
            )
            if (test := Test(*best)).column < 0:
                return rule
            rule.append(test)
            rows = rows.compress(test.holds(self.columns[test.column].take(rows)))

    def prune(self, rule: list[Test], rows: Rows) -> list[Test]:
        """Return the prefix most accurate on ``rows``, or the whole rule if none beats no rule."""
        positive, weights = self.is_positive[rows], self.weights[rows]
        total = weights.sum()
        best, kept = total * (weights @ positive + 1) / (total + 2), len(rule)
        covered = np.ones(len(rows), bool)
        for length, test in enumerate(rule, start=1):
            covered &= test.holds(self.columns[test.column].take(rows))
            if (right := weights @ (covered == positive)) > best + _ROUNDING:
                best, kept = right, length
        return rule[:kept]


def within(rows: Rows, members: Mask) -> Rows:
    """Return ``rows[members[rows]]``, which as written would be several times slower."""
    return rows.compress(members.take(rows))


@kernel
def _best_test(
    lines: NDArray[np.uint32],
    rows: Rows,
    is_positive: Mask,
    weights: NDArray[np.float64],
    starts: NDArray[np.int64],
    is_nominal: Mask,
) -> tuple[int, int, int]:
    """Return the test of greatest gain, or column -1 if it gains nothing or covers too few."""
    cells, before = _histogram(lines, rows, is_positive, weights, starts[-1] + 1)
    if before[0] == 0:
        return -1, 0, 0
    precision = (before[1] + 1) / (before[0] + before[1] + 1)
    best, best_gain, best_positives = (-1, 0, 0), 0.0, 0.0
    for column in range(len(is_nominal)):
        by_rank = cells[starts[column] : starts[column + 1]]
        ranks = _occupied(by_rank)
        for relation in range(EQUAL, EQUAL + 1) if is_nominal[column] else range(EQUAL):
            positives = negatives = 0.0
            # A bound is weighed only once a value beyond it turns up. One that excluded nothing
            # but missing values would make missingness the evidence.
            last = -1
            for step in range(len(ranks)):
                rank = ranks[len(ranks) - 1 - step if relation == AT_LEAST else step]
                against, pro = by_rank[rank, 0], by_rank[rank, 1]
                if relation == EQUAL:
                    positives, negatives, last = pro, against, rank
                rise = (positives + 1) / (positives + negatives + 1) / precision
                # The logarithm is dear, and log(x) <= x - 1.
                if positives * (rise - 1) > best_gain:
                    gain = positives * log(rise)
                    if gain > best_gain + _ROUNDING:
                        best, best_gain, best_positives = (column, relation, last), gain, positives
                positives, negatives, last = positives + pro, negatives + against, rank
    return best if best_positives >= FEWEST_POSITIVES - _ROUNDING else (-1, 0, 0)


@kernel
def _histogram(
    lines: NDArray[np.uint32],
    rows: Rows,
    is_positive: Mask,
    weights: NDArray[np.float64],
    n_lines: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the weight of (negatives, positives) on each line, and in all."""
    cells, totals = np.zeros((n_lines, 2)), np.zeros(2)
    for row in rows:
        side, weight = np.uint32(is_positive[row]), weights[row]
        totals[side] += weight
        for column in range(lines.shape[1]):
            cells[lines[row, column], side] += weight
    return cells, totals


@kernel
def _occupied(by_rank: NDArray[np.float64]) -> NDArray[np.uint32]:
    """Return the ranks that have weight, without a branch: it would often be mispredicted."""
    ranks, n_occupied = np.empty(len(by_rank), np.uint32), 0
    for rank in range(len(by_rank)):
        ranks[n_occupied] = rank
        n_occupied += by_rank[rank, 0] + by_rank[rank, 1] > 0
    return ranks[:n_occupied]
