"""What a card is asked to predict, from which variables, and whether the data can answer."""

from collections.abc import Sequence

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._text import percent
from rulekit.errors import InputError, NotEnoughData
from rulekit.study.score.refitting import Resampling
from rulekit.study.score.result import CardDesign
from rulekit.study.score.subjects import Subjects
from rulekit.task.outcome import EVENT, TimeToEvent
from rulekit.task.question import in_years
from rulekit.task.task import Task


def check_question(task: Task) -> None:
    """Refuse a task whose probabilities are not one outcome's risk."""
    if len(task.classes) != 2:
        raise InputError(
            f"A score card tells two classes apart, and {task.title} has {len(task.classes)}. "
            "Use a `subset` or `target` with two."
        )
    if not task.is_risk:
        raise InputError(
            f"{task.title} compares groups chosen by a later diagnosis, so it gives no patient's "
            "risk. Use `subset='mci_progression'` or `subset='nc_progression'`."
        )
    if not task.names_ill_class:
        raise InputError(
            f"The labels do not say whether the points should count toward {task.classes[0]!r} or "
            f"{task.classes[1]!r}. Name one with `positive`."
        )


def check_enough(people: Subjects, whose: str, events: int = FEWEST_PEOPLE) -> None:
    """Refuse too few events, or a horizon that too few were followed to."""
    cases = people.status == EVENT
    if not people.has_enough or people.events < events:
        raise NotEnoughData(
            f"Too few events in {whose}: {people.count(cases):,} people have the outcome and "
            f"{people.count(~cases):,} do not. A score card needs at least {events} events"
            f"{', and as many people without' if people.years is None else ''}."
        )
    if people.years is None:
        return
    if (followed := int((people.years >= people.horizon).sum())) < FEWEST_PEOPLE:
        raise NotEnoughData(
            f"Follow-up in {whose} reaches {in_years(people.horizon)} for only {followed} people, "
            f"and a risk then needs {FEWEST_PEOPLE}. Use a shorter `horizon`."
        )
    if not (people.years[cases] <= people.horizon).any():
        raise NotEnoughData(
            f"Nobody in {whose} has the event within {in_years(people.horizon)}. "
            "Use a longer `horizon`."
        )


def check_scored(people: Subjects) -> None:
    """Refuse to validate a card that gives a risk to hardly anyone."""
    if (n := people.X.index.nunique()) < FEWEST_PEOPLE:
        raise NotEnoughData(
            f"Only {n} of the people to validate on have enough of the card's items for a risk, "
            f"and a figure needs {FEWEST_PEOPLE}."
        )


def design_of(task: Task, resampling: Resampling, people: Subjects) -> CardDesign:
    outcome, n_folds, n_repeats = task.outcome, resampling.n_folds, resampling.n_repeats(people)
    if isinstance(outcome, TimeToEvent):
        return CardDesign(outcome.event, outcome.competing, True, task.horizon, n_folds, n_repeats)
    return CardDesign(task.classes[-1], None, False, task.horizon, n_folds, n_repeats)


def unusable(
    cohorts: Sequence[tuple[str, Subjects]],
    names: Sequence[str],
    max_missing: float,
    keep: Sequence[str] = (),
) -> dict[str, str]:
    """Return why each variable that is absent or mostly missing in some cohort is left out."""
    reasons: dict[str, str] = {}
    for cohort, people in reversed(cohorts):  # what the external cohort lacks is named first
        missing = people.X.isna().mean().reindex(names, fill_value=1.0)
        for name, share in missing[missing > max_missing].items():
            reason = f"{percent(share)} missing in" if share < 1 else "not collected in"
            if name not in keep:
                reasons.setdefault(str(name), f"{reason} {cohort}")
            elif share == 1:
                raise InputError(f"`keep` names {name}, which is {reason} {cohort}.")
    return reasons
