"""One person, the task that is about them, and the models fitted for it. All of it is private."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.evaluate.measures import scored_rows
from rulekit.explain.counterfactual import smallest_change
from rulekit.explain.sentences import counterfactual_sentence
from rulekit.explain.trace import RuleTrace, trace
from rulekit.rules.model import RuleModel
from rulekit.rules.registry import DEFAULT_METHODS, method_names
from rulekit.study.applying import visits_of
from rulekit.study.fitted import Analysis, held_out_analysis, make_task, selecting_task
from rulekit.study.optional import part_hooks
from rulekit.study.overview import TaskOverview
from rulekit.study.settings import Settings
from rulekit.task.build import predictor_table, visit_diagnoses
from rulekit.task.eligibility import meets
from rulekit.task.subsets import find_subset
from rulekit.task.task import Task
from rulekit.task.variables import RARE, completed

_FIXED_GROUPS = {"demographics", "genetics", "history"}


@dataclass(frozen=True, eq=False)
class Subject:
    """A fitted ``pipeline`` of the kind ``model``, its training table, and the person's ``row``.

    Attributes:
        peers: People to compare with, and their name.
        sentences: Whatever else is to be said of this person.
        misfit: Why a model of today's diagnosis is not about this person, if it is not.
    """

    task: TaskOverview
    model: str
    pipeline: Any
    background: pd.DataFrame
    row: pd.DataFrame
    side: str
    outcome: str | None = None
    peers: tuple[pd.DataFrame, str] | None = None
    traces: tuple[RuleTrace, ...] = ()
    sentences: tuple[str, ...] = ()
    misfit: str = ""


def known_by_row(cohort: Cohort, person: str) -> bool:
    """Tell whether ``person`` can only be a row number. Beside numbered identifiers it never is."""
    people = cohort.people
    has_numbers = "identifier" in people and people["identifier"].str.isdigit().any()
    return "row" in people and not has_numbers and ("identifier" not in people or person.isdigit())


def find_person(cohort: Cohort, person: str) -> str:
    people = cohort.people
    names, what = people.get("identifier", people.index.to_series()), "an identifier"
    if known_by_row(cohort, person):
        names, what = people["row"].astype(str), "a row number (there is no `id` column)"
    for candidates in (names == person, names.str.lower() == person.lower()):
        if candidates.any():
            return str(people.index[candidates][0])
    example = f", such as {names.iloc[0]}" if cohort.synthetic else ""
    raise InputError(f"`person` matches nobody in {cohort.name}. Give {what}{example}.")


def subject_of(cohort: Cohort, settings: Settings, key: str) -> Subject:
    """Fit the study's models for this person, unless a part has a model of its own to explain."""
    for own_subject in part_hooks(settings, "subject"):
        if subject := own_subject(cohort, settings, key):
            return subject
    methods = method_names(settings.methods or DEFAULT_METHODS)
    settings, task, row, misfit = _own_task(cohort, settings, key)
    analysis = held_out_analysis(task, settings, selecting_task(cohort, task, settings))
    columns = analysis.selected
    sides = {"test": scored_rows(analysis.test).index, "train": scored_rows(task).index}
    said = [speak(cohort, analysis, row) for speak in part_hooks(settings, "sentences")]
    traces = [with_change(analysis.learner(name).model_, row, analysis) for name in methods]
    if misfit or not task.is_risk:
        traces = [replace(traced, risks=None, card_risks=()) for traced in traces]
    return Subject(
        TaskOverview.of(task, cohort),
        settings.explained_model,
        analysis.classifier(settings.explained_model, columns),
        analysis.train.X[columns],
        row[columns],
        next((side for side, people in sides.items() if key in people), "outside"),
        task.y.loc[[key]].iloc[0] if key in task.y.index else None,
        analysis.mildest_peers(row[columns]),
        tuple(traces),
        (*analysis.resampling_notes(), *(sentence for each in said for sentence in each)),
        misfit,
    )


def with_change(model: RuleModel, row: pd.DataFrame, analysis: Analysis) -> RuleTrace:
    """Trace a rule model, and search for the smallest realistic change that would alter it."""
    train = analysis.train
    fixed = {variable.name for mark, variable in train.landmarks.items() if mark != "severity"}
    fixed |= {name for name, variable in train.codebook.items() if variable.group in _FIXED_GROUPS}
    background = train.X[list(dict.fromkeys([*analysis.selected, *model.variables]))]
    change = smallest_change(
        model, row, train.codebook, fixed=fixed, background=background, y=train.y
    )
    traced = trace(model, row, train.codebook, train.classes)
    sentence = counterfactual_sentence(change, train.codebook)
    return replace(traced, smallest_change=change, sentence=sentence)


def _row_in(cohort: Cohort, task: Task, settings: Settings, key: str) -> tuple[pd.DataFrame, str]:
    """Return the person's predictors, and what puts them outside the population, if anything."""
    if key in scored_rows(task).index:
        return scored_rows(task).loc[[key]].head(1), ""
    cohort = completed(cohort, harmonise=settings.harmonise, conversions=settings.conversions)
    visits = visits_of(cohort if task.horizon else cohort.with_nearest_measurements())
    visits["diagnosis"] = visit_diagnoses(cohort, settings.dementia)
    visit = visits[visits["person"] == key].head(1).set_index("person")
    recorded, misfit = visit["diagnosis"].item(), ""
    if not all(meets(cohort, visit, criteria).item() for criteria in settings.where):
        misfit = "is not known to meet `where`"
    elif task.follow_up is not None and cohort.event is None:
        misfit = "is not known to be at risk"
    elif task.horizon and visit["had_dementia"].item() and not settings.keep_prevalent:
        misfit = "already has dementia"
    elif not task.horizon and pd.notna(recorded) and recorded not in task.classes:
        misfit = f"is recorded as {recorded}"
    for name, variable in task.codebook.items():
        if RARE in variable.levels and visit[name].dropna().isin(variable.levels).eq(False).any():
            visit[name] = RARE
    return predictor_table(cohort, visit, list(task.X)), misfit


def _own_task(
    cohort: Cohort, settings: Settings, key: str
) -> tuple[Settings, Task, pd.DataFrame, str]:
    """Return the first task that holds this person or, failing that, one of today's diagnosis."""
    tried = []
    for asked in _candidates(cohort, settings):
        task = make_task(cohort, asked)
        row, misfit = _row_in(cohort, task, asked, key)
        tried.append((asked, task, row, misfit))
        if not misfit:
            return tried[-1]
    _, task, _, misfit = tried[0]
    if not task.horizon:
        return tried[0]
    remedy = "another `subset`, or a wider `where`" if settings.where else "another `subset`"
    raise InputError(
        f"This person {misfit}, and so is not among {task.population}. Explain someone else, or "
        f"use {remedy}."
    )


def _candidates(cohort: Cohort, settings: Settings) -> Iterator[Settings]:
    """Yield the first of ``subsets``, then the one of most classes, which holds most people."""
    if settings.subset or cohort.target or cohort.event or not settings.subsets:
        yield settings
        return
    widest = max(settings.subsets, key=lambda name: len(find_subset(name).classes))
    for name in dict.fromkeys([settings.subsets[0], widest]):
        yield settings.model_copy(update={"subset": name})
