import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from rulekit.models.bayes import NaiveBayesClassifier


def test_continuous_columns_are_gaussian():
    rng = np.random.default_rng(0)
    y, weights = rng.integers(3, size=6000), rng.uniform(1, 3, 6000)
    X = rng.normal(y[:, None], 1 + y[:, None] / 2, (6000, 3))
    expected = GaussianNB().fit(X, y, weights).predict_proba(X)
    found = NaiveBayesClassifier().fit(X, y, weights).predict_proba(X)
    assert found == pytest.approx(expected, abs=0.002)  # ours adds one imaginary person a class


def test_scales_in_equal_classes_get_laplaces_smoothing():
    y = np.arange(200) % 2
    X = np.random.default_rng(0).binomial(3, 0.3 + 0.3 * y[:, None], (200, 4))
    expected = CategoricalNB().fit(X, y).predict_proba(X)
    scaled = (X - 1.3) / 0.8
    assert NaiveBayesClassifier().fit(scaled, y).predict_proba(scaled) == pytest.approx(expected)


def test_item_that_one_class_never_shows_does_not_decide_everything():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    X = np.column_stack([rng.normal(2.5 * y), (rng.random(2000) < 0.01) & (y == 1)])
    assert GaussianNB().fit(X, y).score(X, y) < 0.6
    assert NaiveBayesClassifier().fit(X, y).score(X, y) > 0.88


def test_score_that_is_constant_in_one_class_keeps_some_variance():
    X, y = np.r_[np.zeros(50), np.linspace(1, 9, 50)][:, None], np.repeat([0, 1], 50)
    assert NaiveBayesClassifier().fit(X, y).predict([[0.1], [3]]).tolist() == [0, 1]
