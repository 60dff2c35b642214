"""Ways to fill missing values: how well each recovers hidden ones, and how a classifier fares."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulekit._validation import Floats
from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.prepare.impute import STRATEGIES
from rulekit.study.fitted import Analysis
from rulekit.study.fitting import Choice, Fold
from rulekit.study.table import Table


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings = analysis.settings
    used = Choice.of(settings.explained_model, analysis.selection.summary.candidates, settings)
    if analysis.train.X[list(used.columns)].notna().all(axis=None):
        raise NotEnoughData("No training value is missing, so there is nothing to impute.")
    rows = []
    for name in STRATEGIES:
        choice = replace(used, imputer=name)
        errors = np.concatenate(
            [hidden_errors(fold, choice, settings.seed) for fold in analysis.trainer.folds]
        )
        rows.append(
            {
                "imputer": shared.in_use(name, name == used.imputer),
                "error": float(np.sqrt(np.mean(errors**2))) if len(errors) else None,
                **shared.on_folds(analysis, choice),
            }
        )
    notes = (
        f"Error is the root mean square, in standard deviations, over {len(errors):,} known values "
        "that were hidden: one for each held-out row, among the numeric variables that have gaps. "
        "Values that are really missing may be harder to guess.",
        f"The scores are of the {shared.explained_title(analysis)}, untuned, on all features.",
    )
    return [shared.folds_table("imputers", "Imputers compared", rows, analysis, *notes)]


def hidden_errors(fold: Fold, choice: Choice, seed: int) -> Floats:
    """Return the standardised error for each hidden value. Every imputer gets the same ones."""
    preparation, _ = fold.prepared(choice.columns, choice.imputer)
    known, fitted_on = (
        preparation["outliers"].transform(side.X[list(choice.columns)])
        for side in (fold.held_out, fold.train)
    )
    numbers = fitted_on.select_dtypes("number")
    spreads = numbers.std()[numbers.isna().any() & (numbers.std() > 0)]
    if spreads.empty:
        return np.empty(0)
    truth = known[spreads.index]
    hidden = _one_in_each_row(truth, seed)
    known[spreads.index] = truth.mask(hidden)
    filled = preparation["impute"].transform(known)
    return ((filled[spreads.index] - truth) / spreads).to_numpy()[hidden]


def _one_in_each_row(values: pd.DataFrame, seed: int) -> np.ndarray:
    observed = values.notna().to_numpy()
    draws = np.random.default_rng(seed).random(values.shape) * observed
    return observed & (draws == draws.max(axis=1, keepdims=True))
