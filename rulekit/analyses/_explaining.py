"""What the parts that explain a classifier share."""

from collections.abc import Sequence
from typing import Any

from rulekit.explain.agreement import sample_people
from rulekit.explain.attributions import Attributions
from rulekit.explain.shapley import shap_values
from rulekit.study.fitted import Analysis
from rulekit.task.task import Task


def shap_of_sample(analysis: Analysis, model: Any, people: Task, fitted_on: Task) -> Attributions:
    """Return a fitted pipeline's SHAP values for up to ``explained_people`` of ``people``."""
    settings, columns = analysis.settings, list(model.feature_names_in_)
    sample = sample_people(people.X[columns], [], settings.explained_people, settings.seed)
    background = fitted_on.X[columns]
    return shap_values(model, sample, background, seed=settings.seed, n_jobs=analysis.n_jobs)


def selected_model(analysis: Analysis, model: str | None = None) -> Any:
    """Return a classifier on the selected variables, by default the one that is explained."""
    name = model or analysis.settings.explained_model
    return analysis.classifier(name, analysis.selected)


def by_modality(task: Task, variables: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Divide variables among their groups in the codebook."""
    groups = dict.fromkeys(task.codebook[name].group for name in variables)
    return {
        group: tuple(name for name in variables if task.codebook[name].group == group)
        for group in groups
    }
