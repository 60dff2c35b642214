"""Models and frozen rules, measured on a cohort that played no part in fitting them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rulekit.cohort.alignment import aligned
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import tables_to_download
from rulekit.errors import InputError, NotEnoughData
from rulekit.evaluate.calibration import shift_prevalence
from rulekit.evaluate.measures import Measures, Score, measures_for, scored_rows
from rulekit.evaluate.rule_evidence import OVERLAP_CAVEAT, Replication, replication
from rulekit.evaluate.shift import VariableShift, cohort_shift
from rulekit.prepare.filters import sparse_rows
from rulekit.rules.coding import conformed
from rulekit.rules.model import RuleModel
from rulekit.rules.registry import METHODS
from rulekit.rules.spans import Span, spans_of
from rulekit.study.fitted import Analysis, make_task
from rulekit.study.overview import UNKNOWN, TaskOverview, labels_of_all, task_notes, task_shares
from rulekit.study.settings import TaskSettings
from rulekit.study.steps.rules import MeasuredRule, MethodResult, rule_variables
from rulekit.study.steps.scoring import score_classifiers
from rulekit.task.build import index_visits
from rulekit.task.class_order import are_other_stages
from rulekit.task.predictors import BIOMARKERS
from rulekit.task.subsets import TIME_TO_EVENT
from rulekit.task.task import Task
from rulekit.task.variables import completed

_RECODE = "Recode it in an `external_map` file, or leave it out using `without`."


@dataclass(frozen=True)
class Validation:
    """One task in the external cohort.

    Attributes:
        lost: For each set of features, the variables that the external cohort lacks.
        notes: Cautions. The first is about whether the two cohorts are independent.
        scores: The classifiers, refitted on training people without the lost variables.
        rule_scores: The frozen rule models whose variables are all there.
        shift: How the cohorts differ on each variable used.
    """

    task: TaskOverview
    lost: dict[str, tuple[str, ...]]
    notes: tuple[str, ...]
    scores: tuple[Score, ...] = ()
    rule_scores: tuple[Score, ...] = ()
    baselines: tuple[Score, ...] = ()
    shift: tuple[VariableShift, ...] = ()


def validate_analysis(
    analysis: Analysis, methods: Sequence[MethodResult], external: Cohort, internal: Measures
) -> tuple[Validation, Measures]:
    """Return the external scores of everything that ``analysis`` fits, and their measures."""
    train, wanted, settings = analysis.train, analysis.feature_sets(), analysis.settings
    task = same_question(train, external, settings, analysis.selection.summary.candidates)
    shared = {kind: tuple(n for n in names if n in task.X) for kind, names in wanted.items()}
    lost = {kind: tuple(n for n in names if n not in task.X) for kind, names in wanted.items()}
    measures = measures_for(train, task, settings.seed, "external")

    scores = []
    for score in score_classifiers(analysis, measures, {k: v for k, v in shared.items() if v}):
        choice = score.model, shared[score.features]
        model, fitted_shares = analysis.classifier(*choice), analysis.fitted_shares(*choice)
        scores.append(_beside_held_out(score, model, fitted_shares, measures, internal))
    frozen = [m.model for m in methods if m.model and set(m.model.variables) <= set(task.X)]
    rule_scores = {
        rules.method: _frozen_score(rules, train, measures, internal) for rules in frozen
    }
    unmeasured = (
        f"{METHODS[method].title}: too few people in {external.name} would be given a risk."
        for method, score in rule_scores.items()
        if score is None
    )
    overview = TaskOverview.of(task, external).describing(task, rule_variables(methods))
    validation = Validation(
        overview,
        lost,
        (*external_notes(external, task, lost["selected"], shared["selected"]), *unmeasured),
        tuple(scores),
        tuple(filter(None, rule_scores.values())),
        measures.baselines,
        shift_between(train, task),
    )
    return validation, measures


def _frozen_score(
    rules: RuleModel, train: Task, external: Measures, internal: Measures
) -> Score | None:
    if (score := external.score_unless_withheld(rules)) is None:
        return None
    given = external.among(~rules.withheld(external.X))
    return _beside_held_out(score, rules, task_shares(train), given, internal)


def _beside_held_out(
    score: Score, model: Any, fitted_shares: Sequence[float], external: Measures, internal: Measures
) -> Score:
    """Add the model's figures on the test people, and its calibration at the new prevalence."""
    corrected = shift_prevalence(external.predict(model), fitted_shares, task_shares(external.task))
    held_out = internal.performance(internal.known(internal.predict(model)))
    return replace(score, held_out=held_out, recalibrated=external.calibration(corrected))


def shift_between(
    development: Task, external: Task, variables: Sequence[str] | None = None
) -> tuple[VariableShift, ...]:
    """Compare everyone measured in each cohort, by default on the external task's variables."""
    names, classes = list(external.X if variables is None else variables), development.classes
    groups = (*classes, UNKNOWN) if development.follow_up else classes
    ours, theirs = (
        (scored_rows(task)[names], labels_of_all(task)) for task in (development, external)
    )
    return tuple(
        replace(shift, difference_by_class=shift.difference_by_class[: len(classes)])
        for shift in cohort_shift(*ours, *theirs, groups, development.codebook)
    )


