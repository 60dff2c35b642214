"""What tree forecasts lean on: built-in importance against SHAP, and how steadily."""

import numpy as np
import pandas as pd

from rulekit._progress import track
from rulekit.analyses.importance import GAIN, SHAP, class_importance, importances
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.explain.agreement import sample_people
from rulekit.explain.attributions import Attributions
from rulekit.explain.shapley import shap_values
from rulekit.forecasting.models import Forecaster, Learner
from rulekit.forecasting.scores import model_title
from rulekit.study.fitted import Analysis
from rulekit.study.table import Cell, Table

_TREES = ("xgb", "rf", "gb", "tree")


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings = analysis.settings
    if not (models := [model for model in settings.models if model in _TREES]):
        raise NotEnoughData("Only trees have a built-in importance. Add rf or xgb to `models`.")
    learner, test = Learner.held_out(cohort, settings)
    rng = np.random.default_rng(settings.seed)
    explained = sample_people(test.rows, [], settings.explained_people, settings.seed)
    refits: dict[str, list[pd.DataFrame]] = {model: [] for model in models}
    for _ in track(range(settings.resamples), "Refitting on halves", settings.resamples):
        people = learner.people[np.sort(rng.permutation(len(learner.people))[::2])]
        half = Learner(learner.question, people)
        for model in models:
            fitted = half.fit(model)
            shap = _shap(fitted, explained, analysis.n_jobs)
            refits[model].append(importances(fitted.pipeline, shap))
    tables = []
    for name in models:
        fitted = learner.fit(name)
        shap = _shap(fitted, explained, analysis.n_jobs)
        codebook = fitted.question.history.codebook(fitted.names, fitted.summarised)
        by_class = class_importance(shap, fitted.question.classes, codebook, settings.forecast.top)
        title = f"{model_title(name)} forecasts: mean |SHAP| for each class ({shap.scale})"
        tables += [
            _exhibit(analysis, name, fitted, shap, refits[name]),
            Table(f"forecast_classes_{name}", title, by_class, ranked=True),
        ]
    return tables


def _shap(fitted: Forecaster, pairs: pd.DataFrame, n_jobs: int) -> Attributions:
    return shap_values(fitted.pipeline, fitted.table(pairs), fitted.X, n_jobs=n_jobs)


def in_top(shares: pd.DataFrame, top: int) -> pd.DataFrame:
    """Return where a feature is among the ``top`` of a column. One that is never used is not."""
    return (shares.rank(ascending=False, method="min") <= top) & (shares > 0)


def _exhibit(
    analysis: Analysis,
    model: str,
    fitted: Forecaster,
    shap: Attributions,
    refits: list[pd.DataFrame],
) -> Table:
    top, shares = analysis.settings.forecast.top, importances(fitted.pipeline, shap)
    chosen, ranks = in_top(shares, top), shares.rank(ascending=False, method="min")
    counts = pd.concat(in_top(refit, top) for refit in refits).groupby(level=0).sum()
    recurs = counts.reindex(shares.index, fill_value=0) / len(refits)
    codebook = fitted.question.history.codebook(fitted.names, fitted.summarised)
    rows: list[dict[str, Cell]] = []
    for name in shares[chosen.any(axis=1)].sort_values(SHAP, ascending=False, kind="stable").index:
        rows.append({"feature": codebook[name].label, "modality": codebook[name].group})
        for by in (SHAP, GAIN):
            rows[-1][by] = float(shares.at[name, by])
            rows[-1][f"{by} rank"] = int(ranks.at[name, by])
            rows[-1][f"{by} top {top}"] = float(recurs.at[name, by])
    notes = (
        f"Of {len(shares):,} features, {chosen.all(axis=1).sum()} are in the top {top} by both "
        f"measures. Each is a share: of the trees' own total gain, or of mean |SHAP| over "
        f"{len(shap.rows):,} pairs of test visits and all classes.",
        f"Top {top}: the share of {len(refits)} refits, each on half the training people, in "
        "which the feature ranked that high.",
    )
    percentages = (*shares, *(f"{by} top {top}" for by in shares))
    title = f"{model_title(model)} forecasts: built-in importance against SHAP"
    return Table(f"forecast_importance_{model}", title, tuple(rows), percentages, notes)
