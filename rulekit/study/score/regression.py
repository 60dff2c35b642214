"""The regressions that a card is compared with: Fine-Gray over time, logistic for two classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulekit._validation import Floats
from rulekit.cohort.codebook import Codebook, Level, Variable
from rulekit.evaluate.estimate import Z_95, Estimate
from rulekit.rules.score.regression import HazardFit, OddsFit, fit_fine_gray, fit_logistic
from rulekit.rules.wording import answer_text, has_words
from rulekit.study.score.result import Ratio
from rulekit.study.score.subjects import Subjects

_COLUMNS_PER_UNIT_OF_RIDGE = 4  # so that the prior on the linear predictor stays as wide
_LARGEST_ERROR = 3.5  # of a log ratio: a level with no events runs off to infinity


@dataclass(frozen=True)
class Regressor:
    """A number, or one ``level`` of a category against its commonest, the ``reference``."""

    variable: str
    level: Level | None = None
    reference: Level | None = None


def columns_of(X: pd.DataFrame) -> list[Regressor]:
    columns = []
    for name, values in X.items():
        if not isinstance(values.dtype, pd.CategoricalDtype):
            columns.append(Regressor(str(name)))
            continue
        counts = values.value_counts(sort=False)
        reference = counts.idxmax() if counts.any() else None
        columns += [
            Regressor(str(name), x, reference) for x in counts.index[counts > 0] if x != reference
        ]
    return columns


def encoded(X: pd.DataFrame, columns: Sequence[Regressor]) -> Floats:
    """Return (rows, columns), with NaN for missing."""
    matrix = np.empty((len(X), len(columns)))
    for place, column in enumerate(columns):
        values = X[column.variable]
        is_number = column.level is None
        matrix[:, place] = (
            values if is_number else np.where(values.isna(), np.nan, values == column.level)
        )
    return matrix


def fit_regression(
    design: Floats, people: Subjects, ridge: float = 0.0, offset: Floats | None = None
) -> HazardFit | OddsFit:
    if people.years is None:
        return fit_logistic(design, people.status, ridge=ridge, offset=offset)
    return fit_fine_gray(design, people.years, people.status, ridge=ridge, offset=offset)


def regression_risks(
    design: Floats, people: Subjects, new: Floats, times: Sequence[float]
) -> tuple[Floats, Floats]:
    """Fit a ridge regression to ``people``, and return the score and risks of the ``new`` rows."""
    design, new = _standardised(design, new)
    ridge = max(1.0, design.shape[1] / _COLUMNS_PER_UNIT_OF_RIDGE)
    if design.shape[1] > len(design):  # the fit lies in the span of the rows, which is smaller
        directions = np.linalg.qr(design.T)[0]
        design, new = design @ directions, new @ directions
    fit = fit_regression(design, people, ridge)
    risks = (
        fit.predict_risk(new)[:, None] if isinstance(fit, OddsFit) else fit.predict_risk(new, times)
    )
    return new @ fit.coefficients, risks


def slope_on(values: pd.Series, people: Subjects) -> float:
    design = values.to_numpy(float)[:, None]
    return float(fit_regression(_standardised(design, design)[0], people, 1.0).coefficients[0])


def ratios(people: Subjects, codebook: Codebook) -> tuple[Ratio, ...]:
    """Return each variable's unpenalised hazard or odds ratio, adjusted for the others."""
    people = people.take(~people.X.index.duplicated())  # the intervals take rows to be independent
    columns = columns_of(people.X)
    if not (columns and people.has_enough):
        return ()
    design = _centred(encoded(people.X, columns))[0]
    fit = fit_regression(design, people)
    logs = fit.coefficients + np.outer([0, -Z_95, Z_95], fit.standard_errors)
    rows = []
    errors = fit.standard_errors * np.minimum(np.ptp(design, axis=0), 1)
    for column, ends, error, spread in zip(columns, logs.T, errors, design.std(0), strict=True):
        variable = codebook[column.variable]
        codes = column.level, column.reference
        if column.level is None and has_words(variable) and _is_one_step(variable):
            codes = max(variable.levels), min(variable.levels)
        level, reference = (None if code is None else answer_text(variable, code) for code in codes)
        is_odd = level is None and len(variable.levels) != 2 and (0 < spread < 0.1 or spread >= 30)
        step = 10.0 ** math.floor(math.log10(spread)) if is_odd else 1.0
        for_one, for_step = (_ratio(ends * size, error) for size in (1, step))
        rows.append(Ratio(variable.name, variable.label, level, reference, for_one, step, for_step))
    return tuple(rows)


def _ratio(logs: Floats, error: float) -> Estimate:
    with np.errstate(over="ignore"):
        figures = np.exp(logs)
    is_estimable = error < _LARGEST_ERROR and np.isfinite(figures).all()
    return Estimate(*figures.tolist()) if is_estimable else Estimate()


def _is_one_step(variable: Variable) -> bool:
    codes = [code for code in variable.levels if not isinstance(code, str)]
    return len(codes) == 2 and abs(codes[0] - codes[1]) == 1


def _centred(design: Floats) -> tuple[Floats, Floats]:
    """Return the columns less their means, with 0 for missing, and the means."""
    missing = np.isnan(design)
    centred = np.where(missing, 0.0, design)
    means = centred.sum(axis=0) / np.maximum(len(design) - missing.sum(axis=0), 1)
    centred -= means
    centred[missing] = 0
    return centred, means


def _standardised(design: Floats, new: Floats) -> tuple[Floats, Floats]:
    design, means = _centred(design)
    spread = np.sqrt(np.einsum("ij,ij->j", design, design) / len(design))
    spread[spread <= 1e-9 * np.abs(means)] = np.inf  # a constant, but for rounding
    design /= spread
    return design, np.nan_to_num((new - means) / spread)
