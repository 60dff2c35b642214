"""What the parts that decompose predictions share."""

from typing import Any

import pandas as pd

from rulekit.explain.agreement import sample_people
from rulekit.study.fitted import Analysis

LEADING = ("call", "runner-up")


def model_and_people(analysis: Analysis, model: str) -> tuple[Any, pd.DataFrame]:
    """Return a classifier on the selected variables, and at most ``explained_people`` test rows."""
    columns, settings = analysis.selected, analysis.settings
    people = sample_people(analysis.test.X[columns], [], settings.explained_people, settings.seed)
    return analysis.classifier(model, columns), people.sort_index(kind="stable")


def points(effect: float) -> str:
    return f"{100 * effect:+z.1f}"
