"""Develop a score card on everyone, and gather the evidence for it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._progress import step
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.survival.sample_size import SampleSize, riley
from rulekit.rules.card import ScoreCard
from rulekit.study.score.frozen import ComparedCard
from rulekit.study.score.groups import boundaries, cohort_evidence, printed
from rulekit.study.score.question import (
    check_enough,
    check_question,
    check_scored,
    design_of,
    unusable,
)
from rulekit.study.score.refitting import (
    REGRESSION,
    REGRESSION_ALL,
    Modeller,
    Resampling,
    left_out_in_turn,
)
from rulekit.study.score.regression import columns_of, ratios
from rulekit.study.score.result import CardResult
from rulekit.study.score.subjects import Subjects
from rulekit.study.score.trials import Trial, centre_numbers, model_evidence
from rulekit.study.score.verdict import judged
from rulekit.study.settings import Settings
from rulekit.study.steps.validation import same_question
from rulekit.study.tables.names import cohort_name
from rulekit.task.outcome import CENSORED, COMPETING
from rulekit.task.predictors import BIOMARKERS, UNDATED
from rulekit.task.task import Task, kept_variables


@dataclass(frozen=True, eq=False)
class CohortTask:
    """A task, with the name of its cohort."""

    name: str
    task: Task

    def asked_of(self, external: Cohort, settings: Settings) -> "CohortTask":
        """Return the same question in another cohort, on the variables that both hold."""
        other = same_question(self.task, external, settings, self.task.codebook)
        return CohortTask(cohort_name(external), other)


def card_in_run(task: Task, cohort: str, external: Cohort | None, settings: Settings) -> CardResult:
    """Return a task's card, without the external cohort if that cannot answer."""
    home = CohortTask(cohort, task)
    if external is not None:
        with suppress(NotEnoughData):
            return study_card(home, home.asked_of(external, settings), settings)
    return study_card(home, None, settings)


def study_card(
    home: CohortTask,
    external: CohortTask | None,
    settings: Settings,
    published: Sequence[ComparedCard] = (),
    cautions: tuple[str, ...] = (),
) -> CardResult:
    """Return the card of one task. With an ``external`` one, it uses variables that both hold."""
    task, resampling = home.task, Resampling.of(settings)
    check_question(task)
    people, others = Subjects.of(task), _external_people(external, task)
    # Over time, each fold's card needs ten events of its own.
    check_enough(people, home.name, FEWEST_PEOPLE * (1 if people.years is None else 2))
    cohorts = [(home.name, people), *([(external.name, others)] if external and others else [])]
    modeller, left_out = _modeller(task, cohorts, settings)
    candidates = tuple(modeller.people.X.columns)
    with threadpool_limits(1):  # the sums of a threaded BLAS depend on the number of threads
        card = modeller.card(modeller.people).knowing(task.codebook)
        trials, refits = _trials(modeller, card, others, resampling)
        with step("Measuring the card"):
            scored = modeller.people.take(trials["internal"].scored)
            starts, design = boundaries(card, scored), design_of(task, resampling, people)
            return judged(
                card=printed(card, task.codebook, modeller.times, refits),
                models=(*model_evidence(trials), *(each.evidence(trials) for each in published)),
                design=replace(
                    design,
                    candidates=candidates,
                    left_out=left_out,
                    overstatement=_overstatement(people),
                ),
                cautions=(
                    *_undated(card, task),
                    *cautions,
                    *_unused(settings.with_, task.codebook, left_out),
                ),
                development=cohort_evidence(home.name, task, card, trials["internal"], starts),
                external=external
                and cohort_evidence(external.name, external.task, card, trials["external"], starts),
                sample_size=_sample_size(modeller.people),
                ratios=ratios(scored.on(list(card.variables)), task.codebook),
                model=card,
                codebook=task.codebook,
            )


def _undated(card: ScoreCard, task: Task) -> Iterator[str]:
    has_biomarker = any(task.codebook[name].group in BIOMARKERS for name in card.variables)
    if has_biomarker and UNDATED in task.notes:
        yield UNDATED


def _unused(asked: Sequence[str], codebook: Codebook, left_out: dict[str, str]) -> Iterator[str]:
    """Say so if a variable or group that was asked for could not be offered to the card."""
    for name in asked:
        meant = [key for key, each in codebook.items() if name.lower() in {key.lower(), each.group}]
        if meant and left_out.keys() >= set(meant):
            yield f"`with` asks for {name}, which the card cannot use: {left_out[meant[0]]}."


def _external_people(external: CohortTask | None, task: Task) -> Subjects | None:
    if external is None:
        return None
    people = Subjects.of(external.task)
    ours, theirs = (each.landmarks.get("severity") for each in (task, external.task))
    if ours and theirs and ours.name == theirs.name:
        return people
    # A curve fitted on one severity scale means nothing on another.
    return replace(people, known=people.known.filter(["age"]))


def _modeller(
    task: Task, cohorts: Sequence[tuple[str, Subjects]], settings: Settings
) -> tuple[Modeller, dict[str, str]]:
    """Return what fits the first cohort's models, and why each other variable is left out."""
    people, keep = cohorts[0][1], kept_variables(task, settings.keep, settings.items)
    left_out = unusable(cohorts, list(task.codebook), settings.prepare.max_missing, keep)
    if not (candidates := [name for name in task.codebook if name not in left_out]):
        name, reason = next(iter(left_out.items()))
        raise NotEnoughData(f"No variable is left for a score card: {name}, for one, is {reason}.")
    comparators = (*people.known, REGRESSION, REGRESSION_ALL)
    modeller = Modeller(people.on(candidates), people.times, settings.items, keep, comparators)
    return modeller, left_out


def _trials(
    modeller: Modeller, card: ScoreCard, others: Subjects | None, resampling: Resampling
) -> tuple[dict[str, Trial], list[ScoreCard]]:
    """Return the predictions in each place, and the cards of the cross-validation."""
    people, times = modeller.people, modeller.times
    scored = ~card.withheld(people.X)
    predictions, refits = resampling.cross_validate(
        modeller.without, people, "Cross-validating the card"
    )
    trials = {"internal": Trial(people, times, scored, predictions)}
    if (centre := centre_numbers(people, scored)) is not None:
        predictions, _ = left_out_in_turn(
            modeller.without, centre[None], resampling.n_jobs, "Leaving out each centre"
        )
        trials["centres"] = Trial(people, times, scored & (centre >= 0), predictions, centre)
    if others is not None:
        scored = ~card.withheld(others.X)
        check_scored(others.take(scored))
        trials["external"] = Trial(others, times, scored, modeller.applied(card, others))
    return trials, refits


def _overstatement(people: Subjects) -> float | None:
    if not (competes := people.status == COMPETING).any():
        return None
    as_lost = replace(people, status=np.where(competes, CENSORED, people.status))
    overstated, true = (each.fates(people.horizon).risk.value for each in (as_lost, people))
    return round(overstated / true, 3)


def _sample_size(people: Subjects) -> SampleSize:
    risk = None if people.years is None else people.fates(people.horizon).risk.value
    people = people.take(~people.X.index.duplicated())
    return riley(len(people), people.events, max(len(columns_of(people.X)), 1), risk)
