"""Who may enter a task, judged on the visit at which they would enter."""

import operator
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Kind, Level, Variable
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, unknown_name
from rulekit.task.columns import with_columns
from rulekit.task.predictors import find_variable

_COMPARE = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_OPERATOR = re.compile(rf"\s*({'|'.join(_COMPARE)})\s*")
_AND = re.compile(r"\s+and\s+|\s*&+\s*", re.IGNORECASE)
_IN = re.compile(r"(.+?)\s+in\s+(.+)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SITE_NAMES = ("centre", "center", "site")
_CIRCUMSTANCES = {"form_version", "entry_year", *_SITE_NAMES}
_EXAMPLES = "such as '65 <= age < 85', 'sex = female' or 'apoe in 1, 2', joined by 'and'"


def meets(cohort: Cohort, visits: pd.DataFrame, criteria: str) -> pd.Series:
    """Return where all of ``criteria`` hold. A missing value meets no criterion.

    ``visits`` are indexed by person, and hold the ``form_version`` if the cohort records one.
    """
    cohort, visits = _with_circumstances(cohort, visits)
    eligible = pd.Series(True, index=visits.index)
    for criterion in _AND.split(criteria.strip()):
        eligible &= _meets_one(cohort, visits, criterion)
    return eligible


def variables_in(criteria: str) -> dict[str, Kind]:
    """Return the names that valid criteria ask about, and whether as numbers or as text."""
    kinds: dict[str, Kind] = {}
    for criterion in _AND.split(criteria.strip()):
        terms = _OPERATOR.split(criterion)[::2]
        if len(terms) == 1 and (listed := _IN.fullmatch(criterion)):
            terms = [listed[1], listed[2].strip("()[]{}").split(",")[0].strip()]
        if len(terms) > 1 and (name := terms.pop(_variables_place(terms))) not in _CIRCUMSTANCES:
            kinds[name] = "continuous" if _NUMBER.fullmatch(terms[0]) else "nominal"
    return kinds


def _variables_place(terms: list[str]) -> int:
    return 1 if len(terms) == 3 or _NUMBER.fullmatch(terms[0]) else 0


def _with_circumstances(cohort: Cohort, visits: pd.DataFrame) -> tuple[Cohort, pd.DataFrame]:
    """Add what a criterion may name, though it is never a predictor."""
    people, columns = cohort.people.reindex(visits.index), {}
    if "form_version" in visits:
        columns["form_version"] = pd.to_numeric(visits["form_version"], errors="coerce")
    if "entry_year" in people:
        columns["entry_year"] = np.floor(people["entry_year"] + visits["years"].fillna(0).array)
    added = {name: Variable(name, name, "continuous") for name in columns}
    if "site" in people:
        sites = people["site"].astype("str")
        levels: dict[Level, str] = {site: site for site in sorted(sites.dropna().unique())}
        for name in _SITE_NAMES:
            columns[name], added[name] = sites, Variable(name, name, "nominal", levels=levels)
    new = {name: column.array for name, column in columns.items() if name not in cohort.codebook}
    return replace(cohort, codebook=added | dict(cohort.codebook)), with_columns(visits, new)


def _meets_one(cohort: Cohort, visits: pd.DataFrame, criterion: str) -> pd.Series:
    parts = _OPERATOR.split(criterion)
    if len(parts) == 1 and (listed := _IN.fullmatch(criterion)):
        variable = cohort.codebook[find_variable(cohort, listed[1])]
        levels = [_level(variable, text) for text in listed[2].strip("()[]{}").split(",")]
        if variable.kind == "continuous" and len(levels) == 2 and listed[2][0] in "([":
            low, high = levels
            raise InputError(
                f"`where` {criterion!r} may mean a range or just two values. Write "
                f"'{low:g} <= {listed[1]} <= {high:g}' for the range, or leave the brackets out."
            )
        return visits[variable.name].isin(levels)
    if len(parts) not in {3, 5} or not all(parts):
        raise InputError(f"Cannot read `where` {criterion!r}. Write comparisons {_EXAMPLES}.")

    terms, ops = parts[::2], parts[1::2]
    place = _variables_place(terms)
    variable = cohort.codebook[find_variable(cohort, terms[place])]
    if variable.kind == "nominal" and not set(ops) <= {"=", "==", "!="}:
        raise InputError(f"The levels of {variable.name} have no order. Use '=' or 'in'.")
    values = visits[variable.name]
    operands = [values if i == place else _level(variable, text) for i, text in enumerate(terms)]
    eligible = values.notna()
    for op, (left, right) in zip(ops, pairwise(operands), strict=True):
        eligible &= _COMPARE[op](left, right)
    return eligible


def _level(variable: Variable, text: str) -> Level:
    text = text.strip().strip("'\"")
    if text in variable.levels:
        return text
    is_text = any(isinstance(level, str) for level in variable.levels)
    if _NUMBER.fullmatch(text) and not is_text:
        return float(text)
    for level, words in variable.levels.items():
        if words.lower() == text.lower():
            return level
    if variable.levels:
        raise unknown_name(f"level of {variable.name}", text, variable.levels.values())
    raise InputError(f"`where` compares {variable.name} with {text!r}, which is not a number.")
