"""The smallest change in one person's answers that alters a rule model's prediction."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, groupby, islice, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rulekit._validation import as_numbers
from rulekit.cohort.codebook import Codebook, Level, Variable
from rulekit.errors import InputError
from rulekit.explain.queries import assemble, one_person
from rulekit.explain.realism import Destination
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Condition

_MOST_TRIALS = 500_000


@dataclass(frozen=True)
class Change:
    """``steps`` counts levels on an ordered scale, or else the cuts and fuzzy edges crossed."""

    variable: str
    old: Level
    new: Level
    steps: int


_Way = tuple[tuple[Change, ...], Hashable, float]
"""Changes, the class that they lead to, and its probability."""


@dataclass(frozen=True)
class Counterfactual:
    """Per person: private.

    Attributes:
        call: The most probable class. None if the model withholds a risk from this person.
        max_changes: How far the search went: less than was asked if the ways were too many.
        changes: Empty if no ``max_changes`` answers or fewer alter the prediction.
        probability: That of ``new_call``, after the changes.
    """

    call: Hashable | None
    max_changes: int
    changes: tuple[Change, ...] = ()
    new_call: Hashable | None = None
    probability: float | None = None


def smallest_change(
    model: RuleModel,
    person: pd.DataFrame,
    codebook: Codebook,
    *,
    fixed: Collection[str],
    max_changes: int = 3,
    background: pd.DataFrame | None = None,
    y: ArrayLike | None = None,
) -> Counterfactual:
    """Search every way to change up to ``max_changes`` answers of the one row in ``person``.

    The fewest answers win, then the fewest steps, then the surest new class. Variables in ``fixed``
    and missing answers stay as they are. A new answer is a level in the codebook if it lists any,
    or else a value in ``background``, the training table, or without that just past a cut.

    With ``y``, the classes of ``background``, a change must be realistic: each answer moves the
    way that the new class differs from the old, and the changed person is typical of the new
    class. The result describes the model: it does not say that the change would help anyone.
    """
    person = one_person(person)
    if model.withheld(person)[0]:
        return Counterfactual(None, max_changes)
    predicted = model.classes[model.predict_proba(person)[0].argmax()]
    answers = {name: person[name].tolist()[0] for name in model.variables}
    options = [
        change
        for name, answer in answers.items()
        if name not in fixed and pd.notna(answer)
        for change in _options(model, name, answer, codebook.get(name), background)
    ]
    goals: list[tuple[Hashable, list[Change], Destination | None]] = []
    for label in (label for label in model.classes if label != predicted):
        if background is None or y is None:
            goals.append((label, options, None))
        else:
            place = Destination(background, y, predicted, label, person, fixed)
            toward = [c for c in options if place.is_toward(c.variable, c.old, c.new)]
            goals.append((label, toward, place))
    for size in range(1, max_changes + 1):
        trials = [_trials(own, size) for _, own, _ in goals]
        if sum(map(len, trials)) > _MOST_TRIALS:
            return Counterfactual(predicted, size - 1)
        ways = (_best(model, answers, *g, t) for g, t in zip(goals, trials, strict=True) if t)
        if best := min(filter(None, ways), key=_cost, default=None):
            return Counterfactual(predicted, max_changes, *best)
    return Counterfactual(predicted, max_changes)


def _best(
    model: RuleModel,
    answers: dict[str, Level],
    label: Hashable,
    options: list[Change],
    destination: Destination | None,
    trials: Sequence[tuple[int, ...]],
) -> _Way | None:
    """Return the shortest of the trials that lead to ``label``, and of those the surest."""
    changed, place = _changed(answers, options, trials), model.classes.index(label)
    probabilities = model.predict_proba(changed)
    arrives = (probabilities.argmax(axis=1) == place) & ~model.withheld(changed)
    steps = np.array([change.steps for change in options])[np.array(trials)].sum(axis=1)
    order = np.lexsort((-probabilities[:, place], steps))
    order = order[arrives[order]]
    for best in destination.realistic(changed.iloc[order]) if destination else order:
        return tuple(options[k] for k in trials[best]), label, float(probabilities[best, place])
    return None


def _cost(way: _Way) -> tuple[int, float]:
    changes, _, probability = way
    return sum(change.steps for change in changes), -probability


def _options(
    model: RuleModel,
    name: str,
    old: Level,
    variable: Variable | None,
    background: pd.DataFrame | None,
) -> list[Change]:
    """Return the nearest answer from each set of answers that the rules cannot tell apart."""
    conditions = [part for rule in model.rules for part in rule.conditions if part.variable == name]
    levels = list(variable.levels) if variable else []
    if not levels and any(part.op == "in" for part in conditions):
        raise InputError(
            f"The codebook lists no levels of {name!r}. List them, or mark it `fixed`."
        )
    if not levels:
        return _across_cuts(conditions, name, float(old), background)
    is_ordered = variable is not None and variable.kind == "ordinal"
    if is_ordered:
        levels.sort(key=lambda level: abs(float(level) - float(old)))
    frame = pd.DataFrame({name: [old, *levels]})
    news = (levels[k - 1] for k in _firsts([part.membership(frame) for part in conditions]))
    return [Change(name, old, x, _levels_apart(levels, old, x) if is_ordered else 1) for x in news]


def _across_cuts(
    conditions: Sequence[Condition], name: str, old: float, background: pd.DataFrame | None
) -> list[Change]:
    """Return the nearest value in each other stretch between the cuts and the fuzzy edges."""
    # A fuzzy condition goes on voting beyond its cut, as far as its edge.
    bounds = [*conditions, *(_as_far_as_edge(part) for part in conditions if part.edge is not None)]
    if background is None:
        values = _around([part.value for part in bounds], old)
    else:
        values = np.unique(as_numbers(background[name].dropna())).tolist()
    values = [old, *sorted(values, key=lambda new: abs(new - old))]
    truths = np.array([part.truth(pd.DataFrame({name: values})) for part in bounds])
    cuts, crossed = np.array([part.value for part in bounds]), truths != truths[:, :1]
    return [Change(name, old, values[k], len(set(cuts[crossed[:, k]]))) for k in _firsts(truths)]


def _firsts(views: ArrayLike) -> list[int]:
    """Return where each distinct column of (conditions, answers) first stands, but the old one."""
    return sorted(np.unique(views, axis=1, return_index=True)[1].tolist())[1:]


def _as_far_as_edge(fuzzy: Condition) -> Condition:
    return Condition(fuzzy.variable, ">" if fuzzy.op in {">", ">="} else "<", fuzzy.edge)


def _around(cuts: Sequence[float], old: float) -> list[float]:
    """Return each cut and its neighbours in the last decimal place, so a count stays whole."""
    exact = [Decimal(repr(number)) for number in sorted(set(cuts))]
    shown = Decimal(f"{old:.6g}")  # a step in the 17th digit would be lost to rounding
    digits = (number.normalize().as_tuple().exponent for number in (*exact, shown))
    unit = Decimal(1).scaleb(min(0, *map(int, digits)))
    return [float(cut + shift) for cut in exact for shift in (-unit, 0, unit)]


def _levels_apart(levels: list[Level], old: Level, new: Level) -> int:
    low, high = sorted((float(old), float(new)))
    return sum(low <= float(level) <= high and level != old for level in levels)


def _trials(options: Sequence[Change], size: int) -> list[tuple[int, ...]]:
    """Return every choice of one option each for ``size`` variables, as places in ``options``."""
    by_variable = groupby(range(len(options)), key=lambda place: options[place].variable)
    places = [list(own) for _, own in by_variable]
    every = (trial for chosen in combinations(places, size) for trial in product(*chosen))
    return list(islice(every, _MOST_TRIALS + 1))  # one over, to show that there are too many


def _changed(
    answers: dict[str, Level], options: Sequence[Change], trials: Sequence[tuple[int, ...]]
) -> pd.DataFrame:
    pool = pd.DataFrame([answers, *(answers | {c.variable: c.new} for c in options)])
    columns = pool.columns.get_indexer([change.variable for change in options])
    places, donors = np.array(trials), np.zeros((len(trials), len(answers)), dtype=np.intp)
    np.put_along_axis(donors, columns[places], places + 1, axis=1)
    return assemble(pool, donors)
