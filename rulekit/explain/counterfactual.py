"""The smallest change in one person's answers that alters a rule model's call."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, groupby, islice, product

import numpy as np
import pandas as pd

from rulekit._validation import as_numbers
from rulekit.cohort.codebook import Codebook, Level, Variable
from rulekit.errors import InputError
from rulekit.explain.queries import assemble, one_person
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


@dataclass(frozen=True)
class Counterfactual:
    """Per person: private.

    Attributes:
        call: The most probable class. None if the model withholds a risk from this person.
        max_changes: How far the search went: less than was asked if the ways were too many.
        changes: Empty if no ``max_changes`` answers or fewer alter the call.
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
) -> Counterfactual:
    """Search every way to change up to ``max_changes`` answers of the one row in ``person``.

    The fewest answers win, then the fewest steps, then the surest new call. Variables in ``fixed``
    and missing answers stay as they are, and a new answer is a level in the codebook if it lists
    any. Otherwise it is a value in ``background``, the training table, so that a score in half
    points never becomes 0.9; with no ``background`` it is just past a cut. The result describes
    the model: it does not say that the change would help anyone.
    """
    person = one_person(person)
    if model.withheld(person)[0]:
        return Counterfactual(None, max_changes)
    call = int(model.predict_proba(person)[0].argmax())
    answers = {name: person[name].tolist()[0] for name in model.variables}
    options = [
        change
        for name, answer in answers.items()
        if name not in fixed and pd.notna(answer)
        for change in _options(model, name, answer, codebook.get(name), background)
    ]
    for size in range(1, max_changes + 1):
        if not (trials := _trials(options, size)):
            break
        if len(trials) > _MOST_TRIALS:
            return Counterfactual(model.classes[call], size - 1)
        changed = _changed(answers, options, trials)
        probabilities = model.predict_proba(changed)
        altered = (probabilities.argmax(axis=1) != call) & ~model.withheld(changed)
        if altered.any():
            steps = np.array([change.steps for change in options])[np.array(trials)].sum(axis=1)
            best = np.lexsort((-probabilities.max(axis=1), steps, ~altered))[0]
            changes = tuple(options[place] for place in trials[best])
            after = model.classes[probabilities[best].argmax()], float(probabilities[best].max())
            return Counterfactual(model.classes[call], max_changes, changes, *after)
    return Counterfactual(model.classes[call], max_changes)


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
        raise InputError(f"The codebook lists no levels of {name!r}. List them, or mark it fixed.")
    if not levels:
        return _across_cuts(conditions, name, float(old), background)
    is_ordered = variable is not None and variable.kind == "ordinal"
    if is_ordered:
        levels.sort(key=lambda level: abs(float(level) - float(old)))
    frame = pd.DataFrame({name: [old, *levels]})
    own, *views = map(tuple, np.array([part.membership(frame) for part in conditions]).T)
    nearest: dict[tuple[float, ...], Change] = {}
    for new, view in zip(levels, views, strict=True):
        if view != own and view not in nearest:
            steps = _levels_apart(levels, old, new) if is_ordered else 1
            nearest[view] = Change(name, old, new, steps)
    return list(nearest.values())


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
    values.sort(key=lambda new: abs(new - old))
    frame = pd.DataFrame({name: [old, *values]})
    own, *truths = map(tuple, np.array([part.truth(frame) for part in bounds]).T)
    nearest: dict[tuple[float, ...], Change] = {}
    for new, truth in zip(values, truths, strict=True):
        if truth != own and truth not in nearest:
            crossed = {part.value for part, a, b in zip(bounds, own, truth, strict=True) if a != b}
            nearest[truth] = Change(name, old, new, len(crossed))
    return list(nearest.values())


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
