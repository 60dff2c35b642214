from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from rulekit.errors import InputError
from rulekit.explain.local import lime_values
from rulekit.explain.shapley import shap_values
from rulekit.models.forest import ForestClassifier
from rulekit.prepare.filters import ColumnFilter
from rulekit.rules.sirus.classifier import SirusClassifier
from tests.explain.planted import Formula, fitted, planted


def by_variable(values, pipeline, X):
    """Sum (people, encoded columns, ...) over the columns of each variable."""
    sources = np.equal.outer(pipeline["encoder"].sources_, list(X.columns))
    return np.einsum("pc...,cv->pv...", values, sources * 1.0)


def three_classes(X, y):
    return np.where((y == "NC") & (X.apathy == 1), "MCI", y)


def test_sklearn_forest_equals_the_shap_library(cohort):
    shap = pytest.importorskip("shap")
    X, y = cohort
    classifier = RandomForestClassifier(5, random_state=0)
    pipeline = fitted(classifier, X, three_classes(X, y), StandardScaler())
    oracle = shap.TreeExplainer(classifier)
    expected = oracle.shap_values(pipeline[:-1].transform(X[:70]))
    found = shap_values(pipeline, X[:70], X)
    assert found.method == "tree shap"
    np.testing.assert_allclose(found.values, by_variable(expected, pipeline, X), atol=1e-12)
    np.testing.assert_allclose(found.base[0], oracle.expected_value)


def test_our_forest_equals_the_shap_library(cohort, forest):
    shap = pytest.importorskip("shap")
    X, nodes = cohort[0], forest[-1].trees_
    trees = []
    for start, stop in zip(nodes.starts[:-1], nodes.starts[1:], strict=True):
        left, right = (np.maximum(a[start:stop] - start, -1) for a in (nodes.left, nodes.right))
        trees.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": left,
                "features": nodes.feature[start:stop],
                "thresholds": nodes.threshold[start:stop],
                "values": nodes.shares[start:stop] / 30,
                "node_sample_weight": nodes.cover[start:stop],
            }
        )
    expected = shap.TreeExplainer({"trees": trees}).shap_values(forest[:-1].transform(X[:50]))
    found = shap_values(forest, X[:50], X).values
    np.testing.assert_allclose(found, by_variable(expected, forest, X), atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("stops_early", [False, True])
def test_xgboost_equals_its_own_contributions_with_missing_values(cohort, n_classes, stops_early):
    xgboost = pytest.importorskip("xgboost")
    X, y = cohort
    labels = np.unique(y if n_classes == 2 else three_classes(X, y), return_inverse=True)[1]
    X = X.drop(columns="site")
    model = xgboost.XGBClassifier(
        n_estimators=25, n_jobs=1, early_stopping_rounds=2 if stops_early else None
    ).fit(X[300:], labels[300:], eval_set=[(X[:300], labels[:300])], verbose=False)
    rounds = (0, model.best_iteration + 1 if stops_early else 0)
    own = model.get_booster().predict(
        xgboost.DMatrix(X[:99]), pred_contribs=True, iteration_range=rounds
    )[..., :-1]
    own = np.stack([-own, own], 1) if n_classes == 2 else own - own.mean(axis=1, keepdims=True)
    found = shap_values(model, X[:99], X)
    assert found.scale == "log-odds"
    np.testing.assert_allclose(found.values, own.swapaxes(1, 2), atol=1e-5)  # single precision


def test_sparse_table_at_unlimited_depth_adds_up():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 100)) * (rng.random((300, 100)) < 0.05)).add_prefix("x")
    model = RandomForestClassifier(5, random_state=0).fit(X, rng.integers(2, size=300))
    assert max(tree.get_depth() for tree in model) > 40
    found = shap_values(model, X, X)
    np.testing.assert_allclose(found.base + found.values.sum(1), model.predict_proba(X), atol=1e-12)


def test_values_that_do_not_add_up_are_refused(cohort):
    class Sharpened(DecisionTreeClassifier):
        def predict_proba(self, X):
            return super().predict_proba(X).round()

    with pytest.raises(ArithmeticError, match="miss a prediction"):
        shap_values(fitted(Sharpened(max_depth=2), *cohort), cohort[0][:9], cohort[0])


def test_a_tree_with_no_split_credits_nothing():
    X = pd.DataFrame({"a": [1.0] * 4})
    found = shap_values(DecisionTreeClassifier().fit(X, [0, 0, 0, 1]), X, X)
    assert not found.values.any()
    assert found.base[0].tolist() == [0.75, 0.25]


