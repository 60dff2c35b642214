"""Run tasks, each from its people to whichever results a command asks for."""

from dataclasses import dataclass, field, replace
from typing import Literal

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from rulekit._progress import silenced, track
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.evaluate.measures import Measures, Score, measures_for
from rulekit.models.registry import find_model
from rulekit.models.resampling import imbalanced_learn
from rulekit.study.fitted import Analysis, held_out_analysis, make_task, selecting_task
from rulekit.study.optional import run_parts
from rulekit.study.overview import SplitOverview, TaskOverview, task_notes
from rulekit.study.results import TaskResult
from rulekit.study.score.study import card_in_run
from rulekit.study.settings import Settings
from rulekit.study.steps.agreement import cross_check
from rulekit.study.steps.cross_validation import CrossValidation, cross_validate
from rulekit.study.steps.rules import learn_rules, rule_variables
from rulekit.study.steps.scoring import compare, score_classifiers, score_without_cdr
from rulekit.study.steps.selection import Selected
from rulekit.study.steps.validation import replicate, validate_analysis
from rulekit.study.tables.names import cohort_name
from rulekit.task.predictors import absent
from rulekit.task.subsets import find_subset
from rulekit.task.task import Task

_FOLDS = 5  # each trains on as many people as the default split does
_STEADY = 100  # with so many in each class, a third repeat hardly steadies a score
_LARGE = 20_000
_MOST_THREADS = 3


@dataclass(frozen=True)
class Plan:
    """The parts of a study that a command wants. Selection is part of all.

    Attributes:
        check_rules: Measure the rules' stability, and set them against SHAP and LIME.
        must_validate: An external cohort that cannot answer is an error, rather than a note.
        cards: Develop a score card for each task with follow-up, or for "all" that can have one.
        selections: Those made so far in this process, for the tasks that reuse one.
    """

    classifiers: bool = False
    methods: tuple[str, ...] = ()
    check_rules: bool = False
    must_validate: bool = False
    cards: Literal["none", "follow-up", "all"] = "none"
    selections: dict[str, Selected] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Job:
    """All that one task needs from its cohort, and so all that travels to another process.

    Attributes:
        selecting: The task whose selection is to be reused, if any.
        cohort: Many times the size of the rest, so it is kept only for optional parts.
    """

    settings: Settings
    cohort_name: str
    task: Task
    selecting: Task | None
    overview: TaskOverview
    notes: tuple[str, ...]
    cohort: Cohort | None

    @classmethod
    def of(cls, cohort: Cohort, settings: Settings) -> "Job":
        task = make_task(cohort, settings)
        return cls(
            settings,
            cohort_name(cohort),
            task,
            selecting_task(cohort, task, settings),
            TaskOverview.of(task, cohort),
            (*_absent_notes(cohort, settings), *task_notes(task)),
            cohort if settings.parts else None,
        )


def study_task(job: Job, external: Cohort | None, plan: Plan) -> TaskResult:
    task, selecting, settings = job.task, job.selecting, job.settings
    _check_installed(settings, plan)
    with threadpool_limits(1):  # the sums of a threaded BLAS depend on the number of threads
        analysis = held_out_analysis(task, settings, selecting, plan.selections)
        result = TaskResult(
            task=job.overview,
            split=SplitOverview.of(settings.split, task, analysis.train, analysis.test),
            selection=analysis.selection.summary,
            notes=job.notes,
        )
        measures = measures_for(analysis.train, analysis.test, settings.seed)
        if plan.classifiers or plan.methods:
            result = _with_models(result, analysis, measures, plan)
        if external is not None:
            result = _with_validation(result, analysis, measures, external, plan)
        if plan.classifiers and job.cohort is not None:
            result = _with_parts(result, job.cohort, analysis, measures)
        if plan.cards == "all" or (plan.cards == "follow-up" and task.follow_up):
            result = _with_card(result, job, external)
        on_card = result.card.model.variables if result.card else ()
        used = dict.fromkeys([*on_card, *rule_variables(result.methods)]) or analysis.selected
        result = replace(result, task=result.task.describing(task, used))
        return _with_folds(result, analysis, task, plan)


