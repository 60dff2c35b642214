"""What each kind of test buys: a card with it against one without, on the same people."""

from collections.abc import Iterator, Mapping

from threadpoolctl import threadpool_limits

from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.evaluate.estimate import Estimate
from rulekit.study.score.assessing import Assessor
from rulekit.study.score.question import unusable
from rulekit.study.score.refitting import CARD, Modeller, Resampling
from rulekit.study.score.result import Tier
from rulekit.study.score.subjects import Subjects
from rulekit.study.settings import Settings
from rulekit.study.steps.validation import task_on
from rulekit.task.predictors import BIOMARKERS, choose_predictors
from rulekit.task.task import Task, kept_variables

INTERVIEW = "interview"
TESTS = {
    "cognition": "cognitive tests",
    "genetics": "APOE",
    "csf": "CSF",
    "mri": "MRI",
    "pet": "amyloid PET",
}
"""Each step's group of variables, and its name. All other groups are the interview."""


def tiers(cohort: Cohort, task: Task, settings: Settings) -> tuple[Tier, ...]:
    """Return the interview's card and then each step's, measured in the people who had its tests.

    Every card is fitted on everyone: one from the few with a scan would be too easy to beat. Few
    people have more than one biomarker, so each of those is added to the same card.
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
    keep = kept_variables(task, settings.keep, settings.items)
    with threadpool_limits(1):
        return tuple(_climb(Subjects.of(task), groups, keep, settings))


def _climb(
    people: Subjects, groups: Mapping[str, list[str]], keep: tuple[str, ...], settings: Settings
) -> Iterator[Tier]:
    variables: list[str] = []
    times, without = (people.horizon,), None
    for group, names in groups.items():
        if not names:
            continue
        had = people.X[people.X[names].count().idxmax()].notna().to_numpy() | (without is None)
        tested, title = people.take(had), TESTS.get(group, group)
        if not tested.has_enough:
            yield Tier(title, len(tested), tested.events, (), Estimate(), None)
            continue
        left_out = unusable([("", tested)], names, settings.prepare.max_missing, keep)
        offered = variables + ([name for name in names if name not in left_out] or names)
        kept = tuple(name for name in keep if name in offered)
        modeller = Modeller(people.on(offered), times, settings.items, kept)
        predictions = Resampling.of(settings).cross_validate(
            modeller.without, people, f"Cross-validating with {title}"
        )[0][CARD]
        assessor = Assessor(tested, times, predictions.take(had))
        gain = assessor.assess(without.take(had), curves=False).card_gain if without else None
        chosen, own = modeller.card(modeller.people).variables, assessor.assess(curves=False)
        yield Tier(title, own.n, own.events, chosen, own.concordance, gain)
        if group not in BIOMARKERS:
            variables, without = offered, predictions
