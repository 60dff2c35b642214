"""Choosing the variables, each with a smooth curve over its bins.

A curve's prior is a straight line, on ranks and on values, plus small independent steps. So it
bends only where the data insist, and a small table is not spent on finding where to cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from rulekit._compile import kernel
from rulekit._validation import Floats
from rulekit.rules.score.grid import N_BINS, Grid
from rulekit.rules.score.likelihood import Likelihood

_RANK_SD, _VALUE_SD, _STEPS_SD, _LEVEL_SD = 0.3, 0.1, 0.25, 0.4
"""Prior spreads, in log odds or log hazard: per SD of each line, of all steps, and of a level."""
_LOG_SCALES, _LOG_SCALE_SD = np.linspace(-1.5, 1.5, 13), 0.5
"""A chosen variable's spreads are rescaled to suit it, so a strong one is shrunk less."""
_JUMP_SD, _JUMP_COST = 2.0, 8.0
"""The prior spread of a true threshold's step, and the log odds against one at any given cut."""
_LEAST_INCLUSION = 0.2
"""The posterior chance of mattering that a variable needs."""
_LEAST_EVIDENCE = np.log(5)
"""The log Bayes factor against pure noise that a card needs."""
_CLOSE, _CONVERGED = 20.0, 0.05
"""The log likelihood that a last Newton step promises: between two variables, and at the end."""
_MOST_STEPS = 20
_COLUMNS_AT_ONCE = 7
_MARGINS = np.vstack([np.eye(N_BINS).repeat(N_BINS, axis=1), np.tile(np.eye(N_BINS), N_BINS)])
"""Sums a joint histogram of two columns into the first's own, and then the second's."""
_CLEAR_Z = 2.0
_STANDING = 2.0
"""The weight, beside what a variable adds, of the log of its evidence on its own."""


@dataclass(frozen=True)
class Curves:
    """An additive model, and how its loss grows with any departure from it.

    Attributes
    ----------
    columns : list of int
        The grid's columns, in the order in which they were chosen.
    heights, masses : (columns, N_BINS)
        Each bin's effect, which is zero on average and for a missing value, and its information.
    information : (columns * N_BINS, columns * N_BINS)
        The loss's second derivative in the heights, with the intercept refitted.
    optimism : float
        By what share an unpenalised slope on these curves would be too steep for new people.
    """

    columns: list[int]
    heights: Floats
    masses: Floats
    information: Floats
    optimism: float


def fit_curves(grid: Grid, likelihood: Likelihood, keep: Sequence[int], most: int) -> Curves | None:
    """Add variables one at a time, after those to ``keep``. Return None if nothing is found."""
    is_candidate = grid.can_be_cut()
    is_candidate[list(keep)] = False
    while True:
        model = _AdditiveModel(grid, likelihood)
        directions = model.candidates.clear_directions()
        directions[list(grid.levels)] = 0
        for column in keep:
            model.add(column)
        has_room = len(keep) < most and is_candidate.any()
        if has_room and not _select(model, is_candidate, directions, most):
            most = len(keep)
            continue
        if not model.columns:
            return None
        curves = model.curves(len(keep), is_candidate.sum())
        # Later variables can turn an earlier one round.
        is_reversed = (model.trends() * directions[model.columns] < 0) & is_candidate[model.columns]
        if not is_reversed.any():
            return curves
        is_candidate[np.compress(is_reversed, model.columns)] = False


def _select(
    model: "_AdditiveModel", is_candidate: NDArray[np.bool_], directions: Floats, most: int
) -> bool:
    """Add the best candidates to ``model``, and return whether they are more than noise gives.

    One that would count against its own direction, to correct another, is passed over.
    """
    is_free = is_candidate.copy()
    evidence = model.candidates.evidence.copy()
    just_one = np.logaddexp.reduce(evidence[is_candidate]) - np.log(is_candidate.sum())
    # Of two that add alike, one that also predicts on its own is likelier to be real.
    standing = _STANDING * np.log1p(np.maximum(evidence, 0))
    while True:
        # Rounding lets the first by name win among columns that say the same.
        is_open = is_free & (model.candidates.gradients[:, 0] * directions >= 0)
        merits = np.where(is_open, evidence + standing, -np.inf).round(6)
        best = int(merits.argmax())
        several, inclusion = _weigh(evidence[is_candidate], merits[best])
        if inclusion < _LEAST_INCLUSION:
            break
        model.add(best)
        is_free[best] = False
        if len(model.columns) == most or not is_free.any():
            break
        evidence[is_free] = model.candidates.evidence[is_free]
    return max(just_one, several) >= _LEAST_EVIDENCE


