"""What tree forecasts lean on: built-in importance against SHAP, and how steadily."""

import numpy as np
import pandas as pd

from rulekit._progress import track
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.explain.agreement import sample_people
from rulekit.explain.shapley import shap_values
from rulekit.forecasting.models import Forecaster, Learner
from rulekit.forecasting.scores import model_title
from rulekit.study.fitted import Analysis
from rulekit.study.steps.scoring import Scorer
from rulekit.study.table import Cell, Exhibit

_TREES = ("xgb", "rf", "gb", "tree")
_BUILT_IN, _SHAP = "gain", "SHAP"


def exhibits(cohort: Cohort, analysis: Analysis, scorer: Scorer) -> list[Exhibit]:
    settings = analysis.settings
    if not (models := [model for model in settings.models if model in _TREES]):
        raise NotEnoughData("Only trees have a built-in importance. Add rf or xgb to --model.")
    learner, test = Learner.held_out(cohort, settings)
    rng = np.random.default_rng(settings.seed)
    explained = sample_people(test.rows, [], settings.explained_people, settings.seed)
    refits: dict[str, list[pd.DataFrame]] = {model: [] for model in models}
    for _ in track(range(settings.resamples), "Refitting on halves", settings.resamples):
        people = learner.people[np.sort(rng.permutation(len(learner.people))[::2])]
        half = Learner(learner.question, people)
        for model in models:
            refits[model].append(importances(half.fit(model), explained, analysis.n_jobs))
    return [_exhibit(analysis, name, learner.fit(name), explained, refits[name]) for name in models]


def importances(fitted: Forecaster, pairs: pd.DataFrame, n_jobs: int) -> pd.DataFrame:
    """Return each feature's share of the trees' gain, and of the mean absolute SHAP value."""
    pipeline = fitted.pipeline
    gains = pd.Series(pipeline[-1].feature_importances_).groupby(pipeline["encode"].sources_).sum()
    shap = shap_values(pipeline, fitted.table(pairs), fitted.X, n_jobs=n_jobs).importance()
    both = pd.DataFrame({_BUILT_IN: gains, _SHAP: pd.Series(shap)}).fillna(0).sort_index()
    return (both / both.sum()).fillna(0)


def in_top(found: pd.DataFrame, top: int) -> pd.DataFrame:
    """Return where a feature is among the ``top`` of a column. One that is never used is not."""
    return (found.rank(ascending=False, method="min") <= top) & (found > 0)


def _exhibit(
    analysis: Analysis,
    model: str,
    fitted: Forecaster,
    pairs: pd.DataFrame,
    refits: list[pd.DataFrame],
) -> Exhibit:
    top, found = analysis.settings.forecast.top, importances(fitted, pairs, analysis.n_jobs)
    chosen, ranks = in_top(found, top), found.rank(ascending=False, method="min")
    counts = pd.concat(in_top(refit, top) for refit in refits).groupby(level=0).sum()
    recurs = counts.reindex(found.index, fill_value=0) / len(refits)
    codebook = fitted.question.history.codebook(fitted.names, fitted.summarised)
    rows: list[dict[str, Cell]] = []
    for name in found[chosen.any(axis=1)].sort_values(_SHAP, ascending=False, kind="stable").index:
        rows.append({"feature": codebook[name].label, "modality": codebook[name].group})
        for by in (_SHAP, _BUILT_IN):
            rows[-1][by] = float(found.at[name, by])
            rows[-1][f"{by} rank"] = int(ranks.at[name, by])
            rows[-1][f"{by} top {top}"] = float(recurs.at[name, by])
    notes = (
        f"Of {len(found):,} features, {chosen.all(axis=1).sum()} are in the top {top} by both "
        f"measures. Each is a share: of the trees' own total gain, or of mean |SHAP| over "
        f"{len(pairs):,} pairs of test visits and all classes.",
        f"Top {top}: the share of {len(refits)} refits, each on half the training people, in "
        "which the feature ranked that high.",
    )
    shares = (*found, *(f"{by} top {top}" for by in found))
    title = f"{model_title(model)} forecasts: built-in importance against SHAP"
    return Exhibit(f"forecast_importance_{model}", title, tuple(rows), shares, notes)
