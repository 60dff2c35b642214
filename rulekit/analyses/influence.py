"""Which values of each variable speak for or against each class, merged over the tree models."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from rulekit._validation import is_nominal
from rulekit.analyses._shared import selected_model, shap_of_sample
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.explain.attributions import Attributions
from rulekit.explain.binned import ValueBin, binned_summary
from rulekit.forest.binning import shortest_decimal
from rulekit.models.registry import find_model
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.wording import describe
from rulekit.study.fitted import Analysis
from rulekit.study.table import Cell, Table

_RELATIVE = "A push in log-odds is relative: what speaks against one class counts for the others."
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


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, train = analysis.settings, analysis.train
    trees = [name for name in settings.models if find_model(name).exact_shap]
    by_model = {
        name: shap_of_sample(analysis, selected_model(analysis, name), train, train)
        for name in dict.fromkeys([settings.explained_model, *trees])
    }
    bands: dict[tuple[tuple[Condition, ...], int], dict[str, Cell]] = {}
    for cell in influence_table(by_model):
        bands.setdefault((cell.conditions, cell.n), {})[str(cell.label)] = cell.merged
    rows: tuple[dict[str, Cell], ...] = tuple(
        {
            "values": describe(Rule(conditions, None), train.codebook),
            "people": n,
            **{f"on {label}": signs[label] for label in train.classes},
        }
        for (conditions, n), signs in bands.items()
        if set(signs.values()) != {"undefined"}
    )
    if not rows:
        raise NotEnoughData("No band of any variable has a clear influence on a class.")
    notes = (
        f"From SHAP values of training people, for: "
        f"{', '.join(find_model(name).title for name in by_model)}. A band has + or - if three in "
        "four of its people are pushed that way, by a tenth of the leading variable's push or "
        "more. One model's sign fills another's gap, and opposite signs are undefined.",
        *([_RELATIVE] if any(shap.scale == "log-odds" for shap in by_model.values()) else []),
        f"Bands that are undefined for every class, and not shown: {len(bands) - len(rows)}.",
    )
    return [Table("influence", "Influence on each class", rows, notes=notes)]