def same_question(
    task: Task, external: Cohort, settings: TaskSettings, variables: Collection[str]
) -> Task:
    """Put a task to another cohort, at the task's horizon whatever that cohort's follow-up."""
    if (task.subset == TIME_TO_EVENT.name) != bool(external.event):
        raise InputError(
            "Only one of the two cohorts is a table of times to an event. Learn the model without "
            "`external`, then give its saved file to `validate` as `rules`."
        )
    codebook = {name: task.codebook[name] for name in variables}
    settings = settings.model_copy(update={"horizon": task.horizon})
    spans = spans_of(scored_rows(task), variables)
    if not task.horizon:  # now, so that it is these values whose units are checked
        external = external.with_nearest_measurements()
    return external_task(external, codebook, task.classes, settings, spans)


def external_task(
    external: Cohort,
    variables: Codebook,
    classes: tuple[str, ...],
    settings: TaskSettings,
    spans: Sequence[Span] = (),
) -> Task:
    """Return the same question in the external cohort, on those of ``variables`` that it holds.

    Other units or codes are refused. Values far outside the training ``spans`` are made missing.
    """
    n_notes = len(external.notes)
    external = aligned(external, variables, classes)
    external = conformed(external, variables, spans, remedy=_RECODE, subset=settings.subset)
    changes = tuple(
        f"{note.subject}: {note.count:,} {note.text}." for note in external.notes[n_notes:]
    )
    external = completed(external, harmonise=settings.harmonise, conversions=settings.conversions)
    first = index_visits(external.visits)
    held = [name for name in variables if name in external.codebook and first[name].notna().any()]
    if not held:
        remedy = _download_advice(external, variables) or "Match its columns with `external_map`."
        raise NotEnoughData(
            f"{external.name} holds none of the variables needed, such as "
            f"{', '.join(list(variables)[:5])}. {remedy}"
        )
    positive = (
        classes[-1] if external.target and (first["diagnosis"] == classes[-1]).any() else None
    )
    task = task_on(external, held, settings.model_copy(update={"positive": positive}), variables)
    unknown = [label for label in task.classes if label not in classes]
    # MCI beside NC and AD is another class. Any other label may be one of ours, spelled otherwise.
    if unknown and not (set(classes) <= set(task.classes) and are_other_stages(unknown, classes)):
        raise InputError(
            f"{external.name} has the classes {', '.join(task.classes)}, and the model knows only "
            f"{', '.join(classes)}. Use the same labels in both, and blank those of other classes."
        )
    task = task.with_classes(classes)
    if task.y.empty:
        reason = task.flow[-1].reason.lower()
        raise NotEnoughData(f"Nobody in {external.name} is left for {task.title} ({reason}).")
    task.check_followed(f"people in {external.name}")
    return replace(task, notes=(*changes, *task.notes))


def task_on(
    cohort: Cohort,
    variables: Sequence[str],
    settings: TaskSettings,
    known_levels: Codebook | None = None,
) -> Task:
    """Return the task with exactly these variables. Any may be measured, as none is fitted."""
    cohort = completed(cohort, harmonise=settings.harmonise, conversions=settings.conversions)
    admitted = {name: replace(cohort.codebook[name], role="optional") for name in variables}
    # Asking for a biomarker keeps only those who have it, and must do so in both cohorts.
    asked = [name for name in variables if settings.with_ and admitted[name].group in BIOMARKERS]
    chosen = {"predictors": tuple(variables), "with_": tuple(asked), "without": ()}
    cohort = replace(cohort, codebook={**cohort.codebook, **admitted})
    return make_task(cohort, settings.model_copy(update=chosen), known_levels)


def replicate(rules: Sequence[MeasuredRule], measures: Measures) -> tuple[MeasuredRule, ...]:
    """Return the rules with the external cohort's evidence and verdicts."""
    return tuple(replace(entry, replication=_replication(entry, measures)) for entry in rules)


def _replication(entry: MeasuredRule, measures: Measures) -> Replication:
    rule, task = entry.rule, measures.task
    if absent := [name for name in rule.variables if name not in task.X]:
        return Replication(None, "not measurable", f"It needs {', '.join(absent)}.")
    truth, has_label = rule.truth(task.X), (task.y == rule.label).to_numpy()
    covered, with_label, without = (
        task.y.index[rows].nunique()
        for rows in (truth == 1, (truth >= 0) & has_label, (truth >= 0) & ~has_label)
    )
    return replication(entry.held_out, measures.rule(rule), (covered, with_label, without))


def external_notes(
    external: Cohort, task: Task, lost: Collection[str], used: Sequence[str]
) -> tuple[str, ...]:
    notes = [OVERLAP_CAVEAT, _download_advice(external, lost), *task_notes(task)]
    if used and (sparse := int(sparse_rows(task.X[list(used)]).sum())):
        notes.append(
            f"{sparse:,} people lack over half of the variables used; classifiers impute them."
        )
    return tuple(filter(None, notes))


def _download_advice(external: Cohort, lost: Collection[str]) -> str:
    tables = tables_to_download(lost, external.name)
    needed = "; ".join(f"{table} (for {', '.join(names[:4])})" for table, names in tables.items())
    return f"Download these {external.name} tables too: {needed}." if tables else ""