def _weigh(evidence: Floats, best: float) -> tuple[float, float]:
    """Return the log Bayes factor of the table against noise, and the chance that ``best`` matters.

    The share of variables that matter is unknown, with a flat prior on its logarithm. So among
    many idle columns a variable needs more evidence than among useful ones.
    """
    shares = (0.5 / len(evidence)) ** np.linspace(0.05, 1, 20)
    log_odds = np.log(shares / (1 - shares))
    by_share = np.logaddexp(0, log_odds[:, None] + evidence).sum(axis=1)
    by_share += len(evidence) * np.log1p(-shares)
    posterior = np.exp(by_share - by_share.max())
    inclusion = np.exp(-np.logaddexp(0, -log_odds - best))
    return by_share.max() + np.log(posterior.mean()), posterior @ inclusion / posterior.sum()


def _prior_basis(grid: Grid) -> Floats:
    """Return (columns, bins, parameters): curves are this times independent standard normals."""
    shares = grid.counts / np.maximum(grid.counts.sum(axis=1, keepdims=True), 1)
    below, is_held = shares.cumsum(axis=1) - shares, shares > 0
    n_cuts = np.maximum(is_held.sum(axis=1, keepdims=True) - 1, 1)
    basis = np.tri(N_BINS) - (1 - below[:, None])
    basis *= (is_held * _STEPS_SD / np.sqrt(n_cuts))[:, None]
    basis[:, :, 0] = _RANK_SD * _standardised(below + shares / 2, shares)
    basis[:, :, 1] = _VALUE_SD * _standardised(grid.medians, shares)
    for column in grid.levels:
        basis[column] = _LEVEL_SD * (np.eye(N_BINS) - shares[column]) * is_held[column]
    return basis * is_held[:, :, None]


def _standardised(values: Floats, shares: Floats) -> Floats:
    largest = np.abs(values).max(axis=1, keepdims=True)
    values = values / np.where(largest > 0, largest, 1)
    centred = values - (shares * values).sum(axis=1, keepdims=True)
    spread = np.sqrt((shares * centred**2).sum(axis=1, keepdims=True))
    return centred / np.where(spread > 0, spread, 1)


