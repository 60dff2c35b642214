"""A support vector machine with calibrated probabilities, quick on tens of thousands of rows."""

from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_random_state

from rulekit._threads import one_blas_thread
from rulekit._validation import Floats, check_choice
from rulekit.errors import InputError
from rulekit.models.base import NumericClassifier
from rulekit.models.svm_solvers import Kernel, fit_exact, fit_primal

MOST_EXACT_ROWS = 2000
_LEAST_SLOPE = 0.01


class SvmClassifier(NumericClassifier):
    """A support vector machine for each pair of classes, on complete, scaled input.

    The machines minimise a squared hinge. Under the plain hinge of scikit-learn's ``SVC``, nearly
    everyone in a common class lies on the margin, so their order, and the AUC, is left to chance.

    Up to 2,000 distinct rows the fit is exact. Beyond that the radial kernel is approximated from
    384 landmarks a class, which is many times quicker and about as accurate on cohort data. A
    strongly curved boundary gets a second fit with better placed landmarks, and can still lose
    accuracy if it bends in many dimensions at once.

    Probabilities are a logistic fit to the margins of left-out rows (Platt scaling), and
    ``predict`` gives the most probable class, which is not always the side of the margin.

    Parameters
    ----------
    C : float
        The cost of a margin error, from 1e-6 to 1e6.
    gamma : float or "scale"
        The radial kernel's inverse width, from 1e-6 to 1e6. "scale" is
        1 / (columns x variance of X).
    kernel : {"rbf", "linear"}
    random_state : int, RandomState or None
        Picks the first landmarks. An exact fit does not depend on it.

    Attributes
    ----------
    approximate_ : bool
        Whether the kernel was approximated.
    solver_ : str
        "exact", "nystroem", or for a large table and the linear kernel "primal".
    coef_ : ndarray of shape (pairs of classes, columns)
        With the linear kernel, the slopes.

    Examples
    --------
    >>> svm = SvmClassifier().fit([[0], [1], [2], [7], [8], [9]], ["NC"] * 3 + ["AD"] * 3)
    >>> svm.predict([[1.5], [8.5]]).tolist(), svm.approximate_
    (['NC', 'AD'], False)
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | Literal["scale"] = "scale",
        kernel: Literal["rbf", "linear"] = "rbf",
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.kernel = kernel
        self.random_state = random_state

    def _fit(self, patterns: Floats, weights: Floats) -> None:
        self._check_settings()
        if len(patterns) > MOST_EXACT_ROWS:
            order = check_random_state(self.random_state).permutation(len(patterns))
            patterns, weights = patterns[order], weights[order]
        sizes = weights.sum(axis=1)
        self.centre_ = np.average(patterns, axis=0, weights=sizes)
        patterns -= self.centre_
        approximation = "primal" if self.kernel == "linear" else "nystroem"
        self.solver_ = "exact" if len(patterns) <= MOST_EXACT_ROWS else approximation
        self.approximate_ = self.solver_ == "nystroem"
        solve = fit_exact if self.solver_ == "exact" else fit_primal
        with one_blas_thread():
            solution = solve(patterns, weights, self._kernel(patterns, sizes), self.C)
            self.calibration_ = _calibration(solution.margins, solution.weights)
        self.machines_ = solution.machines

    def _probabilities(self, values: Floats) -> Floats:
        with one_blas_thread():
            return self.calibration_.predict_proba(self.machines_.margins(values - self.centre_))

    @property
    def coef_(self) -> Floats:
        if self.kernel != "linear":
            raise AttributeError("Only an SVM with the linear kernel has coef_.")
        return self.machines_.coefficients.T @ self.machines_.basis

    def _check_settings(self) -> None:
        check_choice("kernel", self.kernel, ("rbf", "linear"))
        if not _is_in_range(self.C):
            raise InputError(f"The SVM's `C` is {self.C!r}. Give a number from 1e-6 to 1e6.")
        if self.gamma != "scale" and not _is_in_range(self.gamma):
            raise InputError(
                f"The SVM's `gamma` is {self.gamma!r}. Give a number from 1e-6 to 1e6, or 'scale'."
            )

    def _kernel(self, centred: Floats, sizes: Floats) -> Kernel:
        if self.kernel == "linear":
            return Kernel(None)
        if self.gamma != "scale":
            return Kernel(float(self.gamma))
        within = np.average(np.einsum("ij,ij->i", centred, centred), weights=sizes)
        spread = float(within + len(self.centre_) * self.centre_.var())
        return Kernel(1 / spread if spread else 1.0)


def _calibration(margins: Floats, weights: Floats) -> LogisticRegression:
    row, label = np.nonzero(weights)
    fit = LogisticRegression(C=10, solver="newton-cholesky")
    fit.fit(margins[row], label, weights[row, label])
    if fit.coef_.size == 1 and fit.coef_[0, 0] < _LEAST_SLOPE:
        # Weak margins can look reversed when left out. They keep their order, near the base rate.
        first, second = weights.sum(axis=0)
        middle = np.average(margins[:, 0], weights=weights.sum(axis=1))
        fit.coef_[:], fit.intercept_[:] = (
            _LEAST_SLOPE,
            np.log(second / first) - _LEAST_SLOPE * middle,
        )
    return fit


def _is_in_range(value: Any) -> bool:
    return isinstance(value, Real) and 1e-6 <= float(value) <= 1e6
