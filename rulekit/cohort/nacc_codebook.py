"""NACC's variables and their codes, which ADNI and mapped tables share."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import cast

import numpy as np

from rulekit._validation import Floats
from rulekit.cohort.codebook import Kind, Role, Variable
from rulekit.cohort.cohort import Landmark
from rulekit.cohort.decoding import Coding
from rulekit.cohort.map_files import map_rows

LANDMARKS: Mapping[Landmark, str] = {
    "age": "NACCAGE",
    "sex": "SEX",
    "education": "EDUC",
    "race": "NACCNIHR",
    "apoe": "NACCNE4S",
    "severity": "CDRSUM",
}
UNLISTED = "not on the list of variables known to be safe"
_FEWEST_FAQ_ANSWERS = 7


@cache
def nacc_codings() -> Mapping[str, Coding]:
    """Return the allow-list: each variable's coding by its legacy name, in the forms' order."""
    return {row["name"]: _coding(row) for row in map_rows("nacc_codebook")}


def is_nacc_table(columns: Iterable[str]) -> bool:
    """Tell whether a header has NACC's participant key or its diagnosis."""
    return not {"NACCID", "NACCUDSD"}.isdisjoint(map(str.upper, columns))


def set_aside_reason(column: str) -> str:
    """Return why an upper-case NACC column that is not in the codebook is never a predictor."""
    reasons = _reasons()
    if column in reasons:
        return reasons[column]
    matches = (reasons[name] for name in _patterns() if fnmatchcase(column, name))
    return next(matches, UNLISTED)


def faq_items() -> list[str]:
    """Return the names of the FAQ's items, in the form's order."""
    names = [name for name, coding in nacc_codings().items() if coding.variable.group == "faq"]
    return [name for name in names if name != "FAQTOTAL"]


def faq_total(values: Mapping[str, Floats]) -> Floats | None:
    """Return FAQTOTAL from decoded items, or None if too few of the items are present.

    Up to three unanswered items are prorated, as NACC does for the GDS, and halves round up.
    """
    items = np.array([values[name] for name in faq_items() if name in values])
    if len(items) < _FEWEST_FAQ_ANSWERS:
        return None
    answered = (~np.isnan(items)).sum(axis=0)
    prorated = np.nansum(items, axis=0) * len(faq_items()) / np.maximum(answered, 1)
    return np.where(answered >= _FEWEST_FAQ_ANSWERS, np.floor(prorated + 0.5), np.nan)


@cache
def _reasons() -> dict[str, str]:
    rows = map_rows("nacc_set_aside")
    return {name: row["reason"] for row in rows for name in row["columns"].split()}


@cache
def _patterns() -> list[str]:
    return [name for name in _reasons() if "*" in name]


def _coding(row: Mapping[str, str]) -> Coding:
    variable = Variable(
        name=row["name"],
        label=row["label"],
        kind=cast(Kind, row["kind"]),
        group=row["group"],
        role=cast(Role, row["role"]),
        levels={float(code): words for code, words in _pairs(row["levels"])},
        is_score=row["is_score"] == "yes",
        reason=row["reason"],
    )
    low, high = map(float, row["range"].split("..")) if row["range"] else (-np.inf, np.inf)
    missing = tuple(map(float, row["missing"].split(";")))
    recodes = {float(code): float(value) for code, value in _pairs(row["recodes"])}
    return Coding(variable, low, high, missing, recodes)


def _pairs(text: str) -> list[list[str]]:
    return [pair.split("=", 1) for pair in text.split(";") if pair]
