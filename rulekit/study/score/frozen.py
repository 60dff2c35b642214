"""A saved or typed-in card on new people: alone, recalibrated, or beside a learned card."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rulekit._privacy import FEWEST_PEOPLE
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.evaluate.baselines import BASELINE_TITLES
from rulekit.evaluate.estimate import Z_95
from rulekit.evaluate.measures import measures_for
from rulekit.rules.card import ScoreCard
from rulekit.rules.links import Incidence, Logistic
from rulekit.rules.saved import SavedRules
from rulekit.rules.score.regression import OddsFit
from rulekit.study.applying import (
    as_learned,
    in_own_words,
    is_too_well,
    require_variables,
    risk_model,
    with_substitutes,
)
from rulekit.study.overview import TaskOverview
from rulekit.study.results import TaskResult
from rulekit.study.score.groups import boundaries, cohort_evidence, printed
from rulekit.study.score.question import check_enough, check_question, check_scored, design_of
from rulekit.study.score.refitting import (
    CARD,
    TITLES,
    Fitted,
    Modeller,
    ModelRisks,
    Resampling,
    card_risks,
    refit_risks,
    risks_of,
)
from rulekit.study.score.regression import fit_regression
from rulekit.study.score.result import Assessment, CardResult, ModelEvidence, Recalibration
from rulekit.study.score.subjects import Subjects
from rulekit.study.score.trials import Trial, model_evidence
from rulekit.study.score.verdict import judged
from rulekit.study.settings import Settings
from rulekit.study.steps.rules import with_terms, worded
from rulekit.study.steps.validation import (
    Validation,
    external_notes,
    external_task,
    replicate,
    task_on,
)
from rulekit.study.tables.names import cohort_name
from rulekit.task.censoring import Flags
from rulekit.task.outcome import CENSORED, EVENT
from rulekit.task.subsets import SUBSETS
from rulekit.task.task import Task

EVENTS_FOR_A_SLOPE = 100
"""With fewer, a refitted slope is noisy, so the saved one stays unless it is clearly wrong."""
FLATTERED = "It was fitted on these very people, which flatters it."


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
    task = in_own_words(task, saved)
    card = _for_question(card, saved, task)
    if isinstance(card.risk, Incidence) and not settings.recalibrate:
        card.risk_of([0], task.horizon)  # refuses a horizon that the card does not reach
    measured = _measured(saved, card, task, cohort_name(cohort), settings)
    overview = TaskOverview.of(task, cohort).describing(task, card.variables)
    validation = Validation(overview, {"selected": ()}, external_notes(cohort, task, (), ()))

    # Its steps and its risk at the horizon are also measured as any saved model's are.
    measures, ill = measures_for(task, task, settings.seed, "external"), task.classes[-1]
    steps = worded(card.method, [replace(rule, label=ill) for rule in card.rules], saved.codebook)
    if np.isfinite(risks_of(card, np.array(card.totals), [task.horizon])).all():
        alike = replace(card, classes=task.classes, positive=ill, horizon=task.horizon)
        if score := measures.score_unless_withheld(alike):
            validation = replace(validation, rule_scores=(score,), baselines=measures.baselines)
    return TaskResult(
        task=replace(overview, codebook=saved.codebook),
        card=measured,
        rules=replicate(with_terms(steps, card), measures),
        validation=validation,
        notes=tuple(saved.about.get("notes", ())),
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
    predictions = {CARD: ModelRisks.once(*card_risks(card, people.X, times))}
    with threadpool_limits(1):
        if measured.has_enough and not people.known.empty:
            known = Modeller(people, times, 0, comparators=tuple(people.known))
            predictions |= resampling.cross_validate(known.without, people, "Fitting baselines")[0]
        trial = Trial(people, times, scored, predictions)
        models, shown, recalibration = model_evidence({"external": trial}), card, None
        if settings.recalibrate:
            check_enough(measured, cohort)
            before = trial.assessor().assess()
            shown, recalibration = _recalibrate(card, measured, before, resampling)
            times = measured.times
        starts = saved.about.get("risk_groups") or boundaries(card, measured)
        evidence = cohort_evidence(cohort, task, card, trial, starts)
    design = design_of(task, resampling, people)
    if saved.about.get("horizon") == task.horizon:
        design = replace(design, overstatement=saved.about.get("overstatement"))
    return judged(
        card=printed(shown, saved.codebook, times),
        models=models,
        design=replace(design, developed=saved.about.get("concordance")),
        external=evidence,
        recalibration=recalibration,
        model=shown,
        codebook=saved.codebook,
    )


def _recalibrate(
    card: ScoreCard, people: Subjects, before: Assessment, resampling: Resampling
) -> tuple[ScoreCard, Recalibration]:
    link, times, slope = card.risk, people.times, None
    if isinstance(link, Logistic | Incidence) and people.events < EVENTS_FOR_A_SLOPE:
        slope = link.slope if isinstance(link, Logistic) == (people.years is None) else None

    def without(left_out: Flags) -> Fitted:
        refitted = _refitted(card, people.take(~left_out), slope)
        return None, {CARD: refit_risks(refitted, people.X[left_out], times)}

    updated = _refitted(card, people, slope)
    assert isinstance(updated.risk, Logistic | Incidence)
    if updated.risk.slope <= 0:
        raise NotEnoughData(
            "More points do not mean more risk in these people, so no recalibration can mend the "
            "card. Check how its variables are coded, or learn a new card."
        )
    predictions, _ = resampling.cross_validate(without, people, "Recalibrating")
    after = Trial(people, times, np.ones(len(people), dtype=bool), predictions).assessor().assess()
    return updated, Recalibration(updated.risk.slope != slope, before, after)


def _refitted(card: ScoreCard, people: Subjects, slope: float | None) -> ScoreCard:
    """Return the card with these people's baseline risk, and slope unless the given one fits."""
    totals = card.points(people.X)
    own = fit_regression(totals[:, None], _early(people))
    if slope is None or abs(own.coefficients[0] - slope) > Z_95 * own.standard_errors[0]:
        slope = float(own.coefficients[0])
    fit = fit_regression(np.empty((len(people), 0)), people, offset=slope * totals)
    if isinstance(fit, OddsFit):
        return replace(card.with_risk(Logistic(fit.intercept, slope)), horizon=None)
    onsets, until = fit.likelihood.times, np.sort(np.asarray(people.years))[-FEWEST_PEOPLE:][0]
    link = Incidence.of(onsets, fit.baseline(onsets), slope, until, fit.likelihood.events)
    return replace(card.with_risk(link), horizon=people.horizon)


