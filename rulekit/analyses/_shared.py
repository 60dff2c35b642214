"""What the parts share: rows of scores above the baselines', and the people and model explained."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.evaluate.baselines import BASELINE_TITLES, baseline_predictions
from rulekit.evaluate.estimate import Estimate, defined, rate
from rulekit.evaluate.measures import Measures, class_probabilities, measures_with
from rulekit.evaluate.metrics import Performance, measure
from rulekit.evaluate.sample import Sample
from rulekit.explain.agreement import sample_people
from rulekit.explain.attributions import Attributions
from rulekit.explain.shapley import shap_values
from rulekit.models.registry import find_model
from rulekit.rules.wording import variable_named
from rulekit.study.fitted import Analysis
from rulekit.study.fitting import Choice
from rulekit.study.table import Row, Table
from rulekit.task.task import Task

_SHARES = ("accuracy", "balanced accuracy", "agreement")
_FIGURES = {"AUC": "auc", "accuracy": "accuracy", "balanced accuracy": "balanced_accuracy"}


def on_folds(analysis: Analysis, choice: Choice) -> Row:
    """Return a choice's mean scores over the folds of the training people."""
    return _means(analysis, [fold.predict(choice) for fold in analysis.trainer.folds])


def on_test(performance: Performance) -> Row:
    return {heading: performance.estimate(name) for heading, name in _FIGURES.items()}


def folds_table(name: str, title: str, rows: list[Row], analysis: Analysis, *notes: str) -> Table:
    """Return rows that were scored on the training folds, above the baselines'."""
    by_fold = [_known_baselines(fold.train, fold.held_out) for fold in analysis.trainer.folds]
    baselines = {
        model: _means(analysis, [fold[model] for fold in by_fold])
        for model in by_fold[0]
        if all(model in fold for fold in by_fold)
    }
    note = (
        f"Means over {len(by_fold)} folds of the training people. The test people play no part."
        + (" A gap in AUC smaller than its SD says little." if "SD of AUC" in rows[0] else "")
    )
    return _above_baselines(name, title, rows, baselines, (*notes, note))


def held_out_table(
    name: str, title: str, rows: list[Row], measures: Measures, *notes: str
) -> Table:
    """Return rows that were scored on the test people, above the baselines'."""
    baselines = {score.model: on_test(score.performance) for score in measures.baselines}
    return _above_baselines(name, f"{title}, on the test people", rows, baselines, notes)


def share(task: Task, flags: NDArray[np.bool_], among: NDArray[np.bool_] | None = None) -> Estimate:
    """Return the share of a task's rows that are flagged, with its weights and repeated people."""
    everyone = Sample.of(len(task.y), task.weights, task.repeated_people)
    return rate(flags, everyone) if among is None else rate(flags[among], everyone.where(among))


def predicted(model: Any, X: pd.DataFrame, classes: tuple[str, ...]) -> NDArray[np.str_]:
    return np.array(classes)[class_probabilities(model, X, classes).argmax(axis=1)]


def in_use(title: str, is_used: bool) -> str:
    return f"{title} (in use)" if is_used else title


def explained_title(analysis: Analysis) -> str:
    return find_model(analysis.settings.explained_model).title


def shap_of_sample(analysis: Analysis, model: Any, people: Task, fitted_on: Task) -> Attributions:
    """Return a fitted pipeline's SHAP values for up to ``explained_people`` of ``people``."""
    settings, columns = analysis.settings, list(model.feature_names_in_)
    sample = sample_people(people.X[columns], [], settings.explained_people, settings.seed)
    background = fitted_on.X[columns]
    return shap_values(model, sample, background, seed=settings.seed, n_jobs=analysis.n_jobs)


def selected_model(analysis: Analysis, model: str | None = None) -> Any:
    """Return a classifier on the selected variables, by default the one that is explained."""
    return analysis.classifier(model or analysis.settings.explained_model, analysis.selected)


def model_and_people(analysis: Analysis, model: str) -> tuple[Any, pd.DataFrame]:
    """Return a classifier on the selected variables, and up to ``explained_people`` tested."""
    columns, settings = analysis.selected, analysis.settings
    people = sample_people(analysis.test.X[columns], [], settings.explained_people, settings.seed)
    return analysis.classifier(model, columns), people.sort_index(kind="stable")


def by_modality(analysis: Analysis, variables: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Divide variables among the settings' ``modalities``, or else their groups in the codebook."""
    codebook, groups = analysis.train.codebook, dict[str, tuple[str, ...]]()
    chosen = {
        member.lower(): modality
        for modality, members in analysis.settings.modalities.items()
        for member in members
    }
    for name in variables:
        group = codebook[name].group
        modality = chosen.get(name.lower(), chosen.get(group, group))
        groups[modality] = (*groups.get(modality, ()), name)
    return groups


def labels_of(analysis: Analysis, names: Sequence[str]) -> str:
    return "; ".join(variable_named(name, analysis.train.codebook).label for name in names)


def _above_baselines(
    name: str, title: str, rows: list[Row], baselines: dict[str, Row], notes: Sequence[str]
) -> Table:
    first, *others = columns = list(rows[0])
    named = ({first: f"Baseline: {BASELINE_TITLES[key]}"} | row for key, row in baselines.items())
    filled = [{column: row.get(column, "") for column in columns} for row in (*rows, *named)]
    return Table(name, title, filled, [column for column in others if column in _SHARES], notes)


def _known_baselines(train: Task, held_out: Task) -> dict[str, Floats]:
    known = measures_with(held_out).known
    return {name: known(proba) for name, proba in baseline_predictions(train, held_out).items()}


def _means(analysis: Analysis, predictions: Sequence[Floats]) -> Row:
    sides = [fold.held_out for fold in analysis.trainer.folds]
    measured = [
        measure(side.y, proba, side.classes, weights=side.weights)
        for side, proba in zip(sides, predictions, strict=True)
    ]
    by_fold = {
        heading: np.array([getattr(fold, name) for fold in measured], dtype=float)
        for heading, name in (_FIGURES | {"Brier": "brier"}).items()
    }
    means = {heading: defined(figures.mean()) for heading, figures in by_fold.items()}
    return {"AUC": means["AUC"], "SD of AUC": float(by_fold["AUC"].std(ddof=1)), **means}
