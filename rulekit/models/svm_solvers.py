"""Two ways to fit a support vector machine with a squared hinge for each pair of classes.

Both take distinct, centred rows in a random order, and the weight of each class at each.
"""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.lapack import dtrtri
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from rulekit._validation import Floats

_LANDMARKS_PER_CLASS = 384
_LLOYD_STEPS = 4
_LANDMARK_REACH = 0.7  # drawn in towards the mean, a landmark is similar to more of the rows
_STRONG_CURVATURE = 0.03
_CURVATURE_ROWS, _FEWEST_FOR_AUC = 3000, 30
_COMMON_WEIGHT = 10  # a pattern this common would still be there if one person were left out
_ROWS_PER_BLOCK, _BAND = 1024, 128
_JITTER = 1e-4  # keeps the whitening of near-equal landmarks within single precision
_DAMPING = 1e-5  # outweighs single precision's error in the Hessian, and leaves the optimum alone
_ROUNDING = 1e-10
_MOST_STEPS = 50
_LENGTHS = (1.5, 1.0, 0.5, 0.25, 0.1, 0.01)  # of a step, as a share of Newton's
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


class Solution(NamedTuple):
    """The machines, and to calibrate them, some rows' margins as if left out, and their weights."""

    machines: Machines
    margins: Floats
    weights: Floats


def fit_exact(rows: Floats, weights: Floats, kernel: Kernel, C: float) -> Solution:
    """Fit the machines on the whole kernel matrix, which they share."""
    gram, is_rare = kernel(rows, rows), weights.sum(axis=1) < _COMMON_WEIGHT
    fits = [_kernel_newton(gram, C * pair) for pair in _pairs(weights)]
    coefficients, intercepts, optimism = (np.array(each).T for each in zip(*fits, strict=True))
    margins = gram @ coefficients + intercepts - optimism * is_rare[:, None]
    support = coefficients.any(axis=1)
    machines = Machines(kernel, rows[support], coefficients[support], intercepts)
    return Solution(machines, margins, weights)


def fit_primal(rows: Floats, weights: Floats, kernel: Kernel, C: float) -> Solution:
    """Fit the machines in the span of a few landmarks (Nyström's approximation).

    If left-out rows show a strongly curved boundary, the landmarks are steered into the directions
    that matter and the fit is made again. It is kept if those rows are better predicted.
    """
    # Landmarks follow the labels, so the rows that calibrate take no part in placing them.
    rare = _rare_rows(weights)
    calibrates, placing = np.ones(len(rows), dtype=bool), weights.copy()
    calibrates[rare[1::3]] = calibrates[rare[2::3]] = False
    calibrates[weights.argmax(axis=0)] = True  # however rare a class is
    placing[rare[::3]] = 0
    basis, owned = _landmarks(rows, placing, kernel)
    fit = partial(_fit_span, rows, kernel, C, owned)
    plain = fit(basis, weights, calibrates)
    if kernel.gamma is None or not placing.any(axis=0).all():
        return plain
    if _curvature(rows[calibrates], plain) < _STRONG_CURVATURE:
        return plain
    pilot = fit(basis, placing, calibrates).machines
    steered = fit(_steered(pilot, rows[:_ROWS_PER_BLOCK]), weights, calibrates)
    return min(plain, steered, key=_left_out_loss)


def _fit_span(
    rows: Floats,
    kernel: Kernel,
    C: float,
    owned: NDArray[np.bool_],
    basis: Floats,
    weights: Floats,
    calibrates: NDArray[np.bool_],
) -> Solution:
    pairs = _pairs(weights)
    coefficients, intercepts = np.zeros((len(basis), len(pairs))), np.zeros(len(pairs))
    optimism = np.zeros((len(rows), len(pairs)))
    for index, (pair, owners) in enumerate(zip(pairs, _pairs(owned), strict=True)):
        used, present = owners.any(axis=1), pair.any(axis=1)
        features, whitening = _features(rows[present], kernel, basis[used])
        solution, hessian_root = _newton(features, C * pair[present])
        coefficients[used, index], intercepts[index] = solution[:-1] @ whitening, solution[-1]
        own = calibrates & present & (weights.sum(axis=1) < _COMMON_WEIGHT)
        features = features[own[present]]  # which frees the rest before the next pair's are made
        optimism[own, index] = _own_pull(features, C * pair[own], solution, hessian_root)
    machines = Machines(kernel, basis, coefficients, intercepts)
    margins = machines.margins(rows[calibrates]) - optimism[calibrates]
    return Solution(machines, margins, weights[calibrates])