@dataclass(frozen=True)
class _Candidates:
    """For each column, were it added: the loss's derivatives in its parameters."""

    gradients: Floats
    information: Floats

    @cached_property
    def evidence(self) -> Floats:
        """Each column's log Bayes factor, by Laplace's approximation."""
        # Bordered by the gradient, the Cholesky factor's last row is the whitened gradient.
        bordered = np.zeros((len(self.gradients), N_BINS + 1, N_BINS + 1))
        bordered[:, :-1, :-1] = self.information + np.eye(N_BINS)
        bordered[:, -1, :-1], bordered[:, -1, -1] = self.gradients, 1e100
        factor = np.linalg.cholesky(bordered)
        cost = np.log(factor.diagonal(axis1=1, axis2=2)[:, :-1]).sum(axis=1)
        return (factor[:, -1, :-1] ** 2).sum(axis=1) / 2 - cost

    def clear_directions(self) -> Floats:
        """Return 1 where risk clearly rises with a column's rank, -1 where it falls, or else 0."""
        gradients = self.gradients[:, 0]
        return np.sign(gradients) * (gradients**2 > _CLEAR_Z**2 * self.information[:, 0, 0])

    def best_scales(self, column: int, basis: Floats) -> Floats:
        """Return the most probable multiple of each parameter's prior spread, for one column.

        All share one multiple, but for a single step that may be a jump.
        """
        sizes, directions = np.linalg.eigh(self.information[column])
        sizes, gradient = np.maximum(sizes, 0), self.gradients[column] @ directions
        variances = np.exp(2 * _LOG_SCALES)[:, None]
        precisions = 1 + variances * sizes
        smooth = (variances * gradient**2 / precisions - np.log(precisions)).sum(axis=1) / 2
        smooth -= (_LOG_SCALES / _LOG_SCALE_SD) ** 2 / 2
        heights = basis.max(axis=0) - basis.min(axis=0)
        jumps = (_JUMP_SD / np.where(heights > 0, heights, np.inf)) ** 2
        jumps[:2] = 0  # the two lines
        left = 1 + jumps * ((sizes / precisions) @ directions.T**2)
        gains = (jumps * ((gradient / precisions) @ directions.T) ** 2 / left - np.log(left)) / 2
        evidence = smooth[:, None] + gains - _JUMP_COST * (jumps > 0)
        scale, jump = np.unravel_index(evidence.round(6).argmax(), evidence.shape)
        return np.sqrt(variances[scale] + jumps * (np.arange(N_BINS) == jump))


