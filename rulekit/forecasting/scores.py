"""A forecast's mAUC and BCA, always beside what the last visit alone would have said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulekit._validation import Floats
from rulekit.evaluate.bootstrap import Weighting, bootstrap
from rulekit.evaluate.estimate import Estimate, rate
from rulekit.evaluate.metrics import challenge_figures
from rulekit.evaluate.sample import Sample, checked_predictions
from rulekit.forecasting.benchmarks import BENCHMARK_TITLES, last_visit
from rulekit.models.registry import MODELS
from rulekit.study.table import Cell, Exhibit

_CHANGES = "changes foreseen"
_KEY = (
    "mAUC and BCA are the TADPOLE challenge's measures. The gain is over the last-visit "
    "benchmark. Changes foreseen: the share called rightly where the diagnosis changed. Brackets "
    "hold 95% intervals, by person."
)


@dataclass(frozen=True)
class ForecastScore:
    """One model on ``n`` later visits.

    Attributes:
        mauc_gain: Its mAUC less that of the last-visit benchmark, on the same visits.
        changes_foreseen: Its accuracy where the diagnosis differs from the latest one before.
    """

    model: str
    n: int
    mauc: Estimate
    bca: Estimate
    mauc_gain: Estimate
    changes_foreseen: Estimate

    def cells(self) -> dict[str, Cell]:
        return {
            "mAUC": self.mauc,
            "BCA": self.bca,
            "mAUC gain": self.mauc_gain,
            _CHANGES: self.changes_foreseen,
        }


def score_forecast(
    model: str, chances: Floats, pairs: pd.DataFrame, classes: Sequence[str], seed: int
) -> ForecastScore:
    """Score (pairs, classes) against the ``outcome`` of ``pairs``, which are indexed by person."""
    codes, chances = checked_predictions(pairs["outcome"], chances, classes)
    sample, unchanged = Sample.of(len(codes), None, pairs.index), last_visit(pairs, classes)
    is_benchmark = np.array_equal(chances, unchanged)

    def figures(weighting: Weighting) -> dict[str, Floats]:
        own = challenge_figures(weighting, codes, chances)
        base = own if is_benchmark else challenge_figures(weighting, codes, unchanged)
        return own | {"mauc_gain": own["mauc"] - base["mauc"]}

    changed = (pairs["latest"].isin(classes) & (pairs["latest"] != pairs["outcome"])).to_numpy()
    foreseen = rate((chances.argmax(axis=1) == codes)[changed], sample.where(changed))
    found = bootstrap(figures, sample, seed)
    return ForecastScore(model, len(codes), **found, changes_foreseen=foreseen)


def score_exhibit(
    name: str, title: str, rows: Sequence[Mapping[str, Cell]], notes: Sequence[str]
) -> Exhibit:
    """Return a table whose rows end in ``ForecastScore.cells``."""
    return Exhibit(name, title, tuple(rows), (_CHANGES,), (_KEY, *notes))


def model_rows(scores: Sequence[ForecastScore]) -> list[dict[str, Cell]]:
    return [{"model": model_title(score.model), **score.cells()} for score in scores]


def model_title(model: str) -> str:
    if model in BENCHMARK_TITLES:
        return f"{BENCHMARK_TITLES[model]} (benchmark)"
    title = MODELS[model].title
    return title[0].upper() + title[1:]
