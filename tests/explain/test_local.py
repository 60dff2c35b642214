import numpy as np
import pandas as pd
import pytest
from lime.lime_tabular import LimeTabularExplainer
from sklearn.linear_model import Ridge

from rulekit.errors import InputError
from rulekit.explain.local import LIME_SAMPLES, lime_spread, lime_values
from rulekit.explain.packages import package_lime
from tests.explain.planted import Formula


def test_coefficients_and_fit_match_the_lime_package(cohort, forest):
    X = cohort[0].dropna()  # the package cannot take missing values
    levels = [place for place, name in enumerate(X) if X[name].nunique() <= 10]
    table = X.to_numpy(dtype=float)
    oracle = LimeTabularExplainer(
        table, categorical_features=levels, discretizer="decile", random_state=0
    )
    found = lime_values(forest, X[:3], X, n_samples=20_000)
    for person in range(3):
        expected = oracle.explain_instance(
            table[person],
            lambda rows: forest.predict_proba(pd.DataFrame(rows, columns=X.columns)),
            labels=[0],
            num_samples=20_000,
        )
        coefficients = [value for _, value in sorted(expected.local_exp[0])]
        # Both are random, and the package draws a truncated normal within each decile.
        np.testing.assert_allclose(found.values[person, :, 0], coefficients, atol=0.02)
        assert found.fit.r2[person, 0] == pytest.approx(expected.score, abs=0.03)


def test_the_fit_is_a_weighted_ridge_on_draws_of_real_levels(cohort):
    X, seen = cohort[0][["memory", "apathy", "site"]], []
    model = Formula(lambda X: seen.append(X) or X.memory * (1 + X.apathy) / 4)
    found = lime_values(model, X[:1], X)
    draws = seen[0][:LIME_SAMPLES]
    assert set(draws.memory) == {0, 0.5, 1, 2}
    assert draws.site.isna().mean() == pytest.approx(X.site.isna().mean(), abs=0.001)
    same, risk = (draws == X.iloc[0]).to_numpy() * 1.0, model.risk(draws)
    weights = np.sqrt(np.exp(-(1 - same).sum(axis=1) / (0.75**2 * 3)))
    ridge = Ridge(alpha=1).fit(same, risk, sample_weight=weights)
    np.testing.assert_allclose(found.fit.coefficients[0, :, 0], ridge.coef_, atol=1e-10)
    assert found.fit.r2[0, 0] == pytest.approx(ridge.score(same, risk, sample_weight=weights))
    local_prediction = found.base[0, 0] + found.values[0, :, 0].sum()
    assert local_prediction == pytest.approx(ridge.predict(np.ones((1, 3)))[0])


@pytest.mark.parametrize(("width", "n_samples"), [(1, 128), (9, 1000), (70, 641), (150, 100)])
def test_every_persons_fit_is_scikit_learns_ridge(width, n_samples):
    rng, seen = np.random.default_rng(width), []
    X = pd.DataFrame(rng.poisson(0.5, (300, width))).add_prefix("v")
    model = Formula(lambda X: seen.append(X) or np.sin(X.sum(axis=1) + X.v0) ** 2)
    found = lime_values(model, X[:3], X, n_samples=n_samples)
    draws = seen[0][:n_samples]
    np.testing.assert_allclose(found.probabilities[:, 0], model.risk(X[:3]))
    for person, coefficients in enumerate(found.fit.coefficients[:, :, 0]):
        same = (draws == X.iloc[person]).to_numpy() * 1.0
        weights = np.sqrt(np.exp(-(1 - same).sum(axis=1) / (0.75**2 * width)))
        ridge = Ridge(alpha=1).fit(same, model.risk(draws), sample_weight=weights)
        np.testing.assert_allclose(coefficients, ridge.coef_, atol=1e-10)


def test_ordered_levels_reach_the_model_as_categories():
    X = pd.DataFrame({"stage": pd.Categorical([3, 1, 2, None] * 10, [3, 1, 2], ordered=True)})
    found = lime_values(Formula(lambda X: 0.5 * (X.stage.cat.codes == 0)), X[:1], X)
    assert found.fit.coefficients[0, 0, 0] == pytest.approx(0.5, abs=0.01)


def test_missing_is_a_bin_of_its_own(cohort):
    X = cohort[0]
    found = lime_values(Formula(lambda X: 0.1 + 0.6 * X.age.isna()), X[X.age.isna()][:1], X)
    assert found.fit.coefficients[0, 1, 0] == pytest.approx(0.6, abs=0.01)


def test_an_unseen_level_is_not_credited_with_the_fits_error(cohort):
    X = cohort[0].dropna()
    person = X[:1].assign(site=9.0, memory=2.0, apathy=1.0)
    found = lime_values(Formula(lambda X: X.memory * X.apathy / 2), person, X)
    assert found.to_frame("AD").site.item() == 0


def test_a_constant_model_is_fitted_perfectly(cohort):
    found = lime_values(Formula(lambda X: np.full(len(X), 0.3)), cohort[0][:2], cohort[0])
    assert (found.fit.r2 == 1).all()
    np.testing.assert_allclose(found.values, 0, atol=1e-12)


def test_spread_is_that_of_separate_runs(cohort, forest):
    X = cohort[0]
    runs = [
        lime_values(forest, X[:1], X, seed=s).to_frame("AD").memory.item() for s in range(4, 14)
    ]
    spread = lime_spread(forest, X[:1], X, "AD", seed=4)["memory"]
    assert (spread.low, spread.high) == (min(runs), max(runs))
    assert (spread.mean, spread.sd) == pytest.approx((np.mean(runs), np.std(runs, ddof=1)))
    assert 0 < spread.sd < abs(spread.mean) / 5


def test_the_lime_package_varies_over_seeds_about_as_much(cohort, forest):
    X = cohort[0]
    runs = pd.concat(
        package_lime(forest, X[:1], X, seed=seed, labels=["AD"]).to_frame("AD")
        for seed in range(10)
    )
    ours = np.mean([spread.sd for spread in lime_spread(forest, X[:1], X, "AD").values()])
    assert ours == pytest.approx(runs.std().mean(), rel=0.3)  # two estimates, each from ten runs


def test_bad_settings_are_named(cohort, forest):
    X = cohort[0]
    with pytest.raises(InputError, match="n_samples"):
        lime_values(forest, X[:1], X, n_samples=3)
    with pytest.raises(InputError, match="one row, not 2"):
        lime_spread(forest, X[:2], X, "AD")


@pytest.mark.parametrize("explain", [lime_values, package_lime])
def test_an_unseen_level_is_not_taken_for_a_missing_one(explain):
    X = pd.DataFrame({"site": pd.Categorical(["a", "b", None] * 20)})
    people = pd.DataFrame({"site": ["new", None]})
    found = explain(Formula(lambda X: X.site.isna() * 0.5), people, X).to_frame("AD")
    assert found.site.tolist() == [0, pytest.approx(0.5, abs=0.01)]
