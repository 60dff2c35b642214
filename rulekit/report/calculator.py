"""A rule model as a form to fill in, and the numbers that the page's script needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rulekit._text import percent
from rulekit.cohort.codebook import Level, Substitute, Variable
from rulekit.report.blocks import Calculator
from rulekit.report.points import scales_of
from rulekit.rules.card import ScoreCard
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Condition, exact_text
from rulekit.rules.units import valid_range
from rulekit.rules.wording import describe, has_words, outcome_name
from rulekit.study.finding import task_finding
from rulekit.study.results import Result, TaskResult
from rulekit.task.question import in_years

_RISK_COLUMNS = 3
_FEW_LEVELS = 3


@dataclass(frozen=True)
class Entry:
    """A field: a list of ``choices``, or a number from ``low`` to ``high``.

    A substitute test takes only the scores in ``values``, each paired with its conversion.
    """

    label: str
    choices: Sequence[tuple[Level, str]] = ()
    low: float | None = None
    high: float | None = None
    values: Sequence[tuple[float, float]] | None = None
    is_documented: bool = True
    bands: Sequence[tuple[str, int]] = ()

    @property
    def limits(self) -> str:
        if self.low is not None and self.high is not None:
            return f"{exact_text(self.low)} to {exact_text(self.high)}"
        if self.low is not None:
            return f"{exact_text(self.low)} or more"
        return "" if self.high is None else f"{exact_text(self.high)} or less"

    @property
    def hint(self) -> str:
        kind = "one number, with a point for decimals" if self.values is None else "a whole number"
        limits = f": {self.limits}" if self.limits else ""
        return f"Type {kind}{limits}. Until then it counts as blank."


@dataclass(frozen=True)
class Prompt:
    """A variable's fields: its own, then any substitute's."""

    name: str
    fields: Sequence[Entry]


@dataclass(frozen=True)
class Form:
    """All that the calculator's template lays out. ``script`` is the model, for calculator.js.

    Attributes:
        outcomes: The heading of each risk.
        rules: In words, for a model that is not a card.
        risk_rows: On a card, each total with its risk under each of ``outcomes``.
        evidence: The finding and its cautions, which stay with a card that is printed alone.
    """

    questions: Sequence[Prompt]
    outcomes: Sequence[str]
    script: dict[str, Any]
    rules: Sequence[str] = ()
    risk_columns: Sequence[str] = ()
    risk_rows: Sequence[tuple[int, Sequence[str]]] = ()
    evidence: Sequence[str] = ()

    @property
    def has_substitute(self) -> bool:
        return any(len(question.fields) > 1 for question in self.questions)

    @property
    def rows_per_column(self) -> int:
        return max(math.ceil(len(self.risk_rows) / _RISK_COLUMNS), 8)


def form_of(block: Calculator, result: Result, answer: TaskResult) -> Form:
    model, task = block.model, answer.task
    codebook = {**task.codebook, **(answer.card.codebook if answer.card else {})}
    prompts = [_prompt(codebook[name], model) for name in model.variables]
    script: dict[str, Any] = {"questions": [_for_script(prompt) for prompt in prompts]}
    if isinstance(model, ScoreCard):
        event = (task.event or "the event") if block.years else outcome_name(model.positive)
        form = _card_form(model, block.years, event, Form(prompts, (), script), codebook)
        return replace(form, evidence=_evidence(model, result, answer))
    classes = task.classes[1:] if len(task.classes) == 2 else task.classes
    script |= {
        "link": model.link,
        "intercept": model.intercept,
        "outcomes": [model.classes.index(label) for label in classes],
        "terms": [
            {"conditions": _listed(t.rule.conditions), "adds": (t.otherwise, t.then, t.undecided)}
            for t in model.terms
        ],
    }
    outcomes = [f"Probability of {outcome_name(label)}" for label in classes]
    return Form(prompts, outcomes, script, [describe(rule, codebook) for rule in model.rules])


def _card_form(
    card: ScoreCard, years: Sequence[float], event: str, form: Form, codebook: dict[str, Variable]
) -> Form:
    columns = [in_years(time) for time in years]
    outcomes = [f"Risk of {event} within {column}" for column in columns]
    if not years:
        columns, outcomes = ["Probability"], [f"Probability of {event}"]
    risks: dict[int, list[float | None]] = {total: [] for total in card.totals}
    if card.risk is None:
        columns, outcomes = [], []
    else:
        for total, row in zip(risks, card.risk_of(card.totals, years or None), strict=True):
            risks[total] = [None if math.isnan(risk) else float(risk) for risk in row]
    prompts = []
    for prompt, sent, item in zip(
        form.questions, form.script["questions"], card.items, strict=True
    ):
        scales = zip(prompt.fields, scales_of(item, codebook[prompt.name]), strict=False)
        prompts.append(replace(prompt, fields=[replace(f, bands=s.bands) for f, s in scales]))
        sent["bands"] = [
            {"conditions": _listed(b.conditions), "points": b.points} for b in item.bands
        ]
    script = form.script | {"outcomes": outcomes, "risks": risks, "mostBlank": card.most_blank}
    rows = [(total, [*map(percent, row)]) for total, row in risks.items() if row]
    return Form(prompts, outcomes, script, risk_columns=columns, risk_rows=rows)


def _evidence(card: ScoreCard, result: Result, answer: TaskResult) -> list[str]:
    if answer.card is None:  # one of several methods, of which only this one is on the sheet
        methods = tuple(each for each in answer.methods if each.model is card) or answer.methods
        rules = tuple(rule for rule in answer.rules if rule.method == card.method)
        answer = replace(answer, methods=methods, rules=rules, scores=())
    else:
        answer = replace(answer, rules=())
    return [" ".join(task_finding(result, answer)), *answer.notes]


def _prompt(variable: Variable, model: RuleModel) -> Prompt:
    is_listed = variable.kind in {"nominal", "binary"} or has_words(variable)
    is_listed |= variable.group != "other" and len(variable.levels) <= _FEW_LEVELS
    if is_listed and variable.levels:
        return Prompt(variable.name, [Entry(variable.label, [*variable.levels.items()])])
    span = next((span for span in model.spans if span.variable == variable.name), None)
    low, high = (float(end) if math.isfinite(end) else None for end in valid_range(variable, span))
    is_documented = bool(variable.levels) or (variable.low, variable.high) != (None, None)
    fields = [Entry(variable.label, low=low, high=high, is_documented=is_documented)]
    if variable.substitute:
        fields.append(_substitute(variable.substitute))
    return Prompt(variable.name, fields)


def _substitute(test: Substitute) -> Entry:
    values = [(float(new), float(old)) for new, old in test.table.items()]
    return Entry(f"or {test.label}", low=min(values)[0], high=max(values)[0], values=values)


def _for_script(prompt: Prompt) -> dict[str, Any]:
    fields = [
        {"low": f.low, "high": f.high, "values": f.values, "hint": f.hint} for f in prompt.fields
    ]
    return {"name": prompt.name, "fields": fields}


def _listed(conditions: Sequence[Condition]) -> list[tuple[str, str, Any]]:
    return [(condition.variable, condition.op, condition.value) for condition in conditions]
