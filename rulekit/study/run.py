"""Run tasks, each from its people to whichever results a command asks for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from rulekit._progress import silenced, track
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.models.registry import find_model
from rulekit.models.resampling import imbalanced_learn
from rulekit.study.fitted import Analysis, held_out_analysis, make_task, selecting_task
from rulekit.study.optional import run_parts
from rulekit.study.overview import SplitOverview, TaskOverview, repeat_notes
from rulekit.study.results import TaskResult
from rulekit.study.settings import Settings
from rulekit.study.steps.agreement import cross_check
from rulekit.study.steps.cross_validation import cross_validate
from rulekit.study.steps.rules import learn_rules
from rulekit.study.steps.scoring import Score, Scorer, score_classifiers
from rulekit.study.steps.validation import replicate, validate_analysis
from rulekit.task.predictors import absent
from rulekit.task.subsets import find_subset
from rulekit.task.task import Task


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


def task_settings(settings: Settings, cohort: Cohort) -> list[Settings]:
    """Return the settings once for each task, with its subset and horizon filled in."""
    if cohort.target is not None:
        return [settings]
    given = settings.horizon
    pairs: list[tuple[str, float | None]] = []
    for name in [settings.subset] if settings.subset else settings.subsets:
        if not find_subset(name).is_progression:
            pairs += [(name, years) for years in (settings.horizons if given is None else [given])]
        elif given != 0 or settings.subset:
            pairs.append((name, given))
    if not pairs:
        raise InputError("There is no task to run. Name some in the settings subsets and horizons.")
    return [settings.model_copy(update={"subset": name, "horizon": years}) for name, years in pairs]


def study_tasks(
    cohort: Cohort, external: Cohort | None, each: list[Settings], plan: Plan
) -> list[TaskResult | str]:
    """Return each task's result, or why the data cannot answer it. The longest start first."""
    cores = each[0].jobs or cpu_count()
    workers = min(cores, len(each))
    order = sorted(range(len(each)), key=lambda place: _effort(each[place]), reverse=True)
    queue = [each[place].model_copy(update={"jobs": cores // workers}) for place in order]
    # Without max_nbytes=None, joblib would write participants' rows to a temporary folder.
    parallel = Parallel(workers, return_as="generator", max_nbytes=None)
    working = parallel(_pieces(cohort, external, queue, plan, workers))
    pieces = list(track(working, "Studying each subset and horizon", len(queue) + workers))
    done = pieces[: len(queue)]
    done[-workers:] = map(_joined, done[-workers:], pieces[len(queue) :])
    return [done[order.index(place)] for place in range(len(order))]


def _pieces(
    cohort: Cohort, external: Cohort | None, queue: list[Settings], plan: Plan, n_split: int
) -> Iterator[Any]:
    """Yield a call for each task. The last few leave a piece over, to keep every core busy."""
    for settings in queue[:-n_split]:
        yield delayed(_answered)(study_task, _asked(cohort, settings), external, plan)
    split = [_asked(cohort, settings) for settings in queue[-n_split:]]
    for question in split:
        yield delayed(_answered)(study_task, question, external, replace(plan, all_features=False))
    for question in split:
        yield delayed(_answered)(all_feature_scores, question)


def _joined(found: TaskResult | str, scores: tuple[Score, ...] | str) -> TaskResult | str:
    if isinstance(found, str):
        return found
    return scores if isinstance(scores, str) else replace(found, scores=scores + found.scores)


def _effort(settings: Settings) -> tuple[bool, int]:
    """Baseline tasks have the most people, and three classes take longer than two."""
    subset = find_subset(str(settings.subset))
    return not (settings.horizon or subset.is_progression), len(subset.classes)


def _asked(cohort: Cohort, settings: Settings) -> Question | str:
    try:
        return Question.of(cohort, settings)
    except NotEnoughData as shortfall:
        return str(shortfall)


def _answered(answer: Callable[..., Any], question: Question | str, *others: Any) -> Any:
    if isinstance(question, str):
        return question
    try:
        with silenced():
            return answer(question, *others)
    except NotEnoughData as shortfall:
        return str(shortfall)
