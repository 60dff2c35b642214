"""Two ways to fit a support vector machine for each pair of classes.

Both take distinct rows, and the weight of each class at each, and return the ``Machines`` and each
row's margins as if it had been left out of the fit, from which probabilities are calibrated.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.blas import strmm
from sklearn.svm import SVC

from rulekit.models.numeric import Floats

_FOLDS = 5
_COMMON_WEIGHT = 10  # a pattern this common would still be there if one person were left out
_ROWS_PER_BLOCK = 1024
_JITTER = 1e-4  # keeps the whitening of near-equal landmarks within single precision
_MOST_STEPS = 50
_TOLERANCE = 1e-4

Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Kernel:
    """The radial kernel with this ``gamma``, or the linear one if it is None."""

    gamma: float | None

    def __call__(self, rows: NDArray[Any], basis: NDArray[Any]) -> NDArray[Any]:
        products = rows @ basis.T
        if self.gamma is None:
            return products
        products -= np.einsum("ij,ij->i", rows, rows)[:, None] / 2
        products -= np.einsum("ij,ij->i", basis, basis) / 2
        products *= 2 * self.gamma
        return np.exp(products.clip(-30, 0, out=products), out=products)  # denormals are slow


@dataclass(frozen=True)
class Machines:
    """A column of ``coefficients`` for each pair of classes. Above zero favours the second."""

    kernel: Kernel
    basis: Floats
    coefficients: Floats
    intercepts: Floats

    def margins(self, rows: Floats) -> Floats:
        blocks = np.split(rows, range(_ROWS_PER_BLOCK, len(rows), _ROWS_PER_BLOCK))
        sums = [self.kernel(block, self.basis) @ self.coefficients for block in blocks]
        return np.concatenate(sums) + self.intercepts


def fit_exact(rows: Floats, weights: Floats, kernel: Kernel, C: float) -> tuple[Machines, Floats]:
    """Fit libsvm's machines on one shared kernel matrix, and cross-validate their margins."""
    gram = kernel(rows, rows)
    coefficients, intercepts = _libsvm(gram, weights, C)
    margins = gram @ coefficients + intercepts
    by_class = np.argsort(weights.argmax(axis=1), kind="stable")
    rare = by_class[weights.sum(axis=1)[by_class] < _COMMON_WEIGHT]
    for fold in range(min(_FOLDS, len(rare))):
        left_out, rest = rare[fold::_FOLDS], weights.copy()
        rest[left_out] = 0
        if rest.any(axis=0).all():
            fold_coefficients, fold_intercepts = _libsvm(gram, rest, C)
            margins[left_out] = gram[left_out] @ fold_coefficients + fold_intercepts
    support = coefficients.any(axis=1)
    return Machines(kernel, rows[support], coefficients[support], intercepts), margins


def fit_primal(
    rows: Floats, weights: Floats, kernel: Kernel, C: float, landmarks: Floats
) -> tuple[Machines, Floats]:
    """Fit squared-hinge machines in the span of the ``landmarks`` (Nyström's approximation)."""
    gram = kernel(landmarks, landmarks) + _JITTER * np.eye(len(landmarks))
    whitening = solve_triangular(cholesky(gram, lower=True), np.eye(len(gram)), lower=True)
    features = _features(rows, kernel, landmarks, whitening)
    solutions, margins = [], []
    for pair in _pairs(weights):
        solution, hessian_root = _newton(features, C * pair)
        solutions.append(solution)
        margins.append(_left_out_margins(features, pair, C, solution, hessian_root))
    *slopes, intercepts = np.column_stack(solutions)
    return Machines(kernel, landmarks, whitening.T @ slopes, intercepts), np.column_stack(margins)


def _pairs(weights: Floats) -> list[Floats]:
    return [weights[:, pair] for pair in combinations(range(weights.shape[1]), 2)]


def _libsvm(gram: Floats, weights: Floats, C: float) -> tuple[Floats, Floats]:
    pairs = _pairs(weights)
    coefficients, intercepts = np.zeros((len(gram), len(pairs))), np.zeros(len(pairs))
    for index, pair in enumerate(pairs):
        row, side = np.nonzero(pair)
        fit = SVC(C=C, kernel="precomputed").fit(gram[row][:, row], side, pair[row, side])
        np.add.at(coefficients[:, index], row[fit.support_], fit.dual_coef_[0])
        intercepts[index] = fit.intercept_[0]
    return coefficients, intercepts


