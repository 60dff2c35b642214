import numpy as np
import pytest

from rulekit.models.logistic import logistic_regression


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("C", [0.05, 10, np.inf])
def test_the_slope_balances_the_stated_penalty_whatever_scikit_learn_calls_it(C):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = x + rng.normal(size=200) > 0
    fit = logistic_regression(C, solver="newton-cholesky", tol=1e-12).fit(x[:, None], y)
    pull = x @ (y - fit.predict_proba(x[:, None])[:, 1])
    assert pull == pytest.approx(fit.coef_.item() / C, abs=1e-6)
