"""What tree forecasts lean on: built-in importance against SHAP, and how steadily."""

from contextlib import suppress

import numpy as np
import pandas as pd

from rulekit._progress import track
from rulekit.analyses.importance import class_importance, importances, in_top, leading_rows
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.explain.attributions import Attributions
from rulekit.explain.shapley import shap_values
from rulekit.forecasting.models import Forecaster, Learner
from rulekit.forecasting.scores import model_title
from rulekit.study.fitted import Analysis
from rulekit.study.table import Table

_TREES = ("xgb", "rf", "gb", "tree")


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings = analysis.settings
    if not (models := [model for model in settings.models if model in _TREES]):
        raise NotEnoughData("Only trees have a built-in importance. Add rf or xgb to `models`.")
    learner, test = Learner.held_out(cohort, settings)
    rng, top = np.random.default_rng(settings.seed), settings.forecast.top
    shuffled = np.random.default_rng(settings.seed).permutation(len(test.rows))
    explained = test.rows.iloc[shuffled[: settings.explained_people]]

    def shap_of(fitted: Forecaster) -> Attributions:
        pairs = fitted.table(explained)
        return shap_values(
            fitted.pipeline, pairs, fitted.X, seed=settings.seed, n_jobs=analysis.n_jobs
        )

    refits: dict[str, list[pd.DataFrame]] = {model: [] for model in models}
    for _ in track(range(settings.resamples), "Refitting on halves", settings.resamples):
        people = learner.people[np.sort(rng.permutation(len(learner.people))[::2])]
        with suppress(NotEnoughData):  # a half may lack a class, and the note counts the others
            half = Learner(learner.question, people)
            for model in models:
                fitted = half.fit(model)
                refits[model].append(in_top(importances(fitted.pipeline, shap_of(fitted)), top))
    tables = []
    for model in models:
        shap = shap_of(fitted := learner.fit(model))
        by_class = class_importance(shap, fitted.question.classes, fitted.codebook, top)
        title = f"{model_title(model)} forecasts: mean |SHAP| for each class ({shap.scale})"
        tables.append(_against_gain(model, fitted, shap, refits[model], top))
        tables.append(Table(f"forecast_classes_{model}", title, by_class, ranked=True))
    return tables


def _against_gain(
    model: str, fitted: Forecaster, shap: Attributions, refits: list[pd.DataFrame], top: int
) -> Table:
    shares, rows = importances(fitted.pipeline, shap), []
    for name, row in leading_rows(shares, top).items():
        for by in shares:
            times = [refit[by].get(name, False) for refit in refits]
            row[f"{by} top {top}"] = float(np.mean(times)) if times else None
        variable = fitted.codebook[name]
        rows.append({"feature": variable.label, "modality": variable.group, **row})
    note = (
        f"Of {len(shares):,} features, {in_top(shares, top).all(axis=1).sum()} are in the top "
        f"{top} by both. Each is a share: of the trees' own total gain, or of mean |SHAP| over "
        f"{len(shap.rows):,} pairs of test visits and all classes. Top {top}: the share of "
        f"{len(refits)} refits, each on half the training people, in which it ranked that high."
    )
    percentages = (*shares, *(f"{by} top {top}" for by in shares))
    title = f"{model_title(model)} forecasts: built-in importance against SHAP"
    return Table(f"forecast_importance_{model}", title, rows, percentages, (note,))
