"""The likelihoods of a score, as functions of each person's linear predictor."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from rulekit._validation import Floats
from rulekit.task.censoring import dropout
from rulekit.task.outcome import CENSORED, COMPETING, EVENT

FARTHEST = 200.0
"""Scores are held within this of zero, so that a Newton step that overshoots stays finite."""
_HEAVY_TIES = 0.02
"""The mean share of those at risk that an outcome ties with. Breslow errs by about half of it."""
_MOST_STEPS, _CONVERGED = 50, 1e-11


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
        scores = scores.clip(-FARTHEST, FARTHEST)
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
    _are_losses_last = False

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
            is_lost, is_last = status == CENSORED, self._are_losses_last
            _, followed = dropout(place, is_lost, strata, weights, are_losses_last=is_last)
            self._followed = followed[:, is_onset]
            self._lingering = (status == COMPETING) / followed[strata, place]
            self._cells = strata * (len(self.times) + 1) + self._onsets_seen

    def at(self, scores: Floats) -> Derivatives:
        ratios = self.weights * np.exp(scores.clip(-FARTHEST, FARTHEST))
        sums = self._over_risk_sets(ratios)
        expected = ratios * self._while_at_risk(self.events / sums)
        loss = self.events @ np.log(sums) - self.cases @ scores.clip(-FARTHEST, FARTHEST)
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
        ratios = self.weights * np.exp(scores.clip(-FARTHEST, FARTHEST))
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


class GroupedTimes(Subdistribution):
    """The same model where times are those of visits (Prentice and Gloeckler, 1978).

    Someone at risk has the event at a time with chance ``1 - exp(-jump * exp(score))``. The jumps
    are profiled out, as Kalbfleisch and Prentice's. Whoever is lost at a time was seen to be well
    then, so with equal scores the risk is Aalen and Johansen's.
    """

    _are_losses_last = True

    def __init__(
        self,
        time: Floats,
        status: NDArray[np.integer],
        weights: Floats,
        strata: NDArray[np.intp] | None = None,
    ) -> None:
        super().__init__(time, status, weights, strata)
        # From here on, a risk set holds only those who come through its time without the event.
        self._onsets_seen = self._onsets_seen - (status == EVENT)
        self._spares_some = self._over_risk_sets(weights) > 0
        cases = np.flatnonzero(self.cases)
        self._rows = cases[self._spares_some[self._onsets_seen[cases]]]
        self._onset = self._onsets_seen[self._rows]

    def at(self, scores: Floats) -> Derivatives:
        ratios, jumps = self._profile(scores)
        chances, pulls, bends = self._of_cases(ratios, jumps)
        expected = self.weights * ratios * self._while_at_risk(jumps)
        residuals, curvatures = -expected, expected.copy()
        residuals[self._rows] += pulls
        curvatures[self._rows] += bends
        loss = expected.sum() - self.weights[self._rows] @ np.log(chances)
        return Derivatives(loss, residuals, curvatures)

    def information(self, X: Floats, scores: Floats, curvatures: Floats) -> Floats:
        means, masses = self._centres(X, *self._profile(scores))
        scaled, means = X * np.sqrt(curvatures)[:, None], means * np.sqrt(masses)[:, None]
        return scaled.T @ scaled - means.T @ means

    def hazards(self, scores: Floats) -> Floats:
        """Return the jumps for a score of zero. One that spares nobody is infinite."""
        return np.where(self._spares_some, self._profile(scores)[1], np.inf)

    def score_residuals(self, X: Floats, scores: Floats) -> Floats:
        ratios, jumps = self._profile(scores)
        means = self._centres(X, ratios, jumps)[0]
        exposed = np.array([self._while_at_risk(jumps * mean) for mean in means.T])
        residuals = exposed.T.reshape(X.shape) - X * self._while_at_risk(jumps)[:, None]
        residuals *= (self.weights * ratios)[:, None]
        pulls = self._of_cases(ratios, jumps)[1]
        residuals[self._rows] += pulls[:, None] * (X[self._rows] - means[self._onset])
        return residuals

    def _profile(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the hazard ratios and the best jumps, to which Newton's steps climb from below."""
        ratios = np.exp(scores.clip(-FARTHEST, FARTHEST))
        spared = np.where(self._spares_some, self._over_risk_sets(self.weights * ratios), 1)
        struck = self._by_onset((self.weights * ratios)[self._rows])
        jumps = self.events * self._spares_some / (spared + struck / 2)
        for _ in range(_MOST_STEPS):
            pulls, bends = map(self._by_onset, self._of_cases(ratios, jumps)[1:])
            steps = (pulls - jumps * spared) / (bends + jumps * spared + ~self._spares_some)
            jumps = jumps * (1 + steps)
            if steps.max() < _CONVERGED:
                break
        return ratios, jumps

    def _of_cases(self, ratios: Floats, jumps: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the chance of each case's event, and the weighted slope and bend of its log."""
        hazards, weights = ratios[self._rows] * jumps[self._onset], self.weights[self._rows]
        chances = -np.expm1(-hazards)
        pulls = hazards * np.exp(-hazards) / chances
        return chances, weights * pulls, weights * pulls * np.maximum(hazards + pulls - 1, 0)

    def _centres(self, X: Floats, ratios: Floats, jumps: Floats) -> tuple[Floats, Floats]:
        """Return each time's mean of ``X``, weighted by curvature, and the sum of those weights."""
        bends, weighted = self._of_cases(ratios, jumps)[2], self.weights * ratios
        masses = jumps * self._over_risk_sets(weighted) + self._by_onset(bends)
        sums = jumps[:, None] * self._over_risk_sets(weighted, X)
        sums += self._by_onset(bends, X[self._rows])
        return sums / np.where(masses > 0, masses, 1)[:, None], masses

    def _by_onset(self, values: Floats, X: Floats | None = None) -> Floats:
        return _by_cell(self._onset, len(self.times), values, X)


def hazard_likelihood(
    time: Floats,
    status: NDArray[np.integer],
    weights: Floats,
    strata: NDArray[np.intp] | None = None,
) -> Subdistribution:
    """Return Breslow's likelihood, as other programs use, unless ties are too heavy for it."""
    place = np.unique(time, return_inverse=True)[1]
    outcomes = np.bincount(place, weights * (status != CENSORED))
    at_risk = np.bincount(place, weights)[::-1].cumsum()[::-1]
    is_heavy = outcomes @ ((outcomes - 1) / at_risk) > _HEAVY_TIES * outcomes.sum()
    return (GroupedTimes if is_heavy else Subdistribution)(time, status, weights, strata)


def _by_cell(cells: NDArray[np.intp], n_cells: int, values: Floats, X: Floats | None) -> Floats:
    if X is None:
        return np.bincount(cells, values, n_cells).astype(np.float64, copy=False)
    return csc_array((values, cells, np.arange(len(cells) + 1)), (n_cells, len(cells))) @ X
