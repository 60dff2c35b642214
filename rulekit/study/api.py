"""One function for each command of the study. Each stands alone, and returns a frozen result."""

from collections.abc import Sequence
from pathlib import Path

from rulekit import __version__
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.rules.model import RuleModel
from rulekit.rules.registry import DEFAULT_METHODS, method_names
from rulekit.rules.saved import SavedRules, load_rules
from rulekit.study import inputs
from rulekit.study.config import NO_EXTERNAL
from rulekit.study.overview import CohortOverview
from rulekit.study.results import Result, TaskResult
from rulekit.study.run import Plan, Question, study_task, study_tasks, task_settings
from rulekit.study.saved import measure_saved, measure_written, with_saved_question
from rulekit.study.settings import Settings
from rulekit.study.summaries import summarise


def select(settings: Settings, cohort: Cohort | None = None) -> Result:
    """Return the features kept, and why each other one was dropped.

    Here and below, a ``cohort`` that is given stands in for the one that the settings name.
    """
    return _single("select", settings, inputs.checked_development(settings, cohort), None, Plan())


def train(settings: Settings, cohort: Cohort | None = None) -> Result:
    """Return each classifier's scores on all and on selected features, beside the baselines."""
    return _single(
        "train",
        settings,
        inputs.checked_development(settings, cohort),
        None,
        Plan(classifiers=True),
    )


def find_rules(settings: Settings, cohort: Cohort | None = None) -> Result:
    """Return rules with their held-out evidence, stability and agreement with SHAP and LIME."""
    plan = Plan(methods=method_names(settings.methods or DEFAULT_METHODS), check_rules=True)
    if settings.rules is None:
        return _single("rules", settings, inputs.checked_development(settings, cohort), None, plan)
    written = load_rules(settings.rules)
    if written.model is not None:
        raise InputError(f"{settings.rules} is a fitted model. Measure it with `validate`.")
    cohort = inputs.checked_development(settings, cohort)
    found = measure_written(written, cohort, None, settings)
    return make_result("rules", settings, cohort, None, [found])


def validate(
    settings: Settings, cohort: Cohort | None = None, external: Cohort | None = None
) -> Result:
    """Return classifiers and frozen rules measured on the external cohort, with verdicts."""
    plan = Plan(methods=method_names(settings.methods or DEFAULT_METHODS), must_validate=True)
    saved = None if settings.rules is None else load_rules(settings.rules)
    if saved is not None and saved.model is not None:
        return _validate_saved(saved, saved.model, settings, cohort, external)
    cohort = inputs.checked_development(settings, cohort)
    external = inputs.external_cohort(settings, cohort, external)
    if external is None:
        raise inputs.no_external(cohort)
    if saved is None:
        return _single("validate", settings, cohort, external, plan)
    found = measure_written(saved, cohort, external, settings)
    return make_result("validate", settings, cohort, external, [found])


def run(settings: Settings, cohort: Cohort | None = None, external: Cohort | None = None) -> Result:
    """Return the whole study. A task that the data cannot answer is skipped, with the reason."""
    plan = Plan(
        True, method_names(settings.methods or (*DEFAULT_METHODS, "score")), check_rules=True
    )
    cohort = inputs.checked_development(settings, cohort)
    external = inputs.external_cohort(settings, cohort, external)
    if external is None and settings.external not in {None, NO_EXTERNAL}:
        raise inputs.no_external(cohort)
    each = task_settings(settings, cohort)
    if len(each) == 1:
        only = study_task(Question.of(cohort, each[0]), external, plan)
        return make_result("run", settings, cohort, external, [only])

    outcomes = study_tasks(cohort, external, each, plan)
    found = [outcome for outcome in outcomes if isinstance(outcome, TaskResult)]
    skipped = tuple(dict.fromkeys(outcome for outcome in outcomes if isinstance(outcome, str)))
    if not found:
        raise NotEnoughData(skipped[0])
    return make_result("run", settings, cohort, external, found, skipped)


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
    inputs.check_pairing(Path(settings.rules or "").name, saved.synthetic, external)
    if external.digest == saved.about.get("digest"):
        raise InputError(f"These rules were learned on {external.name}. Name another cohort.")
    found = measure_saved(saved, model, external, settings)
    return make_result("validate", settings, external, external, [found])


def _single(
    command: str, settings: Settings, cohort: Cohort, external: Cohort | None, plan: Plan
) -> Result:
    found = study_task(Question.of(cohort, settings), external, plan)
    return make_result(command, settings, cohort, external, [found])


def make_result(
    command: str,
    settings: Settings,
    cohort: Cohort,
    external: Cohort | None,
    found: Sequence[TaskResult],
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
        summaries=summarise(settings.summaries, found, data, other) if command == "run" else (),
        skipped=skipped,
        tasks=tuple(found),
    )
