"""The variables that cohorts share, under NACC's names and codes."""

import csv
import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import cast

import numpy as np

from rulekit._validation import Floats
from rulekit.cohort.codebook import Kind, Role, Variable
from rulekit.cohort.cohort import Landmark
from rulekit.cohort.decoding import Coding, Label

DATA_MAPS = files("rulekit.data_maps")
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
def map_rows(name: str) -> tuple[dict[str, str], ...]:
    """Return the rows of a CSV file in data_maps, in its order."""
    text = DATA_MAPS.joinpath(f"{name}.csv").read_text(encoding="utf-8")
    return tuple(csv.DictReader(text.splitlines()))


@cache
def vocabulary() -> Mapping[str, Coding]:
    """Return each shared variable's coding by NACC's legacy name, in the forms' order."""
    return codings_in(map_rows("vocabulary"))


def codings_in(rows: Iterable[Mapping[str, str]]) -> dict[str, Coding]:
    """Return the codings in the rows of a codebook file."""
    return {row["name"]: _coding(row) for row in rows}


@cache
def nacc_labels() -> tuple[Label, ...]:
    """Return the words that NACC's dictionary, and so its R package, gives for codes."""
    return tuple(
        Label(frozenset(row["variables"].split()), float(row["code"]), row["labels"])
        for row in map_rows("cohorts/nacc/labels")
    )


def set_aside_reason(column: str, cohort: str = "nacc") -> str:
    """Return why a cohort's upper-case column that gives no variable is never a predictor."""
    reasons = (reason for pattern, reason in _reasons(cohort) if pattern.fullmatch(column))
    return next(reasons, UNLISTED)


def faq_items() -> list[str]:
    """Return the names of the FAQ's items, in the form's order."""
    names = [name for name, coding in vocabulary().items() if coding.variable.group == "faq"]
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
def _reasons(cohort: str) -> list[tuple[re.Pattern[str], str]]:
    rows = map_rows(f"cohorts/{cohort}/set_aside")
    return [(re.compile("|".join(row["columns"].split())), row["reason"]) for row in rows]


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
    missing = tuple(float(code) for code in row.get("missing", "").split(";") if code)
    recodes = {float(code): float(value) for code, value in _pairs(row.get("recodes", ""))}
    return Coding(variable, low, high, missing, recodes, row.get("parent", ""), nacc_labels())


def _pairs(text: str) -> list[list[str]]:
    return [pair.split("=", 1) for pair in text.split(";") if pair]