def _check_installed(settings: Settings, plan: Plan) -> None:
    """Refuse a missing extra now, not after a long selection."""
    models = [*settings.models] if plan.classifiers or plan.must_validate else []
    if plan.check_rules:
        models.append(settings.explained_model)
    for name in models:
        find_model(name).build()
    if models and settings.prepare.resampler != "none":
        imbalanced_learn()


def _absent_notes(cohort: Cohort, settings: Settings) -> list[str]:
    lacking = absent(cohort, settings.predictors or ())
    return [f"Not among the variables of {cohort.name}: {', '.join(lacking)}."] if lacking else []


def _with_models(
    result: TaskResult, analysis: Analysis, measures: Measures, plan: Plan
) -> TaskResult:
    if plan.classifiers:
        scores = score_classifiers(analysis, measures, analysis.feature_sets())
        fitted = {m: analysis.classifier(m, analysis.selected) for m in analysis.settings.models}
        probas = {name: measures.predict(model) for name, model in fitted.items()}
        result = replace(result, scores=scores, comparison=compare(analysis.test, probas))
    methods, rules = learn_rules(analysis, plan.methods, measures, resample=plan.check_rules)
    agreement = None
    if plan.check_rules:
        agreement, rules = cross_check(analysis, rules, measures)
    return replace(
        result,
        baselines=measures.baselines,
        without_cdr=score_without_cdr(analysis, measures),
        notes=(*result.notes, *analysis.resampling_notes()),
        methods=methods,
        rules=rules,
        agreement=agreement,
    )


def _with_validation(
    result: TaskResult, analysis: Analysis, measures: Measures, external: Cohort, plan: Plan
) -> TaskResult:
    try:
        validation, elsewhere = validate_analysis(analysis, result.methods, external, measures)
    except NotEnoughData as shortfall:
        if plan.must_validate:
            raise
        return replace(result, notes=(*result.notes, f"Not validated. {shortfall}"))
    return replace(result, validation=validation, rules=replicate(result.rules, elsewhere))


def _with_parts(
    result: TaskResult, cohort: Cohort, analysis: Analysis, measures: Measures
) -> TaskResult:
    exhibits, notes = run_parts(cohort, analysis, measures)
    return replace(
        result,
        exhibits=tuple(exhibit for exhibit in exhibits if not exhibit.private),
        private=tuple(exhibit for exhibit in exhibits if exhibit.private),
        notes=(*result.notes, *notes),
    )


def _with_card(result: TaskResult, job: Job, external: Cohort | None) -> TaskResult:
    task = job.task
    if not (task.is_risk and task.names_ill_class and len(task.classes) == 2):
        return result
    try:
        return replace(result, card=card_in_run(task, job.cohort_name, external, job.settings))
    except NotEnoughData as shortfall:
        return replace(result, notes=(*result.notes, f"No score card. {shortfall}"))


def _with_folds(result: TaskResult, analysis: Analysis, task: Task, plan: Plan) -> TaskResult:
    """Cross-validate if that is asked for, or if the test people are too few to trust."""
    settings = analysis.settings
    is_small = (
        (plan.classifiers or plan.methods)
        and settings.split == "person"  # another split asks about other people, which folds cannot
        and min(analysis.test.class_counts().values()) < settings.small_sample
    )
    if not (settings.cv or is_small):
        return result
    repeats = 2 if min(task.class_counts().values()) >= _STEADY else 3
    classifiers = [*result.scores, *filter(None, [result.without_cdr])]
    folds = cross_validate(
        analysis,
        task,
        [(score.model, score.features) for score in classifiers],
        [method.method for method in result.methods if not method.refused],
        (settings.cv or _FOLDS, settings.repeats or (repeats if is_small else 1)),
    )
    result = replace(result, cross_validation=folds)
    return _headed_by(result, folds) if is_small else result


