"""Whether a cohort holds the variables of saved rules, and codes them as the rules expect."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from rulekit._privacy import FEWEST_PEOPLE
from rulekit.cohort.alignment import aligned
from rulekit.cohort.codebook import Codebook, Level, Variable
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.rules.rule import Condition, Rule, exact_text
from rulekit.rules.spans import Span
from rulekit.rules.units import expected, listed, other_scale, stray_values, suspect_scale
from rulekit.rules.wording import has_words, variable_named
from rulekit.tables.cells import is_largely
from rulekit.tables.notes import Note
from rulekit.task.columns import with_columns
from rulekit.task.subsets import SUBSETS
from rulekit.task.variables import RARE

_FEWEST_TO_SHOW_UNITS = 30


@dataclass(frozen=True)
class Mismatch:
    """A variable that a cohort cannot supply as the rules need it. Rules are numbered from 1."""

    variable: str
    kind: Literal["absent", "recoded"]
    problem: str
    rules: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.variable} ({numbered(self.rules)}) {self.problem}."


def needed_by(name: str, rules: Sequence[Rule]) -> tuple[int, ...]:
    return tuple(number for number, rule in enumerate(rules, 1) if name in rule.variables)


def numbered(numbers: Sequence[int]) -> str:
    return f"{'rules' if len(numbers) > 1 else 'rule'} {', '.join(map(str, numbers))}"


def mismatches(rules: Sequence[Rule], learned: Codebook, here: Codebook) -> list[Mismatch]:
    """Compare, for each variable of the rules, the coding ``here`` with the ``learned`` one."""
    faults = []
    for name in dict.fromkeys(name for rule in rules for name in rule.variables):
        numbers = needed_by(name, rules)
        uses = [part for rule in rules for part in rule.conditions if part.variable == name]
        before = variable_named(name, learned)
        if name not in here:
            faults.append(Mismatch(name, "absent", "is not in these data", numbers))
        elif problem := _unfit(uses, before, here[name]) or _recoded(before, here[name]):
            faults.append(Mismatch(name, "recoded", problem, numbers))
    return faults


def conformed(
    cohort: Cohort,
    learned: Codebook,
    spans: Iterable[Span] = (),
    rules: Sequence[Rule] = (),
    remedy: str = "Recode it in a `map` file.",
    subset: str | None = None,
) -> Cohort:
    """Return the cohort with the ``learned`` variables that it holds as a model expects them.

    Names and text are respelled. Other units or another coding are refused. A stray value that
    training cannot account for is made missing, and counted in the cohort's notes. Units are
    judged at the first visits of people like those in the model's ``subset``, as its spans were.
    """
    cohort = aligned(renamed(cohort, learned), learned)
    by_name = {span.variable: span for span in spans}
    codebook, columns, notes = dict(cohort.codebook), {}, []
    people = _people_like(cohort, subset)
    for name in (name for name in learned if name in codebook):
        before, values = _in_full(learned[name], codebook[name]), cohort.visits[name]
        uses = [part for rule in rules for part in rule.conditions if part.variable == name]
        now, span = codebook[name], by_name.get(name, Span(name))
        trained = before, span, sorted({use.value for use in uses if use.op != "in"})
        if RARE in before.levels and (rare := _rare_text(values, before)).any():
            values = values.astype("str").mask(rare, RARE)
            now = replace(now, levels={level: level for level in values.dropna().unique()})
            notes.append(Note(name, int(rare.sum()), f"values were counted as {RARE}"))
        problem = _unfit(uses, before, now) or _recoded(before, now)
        problem = problem or _other_kind(before, now, values.dropna())
        judged = values.dropna()
        if people is not None and not before.levels and values[people.index].count():
            judged = values[people[values[people.index].notna()].drop_duplicates().index]
        if problem := problem or other_scale(judged, *trained):
            raise InputError(f"In {cohort.name}, {name} {problem}. {remedy}")
        if (stray := stray_values(values, *trained)).any():
            known = f"only {expected(before)}" if expected(before) else "no such size"
            text = f"values were made missing, as the model knows {known}"
            notes.append(Note(name, int(stray.sum()), text))
            gone = set(values[stray])
            now = replace(now, levels={k: v for k, v in now.levels.items() if k not in gone})
        codebook[name], columns[name] = now, values.mask(stray)
        if shift := suspect_scale(judged[~stray[judged.index]], *trained):
            text = f"values were kept, but {shift}: check the units"
            notes.append(Note(name, int(columns[name].count()), text))
    visits = with_columns(cohort.visits, columns)
    return replace(cohort, visits=visits, codebook=codebook, notes=(*cohort.notes, *notes))


def renamed(cohort: Cohort, wanted: Collection[str]) -> Cohort:
    """Return the cohort with variables that differ only in case under the ``wanted`` names."""
    names: dict[str, str] = {}
    for name in (name for name in wanted if name not in cohort.codebook):
        alike = [x for x in cohort.codebook if x.casefold() == name.casefold() and x not in wanted]
        if len(alike) > 1:
            raise InputError(f"Both {alike[0]} and {alike[1]} could be {name}. Rename one.")
        names |= dict.fromkeys(alike, name)
    if not names:
        return cohort
    variables = [replace(x, name=names.get(x.name, x.name)) for x in cohort.codebook.values()]
    return replace(
        cohort,
        visits=cohort.visits.rename(columns=names),
        nearest=None if cohort.nearest is None else cohort.nearest.rename(columns=names),
        codebook={variable.name: variable for variable in variables},
        landmarks={key: names.get(name, name) for key, name in cohort.landmarks.items()},
    )


def _people_like(cohort: Cohort, name: str | None) -> pd.Series | None:
    """Return the person at each dated visit that has one of a subset's starting diagnoses."""
    visits, subset = cohort.visits, SUBSETS.get(name or "")
    if visits["years"].isna().all():
        return None
    starts = [subset.enter, *subset.classes] if subset else []
    people = visits["person"][visits["diagnosis"].isin(list(filter(None, starts)))]
    return people if people.nunique() >= _FEWEST_TO_SHOW_UNITS else visits["person"]


