"""What each kind of test buys: a card with it against one without, on the same people."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.evaluate.estimate import Estimate
from rulekit.study.fitted import make_task
from rulekit.study.score.assessing import Assessor
from rulekit.study.score.question import (
    can_learn,
    check_enough,
    events_to_learn,
    kept_variables,
    unusable,
)
from rulekit.study.score.refitting import CARD, Modeller, Predictions, Resampling
from rulekit.study.score.result import Tier
from rulekit.study.score.subjects import Subjects
from rulekit.study.settings import Settings
from rulekit.task.task import Task

INTERVIEW = "interview"
TESTS = {
    "cognitive tests": ("cognition",),
    "APOE": ("genetics",),
    "biomarkers": ("csf", "mri", "pet"),
}
"""The groups of variables that each step adds. All other groups are the interview."""


def tiers(cohort: Cohort, task: Task, settings: Settings) -> tuple[Tier, ...]:
    """Return the interview's card and then each step's, among people who had all its tests."""
    held = {variable.group for variable in cohort.codebook.values()}
    used = {variable.group for variable in task.codebook.values()}
    tests = [group for groups in TESTS.values() for group in groups]
    added = [group for group in tests if group in held - used]
    task = make_task(cohort, settings.model_copy(update={"with_": (*settings.with_, *added)}))
    steps = {
        name: [key for key, variable in task.codebook.items() if variable.group in groups]
        for name, groups in TESTS.items()
    }
    interview = [key for key, variable in task.codebook.items() if variable.group not in tests]
    if not (interview and any(steps.values())):
        raise InputError(
            f"`tiers` needs variables in one of the groups {', '.join(tests)}, and some in none of "
            "them. Give the columns their groups in a `map` file."
        )
    keep = kept_variables(task, settings.keep, settings.items)
    people = Subjects.of(task)
    check_enough(people, cohort.name, events_to_learn(people))
    with threadpool_limits(1):
        return tuple(_climb(people, interview, steps, keep, settings))


def _climb(
    people: Subjects,
    variables: list[str],
    steps: dict[str, list[str]],
    keep: tuple[str, ...],
    settings: Settings,
) -> Iterator[Tier]:
    def fitted(people: Subjects, names: list[str]) -> tuple[tuple[str, ...], Predictions]:
        left_out = unusable([("", people)], names, settings.prepare.max_missing)
        people = people.on([name for name in names if name not in left_out] or names)
        kept = tuple(name for name in keep if name in people.X)
        modeller = Modeller(people, (people.horizon,), settings.items, kept)
        predictions, _ = Resampling.of(settings).cross_validate(
            modeller.without, people, "Cross-validating a tier"
        )
        return modeller.card(people).variables, predictions[CARD]

    def tier(
        name: str, chosen: tuple[str, ...], card: Predictions, without: Predictions | None
    ) -> Tier:
        assessor = Assessor(people, (people.horizon,), card)
        gain = without and assessor.assess(without, curves=False).card_gain
        concordance = assessor.assess(curves=False).concordance
        return Tier(name, len(people), people.events, chosen, concordance, gain)

    chosen, before = fitted(people, variables)
    yield tier(INTERVIEW, chosen, before, None)
    for name, added in filter(lambda step: step[1], steps.items()):
        had_test = people.X[added].notna().any(axis=1).to_numpy()
        tested = people.take(had_test)
        if not can_learn(tested):
            yield Tier(name, len(tested), tested.events, (), Estimate(), None)
            continue
        if not np.all(had_test):
            people, before = tested, fitted(tested, variables)[1]
        variables = [*variables, *added]
        chosen, card = fitted(people, variables)
        yield tier(name, chosen, card, before)
        before = card
