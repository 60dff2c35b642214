"""What the parts that compare choices share: rows of scores, with the baselines' rows below."""

from collections.abc import Callable, Sequence

import numpy as np

from rulekit._validation import Floats
from rulekit.evaluate.baselines import BASELINE_TITLES, baseline_predictions
from rulekit.evaluate.metrics import Performance, measure
from rulekit.study.fitted import Analysis
from rulekit.study.fitting import Choice
from rulekit.study.steps.scoring import Scorer
from rulekit.study.table import Cell

Row = dict[str, Cell]
SHARES = ("accuracy", "balanced accuracy")
_FIGURES = {"AUC": "auc", "accuracy": "accuracy", "balanced accuracy": "balanced_accuracy"}


def on_folds(analysis: Analysis, choice: Choice) -> Row:
    """Return a choice's mean scores over the folds of the training people."""
    return _means(analysis, [fold.predict(choice) for fold in analysis.trainer.folds])


def fold_baselines(analysis: Analysis) -> dict[str, Row]:
    by_fold = [baseline_predictions(fold.train, fold.held_out) for fold in analysis.trainer.folds]
    return {
        _baseline(name): _means(analysis, [found[name] for found in by_fold])
        for name in by_fold[0]
        if all(name in found for found in by_fold)
    }


def folds_note(analysis: Analysis) -> str:
    return (
        f"Means over {len(analysis.trainer.folds)} folds of the training people. The test people "
        "play no part. A gap in AUC smaller than its SD between folds says little."
    )


def on_test(performance: Performance) -> Row:
    """Return the main scores with their intervals."""
    return {heading: performance.estimate(name) for heading, name in _FIGURES.items()}


def held_out_baselines(scorer: Scorer) -> dict[str, Row]:
    return {_baseline(score.model): on_test(score.performance) for score in scorer.baselines}


def with_baselines(rows: Sequence[Row], baselines: dict[str, Row]) -> tuple[Row, ...]:
    """Append a row for each baseline, named in the first column and blank where it has nothing."""
    first, *others = rows[0]
    below = [
        {first: name} | {column: scores.get(column, _blank(rows, column)) for column in others}
        for name, scores in baselines.items()
    ]
    return (*rows, *below)


def in_use(title: str, is_used: bool) -> str:
    return f"{title} (in use)" if is_used else title


def _blank(rows: Sequence[Row], column: str) -> Cell:
    return "" if isinstance(rows[0][column], str) else None


def _baseline(name: str) -> str:
    return f"Baseline: {BASELINE_TITLES[name]}"


def _means(analysis: Analysis, predictions: Sequence[Floats]) -> Row:
    sides = [fold.held_out for fold in analysis.trainer.folds]
    found = [
        measure(side.y, proba, side.classes, weights=side.weights)
        for side, proba in zip(sides, predictions, strict=True)
    ]

    def over_folds(name: str, summary: Callable[[list[float]], float] = np.mean) -> float:
        return float(summary([getattr(performance, name) for performance in found]))

    return {
        "AUC": over_folds("auc"),
        "SD of AUC": over_folds("auc", lambda values: float(np.std(values, ddof=1))),
        **{heading: over_folds(_FIGURES[heading]) for heading in SHARES},
        "Brier": over_folds("brier"),
    }
