"""Which values of each variable speak for or against each class, merged over the tree models."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from rulekit._validation import is_nominal
from rulekit.analyses._shared import Row, selected_model, shap_of_sample
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.explain.attributions import Attributions
from rulekit.explain.binned import ValueBin, binned_summary
from rulekit.forest.binning import shortest_decimal
from rulekit.models.registry import find_model
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.wording import describe
from rulekit.study.fitted import Analysis
from rulekit.study.table import Table

_RELATIVE = "A push in log-odds is relative: what speaks against one class counts for the others."
_SIGNS = {1: "+", -1: "-"}
_BANDS = 3
_NEGLIGIBLE = 0.1  # of the leading variable's importance, which serves on any scale

Band = tuple[tuple[Condition, ...], int]
"""Some values of one variable, and the number of people who have them."""


def influence_table(models: Sequence[Attributions]) -> dict[Band, dict[Hashable, str]]:
    """Return each band's sign for each class, from models' SHAP values for the same people.

    The paper read its signs from plots. Here a band has a sign if three in four of its people are
    pushed that way, and on average by a tenth of the class's leading importance or more. As in the
    paper, one model's sign fills another's gap, and opposite signs give ``undefined``.
    """
    banded = models[0].rows.apply(_banded)
    signs: dict[Band, dict[Hashable, set[int]]] = defaultdict(lambda: defaultdict(set))
    for shap, label in product(models, models[0].classes):
        summaries = binned_summary(replace(shap, rows=banded), label, _BANDS)
        for band in (band for summary in summaries for band in summary.bins if band.conditions):
            least = _NEGLIGIBLE * summaries[0].importance
            signs[band.conditions, band.n][label].add(_sign(band, least))
    ranks = list(models[0].importance())
    return {
        band: {label: _SIGNS.get(sum(seen), "undefined") for label, seen in signs[band].items()}
        for band in sorted(signs, key=lambda band: ranks.index(band[0][0].variable))
    }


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


def _sign(band: ValueBin, least: float) -> int:
    if band.q1 > 0 and band.mean >= least:
        return 1
    return -1 if band.q3 < 0 and band.mean <= -least else 0


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, train = analysis.settings, analysis.train
    trees = [name for name in settings.models if find_model(name).exact_shap]
    by_model = {
        name: shap_of_sample(analysis, selected_model(analysis, name), train, train)
        for name in dict.fromkeys([settings.explained_model, *trees])
    }
    bands = influence_table(list(by_model.values()))
    rows: list[Row] = [
        {
            "values": describe(Rule(conditions, None), train.codebook),
            "people": n,
            **{f"on {label}": signs[label] for label in train.classes},
        }
        for (conditions, n), signs in bands.items()
        if set(signs.values()) != {"undefined"}
    ]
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
