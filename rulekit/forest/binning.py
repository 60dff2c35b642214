"""Cut points, fixed once per table so that later steps work on small integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import as_numbers, is_nominal, sorted_levels
from rulekit.cohort.codebook import Level
from rulekit.errors import InputError

MISSING = 255
"""The bin of a missing value, and of a level that training never saw."""
DISCRETE_LIMIT = 10
DECILES = 10


@dataclass(frozen=True)
class ColumnBins:
    """One column's bins. A number's bin counts the cuts at or below it; a level's is its place.

    ``cut_indices`` name the cuts in a way that survives resampling: the quantile's number, or
    for a ``discrete`` column, which is cut between each two values, the value's rank.
    """

    variable: str
    cuts: tuple[float, ...] = ()
    cut_indices: tuple[int, ...] = ()
    levels: tuple[Level, ...] | None = None
    discrete: bool = False

    @property
    def size(self) -> int:
        return len(self.cuts) + 1 if self.levels is None else len(self.levels)

    def assign(self, values: pd.Series) -> NDArray[np.uint8]:
        if self.levels is not None:
            cells = values.array if values.dtype == "category" else pd.Categorical(values)
            place = {level: index for index, level in enumerate(self.levels)}
            places = [place.get(level, MISSING) for level in cells.categories.tolist()]
            return np.array([*places, MISSING], np.uint8)[cells.codes]  # a gap's code is -1
        numbers = as_numbers(values)
        bins = np.searchsorted(self.cuts, numbers, side="right")
        return np.where(np.isnan(numbers), MISSING, bins).astype(np.uint8)


def fit_bins(X: pd.DataFrame) -> list[ColumnBins]:
    """Cut each column at its own values if it has at most ``DISCRETE_LIMIT``, else at deciles."""
    return [fit_column(values) for _, values in X.items()]


def bin_table(X: pd.DataFrame, bins: Sequence[ColumnBins]) -> NDArray[np.uint8]:
    """Return the bins of ``X`` with shape (columns, rows), so that a column is contiguous."""
    return np.stack([column.assign(X[column.variable]) for column in bins])


def shortest_decimal(below: float, above: float) -> float:
    """Return the number with the fewest digits for which ``below < number <= above``."""
    exact = Decimal(repr(float(above)))
    place = max(exact.adjusted(), Decimal(below).adjusted()) + 1
    while (cut := float(exact.scaleb(-place).to_integral(ROUND_FLOOR).scaleb(place))) <= below:
        place -= 1
    return cut + 0.0  # never -0.0


def short_cut(below: float, above: float) -> float:
    """Return a cut between two levels: the upper one, unless it has over four digits to print."""
    is_short = above % 1 == 0 or float(f"{above:.4g}") == above
    return float(above) if is_short else shortest_decimal(below, above)


def fit_column(values: pd.Series) -> ColumnBins:
    """Return the bins of one column, as ``fit_bins`` does."""
    name = str(values.name)
    if is_nominal(values):
        levels = sorted_levels(values.dropna().unique().tolist())
        if len(levels) >= MISSING:
            raise InputError(
                f"Column {name!r} has {len(levels)} levels and the limit is {MISSING - 1}. "
                "Group its levels, or leave it out."
            )
        return ColumnBins(name, levels=tuple(levels))
    numbers = as_numbers(values)
    ordered = np.sort(numbers[~np.isnan(numbers)])
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) <= DISCRETE_LIMIT:
        every_rank = tuple(range(1, len(distinct)))
        cuts = [short_cut(below, above) for below, above in pairwise(distinct.tolist())]
        return ColumnBins(name, tuple(cuts), every_rank, discrete=True)
    # The first value at or above each linearly interpolated quantile, by exact index arithmetic.
    firsts = ordered[-(-(len(ordered) - 1) * np.arange(1, DECILES) // DECILES)]
    if firsts[0] == firsts[-1] < distinct[-1]:  # or a marker that is 95% zero would have no cut
        firsts = np.append(firsts, distinct[distinct > firsts[-1]][0])
    ranks, lowest_quantile = np.unique(np.searchsorted(distinct, firsts), return_index=True)
    cuts = [shortest_decimal(distinct[rank - 1], distinct[rank]) for rank in ranks[ranks > 0]]
    return ColumnBins(name, tuple(cuts), tuple((lowest_quantile[ranks > 0] + 1).tolist()))