def _features(rows: Floats, kernel: Kernel, landmarks: Floats, whitening: Floats) -> Singles:
    """Return coordinates whose dot products approximate the kernel, then a column of ones."""
    features = np.ones((len(rows), len(landmarks) + 1), dtype=np.float32)
    basis, triangle = landmarks.astype(np.float32), whitening.astype(np.float32, order="F")
    for start in range(0, len(rows), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        similarities = kernel(rows[block].astype(np.float32), basis)
        features[block, :-1] = strmm(1.0, triangle, similarities.T, lower=1, overwrite_b=1).T
    return features


def _shortfalls(margins: Floats) -> Floats:
    """Return how far each margin is from -1, for the first class, and from 1, for the second."""
    return np.maximum(0, 1 - margins[:, None] * [-1, 1])


def _newton(features: Singles, costs: Floats) -> tuple[Floats, Floats]:
    """Minimise (|slopes|^2 + sum(costs * shortfalls^2)) / 2, as in Keerthi and DeCoste (2005).

    Return the solution and the Cholesky factor of the last Hessian.
    """
    penalty = np.r_[np.ones(features.shape[1] - 1), _JITTER]
    hessian, curvature = np.diag(penalty), np.zeros(len(features))
    solution, margins = np.zeros(len(penalty)), np.zeros(len(features))

    def objective(solution: Floats, margins: Floats) -> float:
        return float(penalty @ solution**2 + (costs * _shortfalls(margins) ** 2).sum())

    for _ in range(_MOST_STEPS):
        pulls = costs * _shortfalls(margins)
        # Only the rows that crossed their margin since the last step change the Hessian.
        change = (costs * (pulls > 0)).sum(axis=1) - curvature
        hessian += _scatter(features, change) - _scatter(features, -change)
        curvature = (costs * (pulls > 0)).sum(axis=1)
        root = cholesky(hessian, lower=True, check_finite=False)
        descent = (pulls[:, 1] - pulls[:, 0]).astype(np.float32) @ features - penalty * solution
        step = cho_solve((root, True), descent, check_finite=False)
        moves, before = features @ step.astype(np.float32), objective(solution, margins)
        length = min(
            (1.5, 1.0, 0.5, 0.25, 0.1, 0.01),
            key=lambda length: objective(solution + length * step, margins + length * moves),
        )
        solution, margins = solution + length * step, margins + length * moves
        if descent @ step < _TOLERANCE * before:
            break
    return solution, root


def _scatter(features: Singles, amounts: Floats) -> Floats:
    """Return the sum of each row's outer product times its amount, where that is positive."""
    total, rows = np.zeros((features.shape[1],) * 2), np.flatnonzero(amounts > 0)
    for start in range(0, len(rows), 4 * _ROWS_PER_BLOCK):
        block = rows[start : start + 4 * _ROWS_PER_BLOCK]
        scaled = features[block]
        scaled *= np.sqrt(amounts[block, None], dtype=np.float32)
        total += scaled.T @ scaled
    return total


def _left_out_margins(
    features: Singles, pair: Floats, C: float, solution: Floats, hessian_root: Floats
) -> Floats:
    """Take each row's own pull out of its margin: the leave-one-out formula of ridge regression."""
    margins = (features @ solution.astype(np.float32)).astype(np.float64)
    pulls = C * pair * _shortfalls(margins)
    rows = np.flatnonzero(pulls.any(axis=1) & (pair.sum(axis=1) < _COMMON_WEIGHT))
    whitened = solve_triangular(
        hessian_root.astype(np.float32),
        features[rows].T,
        lower=True,
        overwrite_b=True,
        check_finite=False,
    )
    influence = np.einsum("ij,ij->j", whitened, whitened)
    leverage = influence * (C * pair * (pulls > 0)).sum(axis=1)[rows]
    margins[rows] -= influence * (pulls[rows, 1] - pulls[rows, 0]) / np.maximum(1 - leverage, 0.01)
    return margins