def test_sampling_equals_brute_force_when_interactions_are_pairwise():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.integers(3, size=(12, 4)) / 2, columns=list("abcd"))
    model = Formula(lambda X: 0.2 * X.a + 0.4 * X.a * X.b + 0.3 * X.b * X.c)
    expected = pd.Series(0.0, index=X.columns)
    for order in permutations(X.columns):
        mixed = X.copy()
        for name in order:
            before = model.risk(mixed).mean()
            mixed[name] = X[name][0]
            expected[name] += (model.risk(mixed).mean() - before) / 24
    found = shap_values(model, X[:1], X)
    assert found.method == "sampling shap"
    np.testing.assert_allclose(found.to_frame("AD").iloc[0], expected, atol=1e-12)


def test_sampling_keeps_to_its_budget(cohort):
    model = Formula(lambda X: X.memory / 2)
    shap_values(model, cohort[0][:50], cohort[0][:100], budget=200)
    assert model.rows_seen <= 50 * 200 + 200  # and the people and references themselves


def test_columns_mixed_by_a_transformer_are_sampled(cohort):
    pipeline = fitted(DecisionTreeClassifier(max_depth=2), *cohort, PCA(10))
    assert shap_values(pipeline, cohort[0][:3], cohort[0]).method == "sampling shap"


MODELS = {
    "forest": lambda X, y: fitted(ForestClassifier(20, 16, random_state=0), X, y),
    "svm": lambda X, y: fitted(
        CalibratedClassifierCV(SVC(), cv=2, ensemble=False), X, y, StandardScaler()
    ),
    "knn": lambda X, y: fitted(KNeighborsClassifier(25), X, y, StandardScaler()),
    "rules": lambda X, y: SirusClassifier(n_trees=200, random_state=0).fit(X, y),
}


@pytest.mark.parametrize("method", [shap_values, lime_values])
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("ill", "well"), [("AD", "NC"), (4, 1), (False, True)])
def test_every_model_gives_people_by_variables_for_the_named_class(method, name, ill, well):
    X, y = planted(200, n_noise=0)
    found = method(MODELS[name](X, np.where(y == "AD", ill, well)), X[:20], X)
    toward = found.to_frame(ill)
    assert (found.scale, toward.shape) == ("probability", (20, 5))
    assert toward.memory[X.memory >= 1].mean() > 0.05
    np.testing.assert_allclose(toward, -found.to_frame(well), atol=1e-9)


@pytest.mark.parametrize("method", [shap_values, lime_values])
def test_mostly_missing_empty_and_constant_columns(method):
    X, y = planted(400, n_noise=0)
    X = X.assign(csf=X.memory.where(np.arange(400) % 5 < 2), empty=np.nan, constant=1.0)
    pipeline = fitted(ForestClassifier(20, 16, random_state=0), X, y)
    importance = method(pipeline, X[:40], X).importance()
    assert importance["csf"] > 0.001
    assert importance["empty"] == importance["constant"] == pytest.approx(0, abs=1e-12)


def test_a_column_that_the_pipeline_drops_gets_nothing(cohort):
    X, y = cohort
    X = X.assign(rare=(np.arange(len(X)) < 3) * 1.0)[["rare", *X.columns]]
    inner = fitted(ForestClassifier(10, 16, random_state=0), X, y)
    found = shap_values(make_pipeline(ColumnFilter(), inner).fit(X, y), X[:30], X)
    assert found.method == "tree shap"
    assert found.importance()["rare"] == 0
    assert next(iter(found.importance())) == "memory"


@pytest.mark.parametrize("method", [shap_values, lime_values])
@pytest.mark.parametrize("name", ["forest", "rules"])
def test_a_row_gets_one_answer_alone_twice_reordered_and_on_two_threads(method, name):
    X, y = planted(300, n_noise=0)
    model = MODELS[name](X, y)
    batch = method(model, X, X, seed=3).values
    alone = X.iloc[[7, 7], ::-1].assign(site=X.site[7])  # a plain number, not a category
    np.testing.assert_allclose(method(model, alone, X, seed=3).values, batch[[7, 7]], atol=1e-14)
    np.testing.assert_allclose(method(model, X[::-1], X, seed=3).values, batch[::-1], atol=1e-14)
    np.testing.assert_array_equal(method(model, X, X, seed=3, n_jobs=2).values, batch)


def test_bad_input_is_named(cohort, forest):
    X = cohort[0]
    with pytest.raises(InputError, match="lack 'age'"):
        shap_values(forest, X.drop(columns="age"), X)
    with pytest.raises(InputError, match="'age' holds numbers"):
        shap_values(forest, X.assign(age="old"), X)
    with pytest.raises(InputError, match="predict_proba"):
        shap_values(SVC(), X, X)
    with pytest.raises(InputError, match="Unknown class 'MCI'"):
        shap_values(forest, X[:1], X).to_frame("MCI")
