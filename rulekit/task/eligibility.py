"""``--where``: who may enter a task, judged on the first visit."""

import operator
import re
from itertools import pairwise

import pandas as pd

from rulekit.cohort.codebook import Level, Variable
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, unknown_name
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
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_EXAMPLES = "such as '65 <= age < 85', 'sex = female' or 'apoe in 1, 2', joined by 'and'"


def meets(cohort: Cohort, visits: pd.DataFrame, criteria: str) -> pd.Series:
    """Return where all of ``criteria`` hold. A missing value meets no criterion."""
    eligible = pd.Series(True, index=visits.index)
    for criterion in re.split(r"\s+and\s+|\s*&+\s*", criteria.strip(), flags=re.IGNORECASE):
        eligible &= _meets_one(cohort, visits, criterion)
    return eligible


def _meets_one(cohort: Cohort, visits: pd.DataFrame, criterion: str) -> pd.Series:
    parts = _OPERATOR.split(criterion)
    if len(parts) == 1 and (listed := re.fullmatch(r"(.+?)\s+in\s+(.+)", criterion)):
        variable = cohort.codebook[find_variable(cohort, listed[1])]
        levels = [_level(variable, text) for text in listed[2].strip("()[]{}").split(",")]
        if variable.kind == "continuous" and len(levels) == 2 and listed[2][0] in "([":
            low, high = levels
            raise InputError(
                f"--where {criterion!r} may mean a range or just two values. Write "
                f"'{low:g} <= {listed[1]} <= {high:g}' for the range, or leave the brackets out."
            )
        return visits[variable.name].isin(levels)
    if len(parts) not in {3, 5} or not all(parts):
        raise InputError(f"Cannot read --where {criterion!r}. Write comparisons {_EXAMPLES}.")

    terms, ops = parts[::2], parts[1::2]
    place = 1 if len(terms) == 3 or _NUMBER.fullmatch(terms[0]) else 0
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
    if _NUMBER.fullmatch(text):
        return float(text)
    for level, words in variable.levels.items():
        if words.lower() == text.lower():
            return level
    if variable.levels:
        raise unknown_name(f"level of {variable.name}", text, variable.levels.values())
    raise InputError(f"--where compares {variable.name} with {text!r}, which is not a number.")
