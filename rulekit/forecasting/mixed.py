"""A score's course over time: a linear mixed model with an intercept and a slope per person."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import Floats

_ROUNDS = 300
_LEAST_NOISE = 1e-6


@dataclass(frozen=True, eq=False)
class MixedModel:
    """``score = design @ fixed + own intercept + own slope * years + noise``.

    A design's first two columns are 1 and the years. ``spread`` is the covariance of people's own
    two terms, and ``noise`` a variance.
    """

    fixed: Floats
    spread: Floats
    noise: float

    @classmethod
    def fit(cls, design: Floats, scores: Floats, person: NDArray[np.intp]) -> Self:
        """Approach the maximum likelihood by a fixed number of rounds of EM."""
        times, solver = design[:, :2], np.linalg.pinv(design)
        squares = _totals(times[:, :, None] * times[:, None, :], person)
        variance = float(scores.var()) or 1.0
        model = cls(solver @ scores, variance * np.diag([1, 0.1]), variance / 4)
        for _ in range(_ROUNDS):
            products = _totals(times * (scores - design @ model.fixed)[:, None], person)
            own, covariance = model._own_terms(squares, products)
            shared = scores - (times * own[person]).sum(axis=1)
            fixed = solver @ shared
            noise = (((shared - design @ fixed) ** 2).sum() + (squares * covariance).sum()) / len(
                scores
            )
            spread = own.T @ own / len(own) + covariance.mean(axis=0)
            model = cls(fixed, spread, max(noise, _LEAST_NOISE * variance))
        return model

    def own_terms(self, design: Floats, scores: Floats, person: NDArray[np.intp]) -> Floats:
        """Return, at each visit, the person's two terms as judged from the scores up to then."""
        known = ~np.isnan(scores)
        times, errors = design[:, :2] * known[:, None], np.nan_to_num(scores - design @ self.fixed)
        terms = np.c_[times * times[:, :1], times * times[:, 1:], times * errors[:, None]]
        so_far = pd.DataFrame(terms).groupby(person).cumsum().to_numpy()
        return self._own_terms(so_far[:, :4].reshape(-1, 2, 2), so_far[:, 4:])[0]

    def _own_terms(self, squares: Floats, products: Floats) -> tuple[Floats, Floats]:
        """Return their posterior means and covariances. ``spread`` may be singular."""
        shrinkage = np.eye(2) + self.spread @ squares / self.noise
        covariance = np.linalg.solve(shrinkage, self.spread).astype(float)
        return np.einsum("pij,pj->pi", covariance, products) / self.noise, covariance


def _totals(terms: Floats, person: NDArray[np.intp]) -> Floats:
    columns = [np.bincount(person, column) for column in terms.reshape(len(terms), -1).T]
    return np.array(columns, dtype=float).T.reshape(-1, *terms.shape[1:])
