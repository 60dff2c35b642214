"""Which values of which variable speak for or against each class (Bogdanovic et al. 2022)."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from rulekit._validation import is_nominal
from rulekit.errors import InputError
from rulekit.explain.attributions import Attributions
from rulekit.explain.binned import ValueBin, binned_summary
from rulekit.forest.binning import shortest_decimal
from rulekit.rules.rule import Condition

Sign = Literal["+", "-", "undefined"]

_BANDS = 3
_NEGLIGIBLE = 0.1  # of the leading variable's importance, which serves on any scale


@dataclass(frozen=True)
class Influence:
    """One band of a variable's values and one class: each model's sign, and the merged one."""

    variable: str
    conditions: tuple[Condition, ...]
    n: int
    label: Hashable
    signs: dict[str, Sign]
    merged: Sign


def influence_table(by_model: Mapping[str, Attributions]) -> list[Influence]:
    """Return a cell for each variable, band of values (thirds, or levels) and class.

    The paper read its signs from plots. Here a band has a sign if three in four of its people are
    pushed that way, and on average by a tenth of the class's leading importance or more. As in the
    paper, one model's sign fills another's gap, and opposite signs give ``undefined``.
    """
    first, *others = by_model.values()
    if not all(o.rows.equals(first.rows) and set(o.classes) == set(first.classes) for o in others):
        raise InputError("To merge models, explain the same people, variables and classes in each.")
    cells: dict[tuple[str, tuple[Condition, ...], int, Hashable], dict[str, Sign]] = {}
    banded = first.rows.apply(_banded)
    for label in first.classes:
        for model, attributions in by_model.items():
            summaries = binned_summary(replace(attributions, rows=banded), label, _BANDS)
            for summary in summaries:
                for band in summary.bins:
                    if band.conditions:
                        cell = cells.setdefault(
                            (summary.variable, band.conditions, band.n, label), {}
                        )
                        cell[model] = _sign(band, _NEGLIGIBLE * summaries[0].importance)
    ranks = {name: rank for rank, name in enumerate(first.importance())}
    table = [Influence(*cell, signs, _merged(signs)) for cell, signs in cells.items()]
    return sorted(table, key=lambda influence: ranks[influence.variable])


def _banded(values: pd.Series) -> pd.Series:
    """Replace each number by where its band starts. Bands are as near to thirds as ties allow.

    Plain quantiles would give no band of its own to a score of zero that 40% of people share.
    """
    if is_nominal(values) or values.nunique() <= _BANDS:
        return values
    distinct, counts = np.unique(values.dropna(), return_counts=True)
    shares = np.cumsum(counts)[:-1] / counts.sum()
    lasts = sorted({np.abs(shares - band / _BANDS).argmin() for band in range(1, _BANDS)})
    starts = np.array([distinct[0], *(shortest_decimal(*distinct[i : i + 2]) for i in lasts)])
    return values.where(values.isna(), starts[np.searchsorted(starts, values, side="right") - 1])


def _sign(band: ValueBin, least: float) -> Sign:
    if band.q1 > 0 and band.mean >= least:
        return "+"
    return "-" if band.q3 < 0 and band.mean <= -least else "undefined"


def _merged(signs: Mapping[str, Sign]) -> Sign:
    defined = {sign for sign in signs.values() if sign != "undefined"}
    return defined.pop() if len(defined) == 1 else "undefined"
