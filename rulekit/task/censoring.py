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


def dropout(
    place: NDArray[np.intp],
    lost: Flags,
    strata: NDArray[np.intp] | None = None,
    weights: Floats | float = 1.0,
    *,
    are_losses_last: bool = True,
) -> tuple[Floats, Floats]:
    """Return the hazard of loss at each time, and Kaplan-Meier's chance of staying until then.

    ``place`` numbers each row's time among the distinct ones. Both results are (strata, times).
    With ``are_losses_last``, whoever has an outcome at a time cannot also be lost then.
    """
    strata = np.zeros_like(place) if strata is None else strata
    shape = strata.max(initial=0) + 1, place.max(initial=0) + 1
    leaving, losses = (
        np.bincount(strata * shape[1] + place, weights * each, np.prod(shape)).reshape(shape)
        for each in (np.ones(len(lost)), lost)
    )
    at_risk = leaving[:, ::-1].cumsum(axis=1)[:, ::-1]
    if are_losses_last:
        at_risk = at_risk - leaving + losses
    hazards, staying = losses / np.where(at_risk > 0, at_risk, 1), np.ones(shape)
    staying[:, 1:] = np.cumprod(1 - hazards, axis=1)[:, :-1]
    return hazards, staying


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
    design, place = _standardised(X), np.unique(years, return_inverse=True)[1]
    hazards = dropout(place, lost)[0][0]
    expected = hazards.cumsum()[place] - hazards[place] * ~lost  # Nelson and Aalen's losses
    strata = _strata(design, lost - expected, (years >= horizon) & ~unclear & ~progressed)
    staying = dropout(place, lost, strata)[1][strata, place]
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
