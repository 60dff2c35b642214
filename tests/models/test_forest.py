import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from rulekit.errors import InputError
from rulekit.models.forest import ForestClassifier


@parametrize_with_checks([ForestClassifier(n_trees=10)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def data():
    return make_classification(600, 10, n_informative=5, n_classes=4, random_state=0)


def test_prediction_is_the_mean_of_the_documented_trees(data):
    X, y = data
    forest = ForestClassifier(7, 20, random_state=0).fit(X, y)
    trees = forest.trees_
    on_a_threshold = np.full((1, 10), trees.threshold[0])

    def leaf(row, node):
        while trees.left[node] != -1:
            goes_left = row[trees.feature[node]] <= trees.threshold[node]
            node = trees.left[node] if goes_left else trees.right[node]
        return node

    rows = np.vstack([X, on_a_threshold])
    expected = [trees.shares[[leaf(row, root) for root in trees.starts[:-1]]] for row in rows]
    np.testing.assert_allclose(forest.predict_proba(rows), np.mean(expected, axis=1))
    assert (np.diff(trees.starts) == 39).all()


def test_a_nodes_class_weights_are_the_sum_of_its_childrens(data):
    weights = np.random.default_rng(0).uniform(0.1, 5, 600)
    trees = ForestClassifier(5, random_state=0).fit(*data, weights).trees_
    totals, splits = trees.shares * trees.cover[:, None], trees.left >= 0
    np.testing.assert_allclose(totals[splits], (totals[trees.left] + totals[trees.right])[splits])


def test_full_depth_leaves_are_pure(data):
    trees = ForestClassifier(3, None, random_state=0).fit(*data).trees_
    assert (trees.shares[trees.left < 0].max(axis=1) == 1).all()


def test_row_order_threads_and_weight_scale_change_nothing(data):
    X, y = data
    many = np.tile(X, (30, 1))  # more than one job's worth
    expected = ForestClassifier(20, random_state=0).fit(X, y).predict_proba(many)
    other = ForestClassifier(20, random_state=0, n_jobs=2)
    other.fit(X[::-1], y[::-1], np.full(600, 2.0**-60))
    np.testing.assert_array_equal(other.predict_proba(many), expected)


def test_risks_are_the_weighted_rates_of_a_yes_no_item():
    X, y = np.repeat([[0], [1]], 1000, axis=0), np.repeat(["CN", "AD"] * 2, [980, 20, 500, 500])
    forest = ForestClassifier(random_state=0).fit(X, y, np.where(y == "AD", 3, 1))
    assert forest.classes_.tolist() == ["AD", "CN"]
    np.testing.assert_allclose(
        forest.predict_proba([[0], [1]])[:, 0], [60 / 1040, 0.75], atol=0.005
    )


def test_neighbouring_floats_are_told_apart():
    low = np.nextafter(1.0, 2)
    X, y = np.repeat([[low], [np.nextafter(low, 2)]], 20, axis=0), np.repeat([0, 1], 20)
    assert ForestClassifier(5, random_state=0).fit(X, y).score(X, y) == 1


def test_importance_goes_to_the_column_that_matters():
    X = np.random.default_rng(0).normal(size=(500, 4)) * [1, 1, 1, 0]
    importances = ForestClassifier(random_state=0).fit(X, X[:, 1] > 0).feature_importances_
    assert importances[1] > 0.9
    assert importances[3] == 0
    assert importances.sum() == pytest.approx(1)


def test_as_accurate_as_scikit_learn_on_ordinal_items():
    rng = np.random.default_rng(0)
    severity = rng.normal(size=8000)
    X = np.digitize(severity[:, None] * np.linspace(0, 1, 16) + rng.normal(size=(8000, 16)), [0, 1])
    y = severity + rng.normal(size=8000) > 0
    ours, peer = (
        roc_auc_score(y[4000:], model.fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1])
        for model in (ForestClassifier(random_state=0), RandomForestClassifier(random_state=0))
    )
    assert ours >= peer


def test_category_codes_are_not_taken_for_numbers():
    X = pd.DataFrame({"race": pd.Categorical([1.0, 2.0, 5.0])})
    with pytest.raises(InputError, match="'race' is nominal"):
        ForestClassifier().fit(X, [0, 1, 0])


@pytest.mark.parametrize("setting", [{"n_trees": 0}, {"max_leaves": 1}, {"max_leaves": 2.5}])
def test_bad_setting_is_named(data, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ForestClassifier(**setting).fit(*data)
