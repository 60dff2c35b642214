"""What the parts share: rows of scores above the baselines', and the people and model explained."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulekit._validation import Floats
from rulekit.evaluate.baselines import BASELINE_TITLES, baseline_predictions
from rulekit.evaluate.measures import Measures, measures_with
from rulekit.evaluate.metrics import Performance, measure
from rulekit.explain.agreement import sample_people
from rulekit.explain.attributions import Attributions
from rulekit.explain.shapley import shap_values
from rulekit.rules.wording import variable_named
from rulekit.study.fitted import Analysis
from rulekit.study.fitting import Choice
from rulekit.study.table import Cell
from rulekit.task.task import Task

Row = dict[str, Cell]
SHARES = ("accuracy", "balanced accuracy")
_FIGURES = {"AUC": "auc", "accuracy": "accuracy", "balanced accuracy": "balanced_accuracy"}


def on_folds(analysis: Analysis, choice: Choice) -> Row:
    """Return a choice's mean scores over the folds of the training people."""
    return _means(analysis, [fold.predict(choice) for fold in analysis.trainer.folds])


def fold_baselines(analysis: Analysis) -> dict[str, Row]:
    by_fold = [_known_baselines(fold.train, fold.held_out) for fold in analysis.trainer.folds]
    return {
        _baseline(name): _means(analysis, [fold[name] for fold in by_fold])
        for name in by_fold[0]
        if all(name in fold for fold in by_fold)
    }


def folds_note(analysis: Analysis) -> str:
    return (
        f"Means over {len(analysis.trainer.folds)} folds of the training people. The test people "
        "play no part. A gap in AUC smaller than its SD between folds says little."
    )


def on_test(performance: Performance) -> Row:
    """Return the main scores with their intervals."""
    return {heading: performance.estimate(name) for heading, name in _FIGURES.items()}


def held_out_baselines(measures: Measures) -> dict[str, Row]:
    return {_baseline(score.model): on_test(score.performance) for score in measures.baselines}


def with_baselines(rows: Sequence[Row], baselines: dict[str, Row]) -> tuple[Row, ...]:
    """Append a row for each baseline, named in the first column and blank where it has nothing."""
    first, *others = rows[0]
    below = [
        {first: name} | {column: scores.get(column, "") for column in others}
        for name, scores in baselines.items()
    ]
    return (*rows, *below)


def in_use(title: str, is_used: bool) -> str:
    return f"{title} (in use)" if is_used else title


def _known_baselines(train: Task, held_out: Task) -> dict[str, Floats]:
    known = measures_with(held_out).known
    return {name: known(proba) for name, proba in baseline_predictions(train, held_out).items()}


def _baseline(name: str) -> str:
    return f"Baseline: {BASELINE_TITLES[name]}"


def _means(analysis: Analysis, predictions: Sequence[Floats]) -> Row:
    sides = [fold.held_out for fold in analysis.trainer.folds]
    measured = [
        measure(side.y, proba, side.classes, weights=side.weights)
        for side, proba in zip(sides, predictions, strict=True)
    ]

    def over_folds(name: str, summary: Callable[[list[float]], float] = np.mean) -> float:
        return float(summary([getattr(performance, name) for performance in measured]))

    return {
        "AUC": over_folds("auc"),
        "SD of AUC": over_folds("auc", lambda values: float(np.std(values, ddof=1))),
        **{heading: over_folds(_FIGURES[heading]) for heading in SHARES},
        "Brier": over_folds("brier"),
    }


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


def model_and_people(analysis: Analysis, model: str) -> tuple[Any, pd.DataFrame]:
    """Return a classifier on the selected variables, and at most ``explained_people`` test rows."""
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
