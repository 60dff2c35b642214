"""What the explained model leans on: SHAP for each class, and the trees' own gain against it."""

from collections.abc import Sequence

import pandas as pd
from sklearn.pipeline import Pipeline

from rulekit.analyses import _shared as shared
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.measures import Measures
from rulekit.explain.attributions import Attributions
from rulekit.study.fitted import Analysis
from rulekit.study.table import Row, Table

GAIN, SHAP = "gain", "SHAP"
_MOST_VARIABLES = 20


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    train, model = analysis.train, shared.selected_model(analysis)
    shap = shared.shap_of_sample(analysis, model, train, train)
    whose, n = f"the {shared.explained_title(analysis)}", len(shap.variables)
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
    both = pd.DataFrame({SHAP: pd.Series(shap.importance()), GAIN: gains}).fillna(0).sort_index()
    return (both / both.sum()).fillna(0)


def class_importance(
    shap: Attributions, classes: Sequence[str], codebook: Codebook, top: int
) -> list[Row]:
    """Return the mean absolute SHAP value for each class, of the variables that lead overall."""
    sizes = {label: shap.importance(label) for label in classes}
    return [
        {"variable": codebook[name].label, **{f"on {k}": sizes[k][name] for k in classes}}
        for name in list(shap.importance())[:top]
    ]


def in_top(shares: pd.DataFrame, top: int) -> pd.DataFrame:
    """Return where a variable is among the ``top`` of a column. One that is never used is not."""
    return (shares.rank(ascending=False, method="min") <= top) & (shares > 0)


def leading_rows(shares: pd.DataFrame, top: int) -> dict[str, Row]:
    """Return both shares and both ranks of each variable that is in the ``top`` by either."""
    ranks = shares.rank(ascending=False, method="min").astype(int).add_suffix(" rank")
    leading = shares.join(ranks)[in_top(shares, top).any(axis=1)]
    return leading.sort_values(SHAP, ascending=False, kind="stable").to_dict("index")


def _against_gain(shares: pd.DataFrame, codebook: Codebook, whose: str) -> Table:
    leading = leading_rows(shares, _MOST_VARIABLES)
    rows = [{"variable": codebook[name].label, **row} for name, row in leading.items()]
    note = (
        "Each is a share of the total: of mean |SHAP| over all classes, or of the trees' own gain, "
        "which in a forest is Gini importance. Gain favours variables with many values."
    )
    title = f"Built-in importance against SHAP, in {whose}"
    return Table("importance", title, rows, (SHAP, GAIN), (note,))


def _beeswarm(shap: Attributions, classes: Sequence[str], codebook: Codebook, whose: str) -> Table:
    """Return a row for each dot. Of two classes, one mirrors the other."""
    values = shap.rows.select_dtypes("number").reindex(columns=shap.variables).astype(float)
    rows: list[Row] = [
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