def _early(people: Subjects) -> Subjects:
    """Leave out late events that can be spared: an effect that wanes would flatten the slope."""
    if people.years is None:
        return people
    onsets = np.sort(people.years[people.status == EVENT])
    end = onsets[:EVENTS_FOR_A_SLOPE].max(initial=people.last_time)
    return replace(people, status=np.where(people.years > end, CENSORED, people.status))


@dataclass(frozen=True, eq=False)
class ComparedCard:
    """A frozen score, and the cohorts in which the card is studied."""

    name: str
    saved: SavedRules
    home: Cohort
    external: Cohort | None
    settings: Settings

    def evidence(self, trials: Mapping[str, Trial]) -> ModelEvidence:
        """Measure it in each place where it can be, and say why not in the others."""
        about, notes = self.saved.about, []
        places: dict[str, Any] = {}
        for cohort, names in ((self.home, ("internal", "centres")), (self.external, ("external",))):
            if cohort is None:
                continue
            where = cohort_name(cohort)
            try:
                predictions = self._predictions(cohort, trials[names[0]])
            except InputError as reason:
                notes.append(f"Not measured in {where}. {reason}")
                continue
            places |= {n: trials[n].assess_other(predictions) for n in names if n in trials}
            if places[names[0]] is None:
                notes.append(f"Too few people in {where} are in its population, with all items.")
        if about.get("digest") == self.home.digest:
            notes.append(FLATTERED)
        if population := self.saved.population:
            notes.append(f"Made for {'; '.join(filter(None, (population, about.get('source'))))}.")
        notes += about.get("notes", ())
        name, title = Path(self.name).stem, str(about["name"])
        stems = [Path(each).stem for each in set(self.settings.compare)]
        if name in {*TITLES, *BASELINE_TITLES} or stems.count(name) > 1:
            name, title = self.name, self.name if title == name else title
        return ModelEvidence(name, title, **places, is_compared=True, notes=tuple(notes))

    def _predictions(self, cohort: Cohort, trial: Trial) -> ModelRisks:
        """Score the trial's rows, with NaN outside the score's population or if withheld."""
        settings, saved = self.settings, with_substitutes(self.saved, self.settings)
        if not isinstance(saved.model, ScoreCard) or not saved.model.items:
            raise InputError("It has no items.")
        risk_model(saved)
        cohort = as_learned(saved, cohort)
        require_variables(saved, cohort)
        task = task_on(cohort, saved.model.variables, settings, saved.codebook)
        card, X = _for_question(saved.model, saved, task), Subjects.of(task).X
        X = X[X.index.isin(trial.people.X.index)]
        first = (task.follow_up or task).context["baseline"]
        covered = ~card.withheld(X) & ~X.index.isin(first.index[is_too_well(saved, first)])
        if criteria := tuple(saved.about["where"]):
            within = settings.model_copy(update={"where": (*settings.where, *criteria)})
            covered &= X.index.isin(task_on(cohort, card.variables, within).outcome.people)
        totals, risks = card_risks(card, X, trial.times)
        if str(card.positive) == task.classes[0]:  # its points count toward the other class
            totals, risks = -totals, 1 - risks
        return ModelRisks.once(np.where(covered, totals, np.nan), risks)


def _for_question(card: ScoreCard, saved: SavedRules, task: Task) -> ScoreCard:
    """Return the card with its horizon, and with no risks if they answer another question."""
    about, event = saved.about, getattr(task.outcome, "event", None)
    if task.subset in SUBSETS and (
        about.get("subset") not in {None, task.subset} or about.get("event") not in {None, event}
    ):
        return card.with_risk(None)
    return replace(card, horizon=card.horizon or about.get("horizon") or None)
