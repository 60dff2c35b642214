"""How the explained model came to be wrong about a few test people. Private."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rulekit._validation import Floats
from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.explain.sentences import answers
from rulekit.explain.shapley import shap_values
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.table import Row, Table
from rulekit.task.task import Task

_MOST_PEOPLE = 4


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    test, model = measures.task, shared.selected_model(analysis)
    mistakes = _worst_mistakes(test, probabilities(model, test))
    if mistakes.empty:
        raise NotEnoughData("No test person was misclassified.")
    rows = [
        step
        for row, _, outcome, predicted, _ in mistakes.itertuples()
        for step in _steps(analysis, test.X.iloc[[row]], outcome, predicted)
    ]
    note = (
        "SHAP values toward the predicted class and, of three or more, toward the true one too, "
        f"for the {shared.explained_title(analysis)}. With the base they add up "
        "to its output. These are its most confident mistakes, each of another kind."
    )
    return [Table("waterfalls", "Misclassified test people", rows, notes=(note,), private=True)]


def shap_explanations(table: Table) -> dict[str, Any]:
    """Return a ``shap.Explanation`` by title for each figure of "waterfalls" or "beeswarm"."""
    import shap

    figures = {}
    for title, rows in table.to_frame().groupby("figure", sort=False):
        pushes, names = rows["contribution"].to_numpy(), rows["variable"].tolist()
        if "base" in rows:
            base, worded = rows["base"].iloc[0], rows["answer"].to_numpy(object)
            drawn = shap.Explanation(pushes, base, display_data=worded, feature_names=names)
        else:  # variable by variable, each with the same people
            n = int((rows["variable"] == names[0]).cummin().sum())
            values = rows["value"].to_numpy(float).reshape(-1, n).T
            drawn = shap.Explanation(
                pushes.reshape(-1, n).T, None, values, feature_names=names[::n]
            )
        figures[title] = drawn
    return figures


def _steps(analysis: Analysis, person: pd.DataFrame, outcome: str, predicted: str) -> Iterator[Row]:
    train, model, columns = analysis.train, shared.selected_model(analysis), analysis.selected
    shap = shap_values(model, person[columns], train.X[columns], seed=analysis.settings.seed)
    worded, who = answers(model, person[columns], train.codebook), str(person.index[0])
    for label in (predicted, outcome)[: len(train.classes) - 1]:
        for name in shap.importance(label):
            yield {
                "figure": f"{who}, truly {outcome}, predicted {predicted}: {shap.scale} of {label}",
                "person": who,
                "outcome": outcome,
                "predicted": predicted,
                "toward": label,
                "variable": train.codebook[name].label,
                "answer": worded[name],
                "contribution": float(shap.to_frame(label)[name].item()),
                "base": float(shap.base[0, shap.place_of(label)]),
            }


def _worst_mistakes(test: Task, proba: Floats) -> pd.DataFrame:
    """Return the most confident mistake for each outcome and prediction, indexed by row number."""
    everyone = pd.DataFrame(
        {
            "person": test.y.index,
            "outcome": test.y.to_numpy(),
            "predicted": np.array(test.classes)[proba.argmax(axis=1)],
            "confidence": proba.max(axis=1),
        }
    )
    wrong = everyone[everyone["outcome"] != everyone["predicted"]]
    ranked = wrong.sort_values("confidence", ascending=False, kind="stable")
    kinds = ranked.drop_duplicates("person").drop_duplicates(["outcome", "predicted"])
    return kinds.head(_MOST_PEOPLE)
