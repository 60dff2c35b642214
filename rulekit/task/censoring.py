"""Inverse-probability weights, by which people who were followed stand for those who were not."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import Floats

Flags = NDArray[np.bool_]

_MOST_STRATA = 5
_SMALLEST_STRATUM = 20
_LEAST_Z = 2.5  # strata on predictors that matter only by chance would bias a rate upward
_RIDGE = 0.1


def censoring_weights(
    years: Floats,
    *,
    progressed: Flags,
    lost: Flags,
    unclear: Flags,
    horizon: float,
    X: pd.DataFrame,
) -> Floats:
    """Return a weight for each person, which is zero for the lost and the unclear.

    ``years`` stop at the horizon. People are stratified by what their predictors say of dropout,
    and weighted by their stratum's Kaplan-Meier chance of still being followed. The weighted share
    who progressed in a stratum is then its Aalen-Johansen estimate.
    """
    design = _standardised(X)
    staying, hazard = _staying(years, lost)
    reached = (years >= horizon) & ~unclear & ~progressed
    strata = _strata(design, lost - hazard, reached)
    for stratum in np.unique(strata):
        rows = strata == stratum
        staying[rows], _ = _staying(years[rows], lost[rows])
    weights = np.where(lost, 0.0, 1 / staying)

    # The weight of the unclear passes to those like them, on the same side, whose fate was seen.
    for side in (progressed, ~progressed & ~lost):
        if unclear[side].any() and not unclear[side].all():
            hidden, held = unclear[side], weights[side]
            alike = _strata(design[side], hidden - hidden.mean(), ~hidden)
            weights[side] *= (np.bincount(alike, held) / np.bincount(alike, held * ~hidden))[alike]
    return np.where(unclear, 0.0, weights)


def _standardised(X: pd.DataFrame) -> Floats:
    """Return columns with mean 0 and variance 1, one for each level of a category."""
    if X.empty:
        return np.zeros((len(X), 0))
    numbers = pd.get_dummies(X[sorted(X.columns)], dtype=float)
    spread = numbers.std(ddof=0)
    return ((numbers - numbers.mean()) / spread).loc[:, spread > 0].fillna(0).to_numpy(dtype=float)


def _strata(design: Floats, residuals: Floats, anchors: Flags) -> NDArray[np.intp]:
    """Group people by their predicted residual, so that each group keeps enough ``anchors``."""
    n = len(residuals)
    scores = residuals @ design
    chosen = design[:, np.abs(scores) > _LEAST_Z * np.sqrt(residuals**2 @ design**2)]
    if chosen.size:
        gram = chosen.T @ chosen + _RIDGE * n * np.eye(chosen.shape[1])
        predicted = chosen @ np.linalg.solve(gram, residuals @ chosen)
        places = (pd.Series(predicted.round(9)).rank().to_numpy() - 1) / n
        for count in range(_MOST_STRATA, 1, -1):
            _, strata = np.unique(np.floor(count * places), return_inverse=True)
            if np.bincount(strata, anchors).min() >= _SMALLEST_STRATUM:
                return strata
    return np.zeros(n, dtype=np.intp)


def _staying(years: Floats, lost: Flags) -> tuple[Floats, Floats]:
    """Return each person's chance of being followed until their time, and their hazard of loss.

    These are the Kaplan-Meier and Nelson-Aalen estimates. At a tie, events precede losses.
    """
    distinct, place = np.unique(years, return_inverse=True)
    losses = np.bincount(place, lost, len(distinct))
    could_be_lost = len(years) - np.bincount(place).cumsum() + losses
    hazards = losses / np.maximum(could_be_lost, 1)
    before = hazards.cumsum() - hazards
    own = np.where(lost, hazards[place], 0.0)
    staying: Floats = np.r_[1.0, np.cumprod(1 - hazards)]
    return staying[place], before[place] + own
