"""One function for each command of the study. Each stands alone, and returns a frozen result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rulekit import __version__
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.rules.model import RuleModel
from rulekit.rules.registry import DEFAULT_METHODS, method_names
from rulekit.rules.saved import SavedRules, load_rules
from rulekit.study import inputs
from rulekit.study.overview import CohortOverview
from rulekit.study.results import Result, TaskResult
from rulekit.study.run import Job, Plan, study_task, study_tasks, task_settings
from rulekit.study.saved import measure_saved, measure_written, with_saved_question
from rulekit.study.settings import Settings
from rulekit.study.summaries import across_tasks


def select(settings: Settings, cohort: Cohort | None = None) -> Result:
    """Choose the variables that carry information about the outcome, on training people.

    Parameters
    ----------
    settings : Settings
        The study, as `load_settings` gives it.
    cohort : Cohort, optional
        Stands in for the data that the settings name.

    Returns
    -------
    Result
        Its task's ``selection`` has the variables kept, and why each other one was dropped.

    Examples
    --------
    >>> result = rulekit.select(rulekit.load_settings(people=400, jobs=1))
    >>> "MEMORY" in result.tasks[0].selection.selected
    True
    """
    return _single("select", settings, inputs.checked_development(settings, cohort), None, Plan())


def train(settings: Settings, cohort: Cohort | None = None) -> Result:
    """Fit classifiers on all and on selected variables, and score them beside simple baselines.

    Parameters
    ----------
    settings : Settings
    cohort : Cohort, optional
        Stands in for the data that the settings name.

    Returns
    -------
    Result
        Its task's ``scores`` and ``baselines`` are the test people's. Where those hold fewer than
        ``small_sample`` of a class, they come from repeated cross-validation of every step.

    Examples
    --------
    >>> settings = rulekit.load_settings(people=400, models="nb", small_sample=0, jobs=1)
    >>> [(score.model, score.features) for score in rulekit.train(settings).tasks[0].scores]
    [('nb', 'all'), ('nb', 'selected')]
    """
    cohort = inputs.checked_development(settings, cohort)
    return _single("train", settings, cohort, None, Plan(classifiers=True))


def find_rules(settings: Settings, cohort: Cohort | None = None) -> Result:
    """Learn rules, or take those written in the file ``rules``, and measure them on test people.

    Parameters
    ----------
    settings : Settings
    cohort : Cohort, optional
        Stands in for the data that the settings name.

    Returns
    -------
    Result
        Each of its task's ``rules`` has its ``held_out`` evidence. A learned one also has its
        ``stability``, and its ``consistency`` with SHAP and LIME.

    Examples
    --------
    >>> settings = rulekit.load_settings(people=400, methods="car", resamples=2, small_sample=0)
    >>> rule = rulekit.find_rules(settings).tasks[0].rules[0]
    >>> rule.held_out.likelihood_ratio.low > 1
    True
    """
    plan = Plan(methods=method_names(settings.methods or DEFAULT_METHODS), check_rules=True)
    if settings.rules is None:
        return _single("rules", settings, inputs.checked_development(settings, cohort), None, plan)
    written = load_rules(settings.rules)
    if written.model is not None:
        raise InputError(f"{settings.rules} is a fitted model. Measure it with `validate`.")
    cohort = inputs.checked_development(settings, cohort)
    measured = measure_written(written, cohort, None, settings)
    return make_result("rules", settings, cohort, None, [measured])


def validate(
    settings: Settings, cohort: Cohort | None = None, external: Cohort | None = None
) -> Result:
    """Measure classifiers and frozen rules, or the saved file ``rules``, on another cohort.

    Parameters
    ----------
    settings : Settings
    cohort, external : Cohort, optional
        Stand in for the development and the external data that the settings name.

    Returns
    -------
    Result
        Its task's ``validation`` has the external scores, and each rule has a ``verdict``.

    Examples
    --------
    >>> settings = rulekit.load_settings(people=400, models="nb", methods="car", jobs=1)
    >>> "replicated" in {rule.verdict for rule in rulekit.validate(settings).tasks[0].rules}
    True
    """
    plan = Plan(methods=method_names(settings.methods or DEFAULT_METHODS), must_validate=True)
    saved = None if settings.rules is None else load_rules(settings.rules)
    if saved is not None and saved.model is not None:
        return _validate_saved(saved, saved.model, settings, cohort, external)
    if settings.recalibrate:
        raise InputError("`recalibrate` updates a saved card. Name its file with `rules`.")
    cohort = inputs.checked_development(settings, cohort)
    external = inputs.external_cohort(settings, cohort, external)
    if external is None:
        raise inputs.no_external(cohort)
    if saved is None:
        return _single("validate", settings, cohort, external, plan)
    measured = measure_written(saved, cohort, external, settings)
    return make_result("validate", settings, cohort, external, [measured])


def run(settings: Settings, cohort: Cohort | None = None, external: Cohort | None = None) -> Result:
    """Run the whole study: selection, classifiers, rules, cards and validation, for every task.

    Parameters
    ----------
    settings : Settings
    cohort, external : Cohort, optional
        Stand in for the development and the external data that the settings name.

    Returns
    -------
    Result
        One task for each subset and horizon. One that the data cannot answer is in ``skipped``.

    Examples
    --------
    >>> quick = {"people": 400, "models": "nb", "methods": "car", "resamples": 2, "small_sample": 0}
    >>> settings = rulekit.load_settings(subset="nc_ad", horizon=0, external="none", **quick)
    >>> [task.task.title for task in rulekit.run(settings).tasks]
    ['NC v AD']
    """
    methods = method_names(settings.methods or (*DEFAULT_METHODS, "score"))
    cohort = inputs.checked_development(settings, cohort)
    external = inputs.optional_external(settings, cohort, external)
    each = task_settings(settings, cohort)
    plan = Plan(classifiers=True, methods=methods, check_rules=True)
    if "score" in methods:
        plan = replace(plan, cards="all" if len(each) == 1 else "follow-up")
    if len(each) == 1:
        only = study_task(Job.of(cohort, each[0]), external, plan)
        return make_result("run", settings, cohort, external, [only])

    outcomes = study_tasks(cohort, external, each, plan)
    answered = [outcome for outcome in outcomes if isinstance(outcome, TaskResult)]
    skipped = tuple(dict.fromkeys(outcome for outcome in outcomes if isinstance(outcome, str)))
    if not answered:
        raise NotEnoughData(skipped[0])
    return make_result("run", settings, cohort, external, answered, skipped)


def _validate_saved(
    saved: SavedRules,
    model: RuleModel,
    settings: Settings,
    cohort: Cohort | None,
    external: Cohort | None,
) -> Result:
    """Measure on the external cohort or, if none is named, on data that the rules never saw."""
    settings = with_saved_question(settings, saved)
    is_plain = saved.about.get("subset") is None
    external = external or inputs.named_external(settings, settings.target if is_plain else None)
    if external is not None and (cohort or settings.data):
        inputs.check_distinct(inputs.checked_development(settings, cohort), external)
    if external is None:
        cohort = inputs.checked_development(settings, cohort)
        is_new = cohort.digest != saved.about.get("digest") and settings.external is None
        external = cohort if is_new else inputs.external_cohort(settings, cohort, None)
        if external is None:
            raise inputs.no_external(cohort)
    if not saved.about.get("written"):  # a card that was typed in came from no data of ours
        inputs.check_pairing(Path(settings.rules or "").name, saved.synthetic, external)
    if external.digest == saved.about.get("digest"):
        raise InputError(f"These rules were learned on {external.name}. Name another cohort.")
    measured = measure_saved(saved, model, external, settings)
    return make_result("validate", settings, external, external, [measured])


def _single(
    command: str, settings: Settings, cohort: Cohort, external: Cohort | None, plan: Plan
) -> Result:
    measured = study_task(Job.of(cohort, settings), external, plan)
    return make_result(command, settings, cohort, external, [measured])


def make_result(
    command: str,
    settings: Settings,
    cohort: Cohort,
    external: Cohort | None,
    tasks: Sequence[TaskResult],
    skipped: tuple[str, ...] = (),
) -> Result:
    """Return a command's result, stamped with the data, settings, seed and version."""
    data, other = CohortOverview.of(cohort), CohortOverview.of(external) if external else None
    return Result(
        command=command,
        synthetic=cohort.synthetic,
        version=__version__,
        seed=settings.seed,
        settings=settings,
        data=data,
        external_data=other,
        summaries=across_tasks(settings.summaries, tasks, data, other) if command == "run" else (),
        skipped=skipped,
        tasks=tuple(tasks),
    )
