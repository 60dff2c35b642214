"""The shap and lime packages, given rulekit's pipelines, against rulekit's own explainers."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shap
from matplotlib import pyplot
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from rulekit._threads import global_seed
from rulekit.explain.local import lime_values
from rulekit.explain.packages import package_lime, package_shap
from rulekit.explain.shapley import shap_values
from rulekit.models.xgb import XgbClassifier
from tests.explain.planted import Formula, fitted


def test_tree_explainer_gives_the_same_values_for_the_forest(cohort, forest):
    X = cohort[0]
    theirs, ours = package_shap(forest, X[:40], X), shap_values(forest, X[:40], X)
    np.testing.assert_allclose(theirs.values, ours.values, atol=1e-9)
    np.testing.assert_allclose(theirs.base, ours.base, atol=1e-9)


def test_tree_explainer_takes_the_fitted_forest_as_it_is(cohort, forest):
    X = cohort[0]
    theirs = shap.TreeExplainer(forest[-1])(forest[:-1].transform(X[:40]))
    ours = shap_values(forest, X[:40], X)
    np.testing.assert_allclose(theirs.values[:, :4], ours.values[:, :4], atol=1e-9)  # not encoded


def test_tree_explainer_gives_the_same_log_odds_for_three_boosted_classes(cohort):
    pytest.importorskip("xgboost")
    X, y = cohort
    model = fitted(XgbClassifier(n_estimators=5), X, np.where(X.apathy == 1, "MCI", y))
    theirs = package_shap(model, X[:20], X)
    assert theirs.scale == "log-odds"
    np.testing.assert_allclose(theirs.values, shap_values(model, X[:20], X).values, atol=1e-6)


def test_kernel_explainer_follows_sampling_and_leaves_the_global_seed_alone(cohort):
    X = cohort[0]
    model = fitted(LogisticRegression(), *cohort, StandardScaler())
    before = np.random.get_state()[1].copy()
    theirs, ours = package_shap(model, X[:10], X), shap_values(model, X[:10], X)
    assert np.corrcoef(theirs.values.ravel(), ours.values.ravel())[0, 1] > 0.9
    assert (np.random.get_state()[1] == before).all()


def test_threads_that_use_the_global_generator_each_get_their_own_seeds_draws():
    def draws(seed):
        with global_seed(seed):
            return [np.random.random() + (time.sleep(0.001) or 0) for _ in range(10)]

    with ThreadPoolExecutor(4) as threads:
        side_by_side = list(threads.map(draws, range(4)))
    assert side_by_side == [np.random.RandomState(seed).random(10).tolist() for seed in range(4)]


def test_lime_ranks_variables_as_the_package_does_despite_gaps_and_categories(cohort, forest):
    X = cohort[0]
    people = X[X.isna().any(axis=1)][:8]
    theirs, ours = package_lime(forest, people, X), lime_values(forest, people, X)
    assert list(theirs.importance())[:3] == list(ours.importance())[:3]
    for name in ("values", "base"):  # each is a fit to its own random draws
        np.testing.assert_allclose(getattr(theirs, name), getattr(ours, name), atol=0.04)
    np.testing.assert_allclose(theirs.fit.r2, ours.fit.r2, atol=0.05)


def test_the_package_credits_no_unseen_level(cohort):
    X = cohort[0].dropna()
    person = X[:1].assign(site=9.0, memory=2.0, apathy=1.0)
    explained = package_lime(Formula(lambda X: X.memory * X.apathy / 2), person, X)
    assert explained.to_frame("AD").site.item() == 0


def test_shaps_plots_take_our_values(cohort, forest):
    X = cohort[0]
    ours = shap_values(forest, X[:30], X)
    explanation = ours.to_shap("AD")
    np.testing.assert_array_equal(ours.to_shap()[:, :, "AD"].values, explanation.values)
    totals = explanation.base_values + explanation.values.sum(axis=1)
    np.testing.assert_allclose(totals, forest.predict_proba(X[:30])[:, 0])
    for plot, drawn in ((shap.plots.beeswarm, explanation), (shap.plots.waterfall, explanation[0])):
        ax = plot(drawn, show=False)
        assert any("memory" in tick.get_text() for tick in ax.figure.axes[0].get_yticklabels())
        pyplot.close("all")
