"""How the explained model came to be wrong about a few test people. Private."""

import numpy as np
import pandas as pd

from rulekit._validation import Floats
from rulekit.analyses._explaining import selected_model
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.explain.shapley import shap_values
from rulekit.models.registry import find_model
from rulekit.rules.wording import answer_text
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.steps.scoring import Scorer
from rulekit.study.table import Exhibit
from rulekit.task.task import Task

_MOST_PEOPLE = 4


def exhibits(cohort: Cohort, analysis: Analysis, scorer: Scorer) -> list[Exhibit]:
    test, model = scorer.task, selected_model(analysis)
    mistakes = _worst_mistakes(test, probabilities(model, test))
    if mistakes.empty:
        raise NotEnoughData("No test person was misclassified.")
    columns = list(model.feature_names_in_)
    people = test.X.iloc[mistakes.index][columns]
    shap = shap_values(model, people, analysis.train.X[columns], seed=analysis.settings.seed)
    rows = tuple(
        {
            "person": str(person),
            "outcome": outcome,
            "called": called,
            "variable": test.codebook[name].label,
            "answer": answer_text(test.codebook[name], people[name].iloc[row]),
            "contribution": float(push),
            "base": float(shap.base[row, shap.place_of(called)]),
            "scale": shap.scale,
        }
        for row, (person, outcome, called, _) in enumerate(mistakes.itertuples(index=False))
        for name, push in _largest_first(shap.to_frame(called).iloc[row]).items()
    )
    notes = (
        f"SHAP values toward the class that was called ({shap.scale}), for the "
        f"{find_model(analysis.settings.explained_model).title}. With the base they add up to its "
        "output. These are its most confident mistakes, each of another kind: not typical ones.",
    )
    return [Exhibit("waterfalls", "Misclassified test people", rows, notes=notes, private=True)]


def _largest_first(pushes: pd.Series) -> pd.Series:
    return pushes.sort_values(key=abs, ascending=False)


def _worst_mistakes(test: Task, proba: Floats) -> pd.DataFrame:
    """Return the most confident mistake for each outcome and call, indexed by row number."""
    calls = pd.DataFrame(
        {
            "person": test.y.index,
            "outcome": test.y.to_numpy(),
            "called": np.array(test.classes)[proba.argmax(axis=1)],
            "confidence": proba.max(axis=1),
        }
    )
    wrong = calls[calls["outcome"] != calls["called"]]
    ranked = wrong.sort_values("confidence", ascending=False, kind="stable")
    return (
        ranked.drop_duplicates("person").drop_duplicates(["outcome", "called"]).head(_MOST_PEOPLE)
    )
