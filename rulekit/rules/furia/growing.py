"""Growing one crisp rule on ranks, by information gain."""

from math import log
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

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
        self.ranks, self.weights = table.ranks, table.weights
        self.columns = np.ascontiguousarray(table.ranks.T)
        self.is_positive = table.classes == label
        self.is_nominal = np.array([scale.is_nominal for scale in table.scales])
        self.starts = np.cumsum([0, *(len(scale.values) for scale in table.scales)])

    def covers(self, rule: list[Test]) -> Mask:
        covered = np.ones(len(self.ranks), bool)
        for test in rule:
            covered &= test.holds(self.columns[test.column])
        return covered

    def grow(self, start: list[Test], rows: Rows) -> list[Test]:
        """Add the test of greatest gain on ``rows`` until no negative is covered or none gains."""
        rule, rows = list(start), rows[self.covers(start)[rows]]
        while not self.is_positive[rows].all():
            found = _best_test(
                self.ranks, rows, self.is_positive, self.weights, self.starts, self.is_nominal
            )
            if (test := Test(*found)).column < 0:
                break
            rule.append(test)
            rows = rows[test.holds(self.columns[test.column, rows])]
        return rule

    def prune(self, rule: list[Test], rows: Rows) -> list[Test]:
        """Return the prefix most accurate on ``rows``, or the whole rule if none beats no rule."""
        positive, weights = self.is_positive[rows], self.weights[rows]
        total = weights.sum()
        best, kept = total * (weights @ positive + 1) / (total + 2), len(rule)
        covered = np.ones(len(rows), bool)
        for length, test in enumerate(rule, start=1):
            covered &= test.holds(self.columns[test.column, rows])
            if (right := weights @ (covered == positive)) > best + _ROUNDING:
                best, kept = right, length
        return rule[:kept]


@njit(cache=True, nogil=True)
def _best_test(
    ranks: NDArray[np.int32],
    rows: Rows,
    is_positive: Mask,
    weights: NDArray[np.float64],
    starts: NDArray[np.int64],
    is_nominal: Mask,
) -> tuple[int, int, int]:
    """Return the test of greatest gain, or column -1 if it gains nothing or covers too few."""
    cells, before = _histogram(ranks, rows, is_positive, weights, starts)
    precision = (before[1] + 1) / (before[0] + before[1] + 1)
    best, best_gain, best_positives = (-1, 0, 0), 0.0, 0.0
    for column in range(len(is_nominal)):
        size = starts[column + 1] - starts[column]
        for relation in range(EQUAL, EQUAL + 1) if is_nominal[column] else range(EQUAL):
            positives = negatives = 0.0
            # A bound is weighed only once a value beyond it turns up. One that excluded nothing
            # but missing values would make missingness the evidence.
            last = -1
            for step in range(size):
                rank = size - 1 - step if relation == AT_LEAST else step
                against, pro = cells[starts[column] + rank, 0], cells[starts[column] + rank, 1]
                if against + pro == 0:
                    continue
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


@njit(cache=True, nogil=True)
def _histogram(
    ranks: NDArray[np.int32],
    rows: Rows,
    is_positive: Mask,
    weights: NDArray[np.float64],
    starts: NDArray[np.int64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the weight of (negatives, positives) at every column's every rank, and in all."""
    cells, totals = np.zeros((starts[-1], 2)), np.zeros(2)
    for row in rows:
        side = int(is_positive[row])
        totals[side] += weights[row]
        for column in range(ranks.shape[1]):
            if ranks[row, column] != NO_RANK:
                cells[starts[column] + ranks[row, column], side] += weights[row]
    return cells, totals
