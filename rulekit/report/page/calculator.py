"""A rule model as a form, filled in with made-up answers and worked through."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._text import percent
from rulekit._validation import sorted_levels
from rulekit.cohort.codebook import Level, Variable
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Condition, Rule, exact_text
from rulekit.rules.wording import describe, outcome_name
from rulekit.study.overview import TaskOverview
from rulekit.study.predict import rule_states


@dataclass(frozen=True)
class Question:
    """A variable's field. With no ``choices`` it takes a number. False stands for other levels."""

    name: str
    label: str
    choices: Sequence[tuple[Level | bool, str]]
    answer: Level


@dataclass(frozen=True)
class Calculator:
    """The form, the sum for its made-up answers, and in ``model`` what the script needs.

    Attributes:
        steps: Each rule's words, its state, and what it adds under each of ``columns``.
    """

    questions: Sequence[Question]
    columns: Sequence[str]
    start: Sequence[str]
    steps: Sequence[tuple[str, str, Sequence[str]]]
    total: Sequence[str]
    risks: dict[str, str]
    call: str
    recipe: str
    model: dict[str, Any]


def calculator(model: RuleModel, task: TaskOverview) -> Calculator | None:
    """Return None for a model with no rules, or one that is not a sum of their contributions."""
    if not model.terms or model.link not in {"softmax", "identity"}:
        return None
    lead = next((rule for rule in model.rules if rule.label == task.positive), model.rules[0])
    questions = [
        _question(variable, model, lead)
        for name, variable in task.codebook.items()
        if name in model.variables
    ]
    person = pd.DataFrame({question.name: [question.answer] for question in questions})
    truths, risks = model.truths(person)[0], model.predict_proba(person)[0]
    columns, start, shown, recipe = _arithmetic(model, task)
    added = shown[np.arange(len(truths)), truths.astype(int)]
    digits = 3 if model.positive is None else 0

    def cells(values: NDArray[np.float64]) -> list[str]:
        return [f"{value:z.{digits}f}" for value in values]

    return Calculator(
        questions,
        columns,
        cells(start) if model.positive is None else [],
        [
            (describe(rule, task.codebook), state, cells(values))
            for rule, state, values in zip(model.rules, rule_states(truths), added, strict=True)
        ],
        cells(start + added.sum(axis=0)),
        {label: percent(risks[model.classes.index(label)]) for label in task.classes},
        str(model.classes[risks.argmax()]),
        recipe,
        _for_script(model, start, shown),
    )


def _arithmetic(
    model: RuleModel, task: TaskOverview
) -> tuple[list[str], NDArray[np.float64], NDArray[np.float64], str]:
    """Return the sum's headings, its start, (rules, states, columns), and how it gives a risk."""
    if model.positive is not None:
        points = np.array([[[0], [term.points], [0]] for term in model.terms], dtype=float)
        return ["Points"], np.zeros(1), points, "The score card turns the total into a risk."
    order = np.eye(len(model.classes))[:, [model.classes.index(c) for c in task.classes]]
    columns, recipe = list(task.classes), "The totals are the risks."
    if model.link == "softmax":
        recipe = "A class's risk is exp(its total), divided by the sum of that over the classes."
        if len(columns) == 2:
            outcome = outcome_name(task.positive)
            order, columns = order[:, 1:] - order[:, :1], [f"Log odds of {outcome}"]
            recipe = f"The risk of {outcome} is 1 / (1 + exp(\N{MINUS SIGN}total))."
    adds = np.array([(term.otherwise, term.then, term.undecided) for term in model.terms])
    return columns, np.array(model.intercept) @ order, adds @ order, recipe


def _for_script(
    model: RuleModel, start: NDArray[np.float64], shown: NDArray[np.float64]
) -> dict[str, Any]:
    terms = [
        {
            "conditions": [(c.variable, c.op, c.value) for c in term.rule.conditions],
            "adds": (term.otherwise, term.then, term.undecided),
            "shown": cells.tolist(),
            "points": term.points,
        }
        for term, cells in zip(model.terms, shown, strict=True)
    ]
    return {
        "classes": [str(label) for label in model.classes],
        "link": model.link,
        "intercept": model.intercept,
        "start": start.tolist(),
        "isScore": model.positive is not None,
        "terms": terms,
    }


def _question(variable: Variable, model: RuleModel, lead: Rule) -> Question:
    """Make up an answer that meets the ``lead`` rule, or else a scale's first one."""
    asked = [c for rule in model.rules for c in rule.conditions if c.variable == variable.name]
    levels = dict(variable.levels)
    if variable.kind == "nominal":  # a level that no rule names may be one person's own
        named = {level for condition in asked for level in condition.value}
        levels = {level: levels.get(level, exact_text(level)) for level in sorted_levels(named)}
    candidates = list(levels) or _numbers_near(asked)
    if wanted := tuple(c for c in lead.conditions if c.variable == variable.name):
        meets = Rule(wanted, None).covers(pd.DataFrame({variable.name: candidates}))
        candidates = candidates[int(meets.argmax()) :]
    choices: list[tuple[Level | bool, str]] = list(levels.items())
    if variable.kind == "nominal":
        choices.append((False, "Another answer"))
    return Question(variable.name, variable.label, choices, candidates[0])


def _numbers_near(conditions: Sequence[Condition]) -> list[Level]:
    """Return the middle cut point, then values on each side of every cut."""
    cuts = sorted({cut for c in conditions for cut in (c.value if c.op == "in" else [c.value])})
    near: list[Level] = [median_low(cuts), *cuts]
    for cut in map(Decimal, map(exact_text, cuts)):
        step = Decimal(1).scaleb(int(cut.as_tuple().exponent))
        near += [float(cut + step), float(cut - step)]
    return near + [(low + high) / 2 for low, high in pairwise(cuts)]
