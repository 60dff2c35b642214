"""The two likelihoods of a score, as functions of each person's linear predictor."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from rulekit._validation import Floats
from rulekit.task.outcome import CENSORED, COMPETING, EVENT

_FARTHEST = 200.0
"""Scores are held within this of zero, so that a Newton step that overshoots stays finite."""


class Derivatives(NamedTuple):
    """The negative log likelihood, and each person's residual and weight in a Newton step."""

    loss: float
    residuals: Floats
    curvatures: Floats


class Likelihood(Protocol):
    weights: Floats
    start: float
    """The best linear predictor that is the same for everyone."""

    def at(self, scores: Floats) -> Derivatives: ...

    def information(self, X: Floats, scores: Floats, curvatures: Floats) -> Floats:
        """Return the second derivative of the loss in the coefficients of ``X``'s columns."""


class Binomial:
    """Logistic regression's likelihood. Scores are log odds."""

    def __init__(self, is_case: NDArray[np.bool_], weights: Floats) -> None:
        self.weights, self.cases = weights, weights * is_case
        self.start = float(np.log(self.cases.sum() / (weights - self.cases).sum()))

    def at(self, scores: Floats) -> Derivatives:
        scores = scores.clip(-_FARTHEST, _FARTHEST)
        odds = np.exp(scores)
        whole = 1 + odds
        expected = self.weights * odds / whole
        loss = self.weights @ np.log(whole) - self.cases @ scores
        return Derivatives(loss, self.cases - expected, expected / whole)

    def information(self, X: Floats, scores: Floats, curvatures: Floats) -> Floats:
        scaled = X * np.sqrt(curvatures)[:, None]
        return scaled.T @ scaled


class Subdistribution:
    """Fine and Gray's partial likelihood, with Breslow's ties. Scores are log hazard ratios.

    Someone who had the competing event at ``s`` stays at risk at a later ``t`` with weight
    ``G(t-) / G(s-)``, where ``G`` is the Kaplan-Meier chance of still being followed, within
    their own of the ``strata``. So every sum over risk sets is two running totals. With no
    competing event this is Cox's likelihood.
    """

    start = 0.0

    def __init__(
        self,
        time: Floats,
        status: NDArray[np.integer],
        weights: Floats,
        strata: NDArray[np.intp] | None = None,
    ) -> None:
        strata = np.zeros(len(time), np.intp) if strata is None else strata
        times, place = np.unique(time, return_inverse=True)
        self.weights, self.cases = weights, weights * (status == EVENT)
        events = np.bincount(place, self.cases)
        is_onset = events > 0
        self.times, self.events = times[is_onset], events[is_onset]
        self._onsets_seen = is_onset.cumsum()[place]
        self.has_competing = bool((status == COMPETING).any())
        if self.has_competing:
            followed = _still_followed(strata, place, weights, status == CENSORED)
            self._followed = followed[:, is_onset]
            self._lingering = (status == COMPETING) / followed[strata, place]
            self._cells = strata * (len(self.times) + 1) + self._onsets_seen

    def at(self, scores: Floats) -> Derivatives:
        ratios = self.weights * np.exp(scores.clip(-_FARTHEST, _FARTHEST))
        sums = self._over_risk_sets(ratios)
        expected = ratios * self._while_at_risk(self.events / sums)
        loss = self.events @ np.log(sums) - self.cases @ scores.clip(-_FARTHEST, _FARTHEST)
        return Derivatives(loss, self.cases - expected, expected)

    def information(self, X: Floats, scores: Floats, curvatures: Floats) -> Floats:
        scaled = X * np.sqrt(curvatures)[:, None]
        means = self._risk_set_means(X, scores) * np.sqrt(self.events)[:, None]
        return scaled.T @ scaled - means.T @ means

    def hazards(self, scores: Floats) -> Floats:
        """Return Breslow's jump, at each of ``times``, in the hazard of a score of zero."""
        return self.events / self._over_risk_sets(self.weights * np.exp(scores))

    def score_residuals(self, X: Floats, scores: Floats) -> Floats:
        """Return (people, columns): each person's part in the gradient, for a sandwich."""
        means, hazards = self._risk_set_means(X, scores), self.hazards(scores)
        exposed = np.array([self._while_at_risk(hazards * mean) for mean in means.T])
        expected = X * self._while_at_risk(hazards)[:, None] - exposed.T.reshape(X.shape)
        observed = self.cases[:, None] * (X - means[self._onsets_seen - 1])
        return observed - (self.weights * np.exp(scores))[:, None] * expected

    def _risk_set_means(self, X: Floats, scores: Floats) -> Floats:
        ratios = self.weights * np.exp(scores.clip(-_FARTHEST, _FARTHEST))
        return self._over_risk_sets(ratios, X) / self._over_risk_sets(ratios)[:, None]

    def _over_risk_sets(self, values: Floats, X: Floats | None = None) -> Floats:
        """Sum each person's value, or that times their ``X``, over those at risk at ``times``."""
        n_cells = len(self.times) + 1
        sums = _by_cell(self._onsets_seen, n_cells, values, X)[:0:-1].cumsum(axis=0)[::-1]
        if self.has_competing:
            n_strata = len(self._followed)
            gone = _by_cell(self._cells, n_strata * n_cells, values * self._lingering, X)
            gone = gone.reshape(n_strata, n_cells, *gone.shape[1:])[:, :-1].cumsum(axis=1)
            sums += np.einsum("st,st...->t...", self._followed, gone)
        return sums

    def _while_at_risk(self, values: Floats) -> Floats:
        """Sum a value of each of ``times`` over each person's time at risk."""
        sums = np.append(0.0, values.cumsum())[self._onsets_seen]
        if self.has_competing:
            later = np.zeros((len(self._followed), len(values) + 1))
            later[:, -2::-1] = (values * self._followed)[:, ::-1].cumsum(axis=1)
            sums += self._lingering * later.take(self._cells)
        return sums


def _by_cell(cells: NDArray[np.intp], n_cells: int, values: Floats, X: Floats | None) -> Floats:
    if X is None:
        return np.bincount(cells, values, n_cells).astype(np.float64, copy=False)
    return csc_array((values, cells, np.arange(len(cells) + 1)), (n_cells, len(cells))) @ X


def _still_followed(
    strata: NDArray[np.intp], place: NDArray[np.intp], weights: Floats, is_lost: NDArray[np.bool_]
) -> Floats:
    """Return (strata, times): the chance of not being lost before each distinct time."""
    shape = strata.max() + 1, place.max() + 1
    leaving, lost = (
        np.bincount(strata * shape[1] + place, each, np.prod(shape)).reshape(shape)
        for each in (weights, weights * is_lost)
    )
    at_risk = leaving[:, ::-1].cumsum(axis=1)[:, ::-1]
    followed = np.ones(shape)
    followed[:, 1:] = np.cumprod(1 - lost / np.where(at_risk > 0, at_risk, 1), axis=1)[:, :-1]
    return followed
