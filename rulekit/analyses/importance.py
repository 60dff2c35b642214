"""What the explained model leans on: SHAP for each class, and the trees' own gain against it."""

from collections.abc import Sequence

import pandas as pd
from sklearn.pipeline import Pipeline

from rulekit._validation import is_nominal
from rulekit.analyses import _shared as shared
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.measures import Measures
from rulekit.explain.attributions import Attributions
from rulekit.models.registry import find_model
from rulekit.study.fitted import Analysis
from rulekit.study.table import Table

GAIN, SHAP = "gain", "SHAP"
_MOST_VARIABLES = 20


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    train, model = analysis.train, shared.selected_model(analysis)
    shap = shared.shap_of_sample(analysis, model, train, train)
    whose, n = f"the {find_model(analysis.settings.explained_model).title}", len(shap.variables)
    note = (
        f"Mean absolute SHAP values ({shap.scale}) over {len(shap.rows):,} training people, for "
        f"the leading {min(_MOST_VARIABLES, n)} of {n} variables."
    )
    rows = class_importance(shap, train.classes, train.codebook, _MOST_VARIABLES)
    tables = [
        Table("importance_classes", f"SHAP for each class, in {whose}", rows, notes=(note,)),
        _beeswarm(shap, train.classes, train.codebook, whose),
    ]
    if hasattr(model[-1], "feature_importances_"):
        tables.append(_against_gain(importances(model, shap), train.codebook, whose))
    return tables


def importances(pipeline: Pipeline, shap: Attributions) -> pd.DataFrame:
    """Return each variable's share of the trees' gain, and of the mean absolute SHAP value."""
    gains = pd.Series(pipeline[-1].feature_importances_).groupby(pipeline["encode"].sources_).sum()
    both = pd.DataFrame({GAIN: gains, SHAP: pd.Series(shap.importance())}).fillna(0).sort_index()
    return (both / both.sum()).fillna(0)


def class_importance(
    shap: Attributions, classes: Sequence[str], codebook: Codebook, top: int
) -> list[shared.Row]:
    """Return the mean absolute SHAP value for each class, of the variables that lead overall."""
    sizes = {label: shap.importance(label) for label in classes}
    return [
        {"variable": codebook[name].label, **{f"on {k}": sizes[k][name] for k in classes}}
        for name in list(shap.importance())[:top]
    ]


def _against_gain(shares: pd.DataFrame, codebook: Codebook, whose: str) -> Table:
    ranks = shares.rank(ascending=False, method="min").astype(int)
    leading = shares[(ranks <= _MOST_VARIABLES).any(axis=1)].sort_values(SHAP, ascending=False)
    rows: list[shared.Row] = [
        {
            "variable": codebook[name].label,
            **{by: float(shares.at[name, by]) for by in (SHAP, GAIN)},
            **{f"{by} rank": int(ranks.at[name, by]) for by in (SHAP, GAIN)},
        }
        for name in leading.index
    ]
    note = (
        "Each is a share of the total: of mean |SHAP| over all classes, or of the trees' own gain, "
        "which in a forest is Gini importance. Gain favours variables with many values."
    )
    return Table(
        "importance", f"Built-in importance against SHAP, in {whose}", rows, (SHAP, GAIN), (note,)
    )


def _beeswarm(shap: Attributions, classes: Sequence[str], codebook: Codebook, whose: str) -> Table:
    """Return a row for each dot. Of two classes, one mirrors the other."""
    values = shap.rows.apply(
        lambda v: v * 1.0 if not is_nominal(v) else pd.Series(None, v.index, float)
    )
    rows: list[shared.Row] = [
        {
            "figure": f"SHAP toward {label} ({shap.scale}), in {whose}",
            "person": str(person),
            "variable": codebook[name].label,
            "value": None if pd.isna(value) else value,
            "contribution": push,
        }
        for label in (classes[1:] if len(classes) == 2 else classes)
        for name in list(shap.importance(label))[:_MOST_VARIABLES]
        for (person, push), value in zip(
            shap.to_frame(label)[name].items(), values[name], strict=True
        )
    ]
    return Table("beeswarm", "Each person's SHAP values", rows, private=True)