class _AdditiveModel:
    """The posterior mode of the chosen curves, by Newton's method on histograms.

    Over time, the steps take the baseline hazard as fixed apart from its level. That slows
    convergence a little, and leaves the mode where it is.
    """

    def __init__(self, grid: Grid, likelihood: Likelihood) -> None:
        self.columns: list[int] = []
        self._all_codes, self._all_bases = grid.codes, _prior_basis(grid)
        # Two columns' bins fit in one byte, which halves the work of a pass over all of them.
        self._coupled = grid.codes[::2] * np.uint8(N_BINS)
        self._coupled[: len(grid.codes) // 2] += grid.codes[1::2]
        self._likelihood = likelihood
        self._intercept, self._parameters = likelihood.start, np.zeros((0, N_BINS))
        self._scores = np.full(grid.codes.shape[1], likelihood.start)
        self._state = likelihood.at(self._scores)
        self._null_loss = self._state.loss

    def add(self, column: int) -> None:
        self._all_bases[column] *= self.candidates.best_scales(column, self._all_bases[column])
        self.columns.append(column)
        self._codes, self._bases = self._all_codes[self.columns], self._all_bases[self.columns]
        self._parameters = np.vstack([self._parameters, np.zeros(N_BINS)])
        self._converge(_CLOSE)
        del self.candidates

    def trends(self) -> Floats:
        """Return for each curve a number that is positive if, on the whole, it rises."""
        return (self._heights(self._parameters) * self._bases[:, :, 0] * self._masses).sum(axis=1)

    @cached_property
    def candidates(self) -> _Candidates:
        """A score test of every column, with the present score's level and scale free."""
        _, residuals, curvatures = self._state
        total = curvatures.sum()
        centred = self._scores - curvatures @ self._scores / total
        spread = np.sqrt(curvatures @ centred**2) + 1e-6
        joint = np.zeros((len(self._coupled), N_BINS**2, 3))
        _histograms(self._coupled, residuals, curvatures, curvatures * centred, joint)
        sums = (_MARGINS @ joint).reshape(-1, N_BINS, 3)[: len(self._all_codes)]
        across = self._all_bases.transpose(0, 2, 1)
        projected = across @ sums
        shared = projected[:, :, 1:] / [np.sqrt(total), spread]
        information = across @ (self._all_bases * sums[:, :, 1:2])
        return _Candidates(projected[:, :, 0], information - shared @ shared.transpose(0, 2, 1))

    def curves(self, n_kept: int, n_candidates: int) -> Curves:
        self._converge(_CONVERGED)
        heights = self._heights(self._parameters)
        spread = heights.ravel() @ self._information @ heights.ravel()
        shrinkage = (self._parameters**2).sum() / max(spread, 1e-9)
        # The best k of p candidates owe about k log(p / k) of their chi-squared to luck.
        n_chosen = len(self.columns) - n_kept
        luck = n_chosen * np.log(n_candidates / n_chosen) if n_chosen else 0.0
        optimism = shrinkage + luck / max(2 * (self._null_loss - self._state.loss), 1e-9)
        return Curves(self.columns, heights, self._masses, self._information, optimism)

    def _heights(self, parameters: Floats) -> Floats:
        return (self._bases @ parameters[:, :, None])[:, :, 0]

    def _converge(self, tolerance: float) -> None:
        for _ in range(_MOST_STEPS):
            shift, step, promised = self._newton_step()
            loss = self._state.loss + (self._parameters**2).sum() / 2
            for size in 0.5 ** np.arange(_MOST_STEPS):
                parameters = self._parameters + size * step
                self._scores.fill(self._intercept + size * shift)
                _add_heights(self._codes, self._heights(parameters), self._scores)
                self._state = self._likelihood.at(self._scores)
                if self._state.loss + (parameters**2).sum() / 2 <= loss + 1e-6:
                    break
            self._intercept, self._parameters = self._intercept + size * shift, parameters
            if promised < tolerance:
                return

    def _newton_step(self) -> tuple[float, Floats, float]:
        """Return the change in the intercept and the parameters, and the gain that it promises."""
        n, size = len(self.columns), self._parameters.size
        sums, pairs = np.zeros((n, N_BINS)), np.zeros((n, n, N_BINS, N_BINS))
        _pair_histograms(self._codes, self._state.residuals, self._state.curvatures, sums, pairs)
        self._masses = np.einsum("iijj->ij", pairs)
        total, surplus = self._masses[0].sum(), sums[0].sum()
        pairs = pairs - self._masses[:, None, :, None] * (self._masses / total)[:, None]
        self._information = pairs.transpose(0, 2, 1, 3).reshape(size, size)
        across = self._bases.transpose(0, 2, 1)
        precision = (across[:, None] @ pairs @ self._bases).transpose(0, 2, 1, 3).reshape(size, -1)
        precision.flat[:: size + 1] += 1
        sums -= self._masses * (surplus / total)
        gradient = ((across @ sums[:, :, None])[:, :, 0] - self._parameters).ravel()
        factor = cho_factor(precision.T, lower=True, overwrite_a=True, check_finite=False)
        step = cho_solve(factor, gradient, check_finite=False).reshape(n, N_BINS)
        shift = (surplus - np.vdot(self._masses, self._heights(step))) / total
        return shift, step, gradient @ step.ravel() / 2


@kernel
def _histograms(
    codes: NDArray[np.uint8], first: Floats, second: Floats, third: Floats, sums: Floats
) -> None:
    # Neighbouring rows often share a bin, and would wait on each other. Columns never do.
    for start in range(0, len(codes), _COLUMNS_AT_ONCE):
        bins, into = codes[start : start + _COLUMNS_AT_ONCE], sums[start:]
        for row in range(len(first)):
            a, b, c = first[row], second[row], third[row]
            for column in range(len(bins)):
                place = bins[column, row]
                into[column, place, 0] += a
                into[column, place, 1] += b
                into[column, place, 2] += c


@kernel
def _pair_histograms(
    codes: NDArray[np.uint8], residuals: Floats, curvatures: Floats, sums: Floats, pairs: Floats
) -> None:
    for one in range(len(codes)):
        for row in range(len(residuals)):
            place, curvature = codes[one, row], curvatures[row]
            sums[one, place] += residuals[row]
            for other in range(one + 1):
                pairs[one, other, place, codes[other, row]] += curvature
        for other in range(one):
            for i in range(N_BINS):
                for j in range(N_BINS):
                    pairs[other, one, j, i] = pairs[one, other, i, j]


@kernel
def _add_heights(codes: NDArray[np.uint8], heights: Floats, scores: Floats) -> None:
    for column in range(len(codes)):
        for row in range(len(scores)):
            scores[row] += heights[column, codes[column, row]]
