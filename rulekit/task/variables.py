"""The variables that a task draws on: a cohort's own, converted tests and the diagnosis so far."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rulekit._privacy import FEWEST_PEOPLE
from rulekit.cohort.codebook import Codebook, Variable
from rulekit.cohort.cohort import Cohort
from rulekit.task.columns import with_columns
from rulekit.task.harmonise import harmonised, load_conversions

_STATUSES = {
    "NC": "normal",
    "impaired": "impaired but not MCI",
    "MCI": "MCI",
    "dementia": "dementia",
}
BASELINE_DIAGNOSIS = Variable(
    "baseline_diagnosis",
    "Baseline diagnosis",
    "ordinal",
    "baseline",
    "optional",
    {float(code): words for code, words in enumerate(_STATUSES.values())},
    is_score=True,
    reason="restates the diagnosis, unless the outcome lies ahead",
)
RARE = "(rare answers)"
"""The level that stands for all text which too few people hold."""


def completed(
    cohort: Cohort, *, harmonise: bool = True, conversions: str | Path | None = None
) -> Cohort:
    """Return the cohort as its tasks see it. Doing this twice changes nothing."""
    if harmonise:
        cohort = harmonised(cohort, load_conversions(conversions))
    name, status = BASELINE_DIAGNOSIS.name, cohort.visits["cognitive_status"]
    if cohort.target is not None or name in cohort.codebook or status.isna().all():
        return cohort
    codes = status.astype("str").map(dict(zip(_STATUSES, BASELINE_DIAGNOSIS.levels, strict=True)))
    return replace(
        cohort,
        visits=with_columns(cohort.visits, {name: codes.astype(float)}),
        codebook={**cohort.codebook, name: BASELINE_DIAGNOSIS},
    )


def pool_rare_text(
    rows: pd.DataFrame, codebook: Codebook, names: Iterable[str], known: Codebook
) -> tuple[pd.DataFrame, dict[str, Variable]]:
    """Pool the text levels that under ten of these people hold, since such text can identify.

    ``rows`` are indexed by person. Levels in ``known`` are kept. Returns the rows, and the
    variables whose levels changed.
    """
    columns, changed = {}, {}
    for name in names:
        variable, values = codebook[name], rows[name]
        if pd.api.types.is_numeric_dtype(values):
            continue
        holders = values.reset_index(name="text").drop_duplicates()["text"].value_counts()
        named = known[name].levels if name in known else {}
        kept = {*holders.index[holders >= FEWEST_PEOPLE], *named} - {RARE}
        levels = {code: words for code, words in variable.levels.items() if code in kept}
        if (is_rare := values.notna() & ~values.isin(kept)).any():
            columns[name] = values.astype("str").mask(is_rare, RARE)
            levels[RARE] = RARE
        if levels != variable.levels:
            changed[name] = replace(variable, levels=levels)
    return with_columns(rows, columns), changed
