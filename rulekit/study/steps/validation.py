"""Models and frozen rules, measured on a cohort that played no part in fitting them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from rulekit.cohort.adni.crosswalk import tables_to_download
from rulekit.cohort.alignment import aligned
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.evaluate.calibration import shift_prevalence
from rulekit.evaluate.rule_evidence import OVERLAP_CAVEAT, verdict
from rulekit.evaluate.sample import class_shares
from rulekit.evaluate.shift import VariableShift, cohort_shift
from rulekit.prepare.filters import sparse_rows
from rulekit.rules.rule import Rule
from rulekit.rules.saved_coding import refuse_recoded
from rulekit.study.fitted import Analysis, make_task, probabilities
from rulekit.study.overview import TaskOverview, repeat_notes
from rulekit.study.settings import Settings
from rulekit.study.steps.rules import Finding, MethodResult, evidence
from rulekit.study.steps.scoring import Score, Scorer, score_classifiers
from rulekit.task.build import index_visits
from rulekit.task.task import Task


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
    analysis: Analysis, methods: Sequence[MethodResult], external: Cohort, internal: Scorer
) -> tuple[Validation, Task]:
    """Return the external scores of everything that ``analysis`` fits, and the external task."""
    train, wanted = analysis.train, analysis.feature_sets()
    candidates = {name: train.codebook[name] for name in analysis.selection.summary.candidates}
    task = external_task(external, candidates, train.classes, analysis.settings)
    shared = {kind: tuple(n for n in names if n in task.X) for kind, names in wanted.items()}
    lost = {kind: tuple(n for n in names if n not in task.X) for kind, names in wanted.items()}
    scorer = Scorer.of(analysis, task)
    shares = class_shares(task.y, task.classes, weights=task.weights)

    scores = []
    for score in score_classifiers(analysis, scorer, {k: v for k, v in shared.items() if v}):
        model = analysis.classifier(score.model, shared[score.features])
        fitted = analysis.fitted_shares(score.model, shared[score.features])
        corrected = shift_prevalence(probabilities(model, task), fitted, shares)
        held_out = internal.performance(probabilities(model, analysis.test))
        scores.append(replace(score, held_out=held_out, recalibrated=scorer.calibration(corrected)))

    trained = class_shares(train.y, train.classes, weights=train.weights)
    rule_scores = tuple(
        replace(
            scorer.score(result.method, "selected", probabilities(result.model, task)),
            held_out=result.score.performance,
            recalibrated=scorer.calibration(
                shift_prevalence(probabilities(result.model, task), trained, shares)
            ),
        )
        for result in methods
        if result.model and result.score and set(result.model.variables) <= set(task.X)
    )
    validation = Validation(
        TaskOverview.of(task, external),
        lost,
        external_notes(external, task, lost["selected"], shared["selected"]),
        tuple(scores),
        rule_scores,
        scorer.baselines,
        shift_between(train, task),
    )
    return validation, task


def shift_between(development: Task, external: Task) -> tuple[VariableShift, ...]:
    """Compare the cohorts on the external task's variables."""
    return cohort_shift(
        development.X[list(external.X)],
        development.y,
        external.X,
        external.y,
        development.classes,
        development.codebook,
        described=[variable.name for variable in external.landmarks.values()],
    )


def external_task(
    external: Cohort, variables: Codebook, classes: tuple[str, ...], settings: Settings
) -> Task:
    """Return the same question in the external cohort, on those of ``variables`` that it holds."""
    external = aligned(external, variables, classes)
    first = index_visits(external.visits)
    held = [name for name in variables if name in external.codebook and first[name].notna().any()]
    if not held:
        remedy = _download_advice(external, variables) or "Match its columns with --external-map."
        raise NotEnoughData(
            f"{external.name} holds none of the variables needed, such as "
            f"{', '.join(list(variables)[:5])}. {remedy}"
        )
    refuse_recoded({name: variables[name] for name in held}, external.codebook, external.name)
    task = task_on(external, held, settings.model_copy(update={"positive": None}))
    if not set(classes) & set(task.classes):
        raise InputError(
            f"{external.name} has the classes {', '.join(task.classes)}, not "
            f"{', '.join(classes)}. Say which label means what in a map file."
        )
    task = task.with_classes(classes)
    if task.y.empty:
        reason = task.flow[-1].reason.lower()
        raise NotEnoughData(f"Nobody in {external.name} is left for {task.title} ({reason}).")
    task.check_followed(f"people in {external.name}")
    return task


def task_on(cohort: Cohort, variables: Sequence[str], settings: Settings) -> Task:
    """Return the task with exactly these variables. Any may be measured, as none is fitted."""
    admitted = {name: replace(cohort.codebook[name], role="optional") for name in variables}
    return make_task(
        replace(cohort, codebook={**cohort.codebook, **admitted}),
        settings.model_copy(update={"predictors": tuple(variables), "with_": (), "without": ()}),
    )


def replicate(findings: Sequence[Finding], task: Task, seed: int) -> tuple[Finding, ...]:
    """Return the findings with their external counts and verdicts."""
    judged = []
    for finding in findings:
        rule, absent = finding.rule, [name for name in finding.rule.variables if name not in task.X]
        found = None if absent else evidence(rule, task, seed)
        ruling = verdict(finding.held_out, found, None if absent else _people(rule, task))
        judged.append(
            replace(
                finding,
                external=None if absent else rule.count(task.X, task.y, task.weights),
                external_evidence=found,
                verdict=ruling.name,
                verdict_reason=f"It needs {', '.join(absent)}." if absent else ruling.reason,
            )
        )
    return tuple(judged)


def _people(rule: Rule, task: Task) -> tuple[int, int, int]:
    people, has_label = task.y.index, task.y == rule.label
    return (
        people[rule.covers(task.X)].nunique(),
        people[has_label].nunique(),
        people[~has_label].nunique(),
    )


def external_notes(
    external: Cohort, task: Task, lost: Collection[str], used: Sequence[str]
) -> tuple[str, ...]:
    notes = [OVERLAP_CAVEAT, _download_advice(external, lost), *repeat_notes(task)]
    if used and (sparse := int(sparse_rows(task.X[list(used)]).sum())):
        notes.append(
            f"{sparse:,} people lack over half of the variables used, and are still scored."
        )
    return tuple(filter(None, notes))


def _download_advice(external: Cohort, lost: Collection[str]) -> str:
    tables = tables_to_download(lost) if external.name == "ADNI" else {}
    needed = "; ".join(f"{table} (for {', '.join(names[:4])})" for table, names in tables.items())
    return f"Download these ADNI tables too: {needed}." if tables else ""
