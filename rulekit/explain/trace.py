"""One person's way through a rule model or a score card. Per person: private."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from rulekit._text import percent
from rulekit._validation import Floats
from rulekit.cohort.codebook import Codebook
from rulekit.explain.counterfactual import Counterfactual
from rulekit.rules.card import ScoreCard
from rulekit.rules.furia.model import FuriaModel
from rulekit.rules.model import RuleModel
from rulekit.rules.wording import answer_text, describe, variable_named

_PATH_POINTS = 64


@dataclass(frozen=True)
class RuleState:
    """A rule that is "true", "false" or "undecided", and what that ``adds`` to each probability."""

    text: str
    label: str
    state: str
    points: int | None
    adds: dict[str, float] | None
    class_mix: str = field(default="", repr=False)


@dataclass(frozen=True)
class ItemPoints:
    """A row of a card. ``points`` is None for a blank, and ``most`` is the item's highest band."""

    variable: str
    label: str
    answer: str
    points: int | None
    most: int


@dataclass(frozen=True)
class TimedRisk:
    """A card's risk within ``years``. Blank items could put it anywhere in ``low`` to ``high``."""

    years: float | None
    risk: float
    low: float
    high: float


@dataclass(frozen=True)
class RuleTrace:
    """One rule model on one person. Every risk is None or empty if too much is missing.

    Attributes:
        call: The most probable class. None for a card whose risks are by year.
        base: With each rule's ``adds`` it sums to ``risks``, class by class.
        points: A card's lowest and highest total, whatever its blank items hold.
        total: The total behind its risks, in which a blank item counts its training mean.
        sentence: ``smallest_change`` in words.
    """

    method: str
    withheld: bool
    rules: tuple[RuleState, ...]
    call: str | None = None
    risks: dict[str, float] | None = None
    base: dict[str, float] | None = None
    points: tuple[int, int] | None = None
    total: float | None = None
    items: tuple[ItemPoints, ...] = ()
    card_risks: tuple[TimedRisk, ...] = ()
    smallest_change: Counterfactual | None = None
    sentence: str = ""


def trace(
    model: RuleModel,
    person: pd.DataFrame,
    codebook: Codebook,
    classes: Sequence[str],
    years: Sequence[float] = (),
) -> RuleTrace:
    """Follow the one row of ``person``, with ``classes`` in the order to show."""
    withheld, truths = bool(model.withheld(person)[0]), model.truths(person)[0]
    names = list(map(str, model.classes))

    def by_class(values: Floats) -> dict[str, float]:
        return {label: float(values[names.index(label)]) for label in classes}

    adds = None if withheld or model.link == "points" else rule_additions(model, person)
    rules = tuple(
        RuleState(
            describe(term.rule, codebook),
            str(term.rule.label),
            {1: "true", 0: "false"}.get(truth, "undecided"),
            term.points,
            None if adds is None else by_class(adds[place]),
            class_mix(model, place, classes),
        )
        for place, (term, truth) in enumerate(zip(model.terms, truths, strict=True))
    )
    traced = RuleTrace(model.method, withheld, rules)
    if adds is not None:
        probabilities = model.predict_proba(person)[0]
        traced = replace(
            traced,
            call=names[probabilities.argmax()],
            risks=by_class(probabilities),
            base=by_class(_base(model, probabilities, adds)),
        )
    if isinstance(model, ScoreCard):
        return _with_items(traced, model, person, codebook, years)
    return traced


def class_mix(model: RuleModel, place: int, classes: Sequence[str]) -> str:
    """Word whom a rule covers, which with several classes its label alone hides."""
    term, names = model.terms[place], list(map(str, model.classes))
    sides = [
        ", ".join(f"{percent(side.shares[names.index(c)])} {c}" for c in classes) + f" if {state}"
        for state, side in (("true", term.when_true), ("false", term.when_false))
        if len(names) > 2 and side and side.shares
    ]
    return f" (in training: {'; '.join(sides)})" if sides else ""


def rule_additions(model: RuleModel, person: pd.DataFrame) -> Floats:
    """Return (rules, classes): what each rule adds to each probability, true or false.

    It is measured from the rule's training mean. Where scores pass through a softmax, the change
    is shared out along the straight path from the mean scores to the person's (Aumann-Shapley).
    FURIA's rules add their shares of the vote.
    """
    if not model.terms:
        return np.zeros((0, len(model.classes)))
    if isinstance(model, FuriaModel):
        return _vote_shares(model, person)
    choices = np.array([[term.otherwise, term.then, term.undecided] for term in model.terms])
    states = np.nan_to_num(model.truths(person)[0], nan=2).astype(int)
    steps = choices[np.arange(len(states)), states] - choices[:, 2]
    if model.link == "identity":
        return steps
    points, weights = np.polynomial.legendre.leggauss(_PATH_POINTS)
    path = softmax(_mean_scores(model) + np.outer((points + 1) / 2, steps.sum(axis=0)), axis=1)
    slopes = path[:, None] * (steps - (path @ steps.T)[..., None])
    return np.tensordot(weights / 2, slopes, 1)


def _mean_scores(model: RuleModel) -> Floats:
    return np.sum([model.intercept, *(term.undecided for term in model.terms)], axis=0)


def _base(model: RuleModel, probabilities: Floats, adds: Floats) -> Floats:
    if isinstance(model, FuriaModel):  # what the votes leave open
        return probabilities - adds.sum(axis=0)
    return _mean_scores(model) if model.link == "identity" else softmax(_mean_scores(model))


def _vote_shares(model: FuriaModel, person: pd.DataFrame) -> Floats:
    votes = model.votes(person)[0]
    labels = np.array([[rule.label == label for label in model.classes] for rule in model.rules])
    return labels * votes[:, None] / (votes.sum() + (1 - votes).prod())


def _with_items(
    traced: RuleTrace,
    card: ScoreCard,
    person: pd.DataFrame,
    codebook: Codebook,
    years: Sequence[float],
) -> RuleTrace:
    items = []
    for item, points in zip(card.items, card.item_points(person).iloc[0], strict=True):
        variable = variable_named(item.variable, codebook)
        answer = answer_text(variable, person[item.variable].iloc[0])
        earned = None if np.isnan(points) else int(points)
        items.append(ItemPoints(item.variable, variable.label, answer, earned, item.high))
    low, high = card.point_range(person)[0].tolist()
    traced = replace(traced, items=tuple(items), points=(low, high))
    if traced.withheld:
        return traced
    total = float(card.points(person)[0])
    risks = [] if card.risk is None else card.risk_of([total, low, high], years or None).T.tolist()
    times: Sequence[float | None] = years or (None,)
    timed = tuple(
        TimedRisk(time, risk, min(limits), max(limits))
        for time, (risk, *limits) in zip(times, risks, strict=False)
        if not np.isnan(risk)  # a printed table can skip a total
    )
    return replace(traced, total=total, card_risks=timed)
