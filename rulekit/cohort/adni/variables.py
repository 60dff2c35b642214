"""The codebook of an ADNI cohort: NACC's variables, ADNI's own, and TADPOLE's appended ones."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import cast

import numpy as np

from rulekit.cohort.codebook import Role, Variable
from rulekit.cohort.decoding import Coding
from rulekit.cohort.map_files import map_rows
from rulekit.cohort.nacc_codebook import nacc_codings

MISSING_CODES = (-4.0, -1.0)
_REASON = "ADNI holds it and NACC does not"


@cache
def known_codings() -> Mapping[str, Coding]:
    """Return each variable's valid values and ADNI's missing codes, NACC's variables first."""
    shared = {
        name: Coding(coding.variable, coding.low, coding.high, MISSING_CODES)
        for name, coding in nacc_codings().items()
    }
    return shared | {row["name"]: _coding(row) for row in map_rows("adni_codebook")}


def ranged(variable: Variable, limits: str) -> Coding:
    """Return the coding for a range written ``low..high``.

    Where the scale itself goes below zero, -1 and -4 are values like any other.
    """
    low, high = map(float, limits.split(".."))
    return Coding(variable, low, high, MISSING_CODES if low >= 0 else ())


def appended_codings(columns: Iterable[str]) -> dict[str, Coding]:
    """Return, sorted, the measures among columns that TADPOLE names after their source file."""
    codings = {}
    for column in sorted(columns):
        measure, stem = _split_stem(column)
        if stem and not _reason(measure):
            label = f"{measure} ({stem['label']})"
            role: Role = "refused" if stem["refusal"] else "optional"
            reason = stem["refusal"] or _REASON
            variable = Variable(column, label, "continuous", stem["group"], role, reason=reason)
            codings[column] = Coding(variable, -np.inf, np.inf, MISSING_CODES)
    return codings


def set_aside_reason(column: str) -> str:
    """Return why a column that no variable is made from is not a predictor."""
    return _reason(_split_stem(column)[0]) or "no ADNI map names it"


def _split_stem(column: str) -> tuple[str, Mapping[str, str] | None]:
    for stem in map_rows("adni_stems"):
        measure, found, _ = column.partition(f"_{stem['stem']}_")
        if found:
            return measure, stem
    return column, None


def _reason(column: str) -> str | None:
    rows = map_rows("adni_set_aside")
    return next((row["reason"] for row in rows if re.fullmatch(row["pattern"], column)), None)


def _coding(row: Mapping[str, str]) -> Coding:
    words = row["levels"].split(";") if row["levels"] else []
    variable = Variable(
        name=row["name"],
        label=row["label"],
        kind="binary" if words else "continuous",
        group=row["group"],
        role=cast(Role, row["role"]),
        levels={float(code): word for code, word in enumerate(words)},
        is_score=row["is_score"] == "yes",
        reason=_REASON,
    )
    return ranged(variable, row["range"] or "0..1")
