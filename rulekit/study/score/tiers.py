"""What each kind of test buys: a card with it against one without, on the same people."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.evaluate.estimate import Estimate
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
from rulekit.study.steps.validation import task_on
from rulekit.task.predictors import BIOMARKERS, choose_predictors
from rulekit.task.task import Task

INTERVIEW = "interview"
TESTS = {
    "cognition": "cognitive tests",
    "genetics": "APOE",
    "csf": "CSF",
    "mri": "MRI",
    "pet": "amyloid PET",
}
"""Each step's group of variables, and its name. All other groups are the interview."""


@dataclass(frozen=True, eq=False)
class _Step:
    """The card that some ``people`` get from all their variables."""

    people: Subjects
    chosen: tuple[str, ...]
    predictions: Predictions

    def tier(self, name: str, without: "_Step | None" = None) -> Tier:
        people = self.people
        assessor = Assessor(people, (people.horizon,), self.predictions)
        gain = assessor.assess(without.predictions, curves=False).card_gain if without else None
        concordance = assessor.assess(curves=False).concordance
        return Tier(name, len(people), people.events, self.chosen, concordance, gain)


def tiers(cohort: Cohort, task: Task, settings: Settings) -> tuple[Tier, ...]:
    """Return the interview's card and then each step's, among the people who had its tests.

    Few people have more than one biomarker, so each of those is added to the same card.
    """
    held = {variable.group for variable in cohort.codebook.values() if variable.role != "refused"}
    unused = held - {variable.group for variable in task.codebook.values()}
    added = [group for group in TESTS if group in unused and group not in settings.without]
    names = [*task.codebook]
    if added:
        names += choose_predictors(cohort, prognostic=False, only=added, without=settings.without)
    task = task_on(cohort, names, settings)
    groups: dict[str, list[str]] = {group: [] for group in (INTERVIEW, *TESTS)}
    for name, variable in task.codebook.items():
        groups.get(variable.group, groups[INTERVIEW]).append(name)
    if len(groups[INTERVIEW]) in {0, len(task.codebook)}:
        raise InputError(
            f"`tiers` needs variables in one of the groups {', '.join(TESTS)}, and some in none of "
            "them. Give the columns their groups in a `map` file."
        )
    people = Subjects.of(task)
    check_enough(people, cohort.name, events_to_learn(people))
    keep = kept_variables(task, settings.keep, settings.items)
    with threadpool_limits(1):
        return tuple(_climb(people, groups, keep, settings))


def _climb(
    people: Subjects, groups: Mapping[str, list[str]], keep: tuple[str, ...], settings: Settings
) -> Iterator[Tier]:
    variables = groups[INTERVIEW]
    base = _fitted(people, variables, keep, settings)
    yield base.tier(INTERVIEW)
    for group in filter(groups.get, TESTS):
        commonest = people.X[groups[group]].count().idxmax()
        tested = people.take(people.X[commonest].notna().to_numpy())
        if not can_learn(tested):
            yield Tier(TESTS[group], len(tested), tested.events, (), Estimate(), None)
            continue
        without = base if len(tested) == len(people) else _fitted(tested, variables, keep, settings)
        step = _fitted(tested, variables + groups[group], keep, settings)
        yield step.tier(TESTS[group], without)
        if group not in BIOMARKERS:
            people, variables, base = tested, variables + groups[group], step


def _fitted(people: Subjects, names: list[str], keep: tuple[str, ...], settings: Settings) -> _Step:
    left_out = unusable([("", people)], names, settings.prepare.max_missing)
    people = people.on([name for name in names if name not in left_out] or names)
    kept = tuple(name for name in keep if name in people.X)
    modeller = Modeller(people, (people.horizon,), settings.items, kept)
    predictions, _ = Resampling.of(settings).cross_validate(
        modeller.without, people, "Cross-validating a tier"
    )
    return _Step(people, modeller.card(people).variables, predictions[CARD])
