"""Classifiers fitted on training people, and scored on one other group."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from joblib import Parallel, delayed

from rulekit._progress import track
from rulekit._validation import Floats
from rulekit.evaluate.comparison import ClassifierComparison, compare_classifiers
from rulekit.evaluate.measures import Measures, Score
from rulekit.models.registry import uses_cores
from rulekit.study.fitted import Analysis
from rulekit.task.task import Task

WITHOUT_CDR = ("rf", "without_cdr")
"""The model, and the name of the features, that show what is left without the CDR."""


def score_without_cdr(analysis: Analysis, measures: Measures) -> Score | None:
    """Score a forest on every candidate outside the CDR, where the CDR restates the diagnosis."""
    if not (columns := analysis.without_cdr()):
        return None
    forest = analysis.classifier(WITHOUT_CDR[0], columns)
    return measures.score_model(*WITHOUT_CDR, forest, subgroups=False)


def compare(task: Task, probas: Mapping[str, Floats]) -> ClassifierComparison | None:
    """Test the classifiers against each other, if there are several and each row is one person."""
    if len(probas) < 2 or task.weights is not None or task.repeated_people is not None:
        return None
    return compare_classifiers(task.y, probas, task.classes)


def score_classifiers(
    analysis: Analysis, measures: Measures, feature_sets: dict[str, tuple[str, ...]]
) -> tuple[Score, ...]:
    """Fit and score each model on each set. Those on the selected set are also cut by subgroup."""
    pairs = [(features, model) for features in feature_sets for model in analysis.settings.models]

    def scored(features: str, model: str) -> Score:
        columns = feature_sets[features]
        fitted = analysis.classifier(model, columns)
        score = measures.score_model(model, features, fitted, subgroups=features == "selected")
        approximate = getattr(fitted[-1], "approximate_", False)
        return replace(score, tuned=analysis.tuned(model, columns), approximate=approximate)

    def as_fitted() -> Iterator[Score]:
        """Models that can use every core take turns, and the others then run side by side."""
        for features, model in pairs:
            analysis.prepare(model, feature_sets[features])
        yield from (scored(features, model) for features, model in pairs if uses_cores(model))
        yield from Parallel(analysis.n_jobs, require="sharedmem", return_as="generator")(
            delayed(scored)(features, model) for features, model in pairs if not uses_cores(model)
        )

    scores = track(as_fitted(), "Fitting classifiers", len(pairs))
    return tuple(sorted(scores, key=lambda score: pairs.index((score.features, score.model))))
