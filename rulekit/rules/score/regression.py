"""Fine-Gray, Cox and logistic regression on complete numeric columns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.rules.score.likelihood import (
    FARTHEST,
    Binomial,
    Likelihood,
    Subdistribution,
    hazard_likelihood,
)
from rulekit.task.outcome import EVENT

_MOST_STEPS, _MOST_HALVINGS = 30, 30
_CLOSE, _RAPID = 10.0, 50.0
"""The information is reused after a step that promises this little, and so many times less."""
_CONVERGED = 1e-8
"""A Newton step that promises less log likelihood than this is the last."""
_NO_INFORMATION = 1e-11


@dataclass(frozen=True, eq=False)
class _Fit:
    """What Newton's method leaves. ``design`` is centred on ``means``, as are the ``scores``."""

    solution: Floats
    means: Floats
    design: Floats = field(repr=False)
    scores: Floats = field(repr=False)
    penalty: Floats = field(repr=False)
    likelihood: Likelihood = field(repr=False)

    @property
    def coefficients(self) -> Floats:
        return self.solution[: len(self.means)]

    @cached_property
    def covariance(self) -> Floats:
        """The coefficients' covariance: a sandwich if rows are weighted or an event competes.

        Weights count as sampling weights. A column that is constant, or that the others
        determine, has NaN unless there is a ridge.
        """
        curvatures = self.likelihood.at(self.scores).curvatures
        information = self.likelihood.information(self.design, self.scores, curvatures)
        information += np.diag(self.penalty)
        covariance = _inverse(information)
        is_aliased = np.diag(covariance @ information) < 1 - 1e-4
        if (residuals := self._score_residuals()) is not None:
            covariance = covariance @ (residuals.T @ residuals + np.diag(self.penalty)) @ covariance
        covariance[is_aliased] = covariance[:, is_aliased] = np.nan
        return covariance[: len(self.means), : len(self.means)]

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    def _score_residuals(self) -> Floats | None:
        """Return each person's part in the gradient, or None if the information suffices."""
        raise NotImplementedError

    def _centred_scores(self, X: ArrayLike, offset: ArrayLike | None) -> Floats:
        return (np.asarray(X, dtype=float) - self.means) @ self.coefficients + _offset(offset)


class HazardFit(_Fit):
    """A Fine-Gray model. Its ``coefficients`` are log subdistribution hazard ratios."""

    likelihood: Subdistribution

    def predict_risk(
        self, X: ArrayLike, times: ArrayLike, offset: ArrayLike | None = None
    ) -> Floats:
        """Return (people, times): the cumulative incidence, flat after the last event."""
        hazards = np.append(0.0, self.likelihood.hazards(self.scores).cumsum())
        by_time = hazards[np.searchsorted(self.likelihood.times, np.ravel(times), side="right")]
        ratios = np.exp(self._centred_scores(X, offset).clip(-FARTHEST, FARTHEST))
        return -np.expm1(-np.outer(ratios, by_time))

    def baseline(self, times: ArrayLike) -> Floats:
        """Return the cumulative incidence where every column, and the offset, is zero."""
        return self.predict_risk(np.zeros((1, len(self.means))), times)[0]

    def _score_residuals(self) -> Floats | None:
        if not self.likelihood.has_competing and (self.likelihood.weights == 1).all():
            return None
        return self.likelihood.score_residuals(self.design, self.scores)


class OddsFit(_Fit):
    """A logistic model. Its ``coefficients`` are log odds ratios."""

    @property
    def intercept(self) -> float:
        return float(self.solution[-1] - self.means @ self.coefficients)

    def predict_risk(self, X: ArrayLike, offset: ArrayLike | None = None) -> Floats:
        """Return each person's probability of being a case."""
        return expit(self.solution[-1] + self._centred_scores(X, offset))

    def _score_residuals(self) -> Floats | None:
        if (self.likelihood.weights == 1).all():
            return None
        return self.design * self.likelihood.at(self.scores).residuals[:, None]


def fit_fine_gray(
    X: ArrayLike,
    time: ArrayLike,
    status: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    ridge: float = 0.0,
    offset: ArrayLike | None = None,
) -> HazardFit:
    """Fit the subdistribution hazard of the event, which is Cox's model if nothing competes.

    ``X`` is (people, columns) with nothing missing, and ``weights`` are positive. With no columns
    only the baseline is fitted. The penalty is ``ridge / 2`` times the coefficients' squared norm.
    Ties are Breslow's. Where they are heavy, as with yearly visits, the times are taken as grouped.
    """
    status = np.asarray(status)
    if not (status == EVENT).any():
        raise InputError("Nobody has the event, so its risk cannot be modelled.")
    likelihood = hazard_likelihood(np.asarray(time, dtype=float), status, _weights(weights, status))
    return fit_hazards(likelihood, X, ridge, offset)


