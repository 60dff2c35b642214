"""Columns as ranks, for learners that may cut between any two values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import is_nominal
from rulekit.forest.binning import DISCRETE_LIMIT, short_cut, shortest_decimal
from rulekit.rules.base import as_repeats

NO_RANK = -1


@dataclass(frozen=True)
class Scale:
    """A column's distinct training values, in order. A value's rank is its place among them."""

    variable: str
    values: list[Any]
    is_nominal: bool

    def cut_below(self, rank: int) -> float:
        """Return a level, or the shortest decimal, that just the ranks from ``rank`` reach."""
        return self._cut(self.values[rank - 1], self.values[rank]) if rank else self.values[0]

    def cut_above(self, rank: int) -> float:
        """Return a level, or the shortest decimal, that just the ranks over ``rank`` exceed."""
        if rank + 1 == len(self.values):
            return self.values[rank]
        return 0.0 - self._cut(-self.values[rank + 1], -self.values[rank])

    def _cut(self, below: float, above: float) -> float:
        return (short_cut if len(self.values) <= DISCRETE_LIMIT else shortest_decimal)(below, above)


@dataclass(frozen=True)
class RankedTable:
    """Rows in an order of their own, so that seeded draws do not depend on the caller's order.

    ``ranks`` is (rows, columns), with ``NO_RANK`` if missing. ``weights`` have a mean of one.
    """

    scales: list[Scale]
    ranks: NDArray[np.int32]
    classes: NDArray[np.intp]
    weights: NDArray[np.float64]

    @classmethod
    def of(cls, X: pd.DataFrame, y: NDArray[Any], weights: NDArray[np.float64]) -> "RankedTable":
        scales, columns = [], []
        for name, values in X.items():
            nominal = is_nominal(values)
            ranks, distinct = pd.factorize(values.astype(object) if nominal else values, sort=True)
            scales.append(Scale(str(name), distinct.tolist(), nominal))
            columns.append(ranks)
        rows, weights = as_repeats(weights)
        ranks, classes = np.array(columns, np.int32)[:, rows], pd.factorize(y, sort=True)[0][rows]
        order = np.lexsort((weights, *ranks, classes))
        return cls(scales, np.ascontiguousarray(ranks.T[order]), classes[order], weights[order])
