"""What a clinician already knows, as predictions to set beside every model."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from rulekit._validation import Floats
from rulekit.evaluate.sample import class_codes, class_shares
from rulekit.task.task import Task

BASELINE_TITLES = {
    "majority": "majority class",
    "age": "age alone",
    "severity": "CDR sum alone",
    "scale": "severity scale alone",
    "unchanged": "diagnosis unchanged",
}


def baseline_predictions(train: Task, scored: Task) -> dict[str, Floats]:
    """Return (people, classes) for each baseline that both tasks record, fitted on ``train``.

    With follow-up, the people are all who are at risk.
    """
    if scored.follow_up is not None:
        scored = replace(scored, context=scored.follow_up.context)
    shares = np.array(class_shares(train.y, train.classes, weights=train.weights))
    predictions = {"majority": np.tile(shares, (len(scored.context), 1))}
    if all(_is_measured(task, "age") for task in (train, scored)):
        predictions["age"] = _from_one_value(train, scored, "age")
    if all(_is_measured(task, "severity") for task in (train, scored)):
        scale, other = train.landmarks["severity"], scored.landmarks["severity"]
        if scale.name == other.name:  # a curve fitted on one scale means nothing on another
            name = "severity" if scale.group == "cdr" else "scale"
            predictions[name] = _from_one_value(train, scored, "severity")
    if train.horizon:
        predictions["unchanged"] = _unchanged(train, scored, shares)
    return predictions


def _is_measured(task: Task, landmark: str) -> bool:
    values = task.context.get(landmark)
    return values is not None and pd.api.types.is_float_dtype(values) and values.notna().any()


def _from_one_value(train: Task, scored: Task, landmark: str) -> Floats:
    """Fit a logistic curve that may bend, since a weak baseline would flatter the models."""
    known = train.context[landmark]

    def design(values: pd.Series) -> Floats:
        above_least = (values.fillna(known.mean()) - known.min()).clip(lower=0) / (known.std() or 1)
        return np.column_stack([above_least, np.sqrt(above_least)])

    codes = class_codes(train.y, train.classes)
    proba, present = np.zeros((len(scored.context), len(train.classes))), np.unique(codes)
    if len(present) < 2:  # as in a small clinic, where the baselines are fitted on its own people
        return proba + np.isin(range(len(train.classes)), present)
    fitted = LogisticRegression(C=100, max_iter=1000).fit(design(known), codes, train.weights)
    proba[:, present] = fitted.predict_proba(design(scored.context[landmark]))
    return proba


def _unchanged(train: Task, scored: Task, shares: Floats) -> Floats:
    """Predict the first diagnosis or, where that is no class here, what followed it in training."""
    certain = np.eye(len(train.classes))
    if train.follow_up is not None:
        return np.tile(certain[0], (len(scored.context), 1))
    outcomes = pd.DataFrame(certain[class_codes(train.y, train.classes)])
    by_first = outcomes.groupby(train.context["baseline"].to_numpy()).mean()
    for label, row in zip(train.classes, certain, strict=True):
        by_first.loc[label] = row
    return by_first.reindex(scored.context["baseline"]).fillna(dict(enumerate(shares))).to_numpy()
