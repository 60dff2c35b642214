"""What cohorts and models are called in sentences and in tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rulekit.evaluate.baselines import BASELINE_TITLES
from rulekit.models.registry import MODELS
from rulekit.rules.registry import METHODS, WRITTEN

if TYPE_CHECKING:
    from rulekit.cohort.cohort import Cohort
    from rulekit.evaluate.measures import Score
    from rulekit.study.overview import CohortOverview, TaskOverview
    from rulekit.study.results import Result, TaskResult

_NAMES = {
    "card": "score card",
    "svm": "SVM",
    "shap": "SHAP",
    "lime": "LIME",
    WRITTEN: "rules written by hand",
}
_NOUNS = ("forest", "machine", "tree", "network")
_PHRASES = {
    "majority": "the commonest class",
    "card": "the score card",
    "car": "the association rules",
    "score": "the point score",
}


def cohort_name(cohort: Cohort | CohortOverview) -> str:
    return f"synthetic {cohort.name}" if cohort.synthetic else cohort.name


def home_name(result: Result, answer: TaskResult) -> str:
    """Name the cohort that the rules came from. That of a saved model was not read."""
    is_read = answer.split is not None or result.command == "score"
    return cohort_name(result.data) if is_read else "the development cohort"


def unit(task: TaskOverview) -> str:
    """Return what a task's figures count: "rows" where some people have several."""
    rows = sum(task.characteristics.n_by_class)
    return "rows" if not task.weighted and rows > task.flow[-1].remaining else "people"


def measured_people(score: Score, task: TaskOverview, kind: str = "") -> str:
    """Count those behind a model's figures, who with follow-up are fewer than those at risk."""
    known = "of known outcome" if task.weighted else ""
    return " ".join(filter(None, (f"{score.performance.n:,}", kind, unit(task), known)))


def model_name(model: str) -> str:
    """Return a short name, for a table or a legend."""
    if model in METHODS:
        return METHODS[model].title
    titles = {name: each.title for name, each in MODELS.items()} | BASELINE_TITLES
    name = (titles | _NAMES).get(model, model)
    return name[0].upper() + name[1:]


def model_phrase(model: str) -> str:
    """Return a name that can stand inside a sentence."""
    if model in MODELS:
        title = MODELS[model].title
        return f"the {title}" if title.endswith(_NOUNS) else title
    return _PHRASES.get(model) or BASELINE_TITLES.get(model) or model_name(model)
