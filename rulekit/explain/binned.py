"""Attributions as binned aggregates, which may leave the private folder."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rulekit._privacy import FEWEST_PEOPLE
from rulekit.explain.attributions import Attributions
from rulekit.forest.binning import MISSING, ColumnBins, fit_column
from rulekit.rules.rule import Condition

Group = tuple[tuple[Condition, ...], NDArray[np.bool_]]


@dataclass(frozen=True)
class ValueBin:
    """The attributions of ten or more people with similar values.

    Attributes:
        conditions: The bin's bounds or levels. Empty if it holds every observed value, or none.
        missing: Whether this is the bin of people with no value.
        center: Their mean value, to place the bin on an axis. None if nominal or missing.
    """

    conditions: tuple[Condition, ...]
    missing: bool
    center: float | None
    n: int
    mean: float
    q1: float
    median: float
    q3: float


@dataclass(frozen=True)
class BinnedAttributions:
    """A row of a summary plot, or a whole dependence plot. ``suppressed`` people are in no bin."""

    variable: str
    importance: float
    bins: tuple[ValueBin, ...]
    suppressed: int


def binned_summary(attributions: Attributions, label: Hashable) -> list[BinnedAttributions]:
    """Summarise the push toward ``label`` by variable, most important first, and by value.

    A variable is cut at its values, or at deciles if it has over ten. A bin under ten people joins
    its neighbour, rare levels are pooled, and what is still too small is suppressed.
    """
    if len(attributions.rows) < FEWEST_PEOPLE:
        return []
    summaries = []
    for name, importance in attributions.importance(label).items():
        bins = value_bins(attributions, fit_column(attributions.rows[name]), label)
        suppressed = len(attributions.rows) - sum(part.n for part in bins)
        summaries.append(BinnedAttributions(name, importance, bins, suppressed))
    return summaries


def value_bins(
    attributions: Attributions, column: ColumnBins, label: Hashable
) -> tuple[ValueBin, ...]:
    """Summarise one variable's push toward ``label`` in those of its bins that are large enough."""
    values = attributions.rows[column.variable]
    pushes = attributions.to_frame(label)[column.variable].to_numpy()
    places = column.assign(values)
    is_ordered = column.levels is None
    groups = _ranges(column, places) if is_ordered else _levels(column, places)
    bins = []
    for conditions, members in (*groups, ((), places == MISSING)):
        if (n := int(members.sum())) < FEWEST_PEOPLE:
            continue
        missing = bool(values[members].isna().all())
        center = float(values[members].mean()) if is_ordered and not missing else None
        quartiles = np.quantile(pushes[members], [0.25, 0.5, 0.75]).tolist()
        mean = float(pushes[members].mean())
        bins.append(ValueBin(conditions, missing, center, n, mean, *quartiles))
    return tuple(bins)


def _ranges(column: ColumnBins, places: NDArray[np.uint8]) -> list[Group]:
    """Keep each cut that leaves enough people since the last one kept, and enough above it."""
    below = np.cumsum([0, *np.bincount(places, minlength=column.size)[: column.size]])
    edges = [0]
    for edge in range(1, column.size):
        if min(below[edge] - below[edges[-1]], below[-1] - below[edge]) >= FEWEST_PEOPLE:
            edges.append(edge)
    groups = []
    for low, high in pairwise([*edges, column.size]):
        bounds = [Condition(column.variable, ">=", column.cuts[low - 1])] if low else []
        if high < column.size:
            bounds.append(Condition(column.variable, "<", column.cuts[high - 1]))
        groups.append((tuple(bounds), (places >= low) & (places < high)))
    return groups


def _levels(column: ColumnBins, places: NDArray[np.uint8]) -> list[Group]:
    is_common = np.bincount(places, minlength=column.size)[: column.size] >= FEWEST_PEOPLE
    pools = [*np.flatnonzero(is_common)[:, None], np.flatnonzero(~is_common)]
    levels = np.array(column.levels, dtype=object)
    return [
        ((Condition(column.variable, "in", levels[pool]),), np.isin(places, pool)) for pool in pools
    ]
