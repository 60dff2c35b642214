"""Phrases that several sections and writers share."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from rulekit.study.results import Result
from rulekit.study.tables.names import cohort_name

Value = TypeVar("Value")

_MOST_NAMED = 6
SYNTHETIC = "Synthetic data: made up to try rulekit on. Nothing here is a finding."
RESEARCH_ONLY = "This is a research tool, not a diagnostic device."


def heading(column: str) -> str:
    """Capitalise a column's name, unless it starts like "mAUC" or "ad_csf", or is a bare "p"."""
    is_word = re.match(r"[a-z-]{2,}\b", column)
    return column[0].upper() + column[1:] if is_word else column


def rule_line(conditions: str, label: object) -> str:
    return f"{conditions} \N{RIGHTWARDS ARROW} {label}"


def other_name(result: Result) -> str:
    """Name the external cohort."""
    return cohort_name(result.external_data or result.data)


def names_by_value(values: Mapping[str, Value]) -> dict[Value, list[str]]:
    """Gather the names that have the same value, so that they can share a row."""
    names: dict[Value, list[str]] = {}
    for name, value in values.items():
        names.setdefault(value, []).append(name)
    return names


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
