"""A saved or typed-in card on new people: how well it does, and how well once recalibrated."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.evaluate.survival.censoring import Flags
from rulekit.rules.card import ScoreCard
from rulekit.rules.links import Incidence, Logistic
from rulekit.rules.saved import SavedRules
from rulekit.rules.score.regression import OddsFit
from rulekit.study.overview import TaskOverview
from rulekit.study.results import TaskResult
from rulekit.study.score.compared import for_question
from rulekit.study.score.groups import boundaries, cohort_evidence, printed
from rulekit.study.score.question import (
    check_enough,
    check_question,
    check_scored,
    design_of,
    name_of,
)
from rulekit.study.score.refitting import (
    CARD,
    Fitted,
    Modeller,
    Predictions,
    Resampling,
    card_risks,
    refit_risks,
)
from rulekit.study.score.regression import fit_regression
from rulekit.study.score.result import Assessment, CardResult, ModelEvidence, Recalibration
from rulekit.study.score.subjects import FEWEST_EVENTS, Subjects
from rulekit.study.score.validating import Trial, title_of
from rulekit.study.score.verdict import judged
from rulekit.study.settings import Settings
from rulekit.study.steps.validation import Validation, external_notes, external_task, task_on
from rulekit.task.outcome import EVENT
from rulekit.task.question import in_years
from rulekit.task.subsets import TIME_TO_EVENT
from rulekit.task.task import Task

EVENTS_FOR_A_SLOPE = 100
"""With fewer, a refitted slope is noisier than the fault that it would mend."""


def validate_card(saved: SavedRules, cohort: Cohort, settings: Settings) -> TaskResult:
    """Measure ``saved``'s card in a cohort that holds all its variables, coded as they were.

    With ``settings.recalibrate`` the result's ``card`` and ``model`` are the updated card. All
    else but ``recalibration`` describes the card as it was saved.
    """
    card = saved.model
    if not isinstance(card, ScoreCard) or not card.items:
        raise InputError("This card is empty: nothing was found, so there is nothing to validate.")
    if cohort.event and not settings.horizon:  # a score for a diagnosis states no time ahead
        settings = settings.model_copy(update={"horizon": None})
    if saved.about.get("written"):
        task = task_on(cohort, card.variables, settings, saved.codebook)
    else:
        others = (label for label in card.classes if label != card.positive)
        classes = tuple(map(str, (*others, card.positive)))
        codebook = {name: saved.codebook[name] for name in card.variables}
        task = external_task(cohort, codebook, classes, settings)
    task = _in_the_cards_words(task, saved)
    card = for_question(card, saved, task)
    if isinstance(card.risk, Incidence) and not settings.recalibrate:
        card.risk_of([0], task.horizon)  # refuses a horizon that the card does not reach
    overview = TaskOverview.of(task, cohort).describing(task, card.variables)
    return TaskResult(
        task=replace(overview, codebook=saved.codebook),
        card=_measured(saved, card, task, name_of(cohort), settings),
        validation=Validation(overview, {"selected": ()}, external_notes(cohort, task, (), ())),
        notes=tuple(saved.about.get("notes", ())),
    )


def _in_the_cards_words(task: Task, saved: SavedRules) -> Task:
    """Name the event and the population, which a table of times and codes does not."""
    event, follow_up = saved.about.get("event"), task.follow_up
    if not (event and follow_up and task.subset == TIME_TO_EVENT.name):
        return task
    competing = follow_up.times.competing and (
        saved.about.get("competing") or follow_up.times.competing
    )
    times = replace(follow_up.times, event=event, competing=competing)
    return replace(
        task,
        title=f"{event[0].upper()}{event[1:]} within {in_years(task.horizon)}",
        population=saved.population or task.population,
        outcome=times,
        follow_up=replace(follow_up, times=times),
    )


def _measured(
    saved: SavedRules, card: ScoreCard, task: Task, cohort: str, settings: Settings
) -> CardResult:
    check_question(task)
    resampling, people = Resampling.of(settings), Subjects.of(task)
    scored = ~card.withheld(people.X)
    measured = people.take(scored)
    check_scored(measured)
    times = tuple(sorted({people.horizon, *(() if people.years is None else card.times)}))
    predictions = {CARD: Predictions.once(*card_risks(card, people.X, times))}
    with threadpool_limits(1):
        if measured.has_enough and not people.known.empty:
            known = Modeller(people, times, 0, comparators=tuple(people.known))
            predictions |= resampling.cross_validate(known.without, people, "Fitting baselines")[0]
        trial = Trial(people, times, scored, predictions)
        assessed, shown, recalibration = trial.assess_all(), card, None
        if settings.recalibrate:
            check_enough(measured, cohort)
            shown, recalibration = _recalibrate(card, measured, assessed[CARD], resampling)
            times = measured.times
        starts = saved.about.get("risk_groups") or boundaries(card, measured)
        evidence = cohort_evidence(cohort, task, card, trial, starts)
    return judged(
        card=printed(shown, saved.codebook, times),
        models=tuple(
            ModelEvidence(name, title_of(name), external=assessment)
            for name, assessment in assessed.items()
        ),
        design=replace(
            design_of(task, resampling, people), developed=saved.about.get("concordance")
        ),
        external=evidence,
        recalibration=recalibration,
        model=shown,
        codebook=saved.codebook,
    )


def _recalibrate(
    card: ScoreCard, people: Subjects, before: Assessment, resampling: Resampling
) -> tuple[ScoreCard, Recalibration]:
    link, times, slope = card.risk, people.times, None
    has_slope = isinstance(link, Logistic if people.years is None else Incidence)
    if has_slope and people.events < EVENTS_FOR_A_SLOPE:
        slope = getattr(link, "slope", None)

    def without(left_out: Flags) -> Fitted:
        refitted = _refitted(card, people.take(~left_out), slope)
        return None, {CARD: refit_risks(refitted, people.X[left_out], times)}

    updated = _refitted(card, people, slope)
    if slope is None and getattr(updated.risk, "slope", 0) <= 0:
        raise NotEnoughData(
            "More points do not mean more risk in these people, so no recalibration can mend the "
            "card. Check how its variables are coded, or learn a new card."
        )
    predictions, _ = resampling.cross_validate(without, people, "Recalibrating")
    after = Trial(people, times, np.ones(len(people), dtype=bool), predictions).assessor().assess()
    return updated, Recalibration(slope is None, before, after)


def _refitted(card: ScoreCard, people: Subjects, slope: float | None) -> ScoreCard:
    """Return the card with these people's baseline risk, and their slope unless one is given."""
    totals = card.points(people.X)
    if slope is None:
        fit = fit_regression(totals[:, None], people)
        slope = float(fit.coefficients[0])
    else:
        fit = fit_regression(np.empty((len(people), 0)), people, offset=slope * totals)
    if isinstance(fit, OddsFit):
        return replace(card.with_risk(Logistic(fit.intercept, slope)), horizon=None)
    years = np.asarray(people.years)
    onsets, until = np.unique(years[people.status == EVENT]), np.sort(years)[-FEWEST_EVENTS:][0]
    link = Incidence.of(onsets, fit.baseline(onsets), slope, until)
    return replace(card.with_risk(link), horizon=people.horizon)