def _curvature(rows: Floats, solution: Solution) -> float:
    """Return the most AUC that any pair's left-out margins gain over a linear fit to its rows."""
    gains = [0.0]
    for margins, pair in zip(solution.margins.T, _pairs(solution.weights), strict=True):
        row, side = (each[:_CURVATURE_ROWS] for each in np.nonzero(pair))
        if np.bincount(side, minlength=2).min() >= _FEWEST_FOR_AUC:
            linear = Ridge().fit(rows[row], side).predict(rows[row])
            gains.append(roc_auc_score(side, margins[row]) - roc_auc_score(side, linear))
    return max(gains)


def _steered(machines: Machines, rows: Floats) -> Floats:
    """Return the landmarks, stretched along the directions in which the margins change at ``rows``.

    Their overall spread stays, so little of it is left for the columns that are only noise.
    """
    basis, similarities = machines.basis, machines.kernel(rows, machines.basis)
    stretched = np.zeros_like(basis)
    for coefficients in machines.coefficients.T:
        pulls = similarities * coefficients
        slopes = pulls @ basis - pulls.sum(axis=1, keepdims=True) * rows
        stretched += basis @ (slopes.T @ slopes)
    return stretched * np.linalg.norm(basis) / (np.linalg.norm(stretched) or 1)


def _left_out_loss(solution: Solution) -> float:
    pairs = zip(solution.margins.T, _pairs(solution.weights), strict=True)
    return sum(float((pair * _shortfalls(margins) ** 2).sum()) for margins, pair in pairs)


def _rare_rows(weights: Floats) -> NDArray[np.intp]:
    """Return the rows that can be left out, class by class, so that every n-th is stratified."""
    by_class = np.argsort(weights.argmax(axis=1), kind="stable")
    return by_class[weights.sum(axis=1)[by_class] < _COMMON_WEIGHT]


def _pairs(by_class: NDArray[Any]) -> list[NDArray[Any]]:
    return [by_class[:, pair] for pair in combinations(range(by_class.shape[1]), 2)]


def _kernel_newton(gram: Floats, costs: Floats) -> tuple[Floats, float, Floats]:
    """Minimise the objective of ``_newton`` over a coefficient for each row, as in Chapelle (2007).

    Each step is a ridge regression on the rows within their margin. Return the coefficients, the
    intercept, and how far each row moved its own margin.
    """
    coefficients, intercept, sums = np.zeros(len(gram)), 0.0, np.zeros(len(gram))

    def objective(coefficients: Floats, intercept: float, sums: Floats) -> float:
        return float(coefficients @ sums + (costs * _shortfalls(sums + intercept) ** 2).sum())

    within = costs
    for _ in range(_MOST_STEPS):
        row = np.flatnonzero(within.any(axis=1))
        curvature = within[row].sum(axis=1)
        targets = (within[row, 1] - within[row, 0]) / curvature
        system = gram[np.ix_(row, row)]
        system[np.diag_indices(len(row))] += 1 / curvature + _ROUNDING * system.diagonal()
        root = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
        of_targets, of_ones = cho_solve((root, True), np.c_[targets, np.ones(len(row))]).T
        aim, aimed_intercept = np.zeros(len(gram)), of_targets.sum() / of_ones.sum()
        aim[row] = of_targets - aimed_intercept * of_ones
        start: tuple[Any, ...] = coefficients, intercept, sums
        end: tuple[Any, ...] = aim, aimed_intercept, gram @ aim
        steps = ([a + t * (b - a) for a, b in zip(start, end, strict=True)] for t in _LENGTHS[1:])
        coefficients, intercept, sums = min(steps, key=lambda step: objective(*step))
        before, within = within, costs * (_shortfalls(sums + intercept) > 0)
        if not within.any() or ((within == before).all() and np.allclose(coefficients, aim)):
            break
    inverse_root, _ = dtrtri(root, lower=1, overwrite_c=1)
    diagonal = np.einsum("ij,ij->j", inverse_root, inverse_root) - of_ones**2 / of_ones.sum()
    optimism = np.zeros(len(gram))
    optimism[row] = aim[row] * (1 / np.maximum(diagonal, _ROUNDING) - 1 / curvature)
    return coefficients, intercept, optimism


def _landmarks(rows: Floats, weights: Floats, kernel: Kernel) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the landmarks, and the classes that each serves. A linear kernel's are the axes."""
    n_columns, n_classes = rows.shape[1], weights.shape[1]
    if kernel.gamma is None:
        return np.eye(n_columns), np.ones((n_columns, n_classes), dtype=bool)
    centres = [_cluster_centres(rows[sizes > 0], sizes[sizes > 0]) for sizes in weights.T]
    owned = np.repeat(np.eye(n_classes, dtype=bool), [len(each) for each in centres], axis=0)
    # The mean serves every class, so that no pair is left without a landmark.
    basis = np.vstack([np.zeros(n_columns), *centres]) * _LANDMARK_REACH
    return basis, np.vstack([np.ones(n_classes, dtype=bool), owned])


