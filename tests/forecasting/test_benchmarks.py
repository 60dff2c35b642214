import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from rulekit.forecasting.benchmarks import MixedModel

YEARS = np.arange(4.0)
TIMES = np.c_[np.ones(4), YEARS]


def courses(n):
    rng = np.random.default_rng(0)
    own = rng.multivariate_normal([10, 1], [[4, 0.6], [0.6, 0.5]], n)
    return (
        np.tile(TIMES, (n, 1)),
        own @ TIMES.T + rng.normal(0, 0.8, (n, 4)),
        np.arange(n).repeat(4),
    )


def test_em_reaches_the_likelihood_that_a_general_optimiser_finds():
    design, scores, person = courses(80)

    def loss(fixed, spread, noise):
        covariance = TIMES @ spread @ TIMES.T + noise * np.eye(4)
        return -multivariate_normal(TIMES @ fixed, covariance).logpdf(scores).sum()

    def unpacked(x):
        root = np.array([[x[2], 0], [x[3], x[4]]])
        return x[:2], root @ root.T, np.exp(x[5])

    best = minimize(lambda x: loss(*unpacked(x)), [10, 1, 2, 0, 1, 0])
    model = MixedModel.fit(design, scores.ravel(), person)
    assert loss(model.fixed, model.spread, model.noise) == pytest.approx(best.fun, abs=1e-4)
    assert model.spread == pytest.approx(unpacked(best.x)[1], abs=1e-2)


def test_own_terms_are_the_conditional_mean_given_earlier_scores_only():
    design, scores, person = courses(3)
    scores[1, [0, 2]] = np.nan
    model = MixedModel(np.array([10.0, 1]), np.array([[4, 0.6], [0.6, 0.5]]), 0.64)
    found = model.own_terms(design, scores.ravel(), person).reshape(3, 4, 2)
    for who, visit in np.ndindex(3, 4):
        seen = (visit >= YEARS) & ~np.isnan(scores[who])
        Z, errors = TIMES[seen], (scores[who] - TIMES @ model.fixed)[seen]
        covariance = Z @ model.spread @ Z.T + 0.64 * np.eye(len(Z))
        assert found[who, visit] == pytest.approx(
            model.spread @ Z.T @ np.linalg.solve(covariance, errors)
        )


def test_scores_that_never_change_are_fitted_without_a_singular_matrix():
    design, _, person = courses(5)
    assert MixedModel.fit(design, np.full(20, 3.0), person).fixed == pytest.approx([3, 0], abs=1e-9)
