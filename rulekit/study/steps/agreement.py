"""The rules against SHAP and LIME, on a sample of training people."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rulekit._progress import step
from rulekit.evaluate.measures import Measures, Score
from rulekit.explain.agreement import (
    Consistency,
    FeatureAgreement,
    feature_agreement,
    rule_agreement,
    sample_people,
)
from rulekit.explain.attributions import Attributions
from rulekit.explain.binned import BinnedAttributions, binned_summary
from rulekit.explain.local import lime_values
from rulekit.explain.packages import package_lime, package_shap
from rulekit.explain.shapley import shap_values
from rulekit.study.fields import INLINE
from rulekit.study.fitted import Analysis
from rulekit.study.steps.rules import MeasuredRule

_PEOPLE_FOR_PACKAGES = 100


@dataclass(frozen=True)
class Agreement:
    """Which variables each method picks, and how ``model`` uses them among ``n_people``.

    Attributes:
        explainer: "own", or "packages" if shap and lime computed the values.
        common_score: An SVM refitted on the variables that all methods pick, if there are any.
        shap_summary: The push toward the positive class, on ``shap_scale``.
        lime_importance: The mean absolute coefficient of each variable.
        lime_fit: The median R squared of LIME's local fits.
    """

    picks: FeatureAgreement = field(metadata=INLINE)
    model: str
    explainer: str
    n_people: int
    common_score: Score | None
    shap_summary: tuple[BinnedAttributions, ...]
    shap_scale: str
    lime_importance: dict[str, float]
    lime_fit: float | None


def cross_check(
    analysis: Analysis, rules: Sequence[MeasuredRule], measures: Measures
) -> tuple[Agreement, tuple[MeasuredRule, ...]]:
    """Return the table of picks, and the rules with their consistency."""
    settings, columns = analysis.settings, analysis.selected
    X, y = analysis.train.X, analysis.train.y
    n = min(settings.explained_people, y.index.nunique())
    if settings.explainer == "packages" and "explained_people" not in settings.model_fields_set:
        n = min(n, _PEOPLE_FOR_PACKAGES)
    with step("Explaining with SHAP and LIME"):
        people = sample_people(X, [measured.rule for measured in rules], n, settings.seed)
        shap, lime = _attributions(analysis, people[columns], X[columns])

    checked = []
    for measured in rules:
        by_method = (rule_agreement(measured.rule, values, X, y) for values in (shap, lime))
        checked.append(replace(measured, consistency=Consistency.of(*by_method)))
    learned = {m.method: [other.rule for other in rules if other.method == m.method] for m in rules}
    shap, lime = shap.head(n), lime.head(n)  # the others were added for rare rules: not typical
    picks = feature_agreement(learned, shap, lime)
    common = [name for name in columns if name in picks.common]
    agreement = Agreement(
        picks,
        settings.explained_model,
        settings.explainer,
        n,
        _refit_svm(analysis, common, measures) if common else None,
        tuple(binned_summary(shap, analysis.train.classes[-1])),
        shap.scale,
        lime.importance(),
        None if lime.fit is None else float(np.median(lime.fit.r2)),
    )
    return agreement, tuple(checked)


def _attributions(
    analysis: Analysis, people: pd.DataFrame, X: pd.DataFrame
) -> tuple[Attributions, Attributions]:
    settings, seed = analysis.settings, analysis.settings.seed
    model = analysis.classifier(settings.explained_model, list(X))
    if settings.explainer == "packages":
        return package_shap(model, people, X, seed=seed), package_lime(model, people, X, seed=seed)
    return (
        shap_values(model, people, X, seed=seed, n_jobs=analysis.n_jobs),
        lime_values(model, people, X, seed=seed, n_jobs=analysis.n_jobs),
    )


def _refit_svm(analysis: Analysis, common: list[str], measures: Measures) -> Score:
    model = analysis.classifier("svm", common)
    return measures.score_model("svm", "common", model, subgroups=False)
