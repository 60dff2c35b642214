"""A support vector machine with calibrated probabilities, quick on tens of thousands of rows."""

from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_random_state

from rulekit.errors import InputError, unknown_name
from rulekit.models.numeric import Floats, NumericClassifier
from rulekit.models.svm_solvers import Kernel, fit_exact, fit_primal

MOST_EXACT_ROWS = 2000
N_LANDMARKS = 768


class SvmClassifier(NumericClassifier):
    """One machine for each pair of classes, on complete, scaled input."""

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
        self.centre_ = sizes @ patterns / sizes.sum()
        patterns -= self.centre_
        kernel = self._kernel(patterns, sizes)
        if len(patterns) <= MOST_EXACT_ROWS:
            self.solver_ = "exact"
            self.machines_, margins = fit_exact(patterns, weights, kernel, self.C)
        else:
            is_linear = self.kernel == "linear"
            self.solver_ = "primal" if is_linear else "nystroem"
            landmarks = np.eye(patterns.shape[1]) if is_linear else patterns[:N_LANDMARKS].copy()
            self.machines_, margins = fit_primal(patterns, weights, kernel, self.C, landmarks)
        row, label = np.nonzero(weights)
        self.calibration_ = LogisticRegression(C=10, solver="newton-cholesky")
        self.calibration_.fit(margins[row], label, weights[row, label])

    def _probabilities(self, values: Floats) -> Floats:
        return self.calibration_.predict_proba(self.machines_.margins(values - self.centre_))

    def _check_settings(self) -> None:
        if self.kernel not in ("rbf", "linear"):
            raise unknown_name("kernel", str(self.kernel), ("rbf", "linear"))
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
