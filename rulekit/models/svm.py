"""A support vector machine with calibrated probabilities, quick on tens of thousands of rows."""

from functools import cache
from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_random_state
from threadpoolctl import ThreadpoolController

from rulekit._validation import Floats, check_choice
from rulekit.errors import InputError
from rulekit.models.base import NumericClassifier
from rulekit.models.svm_solvers import Kernel, fit_exact, fit_primal

MOST_EXACT_ROWS = 2000


class SvmClassifier(NumericClassifier):
    """One machine for each pair of classes, on complete, scaled input.

    Up to 2,000 distinct rows, the machines are those of scikit-learn's ``SVC``. Beyond that they
    minimise a squared hinge, and the radial kernel is approximated from 384 landmarks a class.
    That is many times quicker and about as accurate on cohort data. A strongly curved boundary
    gets a second fit with better placed landmarks, and can still lose accuracy if it bends in many
    dimensions at once.

    Probabilities are a logistic fit to the margins of left-out rows (Platt scaling), and
    ``predict`` gives the most probable class, which is not always the side of the margin.

    Args:
        C: The cost of a margin error, as in ``SVC``.
        gamma: The radial kernel's inverse width. "scale" is 1 / (columns x variance of X).

    Attributes:
        solver_: "exact", "nystroem", or for a large table and the linear kernel "primal".
        coef_: With the linear kernel, the slopes for each pair of classes.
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
        order = check_random_state(self.random_state).permutation(len(patterns))
        patterns, weights = patterns[order], weights[order]
        sizes = weights.sum(axis=1)
        self.centre_ = np.average(patterns, axis=0, weights=sizes)
        patterns -= self.centre_
        approximation = "primal" if self.kernel == "linear" else "nystroem"
        self.solver_ = "exact" if len(patterns) <= MOST_EXACT_ROWS else approximation
        solve = fit_exact if self.solver_ == "exact" else fit_primal
        with _one_thread():
            solution = solve(patterns, weights, self._kernel(patterns, sizes), self.C)
            row, label = np.nonzero(solution.weights)
            self.calibration_ = LogisticRegression(C=10, solver="newton-cholesky")
            self.calibration_.fit(solution.margins[row], label, solution.weights[row, label])
        self.machines_ = solution.machines

    def _probabilities(self, values: Floats) -> Floats:
        with _one_thread():
            return self.calibration_.predict_proba(self.machines_.margins(values - self.centre_))

    @property
    def coef_(self) -> Floats:
        if self.kernel != "linear":
            raise AttributeError("Only an SVM with the linear kernel has coef_.")
        return self.machines_.coefficients.T @ self.machines_.basis

    def _check_settings(self) -> None:
        check_choice("kernel", self.kernel, ("rbf", "linear"))
        if not _is_positive(self.C):
            raise InputError(f"C is {self.C!r}. Give a number above zero.")
        if self.gamma != "scale" and not _is_positive(self.gamma):
            raise InputError(f"gamma is {self.gamma!r}. Give a number above zero, or 'scale'.")

    def _kernel(self, centred: Floats, sizes: Floats) -> Kernel:
        if self.kernel == "linear":
            return Kernel(None)
        if self.gamma != "scale":
            return Kernel(float(self.gamma))
        within = np.average(np.einsum("ij,ij->i", centred, centred), weights=sizes)
        spread = float(within + len(self.centre_) * self.centre_.var())
        return Kernel(1 / spread if spread else 1.0)


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def _one_thread() -> Any:
    """The sums of a threaded BLAS depend on the number of threads."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