def _in_full(before: Variable, now: Variable) -> Variable:
    """Add what training could not tell of a variable's valid values."""
    if before.low is before.high is None and before.label == now.label != before.name:
        # The same documented variable, from a file that kept no range.
        before = replace(before, low=now.low, high=now.high, is_score=now.is_score)
    codes = [code for code in before.levels if not isinstance(code, str)]
    if not codes or before.kind == "nominal" or has_words(before):
        return before
    if min(codes) < 2 or max(codes) not in now.levels:
        return before
    # No scale starts at 2, so training only lacked its first grades.
    first: dict[Level, str] = {float(code): str(code) for code in range(int(min(codes)))}
    return replace(before, kind="ordinal", levels=first | dict(before.levels))


def _rare_text(values: pd.Series, before: Variable) -> pd.Series:
    counts = values.value_counts()
    return values.isin(counts.index[counts < FEWEST_PEOPLE]) & ~values.isin(list(before.levels))


def _other_kind(before: Variable, now: Variable, values: pd.Series) -> str:
    if before.kind != "nominal":
        is_text = any(isinstance(code, str) for code in before.levels)
        return "holds categories, not numbers" if now.kind == "nominal" and not is_text else ""
    if before.levels and before.levels.keys().isdisjoint(now.levels):
        return f"has none of the levels {listed(before.levels)}"
    lacking = [level for level in before.levels if level not in {*now.levels, RARE}]
    unknown = int((~values.isin(list(before.levels))).sum())
    if lacking and unknown >= FEWEST_PEOPLE and is_largely(unknown, len(values)):
        return f"has no level {listed(lacking)} here, and {unknown:,} values of unknown levels"
    return ""


def _unfit(uses: Sequence[Condition], before: Variable, now: Variable) -> str:
    """Say why the conditions cannot be asked of this variable, or return ""."""
    has_text = any(isinstance(code, str) for code in now.levels)
    if any(use.op != "in" for use in uses) and (now.kind == "nominal" or has_text):
        return "is compared with a number, but here it holds categories"
    named = [level for use in uses if use.op == "in" for level in use.value]
    if now.kind == "continuous" and any(isinstance(level, str) for level in named):
        return "is matched against text, but here it holds numbers"
    # A small cohort may simply lack a level. It is suspect when an unknown one stands in its place.
    lacking = [level for level in named if level not in {*now.levels, RARE}]
    if lacking and any(code not in before.levels for code in now.levels):
        return f"has no level {listed(lacking)} here, only {listed(now.levels)}"
    return ""


def _recoded(before: Variable, now: Variable) -> str:
    """Say how the two codings disagree, or return ""."""
    if has_words(before) and has_words(now):
        for code, words in before.levels.items():
            if (other := now.levels.get(code, words)).casefold() != words.casefold():
                return f"has {exact_text(code)} for {other!r} here, but for {words!r} in training"
    is_closed_scale = before.kind == "binary" or (before.kind == "ordinal" and has_words(before))
    unknown = [code for code in now.levels if code not in before.levels]
    if is_closed_scale and before.levels and unknown:
        return f"holds {listed(unknown)} here, but only {listed(before.levels)} in training"
    return ""