def _cluster_centres(rows: Floats, sizes: Floats) -> Singles:
    """Take a few steps of k-means. Its centres make far better landmarks than rows do."""
    members = rows.astype(np.float32)
    centres = members[:_LANDMARKS_PER_CLASS]
    for _ in range(_LLOYD_STEPS if len(members) > len(centres) else 0):
        closeness = members @ centres.T
        closeness -= np.einsum("ij,ij->i", centres, centres) / 2
        places = closeness.argmax(axis=1), np.arange(len(members))
        membership = csr_array((sizes.astype(np.float32), places))
        totals = membership.sum(axis=1)
        centres = (membership @ members)[totals > 0] / totals[totals > 0, None]
    return centres


def _features(rows: Floats, kernel: Kernel, landmarks: Floats) -> tuple[Singles, Floats]:
    """Return features whose dot products approximate the kernel, and the map that makes them.

    The map applies to a row's similarities to the landmarks. A last feature is always one.
    """
    gram = kernel(landmarks, landmarks) + _JITTER * np.eye(len(landmarks))
    whitening, _ = dtrtri(cholesky(gram, lower=True), lower=1)
    features = np.empty((len(rows), len(landmarks) + 1), dtype=np.float32)
    features[:, -1] = 1
    basis, triangle = landmarks.astype(np.float32), whitening.astype(np.float32)
    for start in range(0, len(rows), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        similarities = kernel(rows[block].astype(np.float32), basis)
        _whiten(similarities, triangle, features[block, :-1])
    return features, whitening


def _whiten(rows: Singles, lower: Singles, out: Singles) -> None:
    """Multiply each row by a lower triangle, in bands that skip most of its zeros.

    scipy's triangular product would hold the GIL.
    """
    for start in range(0, len(lower), _BAND):
        stop = start + _BAND
        np.matmul(rows[:, :stop], lower[start:stop, :stop].T, out=out[:, start:stop])


def _shortfalls(margins: NDArray[np.floating]) -> Floats:
    """Return how far each margin is from -1, for the first class, and from 1, for the second."""
    return np.maximum(0, 1 - margins[:, None] * [-1, 1])


def _newton(features: Singles, costs: Floats) -> tuple[Floats, Floats]:
    """Minimise (|slopes|^2 + sum(costs * shortfalls^2)) / 2, as in Keerthi and DeCoste (2005).

    Return the solution and the Cholesky factor of the last Hessian.
    """
    penalty = np.r_[np.ones(features.shape[1] - 1), 0]
    hessian, curvature = np.diag(penalty), np.zeros(len(features))
    solution, margins = np.zeros(len(penalty)), np.zeros(len(features))
    largest = np.zeros(len(penalty))

    def objective(solution: Floats, margins: Floats) -> float:
        return float(penalty @ solution**2 + (costs * _shortfalls(margins) ** 2).sum())

    for _ in range(_MOST_STEPS):
        pulls = costs * _shortfalls(margins)
        # Only the rows that crossed their margin since the last step change the Hessian.
        previous, curvature = curvature, (costs * (pulls > 0)).sum(axis=1)
        hessian += _scatter(features, curvature - previous)
        hessian -= _scatter(features, previous - curvature)
        largest = np.maximum(largest, hessian.diagonal())
        root = cholesky(hessian + np.diag(_DAMPING * largest), lower=True, check_finite=False)
        descent = (pulls[:, 1] - pulls[:, 0]).astype(np.float32) @ features - penalty * solution
        step = cho_solve((root, True), descent, check_finite=False)
        moves, before = features @ step.astype(np.float32), objective(solution, margins)
        length = min(
            _LENGTHS,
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


def _own_pull(features: Singles, costs: Floats, solution: Floats, hessian_root: Floats) -> Floats:
    """Return how far each row moved its own margin, by ridge regression's leave-one-out formula."""
    pulls = costs * _shortfalls(features @ solution.astype(np.float32))
    whitened = np.empty_like(features)
    _whiten(features, dtrtri(hessian_root, lower=1)[0].astype(np.float32), whitened)
    influence = np.einsum("ij,ij->i", whitened, whitened)
    leverage = influence * (costs * (pulls > 0)).sum(axis=1)
    return influence * (pulls[:, 1] - pulls[:, 0]) / np.maximum(1 - leverage, 0.01)
