"""The subsets and horizons of a whole study, shared among the cores."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from joblib import Parallel, cpu_count, delayed

from rulekit.cohort.cohort import Cohort
from rulekit.cohort.subsets import find_subset
from rulekit.errors import InputError, NotEnoughData
from rulekit.study.one_task import Plan, Question, all_feature_scores, study_task
from rulekit.study.progress import silenced, track
from rulekit.study.results import TaskResult
from rulekit.study.scoring import Score
from rulekit.study.settings import Settings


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
