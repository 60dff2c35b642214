"""Which values of which variable speak for or against each class (Bogdanovic et al. 2022)."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from rulekit._validation import is_nominal
from rulekit.errors import InputError
from rulekit.explain.attributions import Attributions
from rulekit.explain.binned import ValueBin, value_bins
from rulekit.forest.binning import ColumnBins, fit_column, shortest_decimal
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
    least = {
        (model, label): _NEGLIGIBLE * max(attributions.importance(label).values())
        for model, attributions in by_model.items()
        for label in first.classes
    }
    table = []
    for name, label in product(first.importance(), first.classes):
        column = _thirds(first.rows[name])
        banded = (value_bins(each, column, label) for each in by_model.values())
        for bands in zip(*banded, strict=True):
            signs = {m: _sign(b, least[m, label]) for m, b in zip(by_model, bands, strict=True)}
            if conditions := bands[0].conditions:
                table.append(Influence(name, conditions, bands[0].n, label, signs, _merged(signs)))
    return table


def _thirds(values: pd.Series) -> ColumnBins:
    """Cut numbers into bands that are as near to thirds as ties allow.

    Plain quantiles would give no band of its own to a score of zero that 40% of people share.
    """
    if is_nominal(values) or values.nunique() <= _BANDS:
        return fit_column(values)
    distinct, counts = np.unique(values.dropna(), return_counts=True)
    shares = np.cumsum(counts)[:-1] / counts.sum()
    lasts = sorted({np.abs(shares - band / _BANDS).argmin() for band in range(1, _BANDS)})
    cuts = tuple(shortest_decimal(*distinct[i : i + 2]) for i in lasts)
    return ColumnBins(str(values.name), cuts)


def _sign(band: ValueBin, least: float) -> Sign:
    if band.q1 > 0 and band.mean >= least:
        return "+"
    return "-" if band.q3 < 0 and band.mean <= -least else "undefined"


def _merged(signs: Mapping[str, Sign]) -> Sign:
    defined = {sign for sign in signs.values() if sign != "undefined"}
    return defined.pop() if len(defined) == 1 else "undefined"
