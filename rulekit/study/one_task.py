"""One subset and horizon, from the task to whichever results a command asks for."""

from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from rulekit.cohort.cohort import Cohort
from rulekit.cohort.predictors import absent
from rulekit.cohort.task import Task
from rulekit.errors import NotEnoughData
from rulekit.models.registry import find_model
from rulekit.models.resampling import imbalanced_learn
from rulekit.study.analysis import Analysis, held_out_analysis, make_task, selecting_task
from rulekit.study.cross_check import cross_check
from rulekit.study.cross_validation import cross_validate
from rulekit.study.findings import learn_rules
from rulekit.study.optional import run_parts
from rulekit.study.overview import SplitOverview, TaskOverview, repeat_notes
from rulekit.study.results import TaskResult
from rulekit.study.scoring import Score, Scorer, score_classifiers
from rulekit.study.settings import Settings
from rulekit.study.validation import replicate, validate_analysis


@dataclass(frozen=True)
class Plan:
    """The parts of a study that a command wants. Selection is part of all.

    Attributes:
        check_rules: Measure the rules' stability, and set them against SHAP and LIME.
        must_validate: An external cohort that cannot answer is an error, rather than a note.
        all_features: Score the classifiers on all features too. If not, ``all_feature_scores`` can.
    """

    classifiers: bool = False
    methods: tuple[str, ...] = ()
    check_rules: bool = False
    must_validate: bool = False
    all_features: bool = True


@dataclass(frozen=True, eq=False)
class Question:
    """All that one task needs from its cohort, and so all that travels to another process.

    Attributes:
        selecting: The task whose selection is to be reused, if any.
        cohort: Many times the size of the rest, so it is kept only for optional parts.
    """

    settings: Settings
    task: Task
    selecting: Task | None
    overview: TaskOverview
    notes: tuple[str, ...]
    cohort: Cohort | None

    @classmethod
    def of(cls, cohort: Cohort, settings: Settings) -> "Question":
        task = make_task(cohort, settings)
        return cls(
            settings,
            task,
            selecting_task(cohort, task, settings),
            TaskOverview.of(task, cohort),
            (*_absent_notes(cohort, settings), *repeat_notes(task)),
            cohort if settings.parts else None,
        )


def study_task(question: Question, external: Cohort | None, plan: Plan) -> TaskResult:
    task, selecting, settings = question.task, question.selecting, question.settings
    _check_installed(settings, plan)
    with threadpool_limits(1):  # the sums of a threaded BLAS depend on the number of threads
        analysis = held_out_analysis(task, settings, selecting)
        result = TaskResult(
            task=question.overview,
            split=SplitOverview.of(settings.split, task, analysis.train, analysis.test),
            selection=analysis.selection.summary,
            notes=question.notes,
        )
        scorer = Scorer.of(analysis, analysis.test)
        if plan.classifiers or plan.methods:
            result = _with_models(result, analysis, scorer, external, plan)
        if plan.classifiers and question.cohort is not None:
            result = _with_parts(result, question.cohort, analysis, scorer)
        if settings.cv:
            models = settings.models if plan.classifiers else ()
            methods = [found.method for found in result.methods if not found.refused]
            folds = cross_validate(task, selecting, settings, settings.cv, models, methods)
            result = replace(result, cross_validation=folds)
        return result


def all_feature_scores(question: Question) -> tuple[Score, ...]:
    """Return the one long part of a task that need not wait for its selection."""
    settings = question.settings
    if settings.selection.method == "none":
        return ()
    unselective = settings.selection.model_copy(update={"method": "none"})
    settings = settings.model_copy(update={"selection": unselective})
    with threadpool_limits(1):
        analysis = held_out_analysis(question.task, settings, question.selecting)
        scorer = Scorer.of(analysis, analysis.test)
        return score_classifiers(analysis, scorer, {"all": tuple(analysis.selected)})


def _check_installed(settings: Settings, plan: Plan) -> None:
    """Refuse a missing extra now, not after a long selection."""
    models = [*settings.models] if plan.classifiers or plan.must_validate else []
    models += [settings.explained_model] * plan.check_rules
    for name in models:
        find_model(name).build()
    if models and settings.prepare.resampler != "none":
        imbalanced_learn()


def _absent_notes(cohort: Cohort, settings: Settings) -> list[str]:
    lacking = absent(cohort, settings.predictors or ())
    return [f"Not among the variables of {cohort.name}: {', '.join(lacking)}."] if lacking else []


def _with_models(
    result: TaskResult, analysis: Analysis, scorer: Scorer, external: Cohort | None, plan: Plan
) -> TaskResult:
    sets = analysis.feature_sets() if plan.all_features else {"selected": tuple(analysis.selected)}
    scores = score_classifiers(analysis, scorer, sets) if plan.classifiers else ()
    methods, findings = learn_rules(analysis, plan.methods, scorer, resample=plan.check_rules)
    agreement = None
    if plan.check_rules:
        agreement, findings = cross_check(analysis, findings, scorer)
    result = replace(
        result,
        scores=scores,
        baselines=scorer.baselines,
        notes=(*result.notes, *analysis.resampling_notes()),
        methods=methods,
        rules=findings,
        agreement=agreement,
    )
    if external is None:
        return result
    try:
        validation, task = validate_analysis(analysis, methods, external, scorer)
    except NotEnoughData as shortfall:
        if plan.must_validate:
            raise
        return replace(result, notes=(*result.notes, f"Not validated. {shortfall}"))
    judged = replicate(findings, task, analysis.settings.seed)
    return replace(result, validation=validation, rules=judged)


def _with_parts(
    result: TaskResult, cohort: Cohort, analysis: Analysis, scorer: Scorer
) -> TaskResult:
    exhibits, notes = run_parts(cohort, analysis, scorer)
    return replace(
        result,
        exhibits=tuple(exhibit for exhibit in exhibits if not exhibit.private),
        private=tuple(exhibit for exhibit in exhibits if exhibit.private),
        notes=(*result.notes, *notes),
    )
