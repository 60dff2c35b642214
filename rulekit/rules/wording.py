"""Rules and answers in the codebook's words."""

import re
from collections.abc import Sequence
from itertools import compress, groupby

import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Codebook, Level, Substitute, Variable
from rulekit.rules.bands import Band, Item
from rulekit.rules.rule import Condition, Rule, exact_text

_BOUND_WORDS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_BAND_WORDS = {"<": "under {}", "<=": "{} or less", ">": "over {}", ">=": "{} or more"}
_INTERVAL_WORDS = {"<": "under {}", "<=": "{}", ">": "over {}", ">=": "{}"}
_MOST_NAMED = 4


def describe(rule: Rule | Condition, codebook: Codebook | None = None) -> str:
    """Return a rule's conditions in plain words, one phrase a variable.

    For example "CDR memory: mild to severe, and Age is at least 80". A scale's answers are named,
    never called "worse": a codebook does not say which end of a scale is the bad one.
    """
    parts = rule.conditions if isinstance(rule, Rule) else (rule,)
    phrases = [
        _phrase(list(conditions), variable_named(name, codebook))
        for name, conditions in groupby(parts, key=lambda part: part.variable)
    ]
    return ("; and " if any("," in phrase for phrase in phrases) else ", and ").join(phrases)


def band_text(band: Band, variable: Variable, item: Item | None = None) -> str:
    """Return a band as it stands on a card: "70 to 79", or "23 or less (MoCA 17 or less)".

    With its ``item``, it is named by the values or levels that the variable takes.
    """
    conditions = band.conditions
    if not conditions:
        listed = {x for b in item.bands for c in b.conditions for x in c.value} if item else ()
        others = [words for code, words in variable.levels.items() if code not in listed]
        return _either(others) if item and 0 < len(others) <= _MOST_NAMED else "any other"
    if scales := both_scales(conditions, variable):
        return scales[0][1] + "".join(f" ({name} {scores})" for name, scores in scales[1:])
    if answers := _answers(conditions, variable):
        return answers
    if conditions[0].op == "in":
        return _either([exact_text(level) for level in conditions[0].value])
    if len(codes := _meeting(conditions, list(variable.levels))) == 1:
        return exact_text(codes[0])
    if item and item.spacing and (values := _spaced(conditions, variable, item.spacing)):
        return values
    words = _BAND_WORDS if len(conditions) == 1 else _INTERVAL_WORDS
    return " to ".join(words[part.op].format(exact_text(part.value)) for part in conditions)


def variable_named(name: str, codebook: Codebook | None) -> Variable:
    """Return the codebook's variable, or a plain number of that name."""
    return (codebook or {}).get(name) or Variable(name, name, "continuous")


def outcome_name(label: object) -> str:
    """Return a class as a noun that can follow "the risk of"."""
    return {"progressed": "progression", "stable": "staying stable"}.get(str(label), str(label))


def answer_text(variable: Variable, value: Level) -> str:
    """Return one person's value in the codebook's words."""
    if pd.isna(value):
        return "missing"
    shown = value if isinstance(value, str) else float(f"{value:.7g}")
    return variable.levels.get(value) or exact_text(shown)


def has_words(variable: Variable) -> bool:
    """Tell whether a variable's levels have names, rather than only repeating their codes."""
    return any(words != exact_text(code) for code, words in variable.levels.items())


def _phrase(conditions: Sequence[Condition], variable: Variable) -> str:
    if scales := both_scales(conditions, variable):
        return ", or ".join(f"{name} {scores}" for name, scores in scales)
    if answers := _answers(conditions, variable):
        return f"{variable.label}: {answers}"
    limits = [
        _either([exact_text(level) for level in condition.value])
        if condition.op == "in"
        else f"{_BOUND_WORDS[condition.op]} {exact_text(condition.value)}"
        for condition in conditions
    ]
    return f"{variable.label} is {' but '.join(limits)}"


def _answers(conditions: Sequence[Condition], variable: Variable) -> str:
    """Name the levels that meet the conditions, or return "" if the codebook has no words."""
    if not has_words(variable):
        return ""
    listed = [level for part in conditions if part.op == "in" for level in part.value]
    if not listed and any(isinstance(code, str) for code in variable.levels):
        return ""
    codes = listed or list(variable.levels)
    words = [variable.levels.get(code, exact_text(code)) for code in _meeting(conditions, codes)]
    is_span = not listed and variable.kind == "ordinal" and len(words) > 2
    if is_span and " to " not in words[0] + words[-1]:
        return f"{words[0]} to {words[-1]}"
    return _either(words) if words else ""


def _meeting(conditions: Sequence[Condition], values: Sequence[Level]) -> list[Level]:
    meets = Rule(tuple(conditions), None).covers(pd.DataFrame({conditions[0].variable: values}))
    return list(compress(values, meets))


def both_scales(conditions: Sequence[Condition], variable: Variable) -> list[tuple[str, str]]:
    """Name the scores that meet the bounds, on a test and on its substitute if it has one."""
    other = variable.substitute
    if other is None or any(part.op == "in" for part in conditions):
        return []
    limits = [*other.table.values(), *(x for x in (variable.low, variable.high) if x is not None)]
    whole = np.arange(np.floor(min(limits)), np.ceil(max(limits)) + 1).tolist()
    if not (own := _meeting(conditions, whole)):
        return []
    scales = [(_short(variable), _scores(own, conditions))]
    reached = _meeting(conditions, list(other.table.values()))
    if theirs := sorted(score for score, converted in other.table.items() if converted in reached):
        scales.append((_short(other), _scores(theirs, conditions)))
    return scales


def _spaced(conditions: Sequence[Condition], variable: Variable, spacing: float) -> str:
    """Name a band by the first and last value that it holds, or return "" if it has no end."""
    low, high = variable.low, variable.high
    for part in conditions:
        if part.value % spacing:
            return ""
        if part.op.startswith(">"):
            low = part.value + (spacing if part.op == ">" else 0)
        else:
            high = part.value - (spacing if part.op == "<" else 0)
    if low is None or high is None or (len(conditions) == 1 and low != high):
        return ""
    return _scores([float(low), float(high)], conditions)


def _short(test: Variable | Substitute) -> str:
    return re.sub(r"\s*\(\d+-\d+\)$", "", test.label)


def _scores(scores: Sequence[Level], conditions: Sequence[Condition]) -> str:
    low, high = exact_text(scores[0]), exact_text(scores[-1])
    if low == high:
        return low
    if len(conditions) > 1:
        return f"{low} to {high}"
    return f"{high} or less" if "<" in conditions[0].op else f"{low} or more"


def _either(words: Sequence[str]) -> str:
    if len(words) < 2:
        return words[0] if words else "nothing"
    return f"{', '.join(words[:-1])} or {words[-1]}"
