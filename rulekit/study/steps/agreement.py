"""The rules against SHAP and LIME, on a sample of training people."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rulekit._progress import step
from rulekit.explain.agreement import (
    FeatureAgreement,
    feature_agreement,
    rule_agreement,
    sample_people,
)
from rulekit.explain.binned import VariableSummary, binned_summary
from rulekit.explain.local import lime_values
from rulekit.explain.shapley import shap_values
from rulekit.study.fields import INLINE
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.steps.rules import Finding
from rulekit.study.steps.scoring import Score, Scorer


@dataclass(frozen=True)
class Agreement:
    """Which variables each method picks, and how ``model`` uses them among ``n_people``.

    Attributes:
        common_score: An SVM refitted on the variables that all methods pick, if there are any.
        shap_summary: The push toward the positive class, on ``shap_scale``.
        lime_fit: The median R squared of LIME's local fits.
    """

    picks: FeatureAgreement = field(metadata=INLINE)
    model: str
    n_people: int
    common_score: Score | None
    shap_summary: tuple[VariableSummary, ...]
    shap_scale: str
    lime_importance: dict[str, float]
    lime_fit: float | None


def cross_check(
    analysis: Analysis, findings: Sequence[Finding], scorer: Scorer
) -> tuple[Agreement, tuple[Finding, ...]]:
    """Return the table of picks, and the findings with a verdict on each condition."""
    settings, columns = analysis.settings, analysis.selected
    X, n = analysis.train.X[columns], min(settings.explained_people, len(analysis.train.y))
    y = analysis.train.y
    with step("Explaining with SHAP and LIME"):
        model = analysis.classifier(settings.explained_model, columns)
        people = sample_people(X, [finding.rule for finding in findings], n, settings.seed)
        shap = shap_values(model, people, X, seed=settings.seed, n_jobs=analysis.n_jobs)
        lime = lime_values(model, people, X, seed=settings.seed, n_jobs=analysis.n_jobs)

    checked = []
    for finding in findings:
        by_shap, by_lime = (rule_agreement(finding.rule, found, X, y) for found in (shap, lime))
        finding = replace(finding, shap=by_shap.verdict, shap_conditions=by_shap.conditions)
        checked.append(replace(finding, lime=by_lime.verdict, lime_conditions=by_lime.conditions))

    methods = dict.fromkeys(finding.method for finding in findings)
    rules = {name: [found.rule for found in findings if found.method == name] for name in methods}
    shap, lime = shap.head(n), lime.head(n)  # the others were added for rare rules: not typical
    picks = feature_agreement(rules, shap, lime)
    agreement = Agreement(
        picks,
        settings.explained_model,
        n,
        _refit_svm(analysis, [name for name in columns if name in picks.common], scorer),
        tuple(binned_summary(shap, analysis.train.classes[-1])),
        shap.scale,
        lime.importance(),
        None if lime.fit is None else float(np.median(lime.fit.r2)),
    )
    return agreement, tuple(checked)


def _refit_svm(analysis: Analysis, common: list[str], scorer: Scorer) -> Score | None:
    if not common:
        return None
    return scorer.score(
        "svm", "common", probabilities(analysis.classifier("svm", common), scorer.task)
    )
