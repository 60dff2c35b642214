"""A forecast's mAUC and BCA, always beside what the last visit alone would have said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.evaluate.bootstrap import Weighting, bootstrap
from rulekit.evaluate.estimate import Estimate, ratio
from rulekit.evaluate.metrics import challenge_figures
from rulekit.evaluate.sample import Sample, checked_predictions
from rulekit.forecasting.benchmarks import BENCHMARK_TITLES, last_visit
from rulekit.models.registry import MODELS
from rulekit.study.table import Cell, Row, Table

_CHANGES = "changes foreseen"
_KEY = (
    "mAUC and BCA are the TADPOLE challenge's measures. The gain is over the last-visit "
    "benchmark. Changes foreseen: the share of changed diagnoses predicted rightly, less the share "
    "of unchanged ones with a false alarm, among people with the same latest diagnosis. Guessing "
    "scores 0 or less. Brackets hold 95% intervals, by person."
)


@dataclass(frozen=True)
class ForecastScore:
    """One model on ``n`` later visits.

    Attributes:
        mauc_gain: Its mAUC less that of the last-visit benchmark, on the same visits.
        changes_foreseen: Hits among changed diagnoses, less false alarms among unchanged ones.
    """

    model: str
    n: int
    mauc: Estimate
    bca: Estimate
    mauc_gain: Estimate
    changes_foreseen: Estimate

    def cells(self) -> Row:
        return {
            "mAUC": self.mauc,
            "BCA": self.bca,
            "mAUC gain": self.mauc_gain,
            _CHANGES: self.changes_foreseen,
        }


def score_forecast(
    model: str, probabilities: Floats, pairs: pd.DataFrame, classes: Sequence[str], seed: int
) -> ForecastScore:
    """Score (pairs, classes) against the ``outcome`` of ``pairs``, which are indexed by person."""
    codes, probabilities = checked_predictions(pairs["outcome"], probabilities, classes)
    sample, unchanged = Sample.of(len(codes), None, pairs.index), last_visit(pairs, classes)
    latest = pd.Index(classes).get_indexer(pairs["latest"])
    is_benchmark = np.array_equal(probabilities, unchanged)

    def figures(weighting: Weighting) -> dict[str, Floats]:
        own = challenge_figures(weighting, codes, probabilities)
        base = own if is_benchmark else challenge_figures(weighting, codes, unchanged)
        foreseen = _foreseen(weighting, latest, codes, probabilities.argmax(axis=1))
        return own | {"mauc_gain": own["mauc"] - base["mauc"], "changes_foreseen": foreseen}

    return ForecastScore(model, len(codes), **bootstrap(figures, sample, seed))


def _foreseen(
    weighting: Weighting,
    latest: NDArray[np.intp],
    outcome: NDArray[np.intp],
    predicted: NDArray[np.intp],
) -> Floats:
    """Compare within each latest diagnosis, so that "all with MCI will change" earns nothing."""
    group, n_groups = latest.clip(0), latest.max(initial=0) + 1
    changed, stayed = (latest >= 0) & (outcome != latest), outcome == latest
    n_changed, hits, n_stayed, alarms = (
        weighting.totals(group, n_groups, rows)
        for rows in (
            changed,
            changed & (predicted == outcome),
            stayed,
            stayed & (predicted != latest),
        )
    )
    by_chance = n_changed * np.nan_to_num(ratio(alarms, n_stayed))
    return ratio((hits - by_chance).sum(axis=0), n_changed.sum(axis=0))


def score_exhibit(
    name: str, title: str, rows: Sequence[Mapping[str, Cell]], notes: Sequence[str]
) -> Table:
    """Return a table whose rows end in ``ForecastScore.cells``."""
    return Table(name, title, tuple(rows), (_CHANGES,), (_KEY, *notes))


def model_rows(scores: Sequence[ForecastScore]) -> list[Row]:
    return [{"model": model_title(score.model), **score.cells()} for score in scores]


def model_title(model: str) -> str:
    if model in BENCHMARK_TITLES:
        return f"{BENCHMARK_TITLES[model]} (benchmark)"
    title = MODELS[model].title
    return title[0].upper() + title[1:]
