"""Rules and answers in the codebook's words."""

from collections.abc import Sequence
from itertools import groupby

import pandas as pd

from rulekit.cohort.codebook import Codebook, Level, Variable
from rulekit.rules.rule import Condition, Rule, exact_text

_BOUND_WORDS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}


def describe(rule: Rule | Condition, codebook: Codebook | None = None) -> str:
    """Return a rule's conditions in plain words, one phrase a variable.

    For example "CDR memory: mild to severe, and Age is at least 80". A scale's answers are named,
    never called "worse": a codebook does not say which end of a scale is the bad one.
    """
    parts = rule.conditions if isinstance(rule, Rule) else (rule,)
    phrases = [
        _phrase(list(conditions), (codebook or {}).get(name) or Variable(name, name, "continuous"))
        for name, conditions in groupby(parts, key=lambda part: part.variable)
    ]
    return ("; and " if any("," in phrase for phrase in phrases) else ", and ").join(phrases)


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
    meets = Rule(tuple(conditions), None).covers(pd.DataFrame({variable.name: codes}))
    words = [variable.levels.get(code, exact_text(code)) for code in codes]
    words = [answer for answer, met in zip(words, meets, strict=True) if met]
    is_span = not listed and variable.kind == "ordinal" and len(words) > 2
    if is_span and " to " not in words[0] + words[-1]:
        return f"{words[0]} to {words[-1]}"
    return _either(words) if words else ""


def _either(words: Sequence[str]) -> str:
    if len(words) < 2:
        return words[0] if words else "nothing"
    return f"{', '.join(words[:-1])} or {words[-1]}"
