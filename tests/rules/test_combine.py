import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from rulekit.rules.combine import RIDGE, ClassWeights, logistic_model, mean_model
from rulekit.rules.rule import Condition, Rule

RULES = [Rule((Condition(name, ">=", 1),), 1) for name in "abc"]
SMALL = pd.DataFrame({"a": [1, 1, 1, 0, 0, np.nan]})
SMALL_Y = ["AD", "AD", "NC", "NC", "NC", "AD"]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_fit_is_scikit_learns_where_no_sign_is_at_stake(n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(900, 3)), columns=list("abc"))
    y = (2 * X.to_numpy() + rng.gumbel(size=(900, 3)))[:, :n_classes].argmax(axis=1)
    weights = rng.uniform(0.5, 2, 900)
    # With two classes scikit-learn has one coefficient where we have two of half the size.
    peer = LogisticRegression(C=(2 if n_classes == 2 else 1) / RIDGE, tol=1e-10, max_iter=1000)
    ours = logistic_model("test", RULES, X, y, weights).predict_proba(X)
    np.testing.assert_allclose(ours, peer.fit(X, y, weights).predict_proba(X), atol=1e-5)


def test_a_rule_that_raises_the_risk_alone_never_lowers_it():
    rng = np.random.default_rng(0)
    a = rng.random(4000) < 0.5
    X = pd.DataFrame({"a": a, "b": a ^ (rng.random(4000) < 0.1)}).astype(float)
    y = 4 * X["a"] - X["b"] + rng.logistic(size=4000) > 1.5
    assert LogisticRegression().fit(X, y).coef_[0, 1] < -0.5
    strong, shadow = logistic_model("test", RULES[:2], X, y).terms
    assert shadow.when_true.shares[1] > shadow.when_false.shares[1]
    assert strong.then[1] > 2
    assert shadow.then == (0, 0)


def test_the_mean_by_hand():
    model = mean_model("test", RULES[:1], SMALL, SMALL_Y)
    np.testing.assert_allclose(model.predict_proba(SMALL)[2:, 0], [2 / 3, 0, 0, 2 / 5])
    assert (model.terms[0].when_true.n, model.terms[0].when_false.n) == (3, 2)


def test_an_undecided_rule_contributes_its_weighted_training_mean():
    (term,) = logistic_model("test", RULES[:1], SMALL, SMALL_Y, [1, 1, 1, 4, 5, 7]).terms
    assert term.then[1] < 0
    assert term.undecided[1] == pytest.approx(term.then[1] * 3 / 12)


@pytest.mark.parametrize("fit", [logistic_model, mean_model])
@pytest.mark.parametrize("rules", [[], [Rule((Condition("a", ">", 5),), "AD")]])
def test_no_rule_or_one_that_covers_nobody_gives_the_base_rate(fit, rules):
    model = fit("test", rules, SMALL[:5], SMALL_Y[:5])
    np.testing.assert_allclose(model.predict_proba(SMALL[:5]), [[0.4, 0.6]] * 5)


def test_the_label_is_the_class_most_enriched_not_the_commonest():
    X = pd.DataFrame({"a": [1] * 3 + [0] * 7})
    outcome = ClassWeights.of(["AD"] + ["NC"] * 9)
    assert outcome.classes[outcome.most_enriched(RULES[0].covers(X))] == "AD"