def _headed_by(result: TaskResult, folds: CrossValidation) -> TaskResult:
    """Put the cross-validated scores in the place of the one split's, which become ``held_out``."""
    pooled = {(score.model, score.features): score for score in (*folds.scores, *folds.baselines)}

    def headline(score: Score) -> Score:
        if (better := pooled.get((score.model, score.features))) is None:
            return score
        return replace(
            better, held_out=score.performance, tuned=score.tuned, approximate=score.approximate
        )

    return replace(
        result,
        headline="cross-validation",
        scores=tuple(map(headline, result.scores)),
        baselines=tuple(map(headline, result.baselines)),
        without_cdr=result.without_cdr and headline(result.without_cdr),
        comparison=folds.comparison,
        methods=tuple(
            replace(method, score=method.score and headline(method.score))
            for method in result.methods
        ),
    )


def task_settings(settings: Settings, cohort: Cohort) -> list[Settings]:
    """Return the settings once for each task, with its subset and horizon filled in."""
    if cohort.target or cohort.event:
        return [settings]
    given = settings.horizon
    pairs: list[tuple[str, float | None]] = []
    for name in [settings.subset] if settings.subset else settings.subsets:
        if not find_subset(name).is_progression:
            pairs += [(name, years) for years in (settings.horizons if given is None else [given])]
        elif given != 0 or settings.subset:
            pairs.append((name, given))
    if not pairs:
        raise InputError("There is no task to run. Name some in `subsets` and `horizons`.")
    return [settings.model_copy(update={"subset": name, "horizon": years}) for name, years in pairs]


def study_tasks(
    cohort: Cohort, external: Cohort | None, each: list[Settings], plan: Plan
) -> list[TaskResult | str]:
    """Return each task's result, or why the data cannot answer it. The longest start first."""
    cores = each[0].jobs or cpu_count()
    workers = min(cores, len(each))
    is_large = len(cohort.people) >= _LARGE
    order = sorted(range(len(each)), key=lambda place: _effort(each[place], is_large), reverse=True)
    queue = [each[place].model_copy(update={"jobs": cores // workers}) for place in order]
    # Large tasks run mostly in compiled code, so a few can share one process and its memory.
    prefer = "threads" if is_large and workers <= _MOST_THREADS else None
    # Without max_nbytes=None, joblib would write participants' rows to a temporary folder.
    parallel = Parallel(
        workers, prefer=prefer, return_as="generator", pre_dispatch=workers, max_nbytes=None
    )
    with threadpool_limits(1):  # or the first thread to finish would lift the others' limit
        working = parallel(
            delayed(_answered)(_asked(cohort, settings), external, plan) for settings in queue
        )
        done = list(track(working, "Studying each subset and horizon", len(queue)))
    return [done[order.index(place)] for place in range(len(order))]


def _effort(settings: Settings, is_large: bool) -> tuple[bool, float]:
    """In a large cohort baseline tasks take longest; in a small one, those that need folds.

    A card's task is long in both, and needs little memory, so it runs beside the largest.
    """
    subset = find_subset(str(settings.subset))
    if subset.is_progression:
        return True, 2.5
    return bool(settings.horizon) != is_large, len(subset.classes)


def _asked(cohort: Cohort, settings: Settings) -> Job | str:
    try:
        return Job.of(cohort, settings)
    except NotEnoughData as shortfall:
        return str(shortfall)


def _answered(job: Job | str, external: Cohort | None, plan: Plan) -> TaskResult | str:
    if isinstance(job, str):
        return job
    try:
        with silenced():
            return study_task(job, external, plan)
    except NotEnoughData as shortfall:
        return str(shortfall)
