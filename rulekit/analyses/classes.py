"""Precision and recall for each class, which an average over the classes can hide."""

from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.measures import Measures
from rulekit.models.registry import find_model
from rulekit.study.fitted import Analysis
from rulekit.study.table import Row, Table


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    test, rows = measures.task, list[Row]()
    for name in analysis.settings.models:
        predictions = shared.predicted(shared.selected_model(analysis, name), test.X, test.classes)
        for label, n in test.class_counts().items():
            actual, predicted = (test.y == label).to_numpy(), predictions == label
            rows.append(
                {
                    "model": find_model(name).title,
                    "class": label,
                    "people": n,
                    "precision": shared.share(test, actual, predicted),
                    "recall": shared.share(test, predicted, actual),
                }
            )
    note = (
        "Precision is the share of those predicted to be in a class who are, and recall the share "
        "of the class who are predicted to be. Brackets hold 95% intervals."
    )
    title = "Precision and recall by class, on the test people"
    return [Table("classes", title, rows, ("precision", "recall"), (note,))]
