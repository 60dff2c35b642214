"""Whether a cohort holds the variables of saved rules, and codes them as the rules expect."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from rulekit.cohort.codebook import Codebook, Level, Variable
from rulekit.errors import InputError
from rulekit.rules.rule import Condition, Rule, exact_text
from rulekit.rules.wording import has_words


@dataclass(frozen=True)
class Mismatch:
    """A variable that a cohort cannot supply as the rules need it. Rules are numbered from 1."""

    variable: str
    kind: Literal["absent", "recoded"]
    problem: str
    rules: tuple[int, ...]

    def __str__(self) -> str:
        rules = f"rule{'s' * (len(self.rules) > 1)} {', '.join(map(str, self.rules))}"
        return f"{self.variable} ({rules}) {self.problem}."


def mismatches(rules: Sequence[Rule], learned: Codebook, here: Codebook) -> list[Mismatch]:
    """Compare, for each variable of the rules, the coding ``here`` with the ``learned`` one."""
    found = []
    for name in dict.fromkeys(name for rule in rules for name in rule.variables):
        numbers = tuple(number for number, rule in enumerate(rules, 1) if name in rule.variables)
        uses = [part for rule in rules for part in rule.conditions if part.variable == name]
        before = learned.get(name) or Variable(name, name, "continuous")
        if name not in here:
            found.append(Mismatch(name, "absent", "is not in these data", numbers))
        elif problem := _unfit(uses, before, here[name]) or _recoded(before, here[name]):
            found.append(Mismatch(name, "recoded", problem, numbers))
    return found


def refuse_recoded(learned: Codebook, here: Codebook, cohort: str) -> None:
    """Refuse a cohort in which a model would misread one of the ``learned`` variables."""
    for name, before in learned.items():
        now = here[name]
        problem = _recoded(before, now)
        if before.kind == "nominal" and before.levels.keys().isdisjoint(now.levels):
            problem = f"has none of the levels {_listed(before.levels)}"
        elif before.kind != "nominal" and now.kind == "nominal":
            problem = "holds categories, not numbers"
        if problem:
            raise InputError(
                f"In {cohort}, {name} {problem}. Recode it with --external-map, or leave it out "
                "with --without."
            )


def _unfit(uses: Sequence[Condition], before: Variable, now: Variable) -> str:
    """Say why the conditions cannot be asked of this variable, or return ""."""
    has_text = any(isinstance(code, str) for code in now.levels)
    if any(use.op != "in" for use in uses) and (now.kind == "nominal" or has_text):
        return "is compared with a number, but here it holds categories"
    listed = [level for use in uses if use.op == "in" for level in use.value]
    if now.kind == "continuous" and any(isinstance(level, str) for level in listed):
        return "is matched against text, but here it holds numbers"
    # A small cohort may simply lack a level. It is suspect when an unknown one stands in its place.
    lacking = [level for level in listed if level not in now.levels]
    if lacking and any(code not in before.levels for code in now.levels):
        return f"has no level {_listed(lacking)} here, only {_listed(now.levels)}"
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
        return f"holds {_listed(unknown)} here, but only {_listed(before.levels)} in training"
    return ""


def _listed(levels: Iterable[Level]) -> str:
    return ", ".join(dict.fromkeys(map(exact_text, levels)))