def fit_logistic(
    X: ArrayLike,
    is_case: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    ridge: float = 0.0,
    offset: ArrayLike | None = None,
) -> OddsFit:
    """Fit the log odds of being a case, with a free intercept. The rest is as in Fine-Gray."""
    is_case = np.asarray(is_case, dtype=bool)
    if is_case.all() or not is_case.any():
        raise InputError("The outcome has only one class, so its risk cannot be modelled.")
    return fit_odds(Binomial(is_case, _weights(weights, is_case)), X, ridge, offset)


def fit_hazards(
    likelihood: Subdistribution, X: ArrayLike, ridge: float = 0.0, offset: ArrayLike | None = None
) -> HazardFit:
    means, design = _centred(X, spare=0)
    penalty = np.full(len(means), float(ridge))
    solution, scores = _newton(likelihood, design, penalty, np.zeros(len(means)), _offset(offset))
    return HazardFit(solution, means, design, scores, penalty, likelihood)


def fit_odds(
    likelihood: Binomial, X: ArrayLike, ridge: float = 0.0, offset: ArrayLike | None = None
) -> OddsFit:
    means, design = _centred(X, spare=1)
    penalty = np.append(np.full(len(means), float(ridge)), 0.0)
    start = np.append(np.zeros(len(means)), likelihood.start - _offset(offset).mean())
    solution, scores = _newton(likelihood, design, penalty, start, _offset(offset))
    return OddsFit(solution, means, design, scores, penalty, likelihood)


def _newton(
    likelihood: Likelihood, design: Floats, penalty: Floats, start: Floats, offset: Floats
) -> tuple[Floats, Floats]:
    """Return the coefficients that minimise the penalised loss, and their linear predictor."""
    solution, scores = start, design @ start + offset
    state, promised, is_close = likelihood.at(scores), np.inf, False
    for _ in range(_MOST_STEPS if len(start) else 0):
        gradient = state.residuals @ design - penalty * solution
        if not is_close:  # near the optimum the information, which costs most, hardly changes
            information = likelihood.information(design, scores, state.curvatures)
            inverse = _inverse(information + np.diag(penalty))
        step = inverse @ gradient
        before, promised = promised, float(gradient @ step)
        is_close = promised < min(_CLOSE, before / _RAPID)
        if promised < _CONVERGED:
            return solution + step, scores + design @ step
        loss = state.loss + penalty @ solution**2 / 2
        for _ in range(_MOST_HALVINGS):
            scores = design @ (solution + step) + offset
            state = likelihood.at(scores)
            if state.loss + penalty @ (solution + step) ** 2 / 2 <= loss:
                break
            step = step / 2
        solution = solution + step
    return solution, scores


def _inverse(information: Floats) -> Floats:
    """Invert whatever the columns' units, passing over directions that hold no information."""
    diagonal = information.diagonal()
    scales = np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    sizes, directions = np.linalg.eigh(information / scales / scales[:, None])
    kept = sizes > _NO_INFORMATION
    directions = directions[:, kept] / scales[:, None]
    return directions / sizes[kept] @ directions.T


def _centred(X: ArrayLike, spare: int) -> tuple[Floats, Floats]:
    """Return the means, and the centred columns followed by ``spare`` columns of ones."""
    columns = np.asarray(X, dtype=float)
    if columns.ndim != 2 or not np.isfinite(columns).all():
        raise InputError("A regression needs a table of numbers with nothing missing.")
    design = np.ones((len(columns), columns.shape[1] + spare))
    centred = design[:, : columns.shape[1]]
    np.subtract(columns, columns[0], out=centred)  # so that a constant becomes exactly zero
    shifts = centred.mean(axis=0)
    centred -= shifts
    return columns[0] + shifts, design


def _weights(weights: ArrayLike | None, like: ArrayLike) -> Floats:
    return np.ones(np.shape(like)) if weights is None else np.asarray(weights, dtype=float)


def _offset(offset: ArrayLike | None) -> Floats:
    return np.asarray(0.0 if offset is None else offset, dtype=float)
