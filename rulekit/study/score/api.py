"""The ``score`` command: one task's card, with all the evidence for it."""

from collections.abc import Sequence
from dataclasses import replace

from rulekit.cohort.cohort import Cohort
from rulekit.rules.saved import load_score
from rulekit.study import inputs
from rulekit.study.api import make_result
from rulekit.study.fitted import make_task
from rulekit.study.overview import TaskOverview, task_notes
from rulekit.study.results import Result, TaskResult
from rulekit.study.score.frozen import ComparedCard
from rulekit.study.score.study import CohortTask, study_card
from rulekit.study.score.tiers import tiers
from rulekit.study.settings import Settings
from rulekit.study.steps.validation import Validation, external_notes, shift_between
from rulekit.study.tables.names import cohort_name
from rulekit.task.predictors import biomarkers_asked_for


def score(
    settings: Settings, cohort: Cohort | None = None, external: Cohort | None = None
) -> Result:
    """Develop a score card on everyone, and validate it.

    Parameters
    ----------
    settings : Settings
        The question is ``mci_progression`` unless ``subset``, ``target`` or ``time`` and
        ``event`` name another. See also ``items``, ``keep``, ``compare`` and ``tiers``.
    cohort, external : Cohort, optional
        These stand in for the cohorts that the settings name.

    Returns
    -------
    Result
        ``tasks[0].card`` holds the evidence, and its ``model`` is the `ScoreCard`.

    Examples
    --------
    >>> settings = rulekit.Settings(people=1500, external="none", items=3, keep=["age"], repeats=1)
    >>> card = rulekit.score(settings).tasks[0].card
    >>> card.verdict, card.years, "NACCAGE" in card.model.variables
    ('internal only', (1.0, 3.0, 5.0), True)
    """
    scores = {name: load_score(name) for name in settings.compare}
    cohort = inputs.checked_development(settings, cohort)
    if not (settings.subset or cohort.target or cohort.event):
        settings = settings.model_copy(update={"subset": "mci_progression"})
    external = inputs.optional_external(settings, cohort, external)
    # Keeping only those who have a biomarker would be in vain if the card cannot use it.
    unheld = _unheld(cohort, external, settings.with_) if external and not settings.tiers else {}
    asked = settings.model_copy(
        update={"with_": tuple(n for n in settings.with_ if n not in unheld)}
    )
    task = make_task(cohort, asked)
    asked = asked.model_copy(update={"horizon": task.horizon})
    home = CohortTask(cohort_name(cohort), task)
    away = home.asked_of(external, asked) if external else None
    published = [
        ComparedCard(name, saved, cohort, external, asked) for name, saved in scores.items()
    ]
    card = study_card(home, away, asked, published, tuple(unheld.values()))
    if settings.tiers:
        card = replace(card, tiers=tiers(cohort, task, asked))

    variables, validation = card.model.variables, None
    if external and away:
        validation = Validation(
            TaskOverview.of(away.task, external).describing(away.task, variables),
            {"selected": ()},
            external_notes(external, away.task, (), ()),
            shift=shift_between(task, away.task, variables),
        )
    answer = TaskResult(
        task=TaskOverview.of(task, cohort).describing(task, variables),
        card=card,
        validation=validation,
        notes=task_notes(task),
    )
    return make_result("score", settings, cohort, external, [answer])


def _unheld(cohort: Cohort, external: Cohort, asked: Sequence[str]) -> dict[str, str]:
    """Return a caution for each biomarker that was asked for, and that only one cohort holds."""
    return {
        name: f"`with` asks for {name}, which the card cannot use: not in {cohort_name(external)}."
        for name in asked
        if (groups := biomarkers_asked_for(cohort, [name]))
        and all(external.codebook.keys().isdisjoint(names) for names in groups.values())
    }
